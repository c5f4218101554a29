"""The backend for any server that speaks OpenAI's protocols."""

import re
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager, suppress
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import httpx
import httpx2
import openai

from dirt_kernel import network
from dirt_kernel.chat.backends import (
    CONNECT_SECONDS,
    LOOKUP_SECONDS,
    Backend,
    ModelInfo,
    Piece,
    Request,
    classify_error,
    completions,
    model_facts,
    responses,
    unusable_proxy,
)
from dirt_kernel.chat.backends.endpoints import Endpoint
from dirt_kernel.chat.backends.services import CHANGES_BY_REFUSAL, SERVICES, Service
from dirt_kernel.config import masking
from dirt_kernel.errors import ModelError, UnknownModelError

_NO_SUCH_MODEL = re.compile(
    r"(model|deployment).{0,120}(not found|not exist)"
    r"|(unknown|invalid|valid) model|model_not_found|not_found_error",
    re.IGNORECASE,
)


class _UnreachableError(ModelError):
    """Nothing answered, as opposed to an answer that was a refusal."""


class _RetryError(Exception):
    """The request was refused in a way that has been adapted to, so it should be sent again."""


def connect(endpoint: Endpoint) -> Backend:
    return OpenAIBackend(endpoint)


class OpenAIBackend:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, self._service = endpoint, endpoint.service
        url, _, query = network.connectable(endpoint.url).partition("?")  # Azure's holds a version
        self._address = urlsplit(url).netloc.rpartition("@")[2]
        self._root = url.rstrip("/").removesuffix("/v1")
        headers = dict(self._service.headers)
        if self._service.key_header:
            headers[self._service.key_header] = endpoint.key
        try:
            # A redirect to another host drops the usual header for a key, but no other.
            http_client = openai.DefaultAsyncHttpxClient(
                follow_redirects=not self._service.key_header, **network.client_options(url)
            )
        except (ImportError, ValueError) as error:
            raise unusable_proxy(error) from None
        self._client = openai.AsyncOpenAI(
            http_client=http_client,
            base_url=url,
            api_key=endpoint.key or "unused",  # servers that need no key accept any
            default_headers=headers,
            default_query=dict(parse_qsl(query)),
            timeout=openai.Timeout(None, connect=CONNECT_SECONDS),
        )
        if self._service is not SERVICES["openai"]:  # the SDK takes these from the environment
            self._client.organization = self._client.project = None
        self._listed: dict[str, ModelInfo] = {}
        self._reports_context_size = not self._service.hosts  # until it turns out not to
        self._adapted_services: dict[str, Service] = {}  # by model

    async def prepare(self) -> None:
        """Nothing to do: the server is somebody else's to start."""

    async def models(self) -> list[ModelInfo]:
        await self._list()
        models = list(self._listed.values())
        return (
            [await self._with_context_size(models[0])] if len(models) == 1 else models
        )  # asking could load each one

    async def model(self, name: str | None) -> ModelInfo:
        if not self._find(name):
            try:
                await self._list()
            except ModelError as error:  # a hosted service may keep its list from us, and still answer
                if not name or isinstance(error, _UnreachableError):
                    raise
        if found := self._find(name):
            return await self._with_context_size(found)
        if not name:
            suffix = self._endpoint.name and f"@{self._endpoint.name}"
            raise ModelError(
                f"{self._address} serves {len(self._listed)} models. "
                f"Name one with `%mcp model NAME{suffix}` or DIRT_MODEL."
            )
        if self._service.owner and self._listed:  # only hosted services have aliases that they do not list
            raise self._unknown(name)
        return await self._with_context_size(
            model_facts.listed({"id": name}, is_hosted=bool(self._service.hosts))
        )

    async def reply(self, request: Request) -> AsyncGenerator[Piece, None]:
        # What one model sealed, another cannot read, and another service should not see.
        source = f"{request.model} at {self._address}"
        messages = [
            m if m.echo and m.echo.source == source else replace(m, echo=None) for m in request.messages
        ]
        while True:
            with suppress(_RetryError):
                async with aclosing(self._stream(replace(request, messages=messages), source)) as pieces:
                    async for piece in pieces:
                        yield piece
                return

    async def pull(self, name: str, on_progress: object) -> None:
        raise ModelError(f"Only Ollama can pull a model. Install {name} where {self._address} runs.")

    async def aclose(self) -> None:
        await self._client.close()

    async def _stream(self, request: Request, source: str) -> AsyncGenerator[Piece, None]:
        service = self._adapted_services.get(request.model, self._service)
        protocol = responses if service.uses_responses else completions
        reader = protocol.Reader(source, service)
        body = protocol.body(request, service) | {"stream": True}
        with self._as_model_errors(request):
            chunks = await self._client.post(
                protocol.PATH, body=body, cast_to=object, stream=True, stream_cls=openai.AsyncStream[object]
            )
            async with chunks:
                chunk: Any
                async for chunk in chunks:
                    for piece in reader.read(chunk.get("data", chunk)):  # older SDKs wrap a named event
                        yield piece
            if reader.ending is None:
                raise ModelError("it stopped in the middle of its answer.")
            for piece in reader.rest():
                yield piece

    async def _list(self) -> None:
        listing = await self._get("/models")
        with self._as_model_errors():
            entries = listing if isinstance(listing, list) else listing["data"] or []
            models = [model_facts.listed(entry, is_hosted=bool(self._service.hosts)) for entry in entries]
            self._listed = {model.name: model for model in models}
            if self._service is SERVICES["compatible"]:
                owners = {entry.get("owned_by") for entry in entries}
                self._service = next(
                    (s for s in SERVICES.values() if s.owner and {s.owner} == owners), self._service
                )

    def _find(self, name: str | None) -> ModelInfo | None:
        if name:
            return self._listed.get(name.removeprefix("models/")) or self._listed.get(f"{name}:latest")
        models = list(self._listed.values())
        return models[0] if len(models) == 1 and not models[0].name.endswith("cloud") else None

    async def _with_context_size(self, model: ModelInfo) -> ModelInfo:
        """The model with its context size, asked each time, since it may be reloaded with another."""
        if model.max_context_size or not self._reports_context_size:
            return model
        loaded = await model_facts.as_loaded(model, lambda path: self._get(self._root + path))
        self._reports_context_size = bool(loaded or self._service.owner)
        return loaded or model

    async def _get(self, path: str) -> Any:
        with self._as_model_errors():
            timeout = openai.Timeout(LOOKUP_SECONDS, connect=CONNECT_SECONDS)
            return await self._client.get(
                path, cast_to=object, options={"timeout": timeout, "max_retries": 0}
            )

    def _unknown(self, name: str) -> ModelError:
        if not self._listed:
            return UnknownModelError(f"{self._address} has no model named {name!r}.")
        return UnknownModelError(
            str(UnknownModelError.among(f"model at {self._address}", name, self._listed))
        )

    def _refusal(self, said: str, request: Request | None) -> Exception:
        said = masking.hide(said, [self._endpoint.key, *masking.in_words([self._endpoint.url])])
        if request and not self._find(request.model) and _NO_SUCH_MODEL.search(said):
            return self._unknown(request.model)
        return classify_error(self._address, said, request)

    def _adapt_to_refusal(self, said: str, model: str) -> bool:
        """Apply the matching row of CHANGES_BY_REFUSAL to a model. Gives whether that changed anything."""
        service = self._adapted_services.get(model, self._service)
        change = next((change for words, change in CHANGES_BY_REFUSAL.items() if re.search(words, said)), {})
        if is_news := any(getattr(service, name) != value for name, value in change.items()):
            self._adapted_services[model] = replace(service, **change)
        return is_news

    @contextmanager
    def _as_model_errors(self, request: Request | None = None) -> Iterator[None]:
        address, setting = self._address, self._endpoint.setting("DIRT_BASE_URL")
        try:
            yield
        except openai.APITimeoutError:
            raise _UnreachableError(f"{address} did not answer in time. Check it, and {setting}.") from None
        except openai.APIConnectionError:
            raise _UnreachableError(
                f"Nothing answers at {address}. Start it, or correct {setting}."
            ) from None
        except openai.AuthenticationError:
            cure = self._endpoint.key_variable or f"key_env for the endpoint {self._endpoint.name}"
            raise ModelError(f"{address} refused the key. Set {cure}.") from None
        except openai.APIError as error:
            # The SDK leaves out a reason that is not in OpenAI's own shape.
            said = error.body if isinstance(error.body, str) else error.message
            if (
                request
                and isinstance(error, openai.APIStatusError)
                and self._adapt_to_refusal(said, request.model)
            ):
                raise _RetryError from None
            raise self._refusal(said, request) from None
        except ModelError as error:  # a fault that the stream itself reported
            raise self._refusal(str(error), None) from None
        except (httpx.HTTPError, httpx2.HTTPError) as error:  # the SDK's version decides which
            raise ModelError(f"The connection to {address} broke ({type(error).__name__}).") from None
        except (AttributeError, LookupError, TypeError, ValueError):
            raise ModelError(f"{address} is not an OpenAI-compatible server. Is /v1 missing?") from None
