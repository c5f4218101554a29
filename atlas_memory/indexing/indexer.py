"""The indexer: finds the changed files, reads them, links them and stores the result.

A first index commits as it goes, so that it can be searched early and resumed after a kill. Every later
change is one transaction, so that no reader sees half of it.
"""

import json
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from filelock import FileLock

from atlas_memory.errors import StorageError
from atlas_memory.indexing.discovery import Discovery, Scan
from atlas_memory.languages import LANGUAGES, is_notebook
from atlas_memory.languages.base import Language
from atlas_memory.model import Progress, ids
from atlas_memory.storage import link_state
from atlas_memory.storage.index import Index
from atlas_memory.storage.index_file import DamagedIndexError
from atlas_memory.storage.index_writer import (
    FileRecord,
    IndexWriter,
    stored_configuration,
    stored_files,
)

FILES_PER_COMMIT = 200
FILES_SAVED_LATE = 1000  # The last files are held back, and saved on one core while another links.
# When more files change than both of these, linking all of them afresh is quicker.
FEW_FILES = 60
SHARE_TO_LINK_ALL = 0.1

Item = TypeVar("Item")


@dataclass(frozen=True, slots=True)
class IndexReport:
    """What the index holds, and how many files had to be read again or removed for that."""

    files: int
    entities: int
    relations: int
    skipped: int
    partial: int
    unresolved_calls: int
    changed: int
    seconds: float


class Indexer:
    """Any thread may use it, and several processes may share one index: they take turns to write."""

    def __init__(
        self,
        index: Index,
        root: Path,
        *,
        package: str | None = None,
        max_bytes: int,
        workers: int | None = None,
    ) -> None:
        self._index = index
        self._root = root
        self._max_bytes = max_bytes
        self._workers = workers
        self._discovery = Discovery(root, max_bytes, package)
        self._lock = threading.Lock()
        self._scanning = threading.Lock()  # apart, so that a text search does not wait for the resolver
        self._closed = False
        self._checked: tuple[Scan, int] | None = None  # a scan, and the generation that matched it
        self._stats: dict[str, int] = {}

    def refresh(self, on_progress: Progress | None = None) -> IndexReport:
        """Make the index match what is saved now."""
        start = time.perf_counter()
        with self._lock:
            try:
                changed = self._refresh(on_progress)
            except DamagedIndexError:
                changed = self._refresh(on_progress)
            return IndexReport(**self._stats, changed=changed, seconds=time.perf_counter() - start)

    def all_files(self) -> list[str]:
        """The sorted paths of the files of any kind that are not ignored, private or outputs."""
        with self._scanning:
            return self._discovery.all_files()

    def close(self) -> None:
        """Make a refresh under way stop at its next file."""
        self._closed = True
        self._discovery.close()

    def _scan(self) -> Scan:
        with self._scanning:
            return self._discovery.scan()

    def _refresh(self, on_progress: Progress | None) -> int:
        self._index.reopen_if_replaced()
        scan = self._scan()
        generation = self._index.generation
        if self._checked and self._checked[0] is scan and self._checked[1] == generation:
            return 0
        if self._is_current(scan):
            return 0

        def report(stage: str, done: int, total: int) -> None:
            if self._closed:
                raise StorageError("Atlas was closed before indexing ended.")
            if on_progress:
                on_progress(stage, done, total)

        with self._turn_to_write():
            self._index.reopen_if_replaced()
            if self._index.generation != generation:  # Another process had its turn first.
                scan = self._scan()
                if self._is_current(scan):
                    return 0
            with self._index.writing() if self._index.complete else nullcontext():
                changed = self._update(scan, report)
            self._note_current(scan)
        return changed

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        lock = FileLock(f"{self._index.path}.lock")
        try:
            lock.acquire()
        except OSError as error:
            raise StorageError(f"Cannot write the index {self._index.path}: {error.strerror}.") from error
        try:
            yield
        finally:
            lock.release()

    def _is_current(self, scan: Scan) -> bool:
        with self._index.reading() as connection:
            if stored_files(connection) != self._stamps(scan):
                return False
            if stored_configuration(connection) != self._configuration(scan):
                return False
            self._note_current(scan)
        return True

    def _note_current(self, scan: Scan) -> None:
        self._stats, self._checked = self._index.stats(), (scan, self._index.generation)

    def _stamps(self, scan: Scan) -> dict[str, str]:
        """Only reading a notebook shows if it is within the size limit, so the limit is in its stamp."""
        notebooks = {
            path: f"{scan.files[path]}/{self._max_bytes}" for path in scan.files if is_notebook(path)
        }
        return scan.skipped | scan.files | notebooks

    def _configuration(self, scan: Scan) -> str:
        return json.dumps(
            {each.name: each.configure(self._root.name, _settings(each, scan)) for each in LANGUAGES}
        )

    def _update(self, scan: Scan, report: Progress) -> int:
        """Gives the number of files that changed."""
        from atlas_memory.indexing.linking import Linker
        from atlas_memory.indexing.reading import read_files

        stamps, configuration = self._stamps(scan), self._configuration(scan)
        with self._index.writing() as connection:
            writer, stored = IndexWriter(connection), stored_files(connection)
            gone = stored.keys() - stamps.keys()
            outdated = [path for path, stamp in stamps.items() if stored.get(path) != stamp]
            changed = [*gone, *outdated]
            is_large = len(changed) > max(FEW_FILES, len(stamps) * SHARE_TO_LINK_ALL)
            old = {} if is_large else json.loads(stored_configuration(connection) or "{}")
            earlier = {name: dict(link_state.facts(connection, name, changed)) for name in old}
            for path in gone:
                writer.remove_file(path)
            for path in scan.skipped.keys() & outdated:
                writer.save_file(FileRecord(path, scan.skipped[path]), None)
            writer.advance()

        paths = [path for path in outdated if path in scan.files]
        with ExitStack() as stack:
            with closing(read_files(self._root, paths, self._max_bytes, self._workers)) as reading:
                records = _counted(reading, "reading", len(paths), report)
                self._save(islice(records, max(len(paths) - FILES_SAVED_LATE, 0)), stamps)
                last = list(records)
            linkers = {}
            for language, (settings, _) in zip(LANGUAGES, json.loads(configuration).values(), strict=True):
                linker = linkers[language.name] = Linker(language, settings)
                if language.name not in old or old[language.name][0] != settings:
                    linker.start_all(self._index, last, None if self._workers == 1 else stack)
            self._save(iter(last), stamps)
            del last

            report("resolving", 0, len(scan.files))
            with self._index.writing() as connection:
                for name, linker in linkers.items():
                    linker.finish(connection, changed, earlier.get(name, {}), report)
                IndexWriter(connection).finish(configuration)
        return len(changed)

    def _save(self, records: Iterator[FileRecord], stamps: dict[str, str]) -> None:
        for first in records:
            with self._index.writing() as connection:
                writer = IndexWriter(connection)
                for record in chain([first], islice(records, FILES_PER_COMMIT - 1)):
                    writer.save_file(record, stamps[record.path])
                writer.advance()


def _counted(items: Iterable[Item], stage: str, total: int, report: Progress) -> Iterator[Item]:
    for done, item in enumerate(items, 1):
        yield item
        report(stage, done, total)


def _settings(language: Language, scan: Scan) -> dict[str, bytes]:
    return {
        path: data for path, data in scan.settings.items() if ids.name_of(path) in language.settings_files
    }
