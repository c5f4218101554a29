"""Having a language link its files, and storing the edges and the state that it gives."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack

from atlas_memory.garbage import collection_paused
from atlas_memory.indexing import workers
from atlas_memory.languages.base import Changes, Language, Links, State, Stored
from atlas_memory.model import Entity, Progress
from atlas_memory.search.terms import document
from atlas_memory.storage import link_state
from atlas_memory.storage.index_writer import IndexWriter

FILES_FOR_A_WORKER = 60  # Linking that many takes memory that this process would never give back.


class Linker:
    """For one language, within one transaction."""

    def __init__(
        self, language: Language, connection: sqlite3.Connection, settings: object, report: Progress
    ) -> None:
        self._language = language
        self._connection = connection
        self._settings = settings
        self._report = report
        self._paths = link_state.paths(connection, language.name)

    def link_all(self, *, may_start_worker: bool) -> None:
        link_state.clear(self._connection, self._language.name)
        facts = link_state.facts(self._connection, self._language.name, self._paths)
        with ExitStack() as stack:
            if may_start_worker and len(self._paths) >= FILES_FOR_A_WORKER:
                job = workers.in_worker(_link_afresh, self._language, self._settings, feed=facts)
                self._store(stack.enter_context(job))
            elif self._paths:
                self._store(_link_afresh(facts, self._language, self._settings))

    def link_changes(self, changed: list[str], before: Mapping[str, bytes]) -> None:
        """`before` has the facts that the language's files among them had."""
        after = dict(link_state.facts(self._connection, self._language.name, changed))
        if before or after:
            changes = Changes(self._settings, self._paths, before, after)
            with collection_paused():
                self._store(
                    self._language.link(changes, link_state.stored(self._connection, self._language.name))
                )

    def _store(self, results: Iterable[Links | State]) -> None:
        writer = IndexWriter(self._connection)
        known = writer.outside_modules()
        for done, result in enumerate(results, 1):
            if isinstance(result, State):
                link_state.write(self._connection, self._language.name, *result)
                continue
            if names := sorted(result.outside_modules - known):
                known.update(names)
                writer.add_outside_modules(
                    (name, document(Entity(name, name, None, "module"), "")) for name in names
                )
            writer.save_links(result)
            self._report("resolving", done, len(self._paths))


def _link_afresh(
    facts: Iterable[tuple[str, bytes]], language: Language, settings: object
) -> Iterator[Links | State]:
    files = dict(facts)
    with collection_paused():
        yield from language.link(
            Changes(settings, frozenset(files), {}, files), Stored(files.get, lambda _: None)
        )
