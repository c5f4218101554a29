"""Rows as compact lines, grouped by file. An id is the file's line, `::` and the name in the row."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from textwrap import dedent, indent

from atlas_memory.model import Entity, Match, Observation, Relation, ids
from atlas_memory.queries.rows import (
    MAX_DOCSTRING_CHARACTERS,
    MAX_SIGNATURE_CHARACTERS,
    Record,
    brief_notes,
    heading,
    note_day,
    shorten,
    summary,
)

Block = tuple[str, str]  # the file under which a row goes, and its lines
LineAt = Callable[[str, int | None, int], str]  # the text at a path, cell and line

WIDTH = 80  # of a summary, a signature or a call site, in a list
MAX_SITES = 3  # that are quoted, of one relation
_VERBS = {"depends_on": "is in"}


def grouped(blocks: Iterable[Block]) -> str:
    """Each file once, in the order of their first rows."""
    files: dict[str, list[str]] = {}
    for path, lines in blocks:
        files.setdefault(path, []).append(indent(lines, " "))
    return "\n".join(line for path, rows in files.items() for line in (path, *rows) if line)


def entity_block(entity: Entity, *, in_full: bool = False, neighbours: Record | None = None) -> Block:
    """`in_full` gives the whole signature and summary, where there is no source to show them."""
    about = shorten(summary(entity), MAX_DOCSTRING_CHARACTERS if in_full else WIDTH)
    if not ids.is_definition(entity.id):
        kind = "gone" if entity.gone else "outside module" if not entity.path else entity.type
        first = f"{entity.line_start}-{entity.line_end} " if entity.source else ""
        head = f"{first}{'package' if ids.is_package(entity.id) else kind}"
        head += f": {about}" if about and not entity.source else ""
    elif entity.source:
        head = heading(entity, ids.qualified_name_of(entity.id), 0, 0)
    else:
        signature = MAX_SIGNATURE_CHARACTERS if in_full else 0 if about else WIDTH
        head = heading(entity, ids.qualified_name_of(entity.id), signature, len(about))
    lines = [head, *note_lines(entity.notes), *_neighbour_lines(neighbours or {})]
    return ids.path_of(entity.id), "\n".join([*lines, *filter(None, [dedent(entity.source or "")])])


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
            blocks.append((match.path, "\n".join([line, *notes])))
    return blocks


def relation_block(relation: Relation, subject: str, line_at: LineAt) -> Block:
    """`41 fit calls load: data = load(path)`, under the file in which that line is."""
    path, name = ids.split(relation.from_id)
    is_near = relation.to_id == subject or ids.path_of(relation.to_id) == path
    target = (is_near and ids.qualified_name_of(relation.to_id)) or relation.to_id
    verb = ("probably " if relation.confidence == "inferred" else "") + _VERBS.get(
        relation.type, relation.type
    )
    said = f"{name} {verb} {target}".strip() + (" (traced)" if relation.confidence == "observed" else "")
    lines: list[str] = []
    for cell, line in relation.sites[:MAX_SITES]:
        text = shorten(line_at(path, cell, line).strip(), WIDTH + 20)
        lines.append(f"{_site(cell, line)}{'' if lines else f' {said}'}{f': {text}' if text else ''}")
    if rest := relation.sites[MAX_SITES:]:
        lines.append(shorten(f"also {', '.join(_site(*site) for site in rest)}", WIDTH))
    return path, "\n".join(lines) or said


def note_block(note: Observation) -> Block:
    path, name = ids.split(note.entity_id)
    marks = ", ".join(filter(None, [note.author or note.source, note_day(note), "stale" * note.stale]))
    return path, f"{name} ({marks}): {note.content}".lstrip()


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


def _site(cell: int | None, line: int) -> str:
    return f"cell {cell}:{line}" if cell else str(line)
