"""Keeping the index equal to the files: discover, read what changed, resolve, store.

A first index commits as it goes, so that it can be searched early and resumed after a kill. Every later
change is one transaction, so that no reader sees half of it.
"""

import gc
import json
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from atlas_memory.errors import StorageError
from atlas_memory.garbage import collection_paused
from atlas_memory.indexing.discovery import Discovery, Scan
from atlas_memory.languages import is_notebook
from atlas_memory.languages.python.facts import Facts, load_facts
from atlas_memory.model import Entity, Progress
from atlas_memory.search.terms import document
from atlas_memory.storage.index import Index
from atlas_memory.storage.index_file import DamagedIndexError
from atlas_memory.storage.index_writer import (
    FileRecord,
    IndexWriter,
    stored_facts,
    stored_files,
    stored_layout,
)

if TYPE_CHECKING:
    from atlas_memory.languages.python.resolution.resolver import Resolver

FILES_PER_COMMIT = 200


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
        self._closed = False
        self._checked: tuple[Scan, int] | None = None  # a scan, and the generation that matched it
        self._stats: dict[str, int] = {}
        self._resolver: Resolver | None = None
        self._resolved: dict[str, str] = {}  # the stamps of the files that the resolver holds
        self._resolved_generation: int | None = None  # that of the stored edges which equal the resolver's

    def refresh(self, on_progress: Progress | None = None) -> IndexReport:
        """Make the index match what is saved now."""
        start = time.perf_counter()
        with self._lock:
            try:
                changed = self._refresh(on_progress)
            except DamagedIndexError:
                changed = self._refresh(on_progress)
            return IndexReport(**self._stats, changed=changed, seconds=time.perf_counter() - start)

    def warm(self) -> None:
        """Resolve the stored facts now, so that the first edit is as quick as later ones."""
        with self._lock, self._index.reading(), collection_paused():
            if self._checked and not self._resolver and self._index.generation == self._checked[1]:
                self._resolve(self._checked[0])
                self._resolved_generation = self._checked[1]
        gc.collect()  # One full collection is due after so many new objects. Better now than in an answer.

    def close(self) -> None:
        """Free the resolver, and make a refresh under way stop at its next file."""
        self._closed = True
        self._resolver = None

    def _refresh(self, on_progress: Progress | None) -> int:
        self._index.reopen_if_replaced()
        scan = self._discovery.scan()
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
                scan = self._discovery.scan()
                if self._is_current(scan):
                    return 0
            in_step = self._resolved_generation == self._index.generation
            self._resolved_generation = None
            with self._index.writing() if self._index.complete else nullcontext():
                changed = self._store_files(scan, report)
                with collection_paused():
                    self._store_edges(scan, in_step, report)
            self._resolved_generation = self._index.generation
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
            if stored_layout(connection) != self._layout(scan) or stored_files(connection) != self._stamps(
                scan
            ):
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

    def _layout(self, scan: Scan) -> str:
        return json.dumps([self._root.name, sorted(scan.projects)])

    def _store_files(self, scan: Scan, report: Progress) -> int:
        from atlas_memory.indexing.workers import read_files

        stamps = self._stamps(scan)
        with self._index.writing() as connection:
            writer, stored = IndexWriter(connection), stored_files(connection)
            gone = stored.keys() - stamps.keys()
            outdated = [path for path, stamp in stamps.items() if stored.get(path) != stamp]
            for path in gone:
                writer.remove_file(path)
            for path in scan.skipped.keys() & outdated:
                writer.save_file(FileRecord(path, scan.skipped[path]), None)

        paths = [path for path in outdated if path in scan.files]
        with closing(read_files(self._root, paths, self._max_bytes, self._workers)) as records:
            for first in range(0, len(paths), FILES_PER_COMMIT):
                with self._index.writing() as connection:
                    writer = IndexWriter(connection)
                    for done, record in enumerate(islice(records, FILES_PER_COMMIT), first + 1):
                        writer.save_file(record, stamps[record.path])
                        report("reading", done, len(paths))
                    writer.advance()
        return len(gone) + len(outdated)

    def _store_edges(self, scan: Scan, in_step: bool, report: Progress) -> None:
        report("resolving", 0, len(scan.files))
        resolver, affected = self._resolve(scan)
        paths = sorted(affected if in_step else resolver.paths)
        with self._index.writing() as connection:
            writer = IndexWriter(connection)
            known = writer.outside_modules()
            for done, path in enumerate(paths, 1):
                links = resolver.links(path)
                if names := sorted(links.outside_modules - known):
                    known.update(names)
                    writer.add_outside_modules(
                        (name, document(Entity(name, name, None, "module"), "")) for name in names
                    )
                writer.save_edges(path, links.edges, links.unresolved)
                report("resolving", done, len(paths))
            writer.finish(self._layout(scan))

    def _resolve(self, scan: Scan) -> tuple["Resolver", set[str]]:
        """Bring the resolver up to the stored facts. Gives the files whose edges may have changed."""
        from atlas_memory.languages.python.resolution.resolver import Resolver

        # An update that is interrupted leaves the resolver unusable, so it is put back only at the end.
        resolver, self._resolver = self._resolver, None
        if resolver is None:
            resolver, self._resolved = Resolver(self._root.name), {}
        stamps = self._stamps(scan)
        differing = {path for path, _ in stamps.items() ^ self._resolved.items()}
        files: dict[str, Facts | None] = dict.fromkeys(differing)
        with self._index.reading() as connection:
            try:
                files |= {path: load_facts(data) for path, data in stored_facts(connection, differing)}
            except (EOFError, TypeError, ValueError) as error:
                raise DamagedIndexError from error
        affected = resolver.update(files, scan.projects)
        self._resolver, self._resolved = resolver, stamps
        return resolver, affected
