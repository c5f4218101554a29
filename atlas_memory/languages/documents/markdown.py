"""Markdown, line by line. A full parser would take ten times as long to tell the little that is needed."""

import re

from atlas_memory.languages.documents.sections import Document, Heading, Quote

_FENCE = re.compile(r"[\s>]*+(?:[-*] +|\d+\. +)?(`{3,}+(?!.*`)|~{3,}+)\s*(\S*)")
_PROSE_FENCE = re.compile(r"\{(note|tip|warning|important|admonition|seealso|hint)\}")  # MyST's
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(.*)")
_UNDERLINE = re.compile(r" {0,3}(=+|-{2,})\s*")
_NO_PARAGRAPH = re.compile(r"\s*([-*+>] |\d+[.)] |[|<]|\[?!\[|[-=*_]{3}|\(.*\)=$|:::)")
_SPAN = re.compile(r"(?:\{([\w:-]{1,20})\})?(?<![`\\])(`{1,2}+)([^`]++)\2(?!`)")
_LINK = re.compile(r"\]\(<?([^\s()<>]++)")
_MARKUP = re.compile(r"!?\[([^\[\]]*+)\]\([^()]*+\)|</?\w[^<>]*+>|\{[#\w:-]++\}|[`*]++|\s#++\s*$")


def parse(lines: list[str], first: int = 1) -> Document:
    """`first` is the number of the first line."""
    found, position = Document(), _after_front_matter(lines)
    while position < len(lines):
        line, number = lines[position], first + position
        position += 1
        found.add_directive(number, line)
        if fence := _FENCE.match(line):
            if not _PROSE_FENCE.match(fence[2]):
                position = _block(lines, position, fence[1], number + 1, found)
            else:
                end = _block(lines, position, fence[1], number + 1, Document())
                for inner, text in enumerate(lines[position : end - 1], number + 1):
                    _add_quotes(inner, text, found)
                position = end
            continue
        if line.lstrip().startswith("<!--"):
            while "-->" not in lines[position - 1] and position < len(lines):
                position += 1
            continue
        if line.startswith(("    ", "\t")) and "`" not in line:
            found.quotes.append(Quote(number, "block", line))
        _add_quotes(number, line, found)
        if heading := _HEADING.match(line):
            found.headings.append(Heading(number, len(heading[1]), plain(heading[2])))
        elif _UNDERLINE.fullmatch(line) and number - 1 in found.prose and number - 2 not in found.prose:
            found.headings.append(
                Heading(number - 1, 1 if "=" in line else 2, plain(found.prose.pop(number - 1)))
            )
        elif line.strip() and not line.startswith(("    ", "\t")) and not _NO_PARAGRAPH.match(line):
            found.prose[number] = line
    return found


def plain(text: str) -> str:
    return _MARKUP.sub(r"\1", text)


def _after_front_matter(lines: list[str]) -> int:
    if lines[0].rstrip() != "---" or not re.match(r"[\w-]+:", "".join(lines[1:2])):
        return 0
    return next((place for place, line in enumerate(lines[1:], 2) if line.rstrip() in ("---", "...")), 0)


def _block(lines: list[str], start: int, fence: str, number: int, found: Document) -> int:
    """Gives the position after the closing fence."""
    end = start
    while end < len(lines) and not (
        (text := lines[end].strip(" \t>")).startswith(fence) and not text.strip(fence)
    ):
        found.add_directive(number + end - start, lines[end])
        end += 1
    found.quotes.append(Quote(number, "block", "\n".join(lines[start:end])))
    return end + 1


def _add_quotes(number: int, line: str, found: Document) -> None:
    if "`" in line:
        for span in _SPAN.finditer(line):
            found.add_span(number, span[1], span[3], span)
    found.quotes += [Quote(number, "link", target) for target in _LINK.findall(line)]
