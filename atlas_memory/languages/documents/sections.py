"""Turning a document's headings into section entities, and its code spans into links."""

import builtins
import re
from bisect import bisect_right
from collections.abc import Container
from dataclasses import dataclass, field
from itertools import chain, count
from typing import Literal, NamedTuple

from atlas_memory.languages import is_notebook, naming
from atlas_memory.languages.jobs.commands import Commands
from atlas_memory.languages.outline import Outline
from atlas_memory.model import ids
from atlas_memory.model.mentions import Name

MAX_TITLE_LENGTH = 100
MAX_SUMMARY_LENGTH = 400
_CODE_ROLES = re.compile(r"(py:)?(func|meth|class|obj|attr|data|exc|mod|const|any|deco)")
_CALL = re.compile(rf"[@~]?({naming.DOTTED})(\(.*\))?")
_PARAMETER = r"(?:arg(?:ument)?|param(?:eter)?|kwarg|keyword|option)s?\b"
_AFTER_PARAMETER = re.compile(rf"(?:,? (?:and |or )?`+\w+`+){{0,5}} {_PARAMETER}")
_BEFORE_PARAMETER = re.compile(rf"\b{_PARAMETER} (?:`+\w+`+,? (?:and |or )?)*$")
_DIRECTIVE = re.compile(
    r"\s*(?:\.\. +|[`:]{3,}\{)(?:(?P<file>(?:literal)?include)"
    r"|auto(?:function|class|module|method|data|exception))"
    r"(?:::|\}) +(?P<name>\S+)|::: (?P<mkdocs>\w+\.[\w.]+)$"
)


class Heading(NamedTuple):
    line: int
    level: int
    title: str


class Quote(NamedTuple):
    """Code within prose: a span, the target of a Sphinx role or of a link, or a block."""

    line: int
    kind: Literal["span", "role", "link", "block"]
    text: str


@dataclass(slots=True)
class Document:
    headings: list[Heading] = field(default_factory=list)
    quotes: list[Quote] = field(default_factory=list)
    prose: dict[int, str] = field(default_factory=dict)  # by line

    def add_directive(self, number: int, line: str) -> None:
        """What Sphinx or mkdocstrings is to put here, if the line asks for that."""
        if found := _DIRECTIVE.match(line):
            self.quotes.append(
                Quote(number, "link" if found["file"] else "role", found["name"] or found["mkdocs"])
            )

    def add_span(self, number: int, role: str | None, text: str, place: re.Match[str]) -> None:
        if role and _CODE_ROLES.fullmatch(role):
            target = text.removesuffix(">").rpartition("<")[2]  # `title <target>`
            self.quotes.append(Quote(number, "role", target.lstrip("~.!")))
        elif role in (None, "file", "code", "download") and not _is_parameter(text, place):
            self.quotes.append(Quote(number, "span", text.strip()))


def _is_parameter(text: str, place: re.Match[str]) -> bool:
    """Whether the words beside a span say so, as in "the `depth` argument"."""
    if not (text.isidentifier() and text.islower()):
        return False
    before = place.string[max(place.start() - 80, 0) : place.start()]
    return bool(_AFTER_PARAMETER.match(place.string, place.end()) or _BEFORE_PARAMETER.search(before))


def add(document: Document, found: Outline, first: int, last: int, taken: Container[str] = ()) -> None:
    """Add the sections of these lines. They keep clear of the ids that are `taken`."""
    headings, ends = document.headings, _ends(document.headings, last)
    starts, owners = [first], [found.path]
    above: list[tuple[int, str]] = []
    for place, (line, level, title) in enumerate(headings):
        title = " ".join(title.split())[:MAX_TITLE_LENGTH].strip()
        if not (ids.undotted(title) and found.has_room()):
            continue
        while above and above[-1][0] >= level:
            above.pop()
        holder, end = above[-1][1] if above else found.path, ends[place]
        while end > line and not found.lines[end - 1].strip():
            end -= 1
        following = headings[place + 1].line if place + 1 < len(headings) else last + 1
        name = _free_name(ids.undotted(title), holder, found, taken)
        summary = _summary(document, range(line, following))
        id = found.define("section", name, line, end, holder=holder, name=title, docstring=summary)
        above.append((level, id))
        starts.append(line)
        owners.append(id)
    folders = naming.ancestors(found.path)
    for line, kind, text in document.quotes:
        owner = owners[bisect_right(starts, line) - 1]
        if names := [] if kind == "block" else _named(kind, text, found.path, folders):
            found.mention(owner, line, *names)
        elif kind in ("span", "block"):
            Commands(found, folders, anywhere=True).add(owner, text, line)


def _ends(headings: list[Heading], last: int) -> list[int]:
    """A section lasts until a heading of its level or above."""
    ends, waiting = [last] * len(headings), list[int]()
    for place, heading in enumerate(headings):
        while waiting and headings[waiting[-1]].level >= heading.level:
            ends[waiting.pop()] = heading.line - 1
        waiting.append(place)
    return ends


def _free_name(title: str, holder: str, found: Outline, taken: Container[str]) -> str:
    """A second "Example" is known by the section above it, which lasts better than a number."""
    qualified = [ids.qualified_name_of(ids.member(holder, title))]
    names = chain([title], qualified, (f"{title} ({number})" for number in count(2)))
    return next(
        name for name in names if (id := ids.join(found.path, name)) not in found.entities and id not in taken
    )


def _summary(document: Document, lines: range) -> str | None:
    """The first paragraph."""
    paragraph = []
    for number in lines:
        if number in document.prose:
            paragraph.append(document.prose[number].strip())
        elif paragraph:
            break
    return " ".join(paragraph)[:MAX_SUMMARY_LENGTH] or None


def _named(kind: str, text: str, path: str, folders: list[str]) -> list[Name]:
    if len(text) > naming.LONGEST_NAME:
        return []
    if kind == "link":
        target = re.split(r"[#?]", text)[0]
        places = [""] if target.startswith("/") else folders[:1]
        return naming.file_names(target.lstrip("/"), places) if naming.is_path(target) else []
    file, _, inner = re.sub(r":\d+$", "", text).partition(ids.SEPARATOR)
    if kind == "span" and naming.is_path(file):
        names = naming.file_names(file, folders, anywhere=not inner)
        return [Name(kind, ids.join(place, inner.replace(ids.SEPARATOR, "."))) for kind, place in names]
    if not (call := _CALL.fullmatch(text)):
        return naming.entry_point(text)
    name = call[1]
    if "." in name:
        return [Name("import", name), Name("unique", name)]
    own = [Name("file", ids.join(path, name))] if is_notebook(path) else []
    if hasattr(builtins, name):
        return own
    is_marked = kind == "role" or call[2] or "_" in name.strip("_")
    return [*own, Name("unique" if is_marked else "word", name)]
