"""Locked access to Chroma, in a folder or on a server.

Chroma does not expect company in its folder: clients that stay open overwrite each other's vectors, and
a damaged file gives wrong answers or a segmentation fault. So each use holds a file lock, and a state file
tells the next user whether to reopen (someone has written) or to start again (files changed out of turn).
"""

import hashlib
import shutil
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from atlas_memory.errors import EmbeddingError
from atlas_memory.storage.chroma_client import connect, import_chroma
from atlas_memory.storage.vector_messages import one_line, public_address

if TYPE_CHECKING:
    from chromadb.api import ClientAPI

PREFIX = "atlas-"  # of our collections. Others may share the folder or the server, and are left alone
SEGMENTS = "????????-????-????-????-????????????"  # the folders that hold the vectors
UNSOUND = "unsound"


class BusyError(EmbeddingError):
    """Another thread or process has its turn at Chroma."""


class ChromaStore:
    """With a `url`, the folder holds only the lock and the state."""

    def __init__(self, folder: Path, url: str | None) -> None:
        self.place = public_address(url) if url else str(folder)
        self._folder = folder
        self._url = url
        self._state = folder / "atlas.state"
        self._threads = threading.Lock()
        self._client: ClientAPI | None = None
        self.opened_at = ""  # the generation that the client has seen

    @property
    def generation(self) -> str:
        """Differs after every write, by any process."""
        return self._read_state()[0]

    @contextmanager
    def turn(self, timeout: float) -> Iterator["ClientAPI"]:
        """A client that sees all that was written, for nobody else's use meanwhile."""
        # The import takes seconds, which others should not have to wait for.
        with self._explained():
            import_chroma()

        if not self._threads.acquire(timeout=timeout):
            raise BusyError("The vector index is being written. Try again shortly.")
        try:
            with self._explained(), FileLock(self._folder / "atlas.lock", timeout):
                try:
                    yield self._prepared()
                except BaseException:
                    self._disconnect()
                    if not self._url:  # a server that could not be reached has lost nothing
                        self._write_state(UNSOUND)
                    raise
                self._write_state(self.opened_at)
        finally:
            self._threads.release()

    def begin_writing(self) -> None:
        """Call this in a turn before changing anything. If the turn never ends, the next starts again."""
        self.opened_at = uuid.uuid4().hex
        self._write_state(self.opened_at if self._url else UNSOUND)

    def close(self) -> None:
        """Free the client, unless it is in use. The next turn opens another."""
        if self._threads.acquire(blocking=False):
            try:
                self._disconnect()
            finally:
                self._threads.release()

    def _prepared(self) -> "ClientAPI":
        generation, seal = self._read_state()
        if not self._url and (generation == UNSOUND or seal != self._seal()):
            self._disconnect()
            self.begin_writing()
            self._client = self._emptied()
        elif self._client is None or generation != self.opened_at:
            self._disconnect()
            self._client, self.opened_at = connect(self._folder, self._url), generation
        return self._client

    def _emptied(self) -> "ClientAPI":
        """A client for the folder, with none of our collections left in it."""
        database = self._folder / "chroma.sqlite3"
        try:
            client = self._client = connect(self._folder, self._url)
            for collection in client.list_collections():
                if collection.name.startswith(PREFIX):
                    client.delete_collection(collection.name)
        except BaseException as error:
            if not _is_failure(error) or not database.exists():
                raise
            self._disconnect()
            database.replace(database.with_suffix(".damaged"))  # kept, since it may not be ours alone
            return connect(self._folder, self._url)
        if not client.count_collections() and not database.with_suffix(".damaged").exists():
            for segment in self._folder.glob(SEGMENTS):  # Chroma leaves these behind
                shutil.rmtree(segment, ignore_errors=True)  # Windows keeps a file that is open
        return client

    def _disconnect(self) -> None:
        client, self._client = self._client, None
        if client:
            client.close()  # type: ignore[attr-defined]

    def _seal(self) -> str:
        files = ((file, file.stat()) for file in sorted(self._folder.glob(f"{SEGMENTS}/*")))
        stamps = [(file.parent.name, file.name, stat.st_size, stat.st_mtime_ns) for file, stat in files]
        return hashlib.sha256(repr(stamps).encode()).hexdigest()

    def _read_state(self) -> tuple[str, str]:
        try:
            generation, seal = self._state.read_text(encoding="ascii").split()
        except (OSError, ValueError):
            return UNSOUND, ""
        return generation, seal

    def _write_state(self, generation: str) -> None:
        state = generation, self._seal()
        if state != self._read_state():
            self._state.write_text(" ".join(state), encoding="ascii")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Timeout:
            raise BusyError("The vector index is being written. Try again shortly.") from None
        except BaseException as error:
            if not _is_failure(error):
                raise
            setting = "CHROMA_URL" if self._url else "CHROMA_PATH"
            raise EmbeddingError(
                f"Chroma at {self.place} failed: {one_line(error)}. Check {setting}."
            ) from None


@cache
def store_at(folder: Path, url: str | None) -> ChromaStore:
    """One store for the whole process, since Chroma reopens a folder only when its last client closes."""
    return ChromaStore(folder, url)


def _is_failure(error: BaseException) -> bool:
    """Whether it is not an interrupt. A panic in Chroma's Rust core is no `Exception`."""
    return not isinstance(error, KeyboardInterrupt | SystemExit | GeneratorExit)
