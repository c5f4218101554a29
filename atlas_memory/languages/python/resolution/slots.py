"""Slots, through which values pass between bodies: parameters, results, attributes and variables."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from atlas_memory.languages.python.resolution.shelves import Shelf
from atlas_memory.languages.python.resolution.values import (
    MAX_VALUES,
    NONE,
    Values,
    anonymous,
    load_values,
    shared,
)

Write = tuple[int, str, Values]  # the round, the body and what it wrote
Content = Values | None  # None once it is past the limit, which reads as unknown


class Slot:
    """What a slot holds in the current round, and what it held in that round before the edit."""

    __slots__ = ("content", "former", "name", "readers", "stored", "waiting", "writes")

    def __init__(self, name: str, stored: tuple[Write, ...], readers: tuple[str, ...]) -> None:
        self.name = name
        self.content: Content = NONE
        self.former: Content = NONE
        self.stored = stored
        self.readers = readers  # the bodies that have ever read it, besides those that are waiting
        self.writes: tuple[Write, ...] | list[Write] = ()  # the new ones
        self.waiting: list[Any] = []  # each run that has read this content, and the position of its step


class Slots(dict[str, Slot]):
    """The slots in use, by name. Each is loaded when it is first asked for."""

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self.round = 0
        self.written: defaultdict[int, dict[Slot, list[Values]]] = defaultdict(dict)  # new values, by round

    def __missing__(self, name: str) -> Slot:
        writes, readers = self._shelf.get(name, name, ((), ()))
        return self.add(name, tuple([(at, body, load_values(plain)) for at, body, plain in writes]), readers)

    def add(self, name: str, stored: tuple[Write, ...], readers: tuple[str, ...] = ()) -> Slot:
        slot = self[name] = Slot(name, stored, readers)
        if stored:
            slot.content = slot.former = merged(NONE, [each for at, _, each in stored if at < self.round])
            for at, _, _ in stored:
                if at >= self.round:
                    self.written[at].setdefault(slot, [])
        return slot

    def write(self, name: str, body: str, values: Values) -> None:
        slot, values = self[name], anonymous(values)
        if isinstance(slot.writes, list):
            slot.writes.append((self.round, body, values))
        else:
            slot.writes = [(self.round, body, values)]
        self.written[self.round].setdefault(slot, []).append(values)


def merged(content: Content, written: Iterable[Values]) -> Content:
    if content is None:
        return None
    content = content.union(*written)
    return shared(content) if len(content) <= MAX_VALUES else None
