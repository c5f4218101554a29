"""The seam between Atlas and a language: which files it reads, what one file holds, and how files link."""

from bisect import bisect_right
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from atlas_memory.errors import AtlasError
from atlas_memory.model import Entity


class UnreadableError(AtlasError):
    """A file cannot be indexed. The message says why."""


@dataclass(frozen=True, slots=True)
class Source:
    """A file's text, with LF line ends. A notebook's code cells follow each other, line for line."""

    text: str
    cells: tuple[tuple[int, int], ...] = ()  # (place among all cells, first line in text), both from 1
    written: str | None = field(default=None, repr=False)  # a notebook's text with its magics left in

    def locate(self, line: int) -> tuple[int | None, int]:
        """The cell that holds a line of `text`, and the line within that cell."""
        if not self.cells:
            return None, line
        cell, first = self.cells[bisect_right(self.cells, line, key=lambda cell: cell[1]) - 1]
        return cell, line - first + 1

    def excerpt(self, cell: int | None, line_start: int, line_end: int) -> str:
        """Those lines, both ends included, as the user wrote them."""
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


class Language(Protocol):
    """One kind of file. Its module is imported by every command, so it loads its grammar on first use."""

    name: str
    suffixes: tuple[str, ...]

    def size_problem(self, path: str, size: int, max_bytes: int) -> str | None:
        """Why a file of this size is not worth opening, if it is not."""

    def read(self, file: Path, max_bytes: int) -> Source:
        """Raises UnreadableError."""

    def extract(self, path: str, source: Source) -> Extraction:
        """Raises UnreadableError."""
