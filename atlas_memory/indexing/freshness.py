"""Bringing the index up to date before an answer, or saying why it is behind."""

import threading
from collections.abc import Callable

from atlas_memory.config import Settings, make_folder
from atlas_memory.errors import StorageError
from atlas_memory.indexing.indexer import Indexer, IndexReport
from atlas_memory.model import Progress
from atlas_memory.storage.index import Index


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
        self.all_files = self._indexer.all_files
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
            self._background = BackgroundIndexing(self.refresh, lambda: not self._index.complete, hold)

    def ensure(self, *, relations: bool = True) -> list[str]:
        """Make the index match the files, if that is allowed. Gives what an answer must say of it.

        An answer that can do without `relations` does not wait for those of a first index.
        """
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
            elif not self._background.wait(relations):
                if self._background.lacks_only_relations and not relations:
                    return ["All files are read, and the relations between them are on their way."]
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

    It runs `refresh` at once, and then on request.
    """

    def __init__(
        self, refresh: Callable[[Progress], object], is_first: Callable[[], bool], hold: float
    ) -> None:
        self._refresh = refresh
        self._is_first = is_first
        self._hold = hold
        self._changed = threading.Condition()
        self._requested, self._served = 1, 0
        self._failure: Exception | None = None
        self._closed = False
        self.progress = ""
        self.lacks_only_relations = False
        threading.Thread(target=self._run, name="atlas-indexing", daemon=True).start()

    def wait(self, for_relations: bool) -> bool:
        """Wait for a refresh that begins after now; one under way may have passed a file already."""
        with self._changed:
            self._requested += 1
            ticket = self._requested
            self._changed.notify_all()

            def is_done() -> bool:
                return self._served >= ticket or self._closed

            self._changed.wait_for(
                lambda: is_done() or (self.lacks_only_relations and not for_relations), self._hold
            )
            done = is_done()
            if done and self._failure:
                raise self._failure.with_traceback(None)
            return done

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._requested > self._served or self._closed)
                if self._closed:
                    return
                ticket = self._requested
            failure = None
            try:
                self._refresh(self._report)
            except Exception as error:  # raised in the calls that wait; the next call tries again
                failure = error
            with self._changed:
                self._served, self._failure, self.progress = ticket, failure, ""
                self.lacks_only_relations = False
                self._changed.notify_all()

    def _report(self, stage: str, done: int, total: int) -> None:
        self.progress = f"{stage}: {done} of {total}"
        if (stage, done) == ("resolving", 0) and self._is_first():
            with self._changed:
                self.lacks_only_relations = True
                self._changed.notify_all()


def _make_index_folder(settings: Settings) -> None:
    folder = settings.index_path.parent
    try:
        make_folder(folder)
    except OSError as error:
        raise StorageError(f"Cannot keep the index in {folder}: {error.strerror}.") from error
