"""memory.db as a file: opening it, upgrading it, and saying what is wrong when it cannot be used.

It holds what cannot be rebuilt, so it is never reset. It uses a rollback journal, because a
write-ahead log needs shared memory, which the users of a network folder do not have.
"""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from atlas_memory.config import make_folder
from atlas_memory.errors import StorageError
from atlas_memory.storage import memory_legacy
from atlas_memory.storage.memory_migrations import VERSION, migrate

BUSY_SECONDS = 60

_DAMAGED = "is damaged, and was left as it is. Restore a backup, or move it aside and import a notes export"
_READ_ONLY = "cannot be written. Set MEMORY_DB_PATH to a file in a folder that you may write to"
_ADVICE = {
    "SQLITE_CORRUPT": _DAMAGED,
    "SQLITE_NOTADB": _DAMAGED,
    "SQLITE_READONLY": _READ_ONLY,
    "SQLITE_CANTOPEN": _READ_ONLY,
    "SQLITE_FULL": "cannot grow, because the disk is full. Free some space and try again",
    "SQLITE_IOERR": "met a disk error. See whether the disk or your quota is full, and try again",
    "SQLITE_BUSY": f"was held by another program for {BUSY_SECONDS} seconds. Close that program",
}


class MemoryFile:
    """One connection, which threads take in turn. The file is made by the first write.

    `adopt` is given the contents of a stand-alone server's database that is being converted, and
    stores them within the same transaction.
    """

    def __init__(self, path: Path, adopt: Callable[[memory_legacy.LegacyData], None]) -> None:
        self.path = path
        self._adopt = adopt
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection | None]:
        """The connection, or None while there is no file."""
        with self._lock, self._explained():
            yield self._open() if self.path.exists() else None

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction that is on the disk when the block ends. Nested ones join the outermost."""
        with self._lock, self._explained():
            if self._connection and self._connection.in_transaction:
                yield self._connection
                return
            make_folder(self.path.parent)
            with self._open() as connection:
                connection.execute("BEGIN IMMEDIATE")
                yield connection

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = self._inode = None

    def _open(self) -> sqlite3.Connection:
        # A file that was deleted or replaced would take every write and keep none.
        if self._connection and self.path.exists() and self.path.stat().st_ino == self._inode:
            return self._connection
        self.close()
        connection = sqlite3.connect(
            self.path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        self._connection, self._inode = connection, self.path.stat().st_ino
        try:
            if self._version(connection) < VERSION:
                self._upgrade(connection)
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute("PRAGMA secure_delete = ON")  # a note may be edited or purged for what it says
        except BaseException:
            self.close()
            raise
        return connection

    def _version(self, connection: sqlite3.Connection) -> int:
        version: int = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > VERSION:
            raise StorageError(
                f"{self.path} has format {version}, and this Atlas reads up to {VERSION}. Upgrade Atlas."
            )
        return version

    def _upgrade(self, connection: sqlite3.Connection) -> None:
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            version = self._version(connection)  # another process may have been first
            if memory_legacy.is_legacy(connection):
                memory_legacy.back_up(self.path)
                data = memory_legacy.read(connection)
                memory_legacy.drop(connection)
                migrate(connection, version)
                self._adopt(data)
            elif version == 0 and connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                raise StorageError(f"{self.path} is another program's database. Change MEMORY_DB_PATH.")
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
            kind = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
            advice = _ADVICE.get(kind, f"cannot be used: {error}")
            raise StorageError(f"The notes file {self.path} {advice}.") from error
        except OSError as error:
            raise StorageError(f"The notes file {self.path} {_READ_ONLY} ({error.strerror}).") from error
