"""Back and forward, as in a browser."""

from collections.abc import Container
from typing import NamedTuple


class Place(NamedTuple):
    entity: str
    path_to: str | None = None


class History:
    def __init__(self) -> None:
        self._places: list[Place] = []
        self._index = -1

    @property
    def current(self) -> Place | None:
        return self._places[self._index] if self._places else None

    def can_move(self, steps: int) -> bool:
        return 0 <= self._index + steps < len(self._places)

    def move(self, steps: int) -> None:
        if self.can_move(steps):
            self._index += steps

    def visit(self, place: Place) -> None:
        if place != self.current:
            self._index += 1
            self._places[self._index :] = [place]

    def keep(self, entities: Container[str]) -> None:
        """Forget the places whose code is gone. From such a place, go to the nearest earlier one."""
        kept = [all(end in entities for end in place if end) for place in self._places]
        self._places = [place for place, stays in zip(self._places, kept, strict=True) if stays]
        self._index = max(sum(kept[: self._index + 1]) - 1, 0) if self._places else -1
