"""Values that flow between bodies, solved in rounds and kept up to date.

Bodies read and write cells: parameters, results, attributes, globals. What is written in one round
is seen in the next, so the order within a round cannot matter, and the number of rounds bounds the
work. Every round's writes are kept. After an edit, a body runs again only from the first round in
which something that it reads differs from what it was; all others would repeat themselves.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from atlas_memory.analysis.resolution.values import FOREIGN, MAX_VALUES, NONE, OVERFULL, Values

ROUNDS = 16
GUESSING_ROUND = 8  # Guesses wait until the facts have had their say.
GUESSING = "guessing"  # a cell that is empty until then

Cells = dict[str, Values]
Run = Callable[[str, Mapping[str, Values]], tuple[set[str], Cells]]  # body, cells -> read, written


@dataclass(slots=True)
class Round:
    writes: dict[str, dict[str, Values]] = field(default_factory=dict)  # by cell, then by body
    changes: Cells = field(default_factory=dict)  # the whole new content of each cell that grew


class Rounds:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._rounds = [Round() for _ in range(ROUNDS)]
        self._rounds[GUESSING_ROUND - 1].changes[GUESSING] = FOREIGN
        self._readers: defaultdict[str, set[str]] = defaultdict(set)
        self._written: dict[str, list[tuple[int, str]]] = {}  # body -> (round, cell)

    def solve(self, changed_bodies: set[str]) -> set[str]:
        """Bring the cells up to date, and give the bodies that ran."""
        before: Cells = {}
        cells: Cells = {}
        latest: dict[str, tuple[set[str], Cells]] = {}  # the last run of each body that is running again
        touched: set[str] = set()
        joining, grown = changed_bodies, set[str]()
        for number, round in enumerate(self._rounds):
            for body in joining:
                touched.update(self._withdraw(body, number))
            due = [body for body, (read, _) in latest.items() if not read.isdisjoint(grown)] if grown else []
            for body in (*joining, *due):
                earlier = latest[body][1] if body in latest else {}
                read, written = latest[body] = self._run(body, cells)
                for cell in read:
                    self._readers[cell].add(body)
                for cell, values in written.items():
                    if values != earlier.get(cell):
                        round.writes.setdefault(cell, {})[body] = values
                        self._written[body].append((number, cell))
                        touched.add(cell)

            before.update(round.changes)
            revised = touched.intersection(round.writes) | touched.intersection(round.changes)
            for cell in revised:
                _merge(round, cell, cells.get(cell, NONE))
            cells.update(round.changes)
            grown = set(round.changes)
            differing = (cell for cell in revised if cells.get(cell) != before.get(cell))
            joining = {
                body for cell in differing for body in self._readers.get(cell, ()) if body not in latest
            }
        return set(latest)

    def _withdraw(self, body: str, first_round: int) -> list[str]:
        """Take back what a body wrote from this round on, and give those cells."""
        history = self._written.setdefault(body, [])
        cells = []
        while history and history[-1][0] >= first_round:
            number, cell = history.pop()
            writes = self._rounds[number].writes
            del writes[cell][body]
            if not writes[cell]:
                del writes[cell]
            cells.append(cell)
        return cells


def _merge(round: Round, cell: str, content: Values) -> None:
    merged = content
    if content != OVERFULL and cell in round.writes:
        merged = content.union(*round.writes[cell].values())
        if len(merged) > MAX_VALUES:
            merged = OVERFULL
    if merged == content:
        round.changes.pop(cell, None)
    else:
        round.changes[cell] = merged
