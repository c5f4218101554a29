"""Indexing on a thread of its own, so that a server's calls can wait for it and can give up waiting."""

import threading
from collections.abc import Callable

from atlas_memory.model import Progress

IDLE_SECONDS_BEFORE_WARMING = 1  # the first call usually comes at once, and must not queue behind it


class BackgroundIndexing:
    """Runs `refresh` at once and then on request, and `warm` once, when there is first nothing to do."""

    def __init__(self, refresh: Callable[[Progress], object], warm: Callable[[], object]) -> None:
        self._refresh = refresh
        self._warm = warm
        self._changed = threading.Condition()
        self._requested, self._served = 1, 0
        self._failure: Exception | None = None
        self._closed = False
        self.progress = ""
        threading.Thread(target=self._run, name="atlas-indexing", daemon=True).start()

    def wait(self, seconds: float | None) -> bool:
        """Wait for a refresh that begins after now; one under way may have passed a file already."""
        with self._changed:
            self._requested += 1
            ticket = self._requested
            self._changed.notify_all()
            done = self._changed.wait_for(lambda: self._served >= ticket or self._closed, seconds)
            if done and self._failure:
                raise self._failure.with_traceback(None)
            return done

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _run(self) -> None:
        warmed = False
        while True:
            with self._changed:
                asked = self._changed.wait_for(
                    lambda: self._requested > self._served or self._closed,
                    None if warmed else IDLE_SECONDS_BEFORE_WARMING,
                )
                if self._closed:
                    return
                ticket = self._requested
            failure = None
            try:
                if asked:
                    self._refresh(self._report)
                else:
                    warmed = True
                    self._warm()
            except Exception as error:  # raised in the calls that wait; the next call tries again
                failure = error
            with self._changed:
                self._served, self._failure, self.progress = ticket, failure, ""
                self._changed.notify_all()

    def _report(self, stage: str, done: int, total: int) -> None:
        self.progress = f"{stage}: {done} of {total}"
