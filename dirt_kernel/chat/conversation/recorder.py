"""Recording: each step is saved as it ends, and an old one goes only when a good new one replaces it.

The file's `steps` are those of the latest run, cell by cell. `earlier` holds what that run has not
replaced, so a replay comes to it last.
"""

import json
import threading
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

from dirt_kernel.chat.conversation.files import HOW_TO_FORCE, has_content
from dirt_kernel.chat.conversation.recording import (
    CODECS,
    FORMAT,
    CellRun,
    Journal,
    Secrets,
    Step,
    as_json,
    read_steps,
    without_context,
)
from dirt_kernel.chat.conversation.redaction import Redactor
from dirt_kernel.chat.conversation.turns import Turn
from dirt_kernel.errors import DirtError, ReplayError

T = TypeVar("T")


class _OldSteps:
    """Steps that a new one may replace, in their order, and found by what they ask."""

    def __init__(self, steps: Iterable[Step] = ()) -> None:
        self._steps = {id(step): step for step in steps}
        self._by_request: dict[str, dict[int, Step]] = defaultdict(dict)
        for step in self:
            self._by_request[self._key(step)][id(step)] = step

    def __iter__(self) -> Iterator[Step]:
        return iter(self._steps.values())

    def __len__(self) -> int:
        return len(self._steps)

    def like(self, step: Step) -> Iterable[Step]:
        return self._by_request.get(self._key(step), {}).values()

    def discard(self, step: Step) -> None:
        if self._steps.pop(id(step), None):
            del self._by_request[self._key(step)][id(step)]

    @staticmethod
    def _key(step: Step) -> str:
        return json.dumps([step["action"], without_context(step["request"])], sort_keys=True)


@dataclass
class _Cell:
    """The steps that a cell has taken in its latest run, and those that it still has from before."""

    taken: list[Step] = field(default_factory=list)
    old: _OldSteps = field(default_factory=_OldSteps)
    is_whole: bool = True  # whether `taken` misses nothing of that run


class Recorder(Journal):
    """Takes each step live, and saves it."""

    _cells: dict[str, _Cell]  # in the order of their first runs
    _earlier: _OldSteps
    _file: Literal["untouched", "draft", "final"]
    _open_cell: _Cell | None  # the one whose steps end the file
    _stamp: tuple[int, int] | None  # of the file as it was last read or written

    def __init__(self, path: Path, secrets: Secrets, *, force: bool = False) -> None:
        self.path, self.secrets = path.expanduser().resolve(), secrets
        self._redactor = Redactor()
        self._lock = threading.Lock()  # cells begin on the kernel's thread, and steps end on the loop's
        self._run = CellRun()
        self._is_between_cells = False
        self._start_from([] if force else self._steps_on_disk())

    async def step(self, action: str, request: Mapping[str, Any], live: Callable[[], Awaitable[T]]) -> T:
        run, step = self._run, {"action": action, "request": as_json(request)}
        try:
            outcome = await live()
        except DirtError as error:
            self._keep(run, step | {"error": {"type": type(error).__name__, "message": str(error)}}, False)
            raise
        is_good = not isinstance(outcome, Turn) or outcome.is_answered
        self._keep(run, step | {"outcome": CODECS[action].encode(outcome)}, is_good)
        return outcome

    def glance(self, action: str, live: Callable[[], T]) -> T:
        outcome, run = live(), self._run
        with self._lock:
            encoded = self._redactor.redact(CODECS[action].encode(outcome), self.secrets())
            last = self._cells.get(run.id, _Cell()).taken[-1:]
        is_known = any(step["action"] == action and step.get("outcome") == encoded for step in last)
        if not is_known and not self._is_between_cells:  # where only a widget looks
            self._keep(run, {"action": action, "request": {}, "outcome": encoded}, True)
        return outcome

    def begin_cell(self, run: CellRun) -> None:
        with self._lock:
            self._run, self._is_between_cells = run, False
            if cell := self._cells.get(run.id):
                cell.taken, cell.old = [], _OldSteps([*cell.taken, *cell.old])
            self._cell(run).is_whole = not run.is_recorded
            self._open_cell = None

    def end_cell(self, succeeded: bool) -> None:
        with self._lock:
            if not self._run.id:
                return
            cell, self._run, self._is_between_cells = self._cell(self._run), CellRun(), True
            # A widget's glance falls into any cell, and so is no sign that the cell was recorded anew.
            if succeeded and cell.is_whole and cell.old and any(s["action"] != "servers" for s in cell.taken):
                cell.old, self._file = _OldSteps(), "draft"
        self.flush()

    def flush(self) -> None:
        with self._lock:
            if self._file == "draft" and self._stamp == self._stamp_on_disk():
                self._write(None)

    def _keep(self, run: CellRun, step: Step, is_good: bool) -> None:
        with self._lock:
            if self._stamp_on_disk() not in (self._stamp, None):  # git or another kernel has written it
                self._start_from(self._steps_on_disk())
            run = run if run is self._run else CellRun()  # it outlasted its cell, as a widget's may
            cell, step = self._cell(run), self._redacted(step, run)
            cell.is_whole &= is_good
            run.is_recorded = True
            replaced = self._predecessor(step, cell)
            if replaced and not is_good and _is_good(replaced):
                return
            if replaced:
                cell.old.discard(replaced)
                self._earlier.discard(replaced)
            cell.taken.append(step)
            self._save(cell, step, is_addition=not replaced)

    def _redacted(self, step: Step, run: CellRun) -> Step:
        secrets = set(self.secrets())
        redacted: Step = self._redactor.redact(step, secrets)
        if redacted["request"] != Redactor().redact(step["request"], secrets):
            redacted["wildcards"] = True  # a replay cannot know the secrets that were seen elsewhere
        return {"cell": run.saved_id, **redacted} if run.saved_id else redacted

    def _predecessor(self, step: Step, cell: _Cell) -> Step | None:
        """The old step that asks the same: the cell's own, or else one that may have been the cell's."""
        unclaimed = (
            old
            for old in self._earlier.like(step)
            if old["request"] == step["request"] and not ("cell" in old and "cell" in step)
        )
        return next(iter(cell.old.like(step)), None) or next(unclaimed, None)

    def _cell(self, run: CellRun) -> _Cell:
        if run.id not in self._cells:
            own = [step for step in self._earlier if step.get("cell") == run.id]
            for step in own:
                self._earlier.discard(step)
            self._cells[run.id] = _Cell(old=_OldSteps(own))
            if own and self._file == "final":
                self._file = "draft"
        return self._cells[run.id]

    def _save(self, cell: _Cell, step: Step, is_addition: bool) -> None:
        """Append where possible, so that a long run does not write the whole file at each step."""
        is_last = cell is next(reversed(self._cells.values())) and not cell.old
        stays_final = self._file == "final" and is_last and is_addition
        if (stays_final or cell is self._open_cell) and FORMAT.append(self.path, step):
            self._file, self._stamp = "final" if stays_final else "draft", self._stamp_on_disk()
        else:
            self._write(None if is_last else cell)
        self._open_cell = cell

    def _write(self, open_cell: _Cell | None) -> None:
        """In a draft, `steps` ends with the open cell's last step, and the rest waits in `earlier`."""
        steps: list[Step] = []
        cut = None
        for cell in self._cells.values():
            steps += cell.taken
            cut = len(steps) if cell is open_cell else cut
            steps += cell.old
        earlier = [*(steps[cut:] if open_cell else ()), *self._earlier]
        self._file, self._open_cell = "draft", None  # should the write fail
        FORMAT.write(self.path, {**({"earlier": earlier} if earlier else {}), "steps": steps[:cut]})
        self._file, self._stamp = "draft" if open_cell else "final", self._stamp_on_disk()

    def _start_from(self, steps: list[Step]) -> None:
        self._cells, self._earlier, self._open_cell = {}, _OldSteps(steps), None
        self._file, self._stamp = "untouched", self._stamp_on_disk()

    def _steps_on_disk(self) -> list[Step]:
        try:
            latest, earlier = read_steps(self.path) if has_content(self.path) else ([], [])
        except ReplayError as error:
            raise ReplayError(f"Not recording, as the file would be lost: {error} {HOW_TO_FORCE}") from None
        return latest + earlier

    def _stamp_on_disk(self) -> tuple[int, int] | None:
        try:
            status = self.path.stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size


def _is_good(step: Step) -> bool:
    return "error" not in step and (step["action"] != "ask" or Turn.from_json(step["outcome"]).is_answered)
