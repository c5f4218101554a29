"""One model's vectors in Chroma: a copy of the vector cache, kept for finding neighbours quickly."""

import hashlib
import os
import platform
from collections.abc import Generator
from typing import TYPE_CHECKING

from atlas_memory.config import Settings
from atlas_memory.model import EntityType
from atlas_memory.storage import vector_cache
from atlas_memory.storage.chroma_store import PREFIX, store_at
from atlas_memory.storage.index import Index

if TYPE_CHECKING:
    from chromadb.api import ClientAPI
    from chromadb.api.models.Collection import Collection
    from chromadb.api.types import Where

FORMAT_VERSION = 1  # part of each collection's name, so that no version reads another's
WRITE_BATCH = 1000
READ_BATCH = 20_000
LOCK_SECONDS = 2.0
MAX_LINKS = 48  # with Chroma's 16, many of a crowd of near-alike passages cannot be reached at all


class ChromaIndex:
    """Ids are passage digests, so a vector never changes: it is only added or removed."""

    def __init__(self, index: Index, settings: Settings, model: str) -> None:
        self._index = index
        self._model = model
        self._store = store_at(settings.chroma_path, settings.chroma_url)
        self.place = self._store.place
        # Checkouts that share a folder or a server each get a collection. A project may move with its folder.
        # On Windows, no relative path leads from one drive to another.
        if settings.chroma_url or index.path.anchor != settings.chroma_path.anchor:
            self._owner = f"{platform.node()} {index.path}"
        else:
            self._owner = os.path.relpath(index.path, settings.chroma_path)
        self._held: set[int] = set()
        self._matched: tuple[int, str] | None = None  # the generations of the index and the store

    @property
    def current(self) -> bool:
        """Whether nothing has changed since the last whole `sync`."""
        return self._matched == (self._index.generation, self._store.generation)

    def sync(self) -> Generator[tuple[int, int], None, None]:
        """Make the collection match the cache, giving (done, total) on the way. Close it to stop early."""
        matched, self._matched = self._matched, None
        with self._store.turn(LOCK_SECONDS) as client:
            with self._index.reading() as connection:
                generation = self._index.generation
                wanted = vector_cache.current(connection, self._model)
                _, total = vector_cache.progress(connection, self._model)
            if wanted:
                collection = self._collection(client)
                if matched is None or matched[1] != self._store.generation:
                    self._held = _ids(collection)
                extra, lacking = sorted(self._held - wanted), sorted(wanted - self._held)
                if extra or lacking:
                    self._store.begin_writing()
                for start in range(0, len(extra), WRITE_BATCH):
                    collection.delete([str(digest) for digest in extra[start : start + WRITE_BATCH]])
                self._held &= wanted
                for start in range(0, len(lacking), WRITE_BATCH):
                    try:
                        yield start, len(lacking)
                    except GeneratorExit:  # the turn ends in good order, and keeps what was written
                        return
                    self._add(collection, lacking[start : start + WRITE_BATCH])
            written = self._store.opened_at
        if len(wanted) == total:
            self._matched = generation, written

    def nearest(self, vector: bytes, type: EntityType | None, count: int) -> list[int] | None:
        """The digests of the passages nearest to a vector, or None if the collection has lost some."""
        import numpy as np

        where: Where | None = {"type": type} if type else None
        with self._store.turn(LOCK_SECONDS) as client:
            matched, self._matched = self._matched, None  # any failure calls for another sync
            collection = self._collection(client)
            written_since = matched is None or matched[1] != self._store.opened_at
            [ids] = collection.query(
                np.frombuffer(vector, np.float32), n_results=count, where=where, include=[]
            )["ids"]
            if written_since or not ids:
                with self._index.reading() as connection:
                    done, _ = vector_cache.progress(connection, self._model)
                if collection.count() < done:
                    return None
            self._matched = matched
        return [int(id) for id in ids]

    def doubt(self) -> None:
        """Make the next `sync` compare everything."""
        self._matched = None

    def close(self) -> None:
        self._store.close()

    def _collection(self, client: "ClientAPI") -> "Collection":
        with self._index.reading() as connection:
            size = vector_cache.vector_bytes(connection, self._model)
        name = hashlib.sha256(os.fsencode(f"{self._owner} {self._model} {size}")).hexdigest()[:24]
        return client.get_or_create_collection(
            f"{PREFIX}{FORMAT_VERSION}-{name}",
            configuration={"hnsw": {"space": "cosine", "max_neighbors": MAX_LINKS}},
            metadata={"model": self._model},
            embedding_function=None,  # or Chroma downloads a model of its own
        )

    def _add(self, collection: "Collection", digests: list[int]) -> None:
        import numpy as np

        with self._index.reading() as connection:
            rows = vector_cache.load(connection, self._model, digests)
        if rows:
            collection.add(
                [str(digest) for digest in rows],
                np.stack([np.frombuffer(vector, np.float32) for _, vector in rows.values()]),
                [{"type": type} for type, _ in rows.values()],
            )
            self._held.update(rows)


def _ids(collection: "Collection") -> set[int]:
    pages = range(0, collection.count(), READ_BATCH)
    return {
        int(id) for start in pages for id in collection.get(limit=READ_BATCH, offset=start, include=[])["ids"]
    }
