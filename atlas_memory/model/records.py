"""The records that Atlas returns: entities, the relations between them, and the notes on them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from atlas_memory.model import ids
from atlas_memory.model.kinds import Confidence, EntityType, NoteSource, RelationType

Progress = Callable[[str, int, int], None]  # stage, done, total
Clock = Callable[[], float]  # Unix seconds
Row = TypeVar("Row")


@dataclass(frozen=True, slots=True)
class Entity:
    """A definition, file or module. Its id reads `flask/app.py::Flask.wsgi_app`."""

    id: str
    name: str
    path: str | None
    type: EntityType
    signature: str | None = None
    docstring: str | None = None
    line_start: int | None = None
    line_end: int | None = None
    cell: int | None = None  # in a notebook: the cell, from 1, within which the lines count
    source: str | None = None  # only when asked for
    gone: bool = False  # its code no longer exists, but its notes do
    notes: tuple["Observation", ...] = field(default=(), compare=False)  # the live ones, in a search's rows


PROJECT = Entity(".", "project", None, "module")  # It is in no index, and only holds notes.


@dataclass(frozen=True, slots=True)
class Match:
    """A line that holds a text or fits a pattern. `id` is the definition around it, or else its file."""

    path: str
    line: int
    text: str
    id: str
    cell: int | None = None
    notes: tuple["Observation", ...] = field(default=(), compare=False)


@dataclass(frozen=True, slots=True)
class Relation:
    """An edge of the graph. `line` is where it first appears in the source of `from_id`."""

    id: str
    from_id: str
    to_id: str
    type: RelationType
    confidence: Confidence
    line: int | None = None
    cell: int | None = None  # in a notebook: the cell, from 1, within which `line` counts
    lines: tuple[int, ...] = ()  # every place where it appears, the first among them
    cells: tuple[int, ...] = ()  # in a notebook: the cell of each of those

    @classmethod
    def at(
        cls,
        from_id: str,
        to_id: str,
        type: RelationType,
        confidence: Confidence,
        sites: Sequence[tuple[int | None, int]],
    ) -> "Relation":
        """`sites` has the cell and the line of each place, in order."""
        lines, cells = tuple([line for _, line in sites]), tuple([cell for cell, _ in sites if cell])
        cell, line = sites[0] if sites else (None, None)
        id = ids.of_relation(from_id, to_id, type)
        return cls(id, from_id, to_id, type, confidence, line, cell, lines, cells)

    @property
    def sites(self) -> list[tuple[int | None, int]]:
        """The cell and the line of each place."""
        return list(zip(self.cells or [None] * len(self.lines), self.lines, strict=True))


@dataclass(frozen=True, slots=True)
class Observation:
    """A note on an entity. It is `stale` when the code has changed since it was written."""

    id: str
    entity_id: str
    content: str
    source: NoteSource
    created_at: int
    access_count: int = 0
    stale: bool = False
    pinned: bool = False
    archived: bool = False
    author: str | None = None  # git's user name, where the text was written


class Page(list[Row]):
    """Some rows of an answer. `more` counts those after them; `notices` qualify the answer."""

    def __init__(self, rows: Iterable[Row] = (), more: int = 0, notices: Iterable[str] = ()) -> None:
        super().__init__(rows)
        self.more = more
        self.notices = list(notices)
