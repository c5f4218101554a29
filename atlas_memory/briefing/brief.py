"""What the code says on a question, in sentences that even a very small model can repeat."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from textwrap import dedent

from atlas_memory.briefing import prose
from atlas_memory.errors import EntityLookupError
from atlas_memory.languages.python.conventions import CONSTRUCTORS, is_special, is_test_code
from atlas_memory.memory.notes import live_notes
from atlas_memory.model import Entity, Observation, Relation, ids
from atlas_memory.model.kinds import ENTITY_KINDS, RELATION_KINDS
from atlas_memory.model.places import is_supporting
from atlas_memory.queries import excerpts, references
from atlas_memory.queries.lookups import Queries
from atlas_memory.queries.rows import shorten, summary
from atlas_memory.search.lexicon import ASKING_WORDS, SPOKEN_WORDS, STOP_WORDS
from atlas_memory.search.words import terms, words

# The share of a question that a match must account for.
FIT = 0.2
FIT_OF_A_NEW_SUBJECT = 0.45  # where the question may also be about what came before
FIT_WITHOUT_A_SIGN = 0.8  # where nothing in its form says that it is about this project
MAX_SUBJECTS, MAX_OTHERS, MAX_LISTED, MAX_NOTES, MAX_LINES = 3, 2, 8, 3, 10
WIDTH = 200
_REFERS_BACK = re.compile(
    r"^\W*(?:and|what about)\b|\b(?:it|its|they|them|else)\b"
    r"|\b(?:that|this|those)(?=\W*$| (?:one|function|method|class|do|in|is|defined|called|used)\b)",
    re.IGNORECASE,
)
# A question on a particular thing says "the" or "where". One on things in general says "a".
_PARTICULAR = re.compile(
    r"\b(?:the|this|it|we|our|my|here|\w*wheres?|which|who|there|calls|uses|happens)\b", re.IGNORECASE
)
_GENERAL = re.compile(r"\b(?:python|in general|difference between an?)\b", re.IGNORECASE)
_EMPTY_WORDS = STOP_WORDS | ASKING_WORDS | SPOKEN_WORDS
_OF_ANY_CODE = {"file", "line", "class", "base", "subclass", "subclasses", "inherit", "method", "return"}
_ROLES = {
    "called_by": "is called by",
    "calls": "calls",
    "extends": "is a subclass of",
    "extended_by": "has the subclasses",
    "implemented_by": "is overridden by",
    "imported_by": "is imported by",
    "used_by": "is used by",
    "uses": "uses",
    "reads": "reads",
    "writes": "writes",
    "read_by": "is read by",
    "written_by": "is written by",
}


@dataclass
class Brief:
    """`subjects` are the ids that it is about, and `shown` all that it names."""

    text: str = ""
    subjects: list[str] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)


def brief(queries: Queries, question: str, topic: Sequence[str]) -> Brief:
    """Empty unless the code fits the question. `topic` has the ids that the conversation was last about."""
    back = _REFERS_BACK.search(question)
    earlier = list(filter(None, map(queries.index.get, topic if back else ())))[:1]
    if named := _named(queries, question, topic):
        # In "what is `fit` for, and who needs it?", nothing refers to an earlier turn.
        is_own = back and _named(queries, question[: back.start()], topic)
        subjects, others = list(dict.fromkeys(named if is_own else named + earlier)), []
    else:
        matches = _matching(queries, question, follows=bool(earlier))
        subjects, others = matches[:1] or earlier, matches[1:]
    made = Brief(subjects=[each.id for each in subjects[:MAX_SUBJECTS]])
    parts = ["\n".join(_in_full(queries, each, question, made.shown)) for each in subjects[:MAX_SUBJECTS]]
    parts += (f"Also possibly meant: {_definition(each)}" for each in others)
    parts += (f"Nothing in the project is named {name}." for name in _absent(queries, question) if subjects)
    made.text = "\n\n".join(parts)
    made.shown = list(dict.fromkeys([*made.subjects, *(each.id for each in others), *made.shown]))
    return made


def best_matches(queries: Queries, question: str, count: int) -> list[tuple[Entity, float]]:
    """Each comes with the share of the question that it accounts for."""
    wanted = " ".join(_telling_words(question))
    return queries.searcher.best_fits(wanted, count) if wanted else []


def note_text(note: Observation) -> str:
    text = shorten(" ".join(note.content.split()), 2 * WIDTH)
    return f"{text} (The code has changed since.)" if note.stale else text


def _telling_words(question: str) -> list[str]:
    return [word for word in words(question) if word.casefold() not in _EMPTY_WORDS and not word.isdigit()]


def _matching(queries: Queries, question: str, *, follows: bool) -> list[Entity]:
    """The best matches of the question's words, if any of them is good."""
    wanted = _telling_words(question)
    if follows and len([word for word in wanted if word not in _OF_ANY_CODE]) < 2:
        return []
    matches = best_matches(queries, question, 1 + MAX_OTHERS)
    if _PARTICULAR.search(question) and not _GENERAL.search(question):
        is_good = any(fit >= (FIT_OF_A_NEW_SUBJECT if follows else FIT) for _, fit in matches)
    else:
        is_good = any(
            fit >= FIT_WITHOUT_A_SIGN and (wanted[1:] or [each.name] == wanted) for each, fit in matches
        )
        is_good = is_good and not _GENERAL.search(question)
    return [each for each, _ in matches] if is_good else []


def _named(queries: Queries, question: str, topic: Sequence[str]) -> list[Entity]:
    """What the question spells as code, also with a slip of the keyboard."""
    index, found = queries.index, []
    for mention in prose.mentions(question):
        name = mention.text
        is_capital = name[0].isupper() and name[1:].islower() and mention.start > 0
        if not (mention.as_code or is_capital):
            continue
        fitting = list(filter(None, [index.get(name)])) or index.fitting(name)
        if not fitting and mention.as_code:
            with suppress(EntityLookupError):  # an inherited member, an attribute or a data file
                fitting = [queries.subject(name)]
        if not fitting and mention.as_code and not mention.is_path and not queries.is_written(name):
            fitting = queries.searcher.named_like(name.rpartition(".")[2], likeness=0.85)
        fitting = [each for each in fitting if each.path and (mention.as_code or each.type == "class")]
        fitting.sort(key=lambda each: (each.id not in topic, is_supporting(each.path or "")))
        found += [each for each in fitting[:2] if each is fitting[0] or not is_supporting(each.path or "")]
    return found


def _absent(queries: Queries, question: str) -> list[str]:
    names = (each.text for each in prose.mentions(question) if each.as_code and each.text.isidentifier())
    return [name for name in names if "_" in name and not queries.is_written(name)]


def _definition(entity: Entity) -> str:
    kind = "method" if entity.type == "function" and "." in ids.qualified_name_of(entity.id) else entity.type
    about = shorten(summary(entity), WIDTH)
    if not ids.is_definition(entity.id):
        return f"{entity.id} is a {kind.replace('data', 'file')}. {about}".strip()
    place = f"cell {entity.cell}" if entity.cell else f"line {entity.line_start}"
    return f"{_name(entity.id)} is a {kind} in {entity.path}, {place}. {about}".strip()


def _in_full(queries: Queries, entity: Entity, question: str, shown: list[str]) -> Iterator[str]:
    name = _name(entity.id)
    yield _definition(entity)
    roles = _roles(queries, entity)
    for role, verb in _ROLES.items():
        for is_guess in (False, True):
            if others := [id for id, guessed in roles[role].items() if guessed == is_guess]:
                shown += others[:MAX_LISTED]
                listed = _listed(others, with_files=role.endswith("_by"))
                yield f"{name} {'probably ' * is_guess}{verb} {listed}."
    if ENTITY_KINDS[entity.type].is_code and not (
        roles["called_by"] or roles["used_by"] or roles["extended_by"]
    ):
        unplaced = references.unplaced_notice(queries.index, entity)
        yield unplaced or (
            "Python calls it by itself."
            if is_special(entity.name)
            else f"Nothing in the project calls {name}."
        )
    if members := [ids.name_of(id) for id in roles["contains"] if entity.type != "function"]:
        yield f"{name} contains {_listed(members, most=2 * MAX_LISTED)}."
    for note in live_notes(queries.memory, entity.id)[:MAX_NOTES]:
        yield f"A note on {name} says: {note_text(note)}"
    if entity.type not in ("class", "file", "module") and (
        lines := _lines(queries.with_source(entity), question)
    ):
        yield f"```\n{lines}\n```"


def _roles(queries: Queries, entity: Entity) -> defaultdict[str, dict[str, bool]]:
    """The other ends by role, with whether each is a guess. The project's own code comes before its tests."""
    found: list[Relation] = queries.relations(entity.id, "both", across=True)
    if not any(each.to_id == entity.id and each.type == "calls" for each in found):
        uses = queries.relations(entity.id, "in", "uses")
        found += (each for each in uses if not ids.is_within(each.from_id, entity.id))
    roles: defaultdict[str, dict[str, bool]] = defaultdict(dict)
    for each in found:
        kind, is_leaving = RELATION_KINDS[each.type], each.from_id == entity.id
        other = each.to_id if is_leaving else each.from_id
        if not (is_leaving and ids.name_of(other) in CONSTRUCTORS):  # its class is listed too
            roles[kind.leaving if is_leaving else kind.arriving][other] = each.confidence == "inferred"
    for role, others in roles.items():
        roles[role] = dict(sorted(others.items(), key=lambda item: is_test_code(ids.path_of(item[0]))))
    return roles


def _lines(entity: Entity, question: str) -> str:
    """A short definition whole, and of a long one the header and the lines with the question's words."""
    lines = [line for line in dedent(excerpts.without_docstring(entity)).split("\n") if line.strip()]
    if len(lines) > MAX_LINES:
        wanted = set(terms(" ".join(_telling_words(question))).split()) - set(terms(entity.name).split())
        scores = [len(wanted.intersection(terms(line).split())) for line in lines]
        start = next((row + 1 for row, line in enumerate(lines) if line.rstrip().endswith(":")), 1)
        rows = range(start, len(lines))
        best = sorted((row for row in rows if scores[row]), key=lambda row: -scores[row])[: MAX_LINES // 2]
        # Without a mark for each gap, lines that are far apart would read as one piece of code.
        body = (lines[row].strip() if row in best else "..." for row in rows)
        lines = [f"{entity.signature}:", *(f"    {line}" for line, _ in groupby(body))]
    return "\n".join(shorten(line, WIDTH) for line in lines)


def _name(id: str) -> str:
    return ids.qualified_name_of(id) or id


def _listed(found: Sequence[str], *, with_files: bool = False, most: int = MAX_LISTED) -> str:
    """`a and b (in x.py), c (in y.py), and 2 more`."""
    by_file = defaultdict(list)
    for id in found[:most]:
        by_file[ids.path_of(id) if with_files and ids.is_definition(id) else ""].append(_name(id))
    groups = [_joined(names) + (f" (in {path})" if path else "") for path, names in by_file.items()]
    return ", ".join(groups) + (f", and {len(found) - most} more" if found[most:] else "")


def _joined(names: list[str]) -> str:
    *first, last = dict.fromkeys(names)
    return f"{', '.join(first)} and {last}" if first else last
