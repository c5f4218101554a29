"""Vectors from a service: OpenAI, anything compatible with it, or Ollama."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from atlas_memory.errors import EmbeddingError
from atlas_memory.search.providers.base import Provider
from atlas_memory.shared.addresses import connectable
from atlas_memory.storage.proxy import client_options
from atlas_memory.storage.vector_messages import one_line, public_address

if TYPE_CHECKING:
    import ollama
    import openai

OPENAI_URL = "https://api.openai.com/v1"
OPENAI_MODEL = "text-embedding-3-small"
OLLAMA_HOST = "127.0.0.1:11434"
OLLAMA_MODEL = "all-minilm"

# OpenAI takes 2,048 texts and 300,000 tokens a request, DashScope 10 texts, and SiliconFlow 64.
BATCH_BY_DOMAIN = {"api.openai.com": 128, "aliyuncs.com": 10}
USUAL_BATCH = 32
TOO_LARGE = (400, 413, 422)  # what services answer to a batch past their limit
BUSY = (429, 502, 503)

REQUEST_SECONDS = 120
BATCH_RETRIES = 6
QUERY_RETRIES = 1  # someone is waiting, and keywords can answer
FIRST_RETRY_SECONDS = 0.5


class OpenAIProvider(Provider):
    """The SDK retries rate limits and server errors, with backoff or as `Retry-After` says."""

    def __init__(self, model: str | None, url: str | None, key: str | None) -> None:
        self._url = (url or OPENAI_URL).rstrip("/")
        self._key = key
        self._client: openai.OpenAI | None = None
        self.model = model or OPENAI_MODEL
        self.destination = public_address(self._url)
        self.identity = f"openai {self.destination} {self.model}"
        sizes = (size for domain, size in BATCH_BY_DOMAIN.items() if domain in self.destination)
        self.batch_size = next(sizes, USUAL_BATCH)

    def unload(self) -> None:
        client, self._client = self._client, None
        if client:
            client.close()

    def _vectors(self, texts: Sequence[str], query: bool) -> list[list[float]]:
        if not self._key and self._url == OPENAI_URL:
            raise EmbeddingError("Set OPENAI_API_KEY, or EMBEDDING_PROVIDER=local to need no key.")
        import openai

        # A service of one's own may need no key, but the SDK insists on one.
        client = self._client = self._client or openai.OpenAI(
            base_url=(url := connectable(self._url)),
            api_key=self._key or "unset",
            timeout=REQUEST_SECONDS,
            http_client=openai.DefaultHttpxClient(**client_options(url)),
        )
        embeddings = client.with_options(max_retries=QUERY_RETRIES if query else BATCH_RETRIES).embeddings
        try:
            # The SDK would ask for base64, which DashScope does not offer.
            answer = embeddings.create(model=self.model, input=list(texts), encoding_format="float")
        except openai.APIStatusError as error:
            if error.status_code not in TOO_LARGE or len(texts) == 1:
                raise
            half = (len(texts) + 1) // 2
            vectors = self._vectors(texts[:half], query)
            self.batch_size = min(self.batch_size, half)
            return vectors + self._vectors(texts[half:], query)
        return [item.embedding for item in sorted(answer.data, key=lambda item: item.index or 0)]

    def _explain(self, error: Exception) -> str:
        # The SDK's own text leaves out a reason that is not laid out as OpenAI's are.
        status, body = getattr(error, "status_code", None), getattr(error, "body", None)
        said = body.get("message", body) if isinstance(body, dict) else body
        text = f"HTTP {status}: {said}" if status else str(error)
        reason = one_line(text.replace(self._key, "***") if self._key else text)
        return f"{reason}. Check OPENAI_API_KEY, OPENAI_BASE_URL ({self.destination}) and EMBEDDING_MODEL."


class OllamaProvider(Provider):
    """Ollama cuts each text to its model's length, and unloads an idle model by itself."""

    batch_size = USUAL_BATCH

    def __init__(self, model: str | None, host: str | None) -> None:
        self._host = connectable(host or OLLAMA_HOST)
        self._client: ollama.Client | None = None
        self.model = model or OLLAMA_MODEL
        self.destination = f"Ollama at {public_address(self._host)}"
        self.identity = f"ollama {self.model.removesuffix(':latest')}"

    def unload(self) -> None:
        client, self._client = self._client, None
        if client:
            client.close()  # type: ignore[no-untyped-call]

    def _vectors(self, texts: Sequence[str], query: bool) -> Sequence[Sequence[float]]:
        import ollama

        client = self._client = self._client or ollama.Client(
            self._host, timeout=REQUEST_SECONDS, **client_options(self._host)
        )
        for attempt in range(QUERY_RETRIES if query else BATCH_RETRIES):
            try:
                return client.embed(self.model, texts).embeddings
            except ollama.ResponseError as error:
                if error.status_code not in BUSY:
                    raise
            time.sleep(FIRST_RETRY_SECONDS * 2**attempt)
        return client.embed(self.model, texts).embeddings

    def _explain(self, error: Exception) -> str:
        if isinstance(error, ConnectionError):
            return f"there is no {self.destination}. Run `ollama serve`, or set OLLAMA_HOST."
        if getattr(error, "status_code", None) == 404:
            return f"{self.destination} does not have it. Run `ollama pull {self.model}`."
        return f"{one_line(error)}. Check OLLAMA_HOST and EMBEDDING_MODEL."
