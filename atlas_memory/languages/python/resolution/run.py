"""One body being run: all of its steps at first, and then only those that a changed slot reaches."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Literal

from atlas_memory.languages.python.resolution.program import Program
from atlas_memory.languages.python.resolution.slots import Slots
from atlas_memory.languages.python.resolution.values import MAX_VALUES, NONE, Values, shared, shared_tuple
from atlas_memory.languages.python.steps import load_steps, users
from atlas_memory.model import RelationType

LinkType = RelationType | Literal["calls outside", "unplaced"]
Link = tuple[int, str, LinkType, bool]  # the step's position, the target, whether it is only likely


class Run:
    """A step may read slots, write slots and make links. Subclasses say how, in `handlers`."""

    handlers: ClassVar[Mapping[type, Callable[[Any, Any], Values | None]]]

    def __init__(self, program: Program, id: str, slots: Slots) -> None:
        self.program = program
        self.id = id
        self.steps = load_steps(program.project.definition(id).body)
        self.position = 0  # of the step that is running
        self.values = [NONE] * len(self.steps)
        self.links: list[Link] = []
        self.has_read = False  # any slot
        self._slots = slots
        self._users: list[tuple[int, ...]] = []

    def run_all(self) -> None:
        self.program.asker = self.id
        values, handlers = self.values, self.handlers
        for self.position, step in enumerate(self.steps):  # noqa: B020
            if (result := handlers[type(step)](self, step)) and len(result) <= MAX_VALUES:
                values[self.position] = shared(result)

    def run_again(self, due: set[int]) -> None:
        """Run these steps, and those whose inputs change as a result."""
        self.program.asker = self.id
        values, steps, handlers = self.values, self.steps, self.handlers
        earlier, self.links = self.links, []
        for position in range(min(due), len(steps)):
            if position in due:
                self.position, step = position, steps[position]
                result = handlers[type(step)](self, step)
                result = shared(result) if result and len(result) <= MAX_VALUES else NONE
                if result is not values[position]:
                    values[position] = result
                    due.update(self.users_of(position))
        self.links += [link for link in earlier if link[0] not in due]

    def users_of(self, position: int) -> tuple[int, ...]:
        self._users = self._users or list(map(shared_tuple, map(tuple, users(self.steps))))
        return self._users[position]

    def load(self, name: str) -> Values:
        slot, self.has_read = self._slots[name], True
        slot.waiting += self, self.position
        return slot.content or NONE

    def store(self, name: str, values: Values) -> None:
        if values:
            self._slots.write(name, self.id, values)

    def link(self, target: str, likely: bool = False, type: LinkType = "calls") -> None:
        self.links.append((self.position, target, type, likely))
