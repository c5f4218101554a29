"""Values that flow between bodies, solved in rounds and kept up to date.

Bodies read and write cells: parameters, results, attributes, globals. What is written in one round
is seen in the next, so the order within a round cannot matter, and the number of rounds bounds the
work. Every round's writes are kept. After an edit, a body runs again only from the first round in
which something that it reads differs from what it was; all others would repeat themselves.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from atlas_memory.languages.python.resolution.run import Cells, Readers, Run
from atlas_memory.languages.python.resolution.values import FOREIGN, MAX_VALUES, NONE, OVERFULL, Values

ROUNDS = 16
GUESSING_ROUND = 8  # Guesses wait until the facts have had their say.
GUESSING = "guessing"  # a cell that is empty until then

Body = TypeVar("Body", bound=Run)


@dataclass(slots=True, eq=False)
class Round:
    writes: dict[str, dict[str, Values]] = field(default_factory=dict)  # by cell, then by body
    changes: Cells = field(default_factory=dict)  # the whole new content of each cell that grew


class Rounds(Generic[Body]):
    def __init__(self, start: Callable[[str, Cells, Readers], Body]) -> None:
        self._start = start
        self._rounds = [Round() for _ in range(ROUNDS)]
        self._rounds[GUESSING_ROUND - 1].changes[GUESSING] = FOREIGN
        self._readers: dict[str, list[str]] = {}  # cell -> the bodies that have ever read it
        self._written: dict[str, list[tuple[Round, Cells]]] = {}  # by body

    def solve(self, changed_bodies: set[str]) -> dict[str, Body]:
        """Bring the cells up to date, and give the bodies that ran."""
        before: Cells = {}
        cells: Cells = {}
        running: dict[str, Body] = {}
        readers: Readers = defaultdict(list)
        touched: set[str] = set()
        joining, due = changed_bodies, defaultdict[str, set[int]](set)
        for number, round in enumerate(self._rounds):
            # Sorted, since neighbours ask the same questions, which suits the processor's cache.
            for body in sorted(joining):
                touched.update(self._withdraw(body, self._rounds[number:]))
                running[body] = self._start(body, cells, readers)
                touched.update(self._record(round, body, running[body].run_all()))
            for body, positions in sorted(due.items()):
                touched.update(self._record(round, body, running[body].run_again(positions)))

            before.update(round.changes)
            revised = touched.intersection(round.writes) | touched.intersection(round.changes)
            for cell in revised:
                _merge(round, cell, cells.get(cell, NONE))
            cells.update(round.changes)

            due.clear()
            for cell in round.changes.keys() & readers.keys():
                for body in readers[cell]:
                    due[body].update(running[body].read[cell])
            differing = (cell for cell in revised if cells.get(cell) != before.get(cell))
            joining = {
                body for cell in differing for body in self._readers.get(cell, ()) if body not in running
            }

        for cell, bodies in readers.items():
            self._readers[cell] = list({*bodies, *self._readers[cell]}) if cell in self._readers else bodies
        return running

    def _record(self, round: Round, body: str, written: Cells) -> Cells:
        if written:
            self._written[body].append((round, written))
            for cell, values in written.items():
                round.writes.setdefault(cell, {})[body] = values
        return written

    def _withdraw(self, body: str, rounds: list[Round]) -> list[str]:
        """Take back what a body wrote in these last rounds, and give those cells."""
        history = self._written.setdefault(body, [])
        cells: list[str] = []
        while history and history[-1][0] in rounds:
            round, written = history.pop()
            for cell in written:
                del round.writes[cell][body]
                if not round.writes[cell]:
                    del round.writes[cell]
            cells += written
        return cells


def _merge(round: Round, cell: str, content: Values) -> None:
    merged = content
    if content is not OVERFULL and cell in round.writes:
        first, *others = round.writes[cell].values()
        merged = content.union(first, *others) if content or others else first
        if len(merged) > MAX_VALUES:
            merged = OVERFULL
    if merged == content:
        round.changes.pop(cell, None)
    else:
        round.changes[cell] = merged
