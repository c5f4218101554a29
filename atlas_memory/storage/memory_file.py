"""memory.db as a file: opening it, upgrading it, and saying what is wrong when it cannot be used.

It holds what cannot be rebuilt, so it is never reset. It uses a rollback journal, because a
write-ahead log needs shared memory, which the users of a network folder do not have.
"""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from atlas_memory.config import make_folder
from atlas_memory.errors import StorageError
from atlas_memory.storage import memory_legacy
from atlas_memory.storage.memory_migrations import VERSION, migrate

BUSY_SECONDS = 60
HEADER_BYTES = 100

_REPAIR = "Move it aside, and Atlas restores it from a copy if it keeps one. Or import a notes export"
_DAMAGED = f"is damaged, and was left as it is. {_REPAIR}"
_NOT_A_DATABASE = (
    f"is damaged, and was left as it is. {_REPAIR}. If it is another file, change MEMORY_DB_PATH"
)
_READ_ONLY = "cannot be written. Set MEMORY_DB_PATH to a file in a folder that you may write to"
_ADVICE = {
    "SQLITE_CORRUPT": _DAMAGED,
    "SQLITE_NOTADB": _NOT_A_DATABASE,
    "SQLITE_READONLY": _READ_ONLY,
    "SQLITE_CANTOPEN": _READ_ONLY,
    "SQLITE_FULL": "cannot grow, because the disk is full. Free some space and try again",
    "SQLITE_IOERR": "met a disk error. See whether the disk or your quota is full, and try again",
    "SQLITE_BUSY": f"was held by another program for {BUSY_SECONDS} seconds. Close that program",
}
_OUR_TABLES = """SELECT count(*) FROM sqlite_master
    WHERE name IN ('state', 'notes', 'sightings', 'weights', 'traces')"""


class MemoryFile:
    """One connection, which threads take in turn. The file is made by the first write.

    `adopt` is given the contents of a stand-alone server's database that is being converted, and
    stores them within the same transaction.
    """

    def __init__(self, path: Path, adopt: Callable[[memory_legacy.LegacyData], None] | None = None) -> None:
        self.path = path
        self._adopt = adopt
        self.lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._identity: object = None
        self._in_memory = False

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection | None]:
        """The connection, or None while there is no file."""
        with self.lock, self._explained():
            yield self._open() if self.path.exists() else None

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction that is on the disk when the block ends."""
        with self.lock, self._explained():
            make_folder(self.path.parent)
            with self._open() as connection:
                connection.execute("BEGIN IMMEDIATE")
                yield connection

    def close(self) -> None:
        with self.lock:
            if self._connection:
                self._connection.close()
            self._connection, self._in_memory = None, False

    def _open(self) -> sqlite3.Connection:
        # A file that was deleted or replaced would take every write and keep none.
        if self._connection and self.path.exists() and self._identity_now() == self._identity:
            return self._connection
        self.close()
        if self.path.is_file() and 0 < self.path.stat().st_size < HEADER_BYTES:  # SQLite would write over 1
            raise StorageError(f"The notes file {self.path} {_NOT_A_DATABASE}.")
        self._connection = _connect(self.path)
        try:
            self._identity = self._identity_now()
            if self._version(self._connection) < VERSION:
                self._upgrade_or_load(self._connection)
            self._connection.execute("PRAGMA foreign_keys = ON")
            self._connection.execute("PRAGMA secure_delete = ON")  # a note may be purged for what it says
        except BaseException:
            self.close()
            raise
        return self._connection

    def _identity_now(self) -> object:
        status = self.path.stat()
        return status.st_ino, self._in_memory and status.st_mtime_ns

    def _upgrade_or_load(self, connection: sqlite3.Connection) -> None:
        """A read-only file of an earlier format is upgraded in memory, so that it can still be read."""
        try:
            self._upgrade(connection)
        except sqlite3.OperationalError as error:
            if _ADVICE.get(_kind(error)) != _READ_ONLY or not (version := self._version(connection)):
                raise
            self._connection, self._in_memory = _connect(":memory:"), True
            self._identity = self._identity_now()
            with closing(connection):
                connection.backup(self._connection)
            migrate(self._connection, version)
            self._connection.execute("PRAGMA query_only = ON")

    def _version(self, connection: sqlite3.Connection) -> int:
        version: int = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > VERSION:
            raise StorageError(
                f"{self.path} has format {version}, and this Atlas reads up to {VERSION}. Upgrade Atlas."
            )
        if version and connection.execute(_OUR_TABLES).fetchone() != (5,):
            raise self._foreign()
        return version

    def _foreign(self) -> StorageError:
        return StorageError(f"{self.path} is another program's database. Change MEMORY_DB_PATH.")

    def _upgrade(self, connection: sqlite3.Connection) -> None:
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            version = self._version(connection)  # another process may have been first
            if self._adopt and memory_legacy.is_legacy(connection):
                data = memory_legacy.read(connection)
                memory_legacy.back_up(self.path)
                memory_legacy.drop(connection)
                migrate(connection, version)
                self._adopt(data)
                connection.execute("INSERT INTO revisions VALUES (random())")
            elif version == 0 and connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                raise self._foreign()
            else:
                migrate(connection, version)
        # Refused while the stand-alone server still has the file open, and then its log serves as well.
        with suppress(sqlite3.OperationalError):
            connection.execute("PRAGMA journal_mode = DELETE")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            advice = _ADVICE.get(_kind(error), f"cannot be used: {error}")
            raise StorageError(f"The notes file {self.path} {advice}.") from error
        except OSError as error:
            raise StorageError(f"The notes file {self.path} {_READ_ONLY} ({error.strerror}).") from error


def _connect(path: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)


def _kind(error: sqlite3.DatabaseError) -> str:
    return "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
