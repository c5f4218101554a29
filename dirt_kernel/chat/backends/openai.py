"""Any server that speaks OpenAI's chat completions: vLLM, llama.cpp, OpenAI itself."""

import json
import os
import re
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any
from urllib.parse import urlsplit

import openai
from openai.types import Model
from openai.types.chat import ChatCompletionChunk

from dirt_kernel import network
from dirt_kernel.chat.backends import (
    CONNECT_SECONDS,
    SILENCE_SECONDS,
    GarbledCallError,
    Message,
    ModelInfo,
    Piece,
    Request,
    UnsupportedError,
    Usage,
    unusable_proxy,
)
from dirt_kernel.chat.conversation.events import Text, Thinking
from dirt_kernel.chat.tools.written_calls import WrittenCall
from dirt_kernel.config.masking import hide
from dirt_kernel.errors import ModelError, UnknownModelError

# The protocol does not tell a model's context size, though vLLM does.
HOSTED_CONTEXT_SIZE, UNKNOWN_CONTEXT_SIZE = 32_768, 4096


class OpenAIBackend:
    def __init__(self, base_url: str) -> None:
        if not re.match(r"https?://[^/\s]", base_url):
            raise ModelError(
                "The chat address must start with http:// or https://, as in http://host:8000/v1."
            )
        base_url = network.connectable(base_url)
        self._address = urlsplit(base_url).netloc.rpartition("@")[2]
        self._is_hosted = self._address == "api.openai.com"
        # OpenAI's key goes to OpenAI alone. Servers that need no key accept any.
        self._key = os.environ.get("DIRT_API_KEY") or (self._is_hosted and os.environ.get("OPENAI_API_KEY"))
        try:
            http_client = openai.DefaultAsyncHttpxClient(**network.client_options(base_url))
        except (ImportError, ValueError) as error:
            raise unusable_proxy(error) from None
        self._client = openai.AsyncOpenAI(
            http_client=http_client,
            base_url=base_url,
            api_key=self._key or "unused",
            timeout=openai.Timeout(SILENCE_SECONDS, connect=CONNECT_SECONDS),
        )
        self._models: list[ModelInfo] = []

    async def prepare(self) -> None:
        """Nothing to do: the server is somebody else's to start."""

    async def models(self) -> list[ModelInfo]:
        with self._explained():
            self._models = [
                self._model_info(model) for model in (await self._client.models.list()).data or []
            ]
        return self._models

    async def model(self, name: str | None) -> ModelInfo:
        if not (found := _among(self._models, name) or _among(await self.models(), name)):
            names = [model.name for model in self._models]
            if name:
                raise UnknownModelError.among(f"model at {self._address}", name, names)
            raise ModelError(
                f"{self._address} serves {len(names)} models. Name one with `%mcp model NAME` or DIRT_MODEL."
            )
        return found

    async def reply(self, request: Request) -> AsyncGenerator[Piece, None]:
        reader = _ChunkReader()
        with self._explained():
            async with await self._client.chat.completions.create(stream=True, **_body(request)) as chunks:
                async for chunk in chunks:
                    for piece in reader.read(chunk):
                        yield piece
        if reader.finish_reason is None:
            raise ModelError(f"{self._address} stopped in the middle of its answer.")
        for piece in reader.rest():
            yield piece

    async def pull(self, name: str, on_progress: object) -> None:
        raise ModelError(f"Only Ollama can pull a model. Install {name} where {self._address} runs.")

    async def aclose(self) -> None:
        await self._client.close()

    def _model_info(self, model: Model) -> ModelInfo:
        most = getattr(model, "max_model_len", None)
        size = min(most, HOSTED_CONTEXT_SIZE) if most else HOSTED_CONTEXT_SIZE if self._is_hosted else None
        # Tools and images are tried, and given up if the server refuses them.
        return ModelInfo(
            model.id, vision=True, context_size=size or UNKNOWN_CONTEXT_SIZE, max_context_size=most
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except openai.APIConnectionError:
            raise ModelError(
                f"Nothing answers at {self._address}. Start it, or correct DIRT_BASE_URL."
            ) from None
        except openai.AuthenticationError:
            raise ModelError(f"{self._address} refused the key. Set DIRT_API_KEY.") from None
        except openai.APIError as error:
            # The SDK leaves out a reason that is not in OpenAI's own shape.
            said = hide(error.body if isinstance(error.body, str) else error.message, [self._key or ""])
            reason = f"{self._address} failed: {' '.join(said.split())[:400]}"
            if re.search(r"pars\w+ tool call", reason):
                raise GarbledCallError(reason) from None
            if re.search(r"not support tools|tool choice requires|tools param requires", reason):
                raise UnsupportedError(reason, "tools") from None
            if re.search(r"image|multimodal", reason, re.IGNORECASE):
                raise UnsupportedError(reason, "vision") from None
            raise ModelError(reason) from None
        except (AttributeError, ValueError):
            raise ModelError(f"{self._address} is not an OpenAI-compatible server. Is /v1 missing?") from None


class _ChunkReader:
    """Passes text on as it comes, and gathers the fragments of calls."""

    def __init__(self) -> None:
        self.finish_reason: str | None = None
        self._calls: dict[tuple[int, str], list[str]] = {}
        self._ids: dict[int, str] = {}
        self._tokens = (0, 0)

    def read(self, chunk: ChatCompletionChunk) -> Iterator[Piece]:
        if chunk.usage:
            self._tokens = (chunk.usage.prompt_tokens, chunk.usage.completion_tokens)
        for choice in chunk.choices or []:
            delta = choice.delta
            self.finish_reason = choice.finish_reason or self.finish_reason
            if thought := getattr(delta, "reasoning", None) or getattr(delta, "reasoning_content", None):
                yield Thinking(thought)
            if text := delta.content or getattr(delta, "refusal", None):
                yield Text(text)
            for part in delta.tool_calls or []:
                # Some servers give every call the index 0, and only the id tells them apart.
                self._ids[part.index] = part.id or self._ids.get(part.index, "")
                call = self._calls.setdefault((part.index, self._ids[part.index]), ["", ""])
                if part.function:
                    call[0] = part.function.name or call[0]
                    call[1] += part.function.arguments or ""

    def rest(self) -> Iterator[Piece]:
        yield from (WrittenCall(name, arguments) for name, arguments in self._calls.values())
        yield Usage(*self._tokens, cut_short=self.finish_reason == "length")


def _among(models: list[ModelInfo], name: str | None) -> ModelInfo | None:
    if name:
        return next((model for model in models if model.name in (name, f"{name}:latest")), None)
    return models[0] if len(models) == 1 and not models[0].name.endswith("cloud") else None


def _body(request: Request) -> dict[str, Any]:
    answer_format = {"type": "json_schema", "json_schema": {"name": "answer", "schema": request.schema}}
    body = {
        "model": request.model,
        "messages": list(_messages(request.messages)),
        "stream_options": {"include_usage": True},
        "tools": request.tools or None,
        "response_format": answer_format if request.schema else None,
        "temperature": request.temperature,
        "seed": request.seed,
    }
    return {name: value for name, value in body.items() if value is not None}


def _messages(messages: Sequence[Message]) -> Iterator[dict[str, Any]]:
    # Results follow their calls in order, so two counters pair them. Mistral wants ids of nine characters.
    call_ids, result_ids = ((f"call{number:05}" for number in count()) for _ in range(2))
    for message in messages:
        wire: dict[str, Any] = {"role": message.role, "content": message.content}
        if message.role == "tool":
            wire["tool_call_id"] = next(result_ids)
        if message.calls:
            functions = ({"name": c.name, "arguments": json.dumps(c.arguments)} for c in message.calls)
            wire["tool_calls"] = [
                {"id": next(call_ids), "type": "function", "function": f} for f in functions
            ]
        if message.images:
            urls = (f"data:{media_type};base64,{data}" for media_type, data in message.images)
            pictures = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
            wire["content"] = [{"type": "text", "text": message.content}, *pictures]
        yield wire
