"""A progress bar that needs no widget, appears only for slow work, and leaves nothing behind."""

import sys
import time
from html import escape
from typing import Self

from IPython.core.getipython import get_ipython
from IPython.display import DisplayHandle, display

from dirt_kernel import markup
from dirt_kernel.servers.results import ProgressUpdate

SECONDS_BETWEEN_DRAWS = 0.1
NOTHING = {"text/plain": "", "text/html": ""}


def can_redraw() -> bool:
    """Whether an output can be replaced, as in a notebook. A terminal would print it again."""
    return hasattr(get_ipython(), "kernel")


def draw(bundle: dict[str, str], over: DisplayHandle | None = None) -> DisplayHandle:
    """Show a new output, or replace an earlier one."""
    handle = over or DisplayHandle()
    display(bundle, raw=True, display_id=handle.display_id, update=over is not None)
    return handle


class ProgressBar:
    def __init__(self) -> None:
        self._next_draw = time.monotonic() + SECONDS_BETWEEN_DRAWS
        self._handle: DisplayHandle | None = None
        self._drawn = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._handle:
            draw(NOTHING, self._handle)
        elif self._drawn:
            print(file=sys.stderr)

    def count(self, stage: str, done: int, total: int) -> None:
        self.update(ProgressUpdate(done, total, stage))

    def update(self, progress: ProgressUpdate) -> None:
        if time.monotonic() < self._next_draw:
            return
        self._next_draw = time.monotonic() + SECONDS_BETWEEN_DRAWS
        share = progress.done / progress.total if progress.total else None
        label = " ".join(filter(None, [progress.message, "" if share is None else f"{share:.0%}"]))
        self._drawn = True
        if not can_redraw():
            print(f"\r{label:<60}", end="", file=sys.stderr, flush=True)
            return
        value = "" if share is None else f' value="{share:.3f}"'
        html = f'<progress{value}></progress> <span style="{markup.MUTED}">{escape(label)}</span>'
        self._handle = draw({"text/plain": label, "text/html": html}, self._handle)
