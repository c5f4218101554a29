"""The linking step of indexing: a language turns facts into edges, which are stored with its state."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import chain

from atlas_memory.garbage import collection_paused
from atlas_memory.indexing.workers import in_worker
from atlas_memory.languages.base import Changes, Language, Links, State, Stored
from atlas_memory.model import Entity, Progress
from atlas_memory.search.terms import document
from atlas_memory.storage import link_state
from atlas_memory.storage.index import Index
from atlas_memory.storage.index_writer import FileRecord, IndexWriter

FILES_FOR_A_WORKER = 60  # Linking that many takes memory that this process would never give back.


class Linker:
    """For one language. It may work while other rows are written, between `start_all` and `finish`."""

    def __init__(self, language: Language, settings: object) -> None:
        self._language = language
        self._settings = settings
        self._results: Iterable[Links | State] | None = None
        self._count = 0

    def start_all(self, index: Index, unsaved: Sequence[FileRecord], workers: ExitStack | None) -> None:
        """Begin to link all files afresh. With `workers`, which ends it, a worker may do that."""
        name = self._language.name
        with index.reading() as connection:
            saved = link_state.paths(connection, name).difference(record.path for record in unsaved)
            new = [(each.path, each.facts) for each in unsaved if each.language == name and each.facts]
            facts, self._count = chain(link_state.facts(connection, name, saved), new), len(saved) + len(new)
            if workers is not None and self._count >= FILES_FOR_A_WORKER:
                job = in_worker(_link_afresh, self._language, self._settings, feed=facts)
                self._results = workers.enter_context(job)
            else:
                self._results = (
                    _link_afresh(list(facts), self._language, self._settings) if self._count else ()
                )

    def finish(
        self,
        connection: sqlite3.Connection,
        changed: list[str],
        before: Mapping[str, bytes],
        report: Progress,
    ) -> None:
        """Store what was started, or else link the changed files. `before` has the facts that they had."""
        name = self._language.name
        if self._results is not None:
            link_state.clear(connection, name)
            self._store(connection, self._results, report)
        elif (after := dict(link_state.facts(connection, name, changed))) or before:
            changes = Changes(self._settings, link_state.paths(connection, name), before, after)
            self._count = len(changes.paths)
            with collection_paused():
                self._store(
                    connection, self._language.link(changes, link_state.stored(connection, name)), report
                )

    def _store(
        self, connection: sqlite3.Connection, results: Iterable[Links | State], report: Progress
    ) -> None:
        writer = IndexWriter(connection)
        known = writer.outside_modules()
        for done, result in enumerate(results, 1):
            if isinstance(result, State):
                link_state.write(connection, self._language.name, *result)
                continue
            if names := sorted(result.outside_modules - known):
                known.update(names)
                writer.add_outside_modules(
                    (name, document(Entity(name, name, None, "module"), "")) for name in names
                )
            writer.save_links(result)
            report("resolving", done, self._count)


def _link_afresh(
    facts: Iterable[tuple[str, bytes]], language: Language, settings: object
) -> Iterator[Links | State]:
    files = dict(facts)
    with collection_paused():
        yield from language.link(
            Changes(settings, frozenset(files), {}, files), Stored(files.get, lambda _: None)
        )
