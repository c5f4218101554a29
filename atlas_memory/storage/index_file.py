"""index.db as a file: its schema, its connections, and starting afresh when it cannot be used."""

import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from filelock import FileLock

from atlas_memory.errors import StorageError
from atlas_memory.languages.base import DamagedError
from atlas_memory.storage import keywords, link_state, references, vector_cache

# Raise it with any change to the facts or to how they resolve. A change of schema is noticed by itself.
FORMAT_VERSION = 10
BUSY_SECONDS = 60
DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")

SCHEMA = """
CREATE TABLE state (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
-- The generation starts at the time in milliseconds, so that it rises across a rebuild too.
INSERT INTO state VALUES
    ('generation', CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)), ('complete', 0);

CREATE TABLE files (
    path TEXT PRIMARY KEY,
    stamp TEXT,  -- null when discovery skipped the file
    status TEXT NOT NULL,  -- indexed, partial or skipped
    problem TEXT,
    unresolved INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;

CREATE TABLE entities (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    type TEXT NOT NULL,
    name TEXT NOT NULL,
    path TEXT,
    signature TEXT,
    docstring TEXT,
    line_start INTEGER,
    line_end INTEGER,
    cell INTEGER,
    digest TEXT,
    shape TEXT
);
CREATE INDEX entities_by_path ON entities (path);
CREATE INDEX entities_by_name ON entities (name);
CREATE INDEX entities_by_shape ON entities (shape);

CREATE TABLE relations (
    from_key INTEGER NOT NULL,
    to_key INTEGER NOT NULL,
    type TEXT NOT NULL,
    confidence TEXT NOT NULL,
    line INTEGER,
    cell INTEGER,
    more_sites TEXT,  -- JSON: the cell and line of each after the first
    PRIMARY KEY (from_key, to_key, type)
) WITHOUT ROWID;
CREATE INDEX relations_by_target ON relations (to_key);
"""
WHOLE_SCHEMA = ";".join((SCHEMA, keywords.SCHEMA, link_state.SCHEMA, references.SCHEMA, vector_cache.SCHEMA))
USER_VERSION = zlib.crc32(f"{FORMAT_VERSION}{WHOLE_SCHEMA}".encode()) >> 1


class DamagedIndexError(StorageError):
    """The index turned out to be damaged while in use, and is emptied as the transaction ends."""


class IndexFile:
    """A pool of connections to index.db. A thread's nested transactions share the outermost one."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._idle: list[sqlite3.Connection] = []
        self._held = threading.local()
        self._inode: int | None = None
        self._open()

    def reading(self) -> AbstractContextManager[sqlite3.Connection]:
        """A connection that sees one consistent snapshot."""
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[sqlite3.Connection]:
        """A connection whose changes are committed together, or not at all."""
        return self._transaction("BEGIN IMMEDIATE")

    def reopen_if_replaced(self) -> None:
        """Follow the path when the file was deleted (`git clean`) or rebuilt by another process."""
        if not self.path.exists() or self.path.stat().st_ino != self._inode:
            self._open()

    def close(self) -> None:
        idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        if held := getattr(self._held, "connection", None):
            yield held
            return
        try:
            with self._borrowed() as connection, connection:
                connection.execute(begin)
                yield connection
        except (sqlite3.DatabaseError, DamagedError) as error:
            if isinstance(error, DamagedError) or _is_damage(error):
                self._open(damaged=True)
                raise DamagedIndexError(f"{self.path} was damaged and has been reset. Try again.") from error
            if isinstance(error, sqlite3.OperationalError):
                raise StorageError(f"Cannot use {self.path}: {error}.") from error
            raise

    @contextmanager
    def _borrowed(self) -> Iterator[sqlite3.Connection]:
        pool = self._idle
        try:
            connection = pool.pop()
        except IndexError:
            connection = self._connect()
        self._held.connection = connection
        try:
            yield connection
        finally:
            self._held.connection = None
            if pool is self._idle:
                pool.append(connection)
            else:
                connection.close()

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        connection.execute("PRAGMA synchronous = NORMAL")
        return connection

    def _open(self, damaged: bool = False) -> None:
        self.close()
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{self.path}.open.lock"):
                if damaged or not self._is_current():
                    self._create()
                self._inode = self.path.stat().st_ino
        except (OSError, sqlite3.OperationalError) as error:
            raise StorageError(f"Cannot open the index {self.path}: {error}.") from error

    def _is_current(self) -> bool:
        try:
            with self._borrowed() as connection:
                if connection.execute("PRAGMA user_version").fetchone() != (USER_VERSION,):
                    return False
                return connection.execute("SELECT 1 FROM state").fetchone() is not None
        except sqlite3.DatabaseError as error:
            if _is_damage(error):
                return False
            raise

    def _create(self) -> None:
        """Start afresh, but for the vectors, which cost time or money."""
        self.close()
        draft = self.path.with_name(f"{self.path.name}.new")
        _delete(draft, "", "-journal", "-wal", "-shm")
        with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
            connection.executescript(f"BEGIN; {WHOLE_SCHEMA}; PRAGMA user_version = {USER_VERSION}")
            with closing(sqlite3.connect(self.path, timeout=BUSY_SECONDS)) as old:
                vector_cache.copy(old, connection)
            connection.execute("COMMIT")
            connection.execute("PRAGMA journal_mode = WAL")
        _delete(self.path, "-wal", "-shm")
        draft.replace(self.path)


def _delete(path: Path, *suffixes: str) -> None:
    for suffix in suffixes:
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def _is_damage(error: sqlite3.DatabaseError) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(DAMAGE)
