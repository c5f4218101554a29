"""reStructuredText, line by line."""

import re

from atlas_memory.languages.documents.sections import Document, Heading, Quote

_ADORNMENT = re.compile(r"""([-=~^"'`#*+_:.<>])\1{2,}+\s*""")
_SPAN = re.compile(r"``([^`]++)``|(?<![\w`])(?::([\w:-]{1,30}):)?`([^`]++)`(?![_`])")
_BLOCK_START = re.compile(r"\s*+(\.\. +(code|code-block|sourcecode|ipython|doctest)::.*|(?!\.\. ).*::\s*)")
_MARKUP = re.compile(r":[\w:-]{1,30}:(?=`)|[`*]++")


def parse(lines: list[str]) -> Document:
    found, position = Document(), 0
    styles: dict[tuple[str, bool], int] = {}  # A style's level is its place among those that were met.
    while position < len(lines):
        line, number = lines[position], position + 1
        position += 1
        if _ADORNMENT.fullmatch(line) or not line.strip():
            continue
        found.add_directive(number, line)
        for span in _SPAN.finditer(line) if "`" in line else ():
            found.add_span(number, span[2], span[1] or span[3], span)
        below = lines[position].rstrip() if position < len(lines) else ""
        has_overline = number > 1 and lines[number - 2].rstrip() == below
        has_overline = has_overline and (number == 2 or not lines[number - 3].strip())
        if _ADORNMENT.fullmatch(below) and (has_overline or not line[0].isspace()):
            level = styles.setdefault((below[0], has_overline), len(styles))
            found.headings.append(Heading(number - has_overline, level, _MARKUP.sub("", line)))
            continue
        if not line.startswith((" ", "\t", "..", ":")):
            found.prose[number] = line
        if _BLOCK_START.fullmatch(line):
            column = _indentation(line)
            while position < len(lines) and (
                not lines[position].strip() or _indentation(lines[position]) > column
            ):
                position += 1
            found.quotes.append(Quote(number + 1, "block", "\n".join(lines[number:position])))
    return found


def _indentation(line: str) -> int:
    return len(line) - len(line.lstrip())
