"""The base of the widgets that show a Workbench, and that do all their work on its background loop."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import ExitStack
from typing import Any, TypeVar

import traitlets

from dirt_kernel.errors import DirtError
from dirt_kernel.notebook.widgets.base import DirtWidget
from dirt_kernel.workbench import Workbench

T = TypeVar("T")


class LiveWidget(DirtWidget):
    """Redraws after the Workbench changes, at most once in each interval, however fast changes come.

    It starts jobs without waiting for them, and shows why one failed.
    """

    _problem = traitlets.Unicode().tag(sync=True)

    def __init__(self, bench: Workbench, interval_seconds: float, **state: Any) -> None:
        self._bench = bench
        self._jobs: set[Future[Any]] = set()
        self._views: int | None = None  # None until a browser has reported one
        self._changed: Callable[..., None] = lambda *_: None  # asks for a redraw, from any thread
        super().__init__(**state)
        self._start(self._follow(interval_seconds))

    def close(self) -> None:
        for job in list(self._jobs):
            job.cancel()
        super().close()

    def _start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        job = self._bench.submit(work)
        self._jobs.add(job)
        job.add_done_callback(self._ended)
        return job

    def _ended(self, job: Future[Any]) -> None:
        self._jobs.discard(job)
        if not job.cancelled() and (error := job.exception()):
            self._report(error)

    def _report(self, error: BaseException) -> None:
        problem = str(error) if isinstance(error, DirtError) else repr(error)
        if problem != self._problem:
            self._problem = problem
            self._refresh_static()

    def _subscribe(self, subscriptions: ExitStack) -> None:
        """Have `self._changed` called after each change, until the stack is closed."""
        raise NotImplementedError

    async def _redraw(self) -> None:
        raise NotImplementedError

    async def _follow(self, interval_seconds: float) -> None:
        loop, stale = asyncio.get_running_loop(), asyncio.Event()

        def changed(*_: object) -> None:
            loop.call_soon_threadsafe(stale.set)

        self._changed = changed
        with ExitStack() as subscriptions:
            self._subscribe(subscriptions)
            while True:
                # Each run of a cell leaves a widget behind, which must not slow down the new one.
                if self._views != 0:
                    await self._redraw()
                await asyncio.sleep(interval_seconds)
                await stale.wait()
                stale.clear()

    def _on_shown(self) -> None:
        self._views = (self._views or 0) + 1
        self._changed()

    def _on_removed(self) -> None:
        self._views = (self._views or 1) - 1
