"""The `Language` protocol: which files a language reads, what it extracts, and how it links them."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from atlas_memory.errors import AtlasError
from atlas_memory.model import Confidence, Entity, RelationType


class UnreadableError(AtlasError):
    """A file cannot be indexed. The message says why."""


class DamagedError(AtlasError):
    """Stored facts or state are not as they were written."""


def over_limit(max_bytes: int) -> str:
    return f"over {max_bytes / 1024:g} KB; raise MAX_INDEX_FILE_SIZE_KB to index it"


@dataclass(frozen=True, slots=True)
class Source:
    """A file's text, with LF line ends. A notebook's code cells follow each other, line for line."""

    text: str
    cells: tuple[tuple[int, int], ...] = ()  # (place among all cells, first line in text), both from 1
    written: str | None = field(default=None, repr=False)  # a notebook's text with its magics left in
    prose: tuple[tuple[int, str], ...] = field(
        default=(), repr=False
    )  # its Markdown cells, with their places

    @classmethod
    def of_cells(cls, texts: Mapping[int, str]) -> "Source":
        starts = accumulate((text.count("\n") + 1 for text in texts.values()), initial=1)
        return cls("".join(f"{text}\n" for text in texts.values()), tuple(zip(texts, starts, strict=False)))

    def locate(self, line: int) -> tuple[int | None, int]:
        """The cell that holds a line of `text`, and the line within that cell."""
        if not self.cells:
            return None, line
        cell, first = self.cells[bisect_right(self.cells, line, key=lambda cell: cell[1]) - 1]
        return cell, line - first + 1

    def excerpt(self, cell: int | None, line_start: int, line_end: int) -> str:
        """Those lines, both ends included, as the user wrote them."""
        if prose := next((text for place, text in self.prose if place == cell), None):
            return "\n".join(prose.split("\n")[line_start - 1 : line_end])
        lines = (self.written or self.text).removesuffix("\n").split("\n")
        if cell is not None:
            first = dict(self.cells).get(cell, len(lines) + 1)
            following = next((line for number, line in self.cells if number > cell), len(lines) + 1)
            lines = lines[first - 1 : following - 1]
        return "\n".join(lines[line_start - 1 : line_end])


class Described(NamedTuple):
    """An entity, with hashes of its source. Both are blind to indentation, and `shape` to its name too."""

    entity: Entity
    digest: str | None
    shape: str | None
    own_source: str  # without the definitions within it


class Extraction(NamedTuple):
    """What one file holds, from its text alone."""

    entities: list[Described]
    facts: bytes  # what linking needs to know of it, in a form of the language's own
    problem: str | None  # where the file is broken, if part of it was left out


class Configuration(NamedTuple):
    """What a project's settings files mean to a language."""

    settings: Any  # as JSON holds it. All files are linked again when it changes.
    problems: dict[str, str]  # by path


class Changes(NamedTuple):
    """What to link. A path that is missing from one mapping of facts was absent, or is gone."""

    settings: Any
    paths: frozenset[str]  # all of the language's files, as they are now
    before: Mapping[str, bytes]
    after: Mapping[str, bytes]


class Stored(NamedTuple):
    """Reading what earlier linking has left. Each function gives None for what is not there."""

    facts: Callable[[str], bytes | None]  # of a file that has not changed
    state: Callable[[str], bytes | None]


Edge = tuple[str, str, RelationType]  # from, to, type
Site = tuple[int | None, int]  # the cell of a notebook, and the line
Evidence = tuple[Confidence, tuple[Site, ...]]


class Links(NamedTuple):
    """The edges that start in one file, and how many of its calls could not be placed."""

    path: str
    edges: dict[Edge, Evidence]
    # Those that are shown only when asked for. A target may be a mention, or anything that is no entity.
    references: dict[Edge, Evidence]
    unplaced: dict[str, tuple[Site, ...]]  # by the name that is called
    unresolved: int
    outside_modules: set[str]  # those that it imports


class State(NamedTuple):
    """A part of what a language keeps, so that the next change need not link everything."""

    key: str
    data: bytes


class Language(Protocol):
    """One kind of file. Its module is imported by every command, so it loads its grammar on first use."""

    name: str
    suffixes: tuple[str, ...]  # how its files' names end, or whole names
    interpreters: tuple[str, ...]  # what the `#!` line of a script with no suffix may name
    settings_files: tuple[str, ...]

    def configure(self, name: str, files: Mapping[str, bytes]) -> Configuration:
        """Read the settings files of a project whose folder has this name."""

    def size_problem(self, path: str, size: int, max_bytes: int) -> str | None:
        """Why a file of this size is not worth opening, if it is not."""

    def read(self, file: Path, max_bytes: int) -> Source:
        """Raises UnreadableError."""

    def extract(self, path: str, source: Source) -> Extraction:
        """Raises UnreadableError."""

    def link(self, changes: Changes, stored: Stored) -> Iterator[Links | State]:
        """The links of each file for which they may have changed, and then the state that has.

        The result must equal that of linking all files with nothing stored. Raises DamagedError.
        """

    def find(self, name: str, project: Changes, stored: Stored) -> list[str]:
        """The ids that a public name leads to, such as one that a package exports. Nothing has changed."""
