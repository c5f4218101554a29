"""Bringing the index up to date before an answer, or saying why it is behind."""

import threading
from collections.abc import Callable

from atlas_memory.config import Settings, make_folder
from atlas_memory.errors import StorageError
from atlas_memory.indexing.indexer import Indexer, IndexReport
from atlas_memory.model import Progress
from atlas_memory.storage.index import Index

IDLE_SECONDS_BEFORE_WARMING = 1  # the first call usually comes at once, and must not queue behind it


def open_index(settings: Settings) -> Index:
    _make_index_folder(settings)
    return Index(settings.index_path)


class Freshness:
    def __init__(self, settings: Settings, index: Index, on_change: Callable[[], object]) -> None:
        self._settings = settings
        self._index = index
        self._on_change = on_change
        self._automatic = settings.indexes_unasked
        self._indexer = Indexer(
            index,
            settings.source_root,
            package=settings.atlas_package,
            max_bytes=settings.max_file_bytes,
            workers=settings.atlas_workers,
        )
        self._background: BackgroundIndexing | None = None

    def refresh(self, on_progress: Progress | None = None) -> IndexReport:
        if not self._index.path.exists():  # as after `git clean`
            _make_index_folder(self._settings)
        report = self._indexer.refresh(on_progress)
        if report.changed:
            self._on_change()
        return report

    def move_to_background(self, hold: float) -> None:
        if self._automatic:
            self._background = BackgroundIndexing(self.refresh, self._indexer.warm, hold)

    def ensure(self) -> list[str]:
        """Make the index match the files, if that is allowed. Gives what an answer must say of it."""
        if not self._automatic:
            self._index.reopen_if_replaced()
            if self._index.complete:
                return []
            if self._settings.too_broad:
                return [
                    f"{self._settings.project_root} is not indexed unasked. Set PROJECT_ROOT to a project."
                ]
            return ["Nothing is indexed, and AUTO_INDEX is off. Run `atlas index`."]
        try:
            if not self._background:
                self.refresh()
            elif not self._background.wait():
                stage = f" ({progress})" if (progress := self._background.progress) else ""
                return [f"This answer is partial: indexing is still under way{stage}. Ask again soon."]
        except StorageError as error:
            # A full disk must not keep anyone from their notes.
            if not self._index.complete:
                raise
            return [f"This answer misses the latest edits. {error}"]
        return []

    def close(self) -> None:
        if self._background:
            self._background.close()
        self._indexer.close()


class BackgroundIndexing:
    """Indexing on a thread of its own, so that a server's calls can give up waiting for it.

    It runs `refresh` at once and then on request, and `warm` once, when there is first nothing to do.
    """

    def __init__(
        self, refresh: Callable[[Progress], object], warm: Callable[[], object], hold: float
    ) -> None:
        self._refresh = refresh
        self._warm = warm
        self._hold = hold
        self._changed = threading.Condition()
        self._requested, self._served = 1, 0
        self._failure: Exception | None = None
        self._closed = False
        self.progress = ""
        threading.Thread(target=self._run, name="atlas-indexing", daemon=True).start()

    def wait(self) -> bool:
        """Wait for a refresh that begins after now; one under way may have passed a file already."""
        with self._changed:
            self._requested += 1
            ticket = self._requested
            self._changed.notify_all()
            done = self._changed.wait_for(lambda: self._served >= ticket or self._closed, self._hold)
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


def _make_index_folder(settings: Settings) -> None:
    folder = settings.index_path.parent
    try:
        make_folder(folder)
    except OSError as error:
        raise StorageError(f"Cannot keep the index in {folder}: {error.strerror}.") from error
