"""Writing the graph. An entity keeps its key for as long as its id exists, so edges to it survive an edit."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from atlas_memory.languages.base import Links
from atlas_memory.storage import keywords, references

Document = tuple[str, ...]


class EntityRow(NamedTuple):
    id: str
    type: str
    name: str
    path: str | None = None
    signature: str | None = None
    docstring: str | None = None
    line_start: int | None = None
    line_end: int | None = None
    cell: int | None = None
    digest: str | None = None
    shape: str | None = None


class FileRecord(NamedTuple):
    """All that is stored of one file, but for its edges. A skipped file has no facts."""

    path: str
    problem: str | None
    language: str | None = None
    facts: bytes | None = None
    entities: Sequence[tuple[Any, ...]] = ()  # each with the fields of an EntityRow
    documents: Sequence[Document] = ()  # one for each entity


class IndexWriter:
    """The changes of one transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._keys: dict[str, int] = {}

    def save_file(self, record: FileRecord, stamp: str | None) -> None:
        run = self._connection.execute
        status = "skipped" if record.facts is None else "partial" if record.problem else "indexed"
        run("REPLACE INTO files VALUES (?, ?, ?, ?, 0)", (record.path, stamp, status, record.problem))
        if record.facts is None:
            run("DELETE FROM facts WHERE path = ?", (record.path,))
        else:
            run("REPLACE INTO facts VALUES (?, ?, ?)", (record.path, record.language, record.facts))
        self._replace_entities(record)

    def remove_file(self, path: str) -> None:
        self.save_file(FileRecord(path, None), None)
        self._connection.execute("DELETE FROM files WHERE path = ?", (path,))

    def save_links(self, links: Links) -> None:
        """Make these the edges that start in a file, writing only those that differ."""
        run, run_many = self._connection.execute, self._connection.executemany
        self._keys.update(run("SELECT id, key FROM entities WHERE path = ?", (links.path,)))
        key, wanted = self._key, set()
        for (start, end, type), (confidence, sites) in links.edges.items():
            cell, line = sites[0] if sites else (None, None)
            wanted.add(
                (
                    key(start),
                    key(end),
                    type,
                    confidence,
                    line,
                    cell,
                    json.dumps(sites[1:]) if sites[1:] else None,
                )
            )
        query = "SELECT relations.* FROM entities JOIN relations ON from_key = key WHERE path = ?"
        stored = set(run(query, (links.path,)))
        outdated = [row[:3] for row in stored - wanted]
        run_many("DELETE FROM relations WHERE from_key = ? AND to_key = ? AND type = ?", outdated)
        run_many("INSERT INTO relations VALUES (?, ?, ?, ?, ?, ?, ?)", wanted - stored)
        references.save(self._connection, key(links.path), links)
        run("UPDATE files SET unresolved = ? WHERE path = ?", (links.unresolved, links.path))

    def add_outside_modules(self, modules: Iterable[tuple[str, Document]]) -> None:
        self._insert([(EntityRow(name, "module", name), document) for name, document in modules])

    def outside_modules(self) -> set[str]:
        """The ids that they have, and those that they cannot have: a script's with no suffix."""
        query = """
            SELECT id FROM entities WHERE path IS NULL
            UNION SELECT path FROM facts WHERE path NOT GLOB '*[./]*'
        """
        return {id for (id,) in self._connection.execute(query)}

    def finish(self, configuration: str) -> None:
        """Drop the outside modules that nothing imports any more, and mark the graph as whole."""
        run = self._connection.execute
        unused = "path IS NULL AND NOT EXISTS (SELECT 1 FROM relations WHERE to_key = key)"
        self._delete([key for (key,) in run(f"SELECT key FROM entities WHERE {unused}")])
        run("REPLACE INTO state VALUES ('complete', 1), ('configuration', ?)", (configuration,))
        self.advance()

    def advance(self) -> None:
        keywords.flush(self._connection)
        self._connection.execute("UPDATE state SET value = value + 1 WHERE name = 'generation'")

    def _key(self, id: str) -> int:
        if id not in self._keys:
            [(self._keys[id],)] = self._connection.execute("SELECT key FROM entities WHERE id = ?", (id,))
        return self._keys[id]

    def _replace_entities(self, record: FileRecord) -> None:
        # A script with no suffix takes its id from an outside module. A skipped folder does not.
        query = "SELECT * FROM entities WHERE path = ?1 OR (id = ?1 AND ?2)"
        rows = self._connection.execute(query, (record.path, bool(record.entities)))
        stored = {row[1]: (row[0], EntityRow._make(row[1:])) for row in rows}
        added, reworded = [], []
        for row, document in zip(record.entities, record.documents, strict=True):
            if row[0] not in stored:
                added.append((row, document))
                continue
            key, before = stored.pop(row[0])
            if row != before:
                self._connection.execute(_REPLACE_ENTITY, (key, *row))
                if _wording(EntityRow._make(row)) != _wording(before):
                    reworded.append((key, document))
        if stored:
            self._delete([key for key, _ in stored.values()])
        if reworded:
            keywords.delete(self._connection, [key for key, _ in reworded])
            keywords.insert(self._connection, reworded)
        self._insert(added)

    def _insert(self, entities: Sequence[tuple[tuple[Any, ...], Document]]) -> None:
        [(last,)] = self._connection.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = 'entities'")
        numbered = list(enumerate(entities, (last or 0) + 1))
        self._connection.executemany(_REPLACE_ENTITY, [(key, *row) for key, (row, _) in numbered])
        keywords.insert(self._connection, [(key, document) for key, (_, document) in numbered])

    def _delete(self, keys: list[int]) -> None:
        keywords.delete(self._connection, keys)
        for table, column in (
            ("entities", "key"),
            ("relations", "from_key"),
            ("relations", "to_key"),
            ("refs", "file"),
        ):
            self._connection.executemany(f"DELETE FROM {table} WHERE {column} = ?", [(key,) for key in keys])


_REPLACE_ENTITY = f"REPLACE INTO entities VALUES (?{', ?' * len(EntityRow._fields)})"


def stored_files(connection: sqlite3.Connection) -> dict[str, str]:
    """The stamp of each file, or the reason for which discovery skipped it."""
    return dict(connection.execute("SELECT path, coalesce(stamp, problem) FROM files"))


def stored_configuration(connection: sqlite3.Connection) -> str | None:
    """JSON: each language's settings and their problems. None until a first index has finished."""
    return next(
        (value for (value,) in connection.execute("SELECT value FROM state WHERE name = 'configuration'")),
        None,
    )


def _wording(row: EntityRow) -> tuple[str | None, ...]:
    """What an entity's search document depends on, besides its id."""
    return row.type, row.docstring, row.digest
