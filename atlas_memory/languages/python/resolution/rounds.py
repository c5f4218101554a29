"""Values that flow between bodies, solved in rounds and kept up to date.

What a body writes to a slot in one round is seen in the next, so the order within a round cannot matter,
and the number of rounds bounds the work. Every round's writes are stored. After an edit, a body runs again
only from the first round in which something that it reads differs from what it was; all others would
repeat themselves.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from typing import Generic, TypeVar

from atlas_memory.languages.base import State
from atlas_memory.languages.python.resolution.run import Run
from atlas_memory.languages.python.resolution.shelves import Shelf
from atlas_memory.languages.python.resolution.slots import Slot, Slots, Write, merged
from atlas_memory.languages.python.resolution.values import FOREIGN, Values, dump_values

ROUNDS = 16
GUESSING_ROUND = 8  # Guesses wait until the facts have had their say.
GUESSING = "guessing"  # a slot that is empty until then

Body = TypeVar("Body", bound=Run)


class Rounds(Generic[Body]):
    def __init__(self, start: Callable[[str, Slots], Body], slots: Shelf, writers: Shelf) -> None:
        self._start = start
        self._stored_slots = slots
        self._stored_writers = writers  # body -> the slots that it writes
        self._slots = Slots(slots)
        self._slots.add(GUESSING, ((GUESSING_ROUND - 1, "", FOREIGN),))
        self._joined: dict[str, int] = {}  # the round from which each body has run again

    def solve(self, stale: set[str]) -> Iterator[Body]:
        """Bring the slots up to date. Gives each body that ran, as soon as it cannot run again."""
        slots, joining = self._slots, stale
        due: defaultdict[Run, set[int]] = defaultdict(set)
        unfinished: list[Body] = []
        for round in range(ROUNDS):
            slots.round = round
            # Sorted, since neighbours ask the same questions, which suits the processor's cache.
            for id in sorted(joining):
                self._joined[id] = round
                for name in self._stored_writers.get(id, id):
                    slots[name]  # Loaded, so that what the body wrote before is taken back.
                body = self._start(id, slots)
                body.run_all()
                if body.has_read:
                    unfinished.append(body)
                else:
                    yield body
            for run in sorted(due, key=attrgetter("id")):
                run.run_again(due[run])
            due.clear()
            joining = set()
            for slot, written in slots.written.pop(round, {}).items():
                self._settle(slot, written, due, joining)
            joining.difference_update(self._joined)
        for slot in slots.values():
            _release(slot)
        while unfinished:
            yield unfinished.pop()

    def changes(self) -> Iterator[State]:
        written: dict[str, list[str]] = {id: [] for id in self._joined}
        del self._slots[GUESSING]
        while self._slots:
            name, slot = self._slots.popitem()
            writes = [*self._standing(slot.stored), *slot.writes]
            for id in {id for _, id, _ in writes if id in written}:
                written[id].append(name)
            _, readers = self._stored_slots.get(name, name, ((), ()))
            if len(readers) != len(slot.readers) or set(writes) != set(slot.stored):
                plain = [(at, id, dump_values(values)) for at, id, values in writes]
                self._stored_slots.put(name, name, (plain or slot.readers) and (plain, slot.readers))
        yield from self._stored_slots.changes()
        for id, names in written.items():
            if set(names) != set(self._stored_writers.get(id, id)):
                self._stored_writers.put(id, id, names)
        yield from self._stored_writers.changes()

    def _settle(
        self, slot: Slot, written: list[Values], due: defaultdict[Run, set[int]], joining: set[str]
    ) -> None:
        """End the round for a slot that is written in it, or was before the edit."""
        if slot.stored:
            earlier = [write for write in slot.stored if write[0] == self._slots.round]
            slot.former = merged(slot.former, [values for _, _, values in earlier])
            written += [values for _, _, values in self._standing(earlier)]
        content = merged(slot.content, written)
        if content != slot.former:
            joining.update(slot.readers)
        if content != slot.content:
            slot.content = content
            for run, position in zip(slot.waiting[::2], slot.waiting[1::2], strict=True):
                due[run].add(position)
            _release(slot)

    def _standing(self, stored: Iterable[Write]) -> list[Write]:
        """The writes from before the edit that no body has taken back by running again."""
        return [write for write in stored if write[0] < self._joined.get(write[1], ROUNDS)]


def _release(slot: Slot) -> None:
    """Keep only the ids of the runs that wait for a slot."""
    if slot.waiting:
        slot.readers = tuple({*slot.readers, *[run.id for run in slot.waiting[::2]]})
        slot.waiting.clear()
