"""Rows as compact lines, grouped by file. An id is the file's line, `::` and the name in the row."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from textwrap import dedent, indent
from typing import NamedTuple

from atlas_memory.model import Entity, Match, Observation, Relation, ids
from atlas_memory.model.kinds import RELATION_KINDS
from atlas_memory.queries.rows import (
    MAX_SIGNATURE_CHARACTERS,
    Record,
    brief_notes,
    heading,
    note_day,
    shorten,
    summary,
)

LineAt = Callable[[str, int | None, int], str]  # the text at a path, cell and line

WIDTH = 72  # of a summary, a signature or a call site, in a list
MAX_SITES = 3  # that are quoted, of one relation
_MARKS = {"inferred": " (probably)", "observed": " (traced)"}
_SELF_EVIDENT = ("extends", "implements")  # whose lines would only repeat the names


class Block(NamedTuple):
    """One row."""

    path: str
    lines: str
    role: str = ""  # a heading above the files
    source: str = ""


def grouped(blocks: Iterable[Block]) -> str:
    """Each role once, and under it each file once, in the order of their first rows."""
    roles: dict[str, dict[str, list[str]]] = {}
    for path, lines, role, source in blocks:
        roles.setdefault(role, {}).setdefault(path, []).extend([indent(lines, " "), source])
    shown = []
    for role, files in roles.items():
        shown.append(role and f"{role.replace('_', ' ')}:")
        shown += (line for path, rows in files.items() for line in (path, *rows))
    return "\n".join(filter(None, shown))


def entity_block(entity: Entity, *, in_full: bool = False, neighbours: Record | None = None) -> Block:
    """`in_full` gives the whole signature and summary, where there is no source to show them."""
    about = shorten(summary(entity), WIDTH * (1 + in_full))
    if not ids.is_definition(entity.id):
        kind = "gone" if entity.gone else "outside module" if not entity.path else entity.type
        first = f"{entity.line_start}-{entity.line_end} " if entity.source and entity.line_start else ""
        head = f"{first}{'package' if ids.is_package(entity.id) else kind}"
        head += f": {about}" if about and not entity.source else ""
    elif entity.source:
        head = heading(entity, ids.qualified_name_of(entity.id), 0, 0)
    else:
        signature = MAX_SIGNATURE_CHARACTERS if in_full else 0 if about else WIDTH
        head = heading(entity, ids.qualified_name_of(entity.id), signature, len(about))
    lines = [head, *note_lines(entity.notes), *_neighbour_lines(neighbours or {})]
    return Block(ids.path_of(entity.id), "\n".join(lines), source=dedent(entity.source or ""))


def match_blocks(matches: Sequence[Match]) -> list[Block]:
    """The definition is named once for each run of lines in it."""
    blocks = []
    for id, run in groupby(matches, key=lambda match: match.id):
        name = ids.qualified_name_of(id)
        for number, match in enumerate(run):
            # A line that starts with its definition's name, or defines it, need not repeat that.
            is_evident = not name or name in match.text.replace("(", " ").replace(":", " ").split()[:2]
            where = "" if is_evident else f" {name}" if number == 0 else ""
            notes = note_lines(match.notes) if number == 0 else []
            line = f"{' ' * bool(number and name)}{_site(match.cell, match.line)}{where}: {match.text}"
            blocks.append(Block(match.path, "\n".join([line, *notes])))
    return blocks


def relation_block(relation: Relation, subject: str, line_at: LineAt) -> Block:
    """Under the subject's role and the other end's file: `41 fit: data = load(path)` for a caller.

    A callee is `load at 41: data = load(path)`, since that line is in the subject's file.
    """
    kind, (path, name) = RELATION_KINDS[relation.type], ids.split(relation.from_id)
    mark = _MARKS.get(relation.confidence, "")
    sites = relation.sites
    quoted = sites[:MAX_SITES] if relation.type not in _SELF_EVIDENT else []
    texts = [shorten(line_at(path, *site).strip(), WIDTH) for site in quoted]
    if relation.type == "depends_on" and relation.to_id != subject:
        return Block("", "")  # The ids say that.
    if relation.from_id == subject:
        file, target = ids.split(relation.to_id)
        places = f" at {shorten(','.join(_site(*site) for site in sites), WIDTH // 2)}" if quoted else ""
        return Block(file, _said(f"{target}{mark}{places}".strip(), *texts[:1]), kind.leaving)
    if relation.to_id == subject:
        role = kind.arriving
    else:
        role, name = (
            "further",
            f"{name} {kind.leaving} {ids.qualified_name_of(relation.to_id) or relation.to_id}".lstrip(),
        )
    lines = [_said(f"{_site(*sites[0]) if sites else ''} {name}{mark}".strip(), *texts[:1])]
    lines += [_said(f" {_site(*site)}", text) for site, text in zip(quoted[1:], texts[1:], strict=True)]
    if quoted and (rest := sites[MAX_SITES:]):
        lines.append(shorten(f" also {','.join(_site(*site) for site in rest)}", WIDTH))
    return Block(path, "\n".join(lines), role)


def note_block(note: Observation) -> Block:
    path, name = ids.split(note.entity_id)
    marks = ", ".join(filter(None, [note.author or note.source, note_day(note), "stale" * note.stale]))
    return Block(path, f"{name} ({marks}): {note.content}".lstrip())


def note_lines(notes: Sequence[Observation], subject: str = "") -> list[str]:
    brief = brief_notes(notes)
    on = f" on {subject}" if subject else ""
    lines = [f"Note{on}{' (stale)' * each['stale']}: {each['content']}" for each in brief.get("notes", ())]
    return lines + ([f"{brief['more_notes']} more notes."] if "more_notes" in brief else [])


def _neighbour_lines(record: Record) -> list[str]:
    lines = []
    for role, others in record.get("relations", {}).items():
        guessed, more = record.get("inferred", {}).get(role, ()), record.get("more_relations", {}).get(role)
        names = [
            ids.name_of(id) if role == "contains" else id + " (probably)" * (id in guessed) for id in others
        ]
        if role != "part_of":
            lines.append(f"{role.replace('_', ' ')}: {', '.join(names)}{f' and {more} more' if more else ''}")
    return lines + ([record["unplaced"]] if "unplaced" in record else [])


def _said(head: str, text: str = "") -> str:
    return f"{head}: {text}" if head and text else head or text


def _site(cell: int | None, line: int) -> str:
    return f"cell {cell}:{line}" if cell else str(line)
