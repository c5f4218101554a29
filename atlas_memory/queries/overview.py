"""A project's overview: its parts, entry points, central code and notes, in one page."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from atlas_memory.languages import is_notebook, language_of
from atlas_memory.languages.python import conventions
from atlas_memory.languages.secrets import masked
from atlas_memory.model import Entity, Observation, ids
from atlas_memory.model.kinds import ENTITY_KINDS
from atlas_memory.model.places import is_supporting, lines_of
from atlas_memory.queries.centrality import centrality
from atlas_memory.queries.rows import shorten, summary
from atlas_memory.queries.usage import Usage

MAX_CHARACTERS = 7_500
MAX_PARTS, MAX_ENTRY_POINTS, MAX_CENTRAL, MAX_NOTES = 16, 12, 12, 10
NAMES_IN_A_PART = 4
WIDTH, NOTE_WIDTH, ABOUT_WIDTH = 80, 240, 400
READMES = ("README.md", "README.rst", "README.txt", "README", "readme.md")
TOUR = "dirt-tour/"
TITLES = {"notes": "Notes", "parts": "Parts", "entry_points": "Entry points", "central": "Central code"}

Section = dict[str, str]  # what is said of each id


class Overview(str):
    """The page as text. `about` and `sections` hold its parts."""

    about: str
    sections: dict[str, Section]

    def __new__(cls, about: str, sections: dict[str, Section]) -> "Overview":
        lines = [about]
        for name, rows in sections.items():
            shown = [
                f" {text}" if name == "notes" else f" {id}: {text}".rstrip(": ") for id, text in rows.items()
            ]
            lines += [f"{TITLES[name]}:", *shown] if rows else []
        made = super().__new__(cls, "\n".join(lines))
        made.about, made.sections = about, sections
        return made

    def with_notices(self, notices: Sequence[str]) -> "Overview":
        return Overview("\n".join([*notices, self.about]), self.sections) if notices else self

    def __repr__(self) -> str:
        return str(self)


def overview(usage: Usage, name: str, notes: Sequence[Observation]) -> Overview:
    files = [each for each in usage.entities.values() if each.type == "file" and TOUR not in each.id]
    central = _central(usage)
    said = {note.id: shorten(" ".join(note.content.split()), NOTE_WIDTH) for note in notes[:MAX_NOTES]}
    if notes[MAX_NOTES:]:
        said["more"] = f"{len(notes) - MAX_NOTES} more: list the notes of `.`"
    sections = {
        "notes": said,
        "parts": _parts(usage, files, central),
        "entry_points": dict(list(dict(_entry_points(usage, files)).items())[:MAX_ENTRY_POINTS]),
        "central": {each.id: shorten(summary(each), WIDTH) for each in central[:MAX_CENTRAL]},
    }
    about = _about(usage, name, files)
    while len(json.dumps([about, sections])) > MAX_CHARACTERS:  # long paths, or text that JSON escapes
        max(sections.values(), key=lambda rows: len(json.dumps(rows))).popitem()
    return Overview(about, sections)


def _about(usage: Usage, name: str, files: Sequence[Entity]) -> str:
    kinds = Counter(
        "notebooks" if is_notebook(each.id) else getattr(language_of(each.id), "name", "scripts")
        for each in files
    )
    counts = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
    readme = next(filter(usage.lines, READMES), "")
    paragraphs = "\n".join(usage.lines(readme).get(None, ())).split("\n\n") if readme else []
    # Prose starts with a word, as titles, badges and markup do not.
    prose = (
        " ".join(each.split())
        for each in paragraphs
        if re.match(r"\s*\**[^\W\d]", each) and "\n==" not in each
    )
    packages = sorted(
        (each for each in usage.entities.values() if ids.is_package(each.id)), key=lambda each: len(each.id)
    )
    text = masked(readme, next(prose, "")) or next((summary(each) for each in packages[:1]), "")
    plain = re.sub(r"\[([^]]*)\](\([^)]*\)|\[[^]]*\])", r"\1", text)
    return f"{shorten(name, WIDTH)}. Files: {counts or 'none'}.\n{shorten(plain, ABOUT_WIDTH)}".strip()


def _central(usage: Usage) -> list[Entity]:
    """The project's own functions and classes. Central code is much used, and itself does much."""

    def top(id: str) -> str:
        path, name = ids.split(id)
        return ids.join(path, name.partition(".")[0])

    users, used = defaultdict(set), defaultdict(set)
    for id, uses in usage.uses.items():
        if not is_supporting(ids.path_of(id)):
            for use in uses:
                if (
                    not use.is_guess
                    and use.type != "imports"
                    and use.used in usage.entities
                    and top(id) != top(use.used)
                ):
                    users[top(use.used)].add(top(id))
                    used[top(id)].add(top(use.used))

    def weight(entity: Entity) -> float:
        return centrality(len(users[entity.id]), len(used[entity.id]), len(lines_of(entity)))

    own = [
        each
        for id, each in usage.entities.items()
        if ENTITY_KINDS[each.type].is_code and id == top(id) and not is_supporting(ids.path_of(id))
    ]
    return sorted(own, key=weight, reverse=True)


def _parts(usage: Usage, files: Sequence[Entity], central: Sequence[Entity]) -> Section:
    """Folders and files. The largest folder of own code is opened for as long as there is room."""

    def children(folder: str, held: Sequence[Entity]) -> dict[str, list[Entity]]:
        found = defaultdict(list)
        for file in held:
            name, slash, _ = file.id.removeprefix(folder).partition("/")
            if slash or (file.id in code and file.name != conventions.PACKAGE_FILE):
                found[folder + name + slash].append(file)
        return found

    def size(part: str) -> int:
        return sum(code.get(file.id, 0) for file in parts[part])

    code = Counter[str]()
    for entity in central:
        code[ids.path_of(entity.id)] += len(lines_of(entity))
    parts = children("", files)
    while folders := [part for part in parts if ids.is_package(part) and size(part)]:
        largest = max(folders, key=size)
        is_most = size(largest) * 2 > code.total()
        inner = children(largest, parts[largest])
        if not inner or not (is_most or len(parts) + len(inner) <= MAX_PARTS):
            break
        del parts[largest]
        parts |= inner
    tops = [part for part in parts if not size(part) and not part.startswith(".")][: MAX_PARTS // 4]
    chosen = sorted(filter(size, parts), key=size, reverse=True)[: MAX_PARTS - len(tops)] + tops
    described = {}
    for part in sorted(chosen):
        names = [each.name for each in central if ids.is_within(each.id, part)][:NAMES_IN_A_PART]
        about = shorten(summary(usage.entities[part]), WIDTH) if part in usage.entities else ""
        count = f"{len(parts[part])} file{'s' * (len(parts[part]) > 1)}." if ids.is_package(part) else ""
        described[part] = " ".join(filter(None, [count, about, f"({', '.join(names)})" if names else ""]))
    return described


def _entry_points(usage: Usage, files: Sequence[Entity]) -> Iterator[tuple[str, str]]:
    """Installed commands, then scripts, jobs and notebooks, the nearest to the top first."""

    def runs(id: str) -> list[str]:
        used = (
            use.used for each in usage.within(id) for use in usage.uses.get(each, ()) if use.type == "uses"
        )
        return [each for each in dict.fromkeys(used) if conventions.is_python(ids.path_of(each))]

    for id, entity in usage.entities.items():
        if (
            entity.type == "setting"
            and re.search(r"scripts\b", ids.qualified_name_of(id))
            and not usage.members.get(id)
        ):
            yield from ((target, f"the command {entity.name}") for target in runs(id))
    ranked: list[tuple[int, str, str]] = []
    for file in files:
        if conventions.is_test_code(file.id):
            continue
        is_script = any(use.type == "calls" for use in usage.uses.get(file.id, ())) and (
            file.name == "__main__.py"
            or conventions.main_guard(lines := usage.lines(file.id).get(None, ()))
            or conventions.parses_arguments(lines)
            or not (usage.users.get(file.id) or ids.holder_of(file.id) + "/" in usage.entities)
        )
        if is_notebook(file.id):
            ranked.append((2, file.id, "notebook"))
        elif conventions.is_python(file.id) and is_script:
            ranked.append((0, file.id, shorten(summary(file), WIDTH) or "script"))
        elif _is_job(usage, file) and (targets := runs(file.id)):
            ranked.append((1, file.id, shorten(f"runs {', '.join(targets)}", WIDTH)))
    ranked.sort(key=lambda row: (is_supporting(row[1]), row[1].count("/") + row[0], row))
    yield from ((id, text) for _, id, text in ranked)


def _is_job(usage: Usage, file: Entity) -> bool:
    kinds = {usage.entities[id].type for id in usage.members.get(file.id, ())}
    return not conventions.is_python(file.id) and kinds.isdisjoint(["setting", "section"])
