"""The resolver's stored state: mappings that are read and written in parts."""

import marshal
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any
from zlib import crc32

from atlas_memory.languages.base import State
from atlas_memory.model.ids import path_of


@dataclass(slots=True)
class _Part:
    entries: dict[Hashable, Any]
    is_changed: bool = False


class Shelf:
    """A mapping of plain values. Each entry has a subject, and those of one file lie in the same part."""

    def __init__(self, name: str, read: Callable[[str], bytes | None], parts: int = 1024) -> None:
        self._name = name
        self._read = read
        self._count = parts
        self._parts: dict[int, _Part] = {}
        self._by_path: dict[str, _Part] = {}

    def get(self, subject: str, key: Hashable, default: Any = ()) -> Any:
        return (self._by_path.get(path := path_of(subject)) or self._part(path)).entries.get(key, default)

    def put(self, subject: str, key: Hashable, value: object) -> None:
        """An empty value removes the entry."""
        part = self._by_path.get(path := path_of(subject)) or self._part(path)
        if value:
            part.entries[key], part.is_changed = value, True
        elif part.entries.pop(key, None):
            part.is_changed = True

    def add(self, subject: str, key: Hashable, members: set[Any]) -> None:
        """Add to an entry that is a tuple of distinct members."""
        part = self._by_path.get(path := path_of(subject)) or self._part(path)
        stored = part.entries.get(key, ())
        members.update(stored)
        if len(members) > len(stored):
            part.entries[key], part.is_changed = tuple(members), True

    def changes(self) -> Iterator[State]:
        """The parts to store. The shelf is of no more use afterwards."""
        self._by_path.clear()
        while self._parts:
            number, part = self._parts.popitem()
            if part.is_changed:
                yield State(f"{self._name}/{number}", marshal.dumps(part.entries, 4))

    def _part(self, path: str) -> _Part:
        number = crc32(path.encode()) % self._count
        if number not in self._parts:
            data = self._read(f"{self._name}/{number}")
            self._parts[number] = _Part(marshal.loads(data) if data else {})
        part = self._by_path[path] = self._parts[number]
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
