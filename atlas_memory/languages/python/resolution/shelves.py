"""The resolver's stored state: mappings that are read and written in parts."""

import marshal
from collections.abc import Callable, Hashable, Iterator
from typing import Any
from zlib import crc32

from atlas_memory.languages.base import State
from atlas_memory.model import ids


class Shelf:
    """A mapping of plain values. Each entry has a subject, and those of one file lie in the same part."""

    def __init__(self, name: str, read: Callable[[str], bytes | None], parts: int = 1024) -> None:
        self._name = name
        self._read = read
        self._count = parts
        self._numbers: dict[str, int] = {}  # by subject
        self._parts: dict[int, dict[Hashable, Any]] = {}
        self._changed: set[int] = set()

    def get(self, subject: str, key: Hashable, default: Any = ()) -> Any:
        return self._part(self._number(subject)).get(key, default)

    def put(self, subject: str, key: Hashable, value: object) -> None:
        """An empty value removes the entry."""
        number = self._number(subject)
        if value:
            self._part(number)[key] = value
        elif self._part(number).pop(key, None) is None:
            return
        self._changed.add(number)

    def changes(self) -> Iterator[State]:
        """The parts to store. The shelf is of no more use afterwards."""
        for number in self._changed:
            yield State(f"{self._name}/{number}", marshal.dumps(self._parts.pop(number), 4))

    def _number(self, subject: str) -> int:
        number = self._numbers.get(subject)
        if number is None:
            number = self._numbers[subject] = crc32(ids.path_of(subject).encode()) % self._count
        return number

    def _part(self, number: int) -> dict[Hashable, Any]:
        part = self._parts.get(number)
        if part is None:
            data = self._read(f"{self._name}/{number}")
            part = self._parts[number] = marshal.loads(data) if data else {}
        return part


class Table:
    """Tuples of names by key, as they are stored and as they are after an edit."""

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self.edits: dict[str, tuple[str, ...]] = {}

    def __getitem__(self, key: str) -> tuple[str, ...]:
        return self.edits[key] if key in self.edits else self._shelf.get(key, key)

    def unedited(self) -> "Table":
        return Table(self._shelf)

    def toggle(self, members: dict[str, set[str]]) -> None:
        """Under each key, add those members that are missing and remove the others."""
        for key, toggled in members.items():
            self.edits[key] = tuple(toggled.symmetric_difference(self[key]))

    def changes(self) -> Iterator[State]:
        for key, value in self.edits.items():
            self._shelf.put(key, key, value)
        return self._shelf.changes()
