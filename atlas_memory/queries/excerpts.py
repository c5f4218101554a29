"""Reading code in parts: a range of lines, a window on a long function, the outline of a file or class."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from atlas_memory.errors import EntityLookupError
from atlas_memory.model import Entity, ids
from atlas_memory.model.places import lines_of
from atlas_memory.queries.rows import heading, shorten, summary

WINDOW_LINES = 100
WINDOW_CHARACTERS = 6_000
MAX_RANGE_CHARACTERS = 20_000
OUTLINE_PAST_CHARACTERS = 1_500  # a shorter file or class is given whole
FOLD_PAST_LINES = 3  # of a docstring

_OUTLINE = "[Outline. Search for a part to read it.]"
_RANGE = re.compile(
    r"`?(?P<path>\S(?:[^\n:]|:(?=[\\/]))*?)"
    r"(?:(?:,? | ?#)cell ?(?P<cell>\d{1,9}))?"
    r"(?:(?::|#L)(?P<first>\d{1,9})(?:[-\u2013,]L?(?P<last>\d{1,9})|:\d+)?)?`?"
)
_QUOTES = re.compile(r"""\s*[rRuU]?("{3}|'{3})""")


class LineRange(NamedTuple):
    path: str
    cell: int | None
    first: int | None
    last: int | None


def read_range(query: str) -> LineRange | None:
    """`pkg/file.py:90-94`, `file.py:90`, `file.py#L9-L12`, `run.ipynb cell 3` or `run.ipynb cell 3:1-9`."""
    place = _RANGE.fullmatch(query.strip())
    if not place or not (place["cell"] or place["first"]):
        return None
    cell, first, last = (int(place[name]) if place[name] else None for name in ("cell", "first", "last"))
    return LineRange(place["path"], cell, first, last)


def in_range(wanted: LineRange, entities: Sequence[Entity], lines: Sequence[str]) -> Entity:
    """The innermost definition around a range, or else its file, cut down to those lines.

    A single line stands for the definition around it, or for as much of that as a window holds.
    """
    path, cell, first, last = wanted
    first, last = sorted((max(first or 1, 1), last or first or len(lines)))
    if first > len(lines):
        raise EntityLookupError(f"{range_name(path, cell)} has only {len(lines)} lines.")
    last = min(last, len(lines))
    around = [each for each in entities if each.cell == cell and {first, last} <= {*lines_of(each)}]
    holder = around[-1] if around and ids.is_definition(around[-1].id) else None
    if wanted.first and not wanted.last and holder:
        whole = lines_of(holder)
        first = max(whole.start, min(first - WINDOW_LINES // 2, whole.stop - WINDOW_LINES))
        last = min(whole.stop, first + WINDOW_LINES) - 1
    holder = holder or Entity(path, ids.name_of(path), path, "file")
    source = "\n".join(lines[first - 1 : last])
    return replace(holder, line_start=first, line_end=last, cell=cell, source=source)


def range_name(path: str, cell: int | None, first: int | None = None, last: int | None = None) -> str:
    """The query that `read_range` reads."""
    return path + (f" cell {cell}" if cell else "") + (f":{first}-{last}" if first else "")


def window(entity: Entity, *, is_range: bool = False, fold: bool = False) -> str:
    """As much of the source as one answer gives, and how to get the rest. `fold` hides a long docstring."""
    lines, first = (entity.source or "").split("\n"), entity.line_start or 1
    hidden = _docstring_rest(lines) if fold and entity.docstring and not is_range else range(0)
    room, most = (MAX_RANGE_CHARACTERS, len(lines)) if is_range else (WINDOW_CHARACTERS, WINDOW_LINES)
    shown: list[str] = []
    for row, line in enumerate(lines):
        if row in hidden[:1]:
            shown.append(f"[The docstring goes on to line {first + hidden[-1]}.]")
        elif row not in hidden:
            if shown and (len(shown) >= most or len(line) > room):
                last = first + len(lines) - 1
                rest = range_name(
                    entity.path or "", entity.cell, first + row, min(first + row + most - 1, last)
                )
                return "\n".join([*shown, f"[Cut. It ends at line {last}. To read on, search for {rest}]"])
            shown.append(shorten(line, room))
            room -= len(line) + 1
    return "\n".join(shown)


def without_docstring(entity: Entity) -> str:
    lines = (entity.source or "").split("\n")
    hidden = _docstring(lines) if entity.docstring else range(0)
    return "\n".join(line for row, line in enumerate(lines) if row not in hidden)


def outline(entity: Entity, in_file: Sequence[Entity]) -> str | None:
    """What a long file or class holds, a line each, in as much detail as fits. None for any other entity."""
    is_short = entity.source and len(entity.source) <= OUTLINE_PAST_CHARACTERS
    held = [each for each in in_file if ids.is_within(each.id, entity.id) and each.id != entity.id]
    if entity.type not in ("file", "class") or is_short or not held:
        return None
    functions = {each.id for each in held if each.type == "function"}
    held = [each for each in held if ids.is_definition(each.id) and ids.holder_of(each.id) not in functions]
    top = [each for each in held if ids.holder_of(each.id) == entity.id] or held
    for members, width in ((held, 50), (held, 0), (top, 0)):
        lines = [_outline_line(each, entity, width) for each in members]
        if len(text := "\n".join(lines)) <= WINDOW_CHARACTERS:
            break
    else:
        text = text[:WINDOW_CHARACTERS].rpartition("\n")[0]
        text += f"\n[{len(lines) - len(text.splitlines())} more.]"
    return f"{_OUTLINE}\n{text}"


def cell_outline(cells: Mapping[int | None, Sequence[str]]) -> str:
    """The start of each cell of a notebook."""
    starts = (
        f"cell {number}:1-{len(lines)} {shorten(next(filter(str.strip, lines), ''), 60)}"
        for number, lines in cells.items()
    )
    return shorten("\n".join([_OUTLINE, *starts]), WINDOW_CHARACTERS)


def _outline_line(member: Entity, holder: Entity, width: int) -> str:
    own = ids.qualified_name_of(member.id).removeprefix(f"{ids.qualified_name_of(holder.id)}.")
    return "  " * own.count(".") + heading(member, member.name, 0 if summary(member) else width, width)


def _docstring(lines: list[str]) -> range:
    """The rows of the first string in triple quotes that starts a line."""
    for start, line in enumerate(lines):
        if opening := _QUOTES.match(line):
            closed = (
                row for row in range(start, len(lines)) if lines[row].count(opening[1]) > (row == start)
            )
            return range(start, next(closed, start) + 1)
    return range(0)


def _docstring_rest(lines: list[str]) -> range:
    """The rows of a long docstring between its first paragraph and its closing quotes."""
    rows = _docstring(lines)[:-1]
    rest = range(next((row for row in rows if not lines[row].strip()), rows.stop), rows.stop)
    return rest if len(rest) > FOLD_PAST_LINES else range(0)
