"""Keeping a vector for every entity, and finding the entities nearest to a query."""

import atexit
import sqlite3
import threading
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TypeVar

from filelock import FileLock, Timeout

from atlas_memory.config import Settings
from atlas_memory.errors import AtlasError, EmbeddingError
from atlas_memory.model import EntityType, Progress
from atlas_memory.search.providers.base import Provider
from atlas_memory.storage import vector_cache
from atlas_memory.storage.chroma import ChromaIndex
from atlas_memory.storage.chroma_store import BusyError
from atlas_memory.storage.index import Index
from atlas_memory.storage.vector_matrix import MatrixIndex

FEW_MISSING = 200  # a search waits for this many vectors, such as those of an edit
WAIT_SECONDS = 20.0  # for those, and again for the query's own vector and its neighbours
START_SECONDS = 10.0  # with more missing, it waits only to learn whether the provider works
RETRY_SECONDS = 30.0  # searches leave a provider that failed alone for this long
IDLE_SECONDS = 600.0
POLL_SECONDS = 0.5
CLOSE_SECONDS = 10.0

Result = TypeVar("Result")
Step = tuple[str, int, int]  # stage, done, total


@dataclass(frozen=True)
class Neighbours:
    """The passages nearest to a query."""

    model: str
    vector: bytes
    digests: list[int]

    def keys(self, connection: sqlite3.Connection) -> list[int]:
        return vector_cache.keys(connection, self.digests)

    def similarities(self, connection: sqlite3.Connection, digests: list[int]) -> dict[int, float]:
        """The cosine between the query and any passages, near or not."""
        import numpy as np

        rows = vector_cache.load(connection, self.model, digests)
        query = np.frombuffer(self.vector, np.float32)
        vectors = np.frombuffer(b"".join(vector for _, vector in rows.values()), np.float32)
        return dict(zip(rows, (vectors.reshape(-1, len(query)) @ query).tolist(), strict=True))


class SemanticIndex:
    """Passages go to the provider, their vectors to the cache in index.db, and from there to Chroma."""

    def __init__(self, index: Index, settings: Settings, provider: Provider) -> None:
        self._index = index
        self._provider = provider
        self._model = provider.identity
        self._nearby = (
            ChromaIndex(index, settings, self._model)
            if settings.chroma_url or find_spec("chromadb")
            else MatrixIndex(index, self._model)
        )
        self._guard = threading.Lock()
        self._closed = threading.Event()
        self._started = threading.Event()  # the worker has had its first vectors, or has ended
        self._worker: threading.Thread | None = None
        self._idle_timer: threading.Timer | None = None
        self._failure: tuple[float, str] | None = None  # when, and why

    def nearest(self, texts: list[str], type: EntityType | None, count: int) -> Neighbours:
        """Those nearest to the passages of a query, of which the first count most.

        Raises EmbeddingError, with the reason, when it cannot answer soon.
        """
        if not self._nearby.current:
            worker = self.update_in_background()
            done, total = self._progress()
            if worker and total - done <= FEW_MISSING:
                worker.join(WAIT_SECONDS)
            elif worker:
                self._started.wait(START_SECONDS)
                self._started.set()  # only one search waits for a slow start
            if worker and worker.is_alive() and not self._recent_failure():
                done, total = self._progress()
                raise EmbeddingError(f"Vectors are being prepared ({done} of {total}). Try again shortly.")
        if reason := self._recent_failure():
            raise EmbeddingError(reason)
        try:
            neighbours = _within(WAIT_SECONDS, lambda: self._nearest(texts, type, count))
        except BusyError:
            raise
        except EmbeddingError as error:
            self._failure = time.monotonic(), str(error)
            raise
        self._failure = None
        return neighbours

    @property
    def is_ready(self) -> bool:
        """Whether this process has its vectors at hand, so that a search sets off no embedding."""
        return self._nearby.current

    def update(self, on_progress: Progress | None = None) -> None:
        """Embed what has no vector and bring Chroma up to date, or wait while another process does."""
        try:
            with closing(self._steps()) as steps:
                for step in steps:
                    self._postpone_unloading()
                    if self._closed.is_set():
                        return
                    if on_progress:
                        on_progress(*step)
        except AtlasError as error:
            self._failure = time.monotonic(), str(error)
            raise
        self._failure = None

    def update_in_background(self) -> threading.Thread | None:
        """The thread that is updating, if there is anything to do."""
        with self._guard:
            if self._worker and self._worker.is_alive():
                return self._worker
            if self._closed.is_set() or self._recent_failure() or self._nearby.current:
                return None
            self._started.clear()
            self._worker = threading.Thread(target=self._work, name="atlas-embedding", daemon=True)
            self._worker.start()
            return self._worker

    def status(self) -> dict[str, str]:
        done, total = self._progress()
        return {
            "embedding_model": self._provider.model,
            "code_sent_to": self._provider.destination,
            "vectors": f"{done} of {total}",
            "vector_index": self._nearby.place,
            **({"embedding_error": failure[1]} if (failure := self._failure) else {}),
        }

    def close(self) -> None:
        self._closed.set()
        if self._worker:
            self._worker.join(CLOSE_SECONDS)
        with self._guard:
            if self._idle_timer:
                self._idle_timer.cancel()
        self._unload()

    def _work(self) -> None:
        atexit.register(self.close)  # native code must not be running while Python shuts down
        try:
            with suppress(AtlasError):  # kept for the next search to report
                self.update()
        finally:
            self._started.set()
            atexit.unregister(self.close)

    def _steps(self) -> Generator[Step, None, None]:
        repaired = False
        while not self._nearby.current:
            yield from self._fill_cache()
            try:
                with closing(self._nearby.sync()) as steps:
                    for done, total in steps:
                        yield "storing vectors", done, total
            except BusyError:
                yield "waiting for the vector index", 0, 1
            except EmbeddingError:
                if repaired:
                    raise
                repaired = True  # after a failure the store starts again from nothing

    def _fill_cache(self) -> Iterator[Step]:
        # One process at a time, so that no text is paid for twice.
        lock = FileLock(f"{self._index.path}.embedding.lock")
        while True:
            done, total = self._progress()
            if done == total:
                return
            yield "embedding", done, total
            with suppress(Timeout), lock.acquire(POLL_SECONDS):
                with self._index.reading() as connection:
                    missing = vector_cache.missing(connection, self._model)
                    _, total = self._progress()
                while missing:
                    batch = dict(missing[: self._provider.batch_size])
                    del missing[: len(batch)]
                    vectors = self._embed(list(batch.values()))
                    self._started.set()
                    with self._index.writing() as connection:
                        vector_cache.store(connection, self._model, zip(batch, vectors, strict=True))
                        if not missing:
                            vector_cache.prune(connection)
                    yield "embedding", total - len(missing), total
            self._started.set()  # another process may be the one that embeds

    def _nearest(self, texts: list[str], type: EntityType | None, count: int) -> Neighbours:
        self._postpone_unloading()
        vector = _mean(self._embed(texts, query=True))
        digests = self._nearby.nearest(vector, type, count)
        if digests is None:
            self.update_in_background()
            raise BusyError("The vector index is being rebuilt. Try again shortly.")
        return Neighbours(self._model, vector, digests)

    def _embed(self, texts: list[str], *, query: bool = False) -> list[bytes]:
        vectors = self._provider.embed(texts, query=query)
        with self._index.reading() as connection:
            size = vector_cache.vector_bytes(connection, self._model)
        if size not in (None, len(vectors[0])):
            with self._index.writing() as connection:
                vector_cache.discard(connection, self._model)
            self._nearby.doubt()
            raise EmbeddingError(f"{self._provider.model} is now another model. Try again to embed afresh.")
        return vectors

    def _progress(self) -> tuple[int, int]:
        with self._index.reading() as connection:
            return vector_cache.progress(connection, self._model)

    def _recent_failure(self) -> str | None:
        failure = self._failure
        return failure[1] if failure and time.monotonic() - failure[0] < RETRY_SECONDS else None

    def _postpone_unloading(self) -> None:
        with self._guard:
            if self._idle_timer:
                self._idle_timer.cancel()
            if not self._closed.is_set():
                self._idle_timer = threading.Timer(IDLE_SECONDS, self._unload)
                self._idle_timer.daemon = True
                self._idle_timer.start()

    def _unload(self) -> None:
        self._provider.unload()
        self._nearby.close()


def _mean(vectors: list[bytes]) -> bytes:
    import numpy as np

    total = np.sum([np.frombuffer(each, np.float32) / place for place, each in enumerate(vectors, 1)], axis=0)
    return bytes((total / (np.linalg.norm(total) or 1)).astype(np.float32).tobytes())


def _within(seconds: float, action: Callable[[], Result]) -> Result:
    """Give up on an action after a time. Chroma's client, for one, has no timeout of its own."""
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(action())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="atlas-query", daemon=True).start()
    try:
        return outcome.result(seconds)
    except TimeoutError:
        raise EmbeddingError(f"The model or the vector index gave no answer in {seconds:g} s.") from None
