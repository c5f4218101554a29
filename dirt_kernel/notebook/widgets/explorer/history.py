"""Back and forward, as in a browser."""

from collections.abc import Mapping
from typing import NamedTuple


class Place(NamedTuple):
    entity: str
    path_to: str | None = None


class History:
    def __init__(self) -> None:
        self._places: list[Place | None] = []  # None is the map with nothing selected
        self._index = -1

    @property
    def current(self) -> Place | None:
        return self._places[self._index] if self._places else None

    def can_move(self, steps: int) -> bool:
        return 0 <= self._index + steps < len(self._places)

    def move(self, steps: int) -> None:
        if self.can_move(steps):
            self._index += steps

    def visit(self, place: Place | None) -> None:
        if place != self.current:
            self._index += 1
            self._places[self._index :] = [place]

    @property
    def entities(self) -> set[str]:
        return {end for place in self._places for end in place or () if end}

    def follow(self, successors: Mapping[str, str | None]) -> None:
        """Rename entities, and forget those with no successor. From one of those, go to an earlier place."""
        kept = [all(successors.get(end, end) for end in place or () if end) for place in self._places]
        self._places = [
            place and Place._make(end and successors.get(end, end) for end in place)
            for place, stays in zip(self._places, kept, strict=True)
            if stays
        ]
        self._index = max(sum(kept[: self._index + 1]) - 1, 0) if self._places else -1
