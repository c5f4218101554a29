"""One body being run: all of its steps at first, and then only those that a changed cell reaches."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar

from atlas_memory.languages.python import facts
from atlas_memory.languages.python.facts import Step
from atlas_memory.languages.python.resolution.program import Program
from atlas_memory.languages.python.resolution.values import MAX_VALUES, NONE, OVERFULL, Values

Cells = dict[str, Values]
Readers = defaultdict[str, list[str]]  # cell -> the bodies that read it
Link = tuple[str, str, bool]  # target, type of relation, whether it is only likely


class Run:
    """A step may read cells, write cells and make links. Subclasses say how, in `handlers`."""

    handlers: ClassVar[Mapping[int, Callable[[Any, Step], Values | None]]]

    def __init__(
        self, program: Program, id: str, steps: tuple[Step, ...], cells: Cells, readers: Readers
    ) -> None:
        self.program = program
        self.id = id
        self.steps = steps
        self.position = 0  # of the step that is running
        self.values = [NONE] * len(steps)
        self.links: dict[int, list[Link]] = {}  # by position
        self.read: dict[str, list[int]] = {}  # cell -> the positions of the steps that read it
        self._cells = cells
        self._readers = readers
        self._written: Cells = {}
        self._users: dict[int, list[int]] | None = None

    def run_all(self) -> Cells:
        """Gives what was written."""
        self.program.asker = self.id
        values, handlers = self.values, self.handlers
        for self.position, step in enumerate(self.steps):  # noqa: B020
            if (result := handlers[step[0]](self, step)) and len(result) <= MAX_VALUES:
                values[self.position] = result
        return self._written

    def run_again(self, due: set[int]) -> Cells:
        """Run these steps, and those whose inputs change as a result. Gives what they wrote."""
        self.program.asker = self.id
        self._written = {}
        values, steps, handlers = self.values, self.steps, self.handlers
        if self._users is None:
            self._users = _users(steps)
        for position in range(min(due), len(steps)):
            if position in due:
                self.position, step = position, steps[position]
                self.links.pop(position, None)
                result = handlers[step[0]](self, step)
                if not result or len(result) > MAX_VALUES:
                    result = NONE
                if result is not values[position] and result != values[position]:
                    values[position] = result
                    due.update(self._users.get(position, ()))
        return self._written

    def load(self, cell: str) -> Values:
        positions = self.read.get(cell)
        if positions is None:
            self.read[cell] = [self.position]
            self._readers[cell].append(self.id)
        elif positions[-1] != self.position:
            positions.append(self.position)
        values = self._cells.get(cell, NONE)
        return NONE if values is OVERFULL else values

    def store(self, cell: str, values: Values) -> None:
        if values:
            written = self._written
            written[cell] = written[cell] | values if cell in written else values

    def link(self, target: str, likely: bool = False, type: str = "calls") -> None:
        self.links.setdefault(self.position, []).append((target, type, likely))


def _users(steps: tuple[Step, ...]) -> dict[int, list[int]]:
    """For each step, those that take it as an input."""
    users: dict[int, list[int]] = {}
    for position, step in enumerate(steps):
        for source in _inputs(steps, step):
            users.setdefault(source, []).append(position)
    return users


def _inputs(steps: tuple[Step, ...], step: Step) -> Iterable[int]:
    kind = step[0]
    if kind in _PLAIN_INPUTS:
        return step[_PLAIN_INPUTS[kind]]
    if kind == facts.CALL:
        callee = steps[step[1]]
        receiver = callee[1] if callee[0] == facts.ATTRIBUTE else facts.UNKNOWN
        return (step[1], receiver, *step[2], *[position for _, position in step[3]])
    if kind == facts.OPERATOR:
        return (step[1], *step[3])
    return step[1] if kind in (facts.EITHER, facts.TUPLE) else ()


_PLAIN_INPUTS = {
    **dict.fromkeys(
        (facts.ATTRIBUTE, facts.SEQUENCE, facts.LAMBDA, facts.ITERATE, facts.UNPACK), slice(1, 2)
    ),
    **dict.fromkeys((facts.ENTER, facts.RAISE, facts.CONTENTS, facts.RETURN), slice(1, 2)),
    **dict.fromkeys((facts.ANNOTATED, facts.STORE, facts.SET_GLOBAL, facts.SUPER), slice(2, 3)),
    **dict.fromkeys((facts.SET_ATTRIBUTE, facts.FILL_ATTRIBUTE, facts.SUBSCRIPT), slice(1, 4, 2)),
    facts.MAPPING: slice(2, 4),
    **dict.fromkeys((facts.NARROW, facts.EXCLUDE), slice(1, 3)),
}
