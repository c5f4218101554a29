"""The revisions of memory.db, and what it takes to keep one such file equal to another."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from atlas_memory.storage.memory_file import MemoryFile

Table = Literal["notes", "weights", "traces"]

REVISIONS_KEPT = 1000  # a copy that is further behind is merged, not fast-forwarded
_TABLES = ("state", "notes", "weights", "traces", "purged")
_ORDERED_TABLES = ("notes", "sightings", "revisions")


class Commit(NamedTuple):
    """A transaction, as the statements that repeat it on a file at the same revision."""

    parent: int | None
    statements: list[tuple[str, list[Any]]]


@dataclass(frozen=True, slots=True)
class Snapshot:
    """Every row of a file at one moment, the oldest first."""

    rows: dict[str, list[Any]]

    @property
    def head(self) -> int | None:
        return next((token for (token,) in reversed(self.rows["revisions"])), None)

    def contains(self, revision: int | None) -> bool:
        return revision is None or (revision,) in self.rows["revisions"]


class RevisionedFile(MemoryFile):
    """Each transaction that changes something is a revision, and is passed to `on_commit`."""

    on_commit: Callable[[Commit], None] | None = None
    _statements: list[tuple[str, list[Any]]] | None = None  # of the transaction under way

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction that is on the disk when the block ends. Nested ones join the outermost."""
        with self.lock:
            if self._connection and self._connection.in_transaction:
                yield self._connection
                return
            with super().writing() as connection:
                commit = Commit(self.head(), [])
                self._statements = commit.statements
                try:
                    yield connection
                    if commit.statements:
                        self._add_revision()
                finally:
                    self._statements = None
            if commit.statements and self.on_commit:
                self.on_commit(commit)

    def revision(self, table: Table) -> int | None:
        """A token that changes whenever any process changes the table."""
        rows = self._rows("SELECT value FROM state WHERE name = ?", table)
        return rows[0][0] if rows else None

    def head(self) -> int | None:
        """The latest revision of the whole file. None while it is empty or missing."""
        rows = self._rows("SELECT token FROM revisions ORDER BY rowid DESC LIMIT 1")
        return rows[0][0] if rows else None

    def contains(self, revision: int | None) -> bool:
        return revision is None or bool(self._rows("SELECT 1 FROM revisions WHERE token = ?", revision))

    def snapshot(self) -> Snapshot:
        orders = dict.fromkeys(_TABLES, "1") | dict.fromkeys(_ORDERED_TABLES, "rowid")
        with self.reading() as connection:
            if connection is None:
                return Snapshot({table: [] for table in orders})
            with connection:
                connection.execute("BEGIN")
                return Snapshot({t: self._rows(f"SELECT * FROM {t} ORDER BY {orders[t]}") for t in orders})

    def replay(self, commit: Commit) -> bool:
        """Repeat another file's transaction. False if this file is not at its parent."""
        with self.writing() as connection:
            if self.head() != commit.parent:
                return False
            for statement, rows in commit.statements:
                connection.executemany(statement, rows)
        return True

    def replace_with(self, snapshot: Snapshot) -> None:
        with self.writing() as connection:
            for table, rows in snapshot.rows.items():
                connection.execute(f"DELETE FROM {table}")
                if rows:
                    connection.executemany(f"INSERT INTO {table} VALUES ({marks(len(rows[0]))})", rows)

    def add_from(self, snapshot: Snapshot) -> None:
        """Add all that a diverged file has besides its notes, which the caller has merged."""
        rows = snapshot.rows | {"revisions": snapshot.rows["revisions"][-REVISIONS_KEPT // 2 :]}
        with self.writing():
            for table in ("state", "sightings", "traces", "revisions"):
                if rows[table]:
                    values = marks(len(rows[table][0]))
                    self._execute(f"INSERT OR IGNORE INTO {table} VALUES ({values})", rows[table])
            self._change(
                "weights",
                """INSERT INTO weights VALUES (?, ?, ?) ON CONFLICT (entity_id) DO UPDATE
                   SET weight = excluded.weight, used_at = excluded.used_at
                   WHERE excluded.used_at > used_at""",
                rows["weights"],
            )
            self._execute(
                """INSERT INTO purged VALUES (?, ?)
                   ON CONFLICT (id) DO UPDATE SET updated_at = max(updated_at, excluded.updated_at)""",
                rows["purged"],
            )
            self._change(
                "notes",
                "DELETE FROM notes WHERE updated_at <= (SELECT updated_at FROM purged WHERE id = notes.id)",
            )
            self._touch("traces")

    def _change(self, table: Table, statement: str, rows: Iterable[Any] = ((),)) -> None:
        with self.writing():
            self._execute(statement, rows)
            self._touch(table)

    def _touch(self, table: Table) -> None:
        self._execute("INSERT OR REPLACE INTO state VALUES (?, ?)", [(table, _token())])

    def _add_revision(self) -> None:
        self._execute("INSERT INTO revisions VALUES (?)", [(_token(),)])
        self._execute("DELETE FROM revisions WHERE rowid <= last_insert_rowid() - ?", [(REVISIONS_KEPT,)])

    def _execute(self, statement: str, rows: Iterable[Any]) -> None:
        rows = list(rows)
        with self.writing() as connection:
            connection.executemany(statement, rows)
            if self._statements is not None:
                self._statements.append((statement, rows))

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self.reading() as connection:
            return connection.execute(query, values).fetchall() if connection else []


def marks(count: int) -> str:
    return ", ".join("?" * count)


def _token() -> int:
    """Not a counter, since a restored backup would count through the same numbers again."""
    return int.from_bytes(os.urandom(8), signed=True)
