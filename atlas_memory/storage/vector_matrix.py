"""One model's vectors in a NumPy matrix, for the platforms on which Chroma cannot be installed."""

from collections.abc import Generator
from typing import TYPE_CHECKING, Any, NamedTuple

from atlas_memory.model import EntityType
from atlas_memory.storage import vector_cache
from atlas_memory.storage.index import Index

if TYPE_CHECKING:
    from numpy.typing import NDArray


class _Rows(NamedTuple):
    generation: int | None  # of the index, or None if some passages had no vector
    digests: "NDArray[Any]"
    types: "NDArray[Any]"
    vectors: "NDArray[Any]"


class MatrixIndex:
    """Does the job of `ChromaIndex` by comparing the query with every vector."""

    place = "memory, since Chroma is not installed"

    def __init__(self, index: Index, model: str) -> None:
        self._index = index
        self._model = model
        self._rows: _Rows | None = None

    @property
    def current(self) -> bool:
        rows = self._rows
        return rows is not None and rows.generation == self._index.generation

    def sync(self) -> Generator[tuple[int, int], None, None]:
        import numpy as np

        yield 0, 1
        with self._index.reading() as connection:
            generation = self._index.generation
            found = vector_cache.load(connection, self._model, vector_cache.current(connection, self._model))
            _, total = vector_cache.progress(connection, self._model)
        self._rows = _Rows(
            generation if len(found) == total else None,
            np.array(list(found), np.int64),
            np.array([type for type, _ in found.values()], str),
            np.frombuffer(b"".join(vector for _, vector in found.values()), np.float32),
        )

    def nearest(self, vector: bytes, type: EntityType | None, count: int) -> list[int] | None:
        """The digests of the passages nearest to a vector, or None if the matrix has been freed."""
        import numpy as np

        if (rows := self._rows) is None:
            return None
        query = np.frombuffer(vector, np.float32)
        order = np.argsort(-(rows.vectors.reshape(-1, len(query)) @ query))
        if type:
            order = order[rows.types[order] == type]
        return [int(digest) for digest in rows.digests[order[:count]]]

    def close(self) -> None:
        self._rows = None

    doubt = close
