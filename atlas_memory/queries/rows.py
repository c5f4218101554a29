"""Entities, relations and notes as the JSON objects that the tools and scripts are given."""

import re
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from atlas_memory.model import Entity, Match, Observation, Relation
from atlas_memory.model.kinds import RELATION_KINDS

Record = dict[str, Any]

MAX_DOCSTRING_CHARACTERS = 200
MAX_SIGNATURE_CHARACTERS = 400
MAX_NEIGHBOURS = 20  # in each role
MAX_BRIEF_NOTES, MAX_BRIEF_NOTE_CHARACTERS = 3, 200  # beside a row
SHORT_SIGNATURE = 100  # characters, up to which a heading keeps the types
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|.""")
LAST_DAY = 32_503_680_000  # in the year 3000, soon after which Windows has no local time


def entity_record(entity: Entity) -> Record:
    """With the first paragraph of its docstring: the rest is in its source."""
    return _present(
        id=entity.id,
        name=entity.name,
        path=entity.path,
        type=entity.type,
        signature=shorten(entity.signature or "", MAX_SIGNATURE_CHARACTERS) or None,
        docstring=shorten(summary(entity), MAX_DOCSTRING_CHARACTERS) or None,
        line_start=entity.line_start,
        line_end=entity.line_end,
        cell=entity.cell,
        source=entity.source,
        gone=entity.gone or None,
        **brief_notes(entity.notes),
    )


def match_record(match: Match) -> Record:
    place = _present(path=match.path, cell=match.cell, line=match.line)
    return place | {"text": match.text, "id": match.id} | brief_notes(match.notes)


def brief_notes(notes: Sequence[Observation]) -> Record:
    """The start of the newest notes, and how many more there are."""
    brief = [
        {"content": shorten(" ".join(note.content.split()), MAX_BRIEF_NOTE_CHARACTERS), "stale": note.stale}
        for note in notes[:MAX_BRIEF_NOTES]
    ]
    return _present(notes=brief or None, more_notes=len(notes) - len(brief) or None)


def summary(entity: Entity) -> str:
    """The first paragraph of its docstring, on one line."""
    return " ".join((entity.docstring or "").strip().partition("\n\n")[0].split())


def heading(entity: Entity, name: str, signature_width: int, summary_width: int) -> str:
    """`12-40 def Flask.run(self, host=None): Runs the application.` A width of 0 leaves that part out."""
    before, found, after = (entity.signature or "").partition(entity.name)
    if not found:
        before, after = f"{entity.type} ", ""
    if entity.type == "function":
        after = _parameters(after, signature_width) if signature_width else ""
    else:  # its bases or its value
        after = shorten(after, max(signature_width, 60))
    about = f": {shorten(summary(entity), summary_width)}" if summary_width and summary(entity) else ""
    span = "-".join(map(str, dict.fromkeys(filter(None, [entity.line_start, entity.line_end]))))
    place = "gone" if entity.gone else f"cell {entity.cell}:{span}" if entity.cell else span
    return f"{place} {shorten(before, 30) if before else ''}{name}{after}{about}".strip()


def relation_record(relation: Relation) -> Record:
    return _present(
        id=relation.id,
        from_id=relation.from_id,
        to_id=relation.to_id,
        type=relation.type,
        confidence=relation.confidence,
        line=relation.line,
        cell=relation.cell,
        lines=list(relation.lines),
        cells=list(relation.cells) or None,
    )


def neighbours_record(entity: Entity, relations: Iterable[Relation]) -> Record:
    """The ids at the other ends by their role, how many more each role has, and which are only inferred."""
    roles: defaultdict[str, dict[str, Relation]] = defaultdict(dict)
    for relation in sorted(relations, key=lambda relation: relation.confidence == "inferred"):
        leaving, arriving, _ = RELATION_KINDS[relation.type]
        if relation.from_id == entity.id:
            roles[leaving][relation.to_id] = relation
        if relation.to_id == entity.id:
            roles[arriving][relation.from_id] = relation
    more = {role: len(ids) - MAX_NEIGHBOURS for role, ids in roles.items() if len(ids) > MAX_NEIGHBOURS}
    listed = {role: list(ids)[:MAX_NEIGHBOURS] for role, ids in roles.items()}
    doubtful = {
        role: [id for id in ids if roles[role][id].confidence == "inferred"] for role, ids in listed.items()
    }
    inferred = {role: ids for role, ids in doubtful.items() if ids}
    return _present(relations=listed, more_relations=more or None, inferred=inferred or None)


def relation_places(relation: Relation) -> str:
    """`line 3`, `lines 3, 8` or `cell 2, line 3; cell 4, line 1`."""
    if relation.cells:
        return "; ".join(
            f"cell {cell}, line {line}" for cell, line in zip(relation.cells, relation.lines, strict=True)
        )
    listed = ", ".join(map(str, relation.lines))
    return listed and f"line{'s' if relation.lines[1:] else ''} {listed}"


def note_record(note: Observation) -> Record:
    return {
        "id": note.id,
        "entity_id": note.entity_id,
        "content": note.content,
        "source": note.source,
        "created_at": note.created_at,
        "access_count": note.access_count,
        "stale": note.stale,
        **_present(author=note.author),
    }


def note_day(note: Observation) -> str:
    """The local date on which a note was written."""
    return time.strftime("%Y-%m-%d", time.localtime(min(max(note.created_at, 0), LAST_DAY)))


def shorten(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def _parameters(signature: str, width: int) -> str:
    """A long `(a: int, b: str = "x") -> str` loses its types, and then its defaults."""
    if len(signature) <= min(width, SHORT_SIGNATURE):
        return signature
    depth, field, parameters = 0, 0, [["", "", ""]]  # the name, type and default of each
    for token in _TOKEN.findall(signature.partition("(")[2]):
        if (depth := depth + (token in "([{") - (token in ")]}")) < 0:
            break
        if token == "," and not depth:
            parameters.append(["", "", ""])
            field = 0
        elif not depth and field < (next_field := {":": 1, "=": 2}.get(token, 0)):
            field = next_field
        else:
            parameters[-1][field] += token
    named = [(name.strip(), default.strip()) for name, _, default in parameters]
    whole = ", ".join(f"{name}={default}" if default else name for name, default in named)
    return shorten(f"({whole if len(whole) < width else ', '.join(name for name, _ in named)})", width)


def _present(**fields: object) -> Record:
    return {name: value for name, value in fields.items() if value is not None}
