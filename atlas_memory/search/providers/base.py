"""The base of the embedding providers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

from atlas_memory.errors import EmbeddingError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Provider(ABC):
    model: str
    identity: str  # differs wherever the vectors might
    destination: str  # where text is sent, in words that are safe to show
    batch_size: int

    def embed(self, texts: Sequence[str], *, query: bool = False) -> list[bytes]:
        """For each text a float32 vector of unit length."""
        import numpy as np

        try:
            vectors = np.asarray(self._vectors(texts, query), np.float32)
        except EmbeddingError:
            raise
        except Exception as error:  # the libraries behind the providers share no narrower root
            raise EmbeddingError(f"Embedding with {self.model} failed: {self._explain(error)}") from None
        if (
            vectors.ndim != 2
            or len(vectors) != len(texts)
            or not vectors.size
            or not np.isfinite(vectors).all()
        ):
            raise EmbeddingError(
                f"{self.model} did not give one vector for each text. Check EMBEDDING_MODEL."
            )
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        return [vector.tobytes() for vector in vectors / np.where(lengths, lengths, np.float32(1))]

    @abstractmethod
    def unload(self) -> None:
        """Free the model or the connection. The next use gets it back."""

    @abstractmethod
    def _vectors(self, texts: Sequence[str], query: bool) -> "ArrayLike": ...

    @abstractmethod
    def _explain(self, error: Exception) -> str:
        """One line, with no secret in it, that says what to do."""
