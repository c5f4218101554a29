"""Ollama, over its native API."""

import os
import re
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import aclosing, contextmanager
from typing import Any

import httpx2
import psutil

from dirt_kernel import network
from dirt_kernel.chat.backends import (
    Backend,
    Message,
    ModelInfo,
    Piece,
    Request,
    Usage,
    classify_error,
    given,
)
from dirt_kernel.chat.backends.endpoints import Endpoint
from dirt_kernel.chat.backends.ollama_client import OllamaClient, ResponseError
from dirt_kernel.chat.backends.ollama_service import OllamaService
from dirt_kernel.chat.conversation.events import Text, Thinking
from dirt_kernel.chat.tools.written_calls import WrittenCall
from dirt_kernel.config.masking import hide
from dirt_kernel.errors import ModelError, UnknownModelError
from dirt_kernel.servers.results import ProgressUpdate

DEFAULT_HOST = "127.0.0.1:11434"
SUGGESTED_MODEL = "qwen3:4b"
MEMORY_SHARE = 0.7  # the most of a machine's memory that a default model's weights may take
SMALL_MACHINE_BYTES = 10 * 2**30
CONTEXT_SIZE, SMALL_CONTEXT_SIZE = 8192, 4096
ROOM_TO_THINK = 1.5  # times those, for a model that thinks
PULL_SILENCE_SECONDS = 900.0  # checking a large download takes minutes


def connect(endpoint: Endpoint) -> Backend:
    return OllamaBackend(endpoint.url, endpoint.key, endpoint.setting("OLLAMA_HOST"))


class OllamaBackend:
    def __init__(self, host: str | None, key: str = "", setting: str = "OLLAMA_HOST") -> None:
        self._key, self._setting = key, setting
        host = (host or "").strip().strip("\"'")  # as Ollama reads it: Windows's `set` keeps the quotes
        self._client = OllamaClient(host or DEFAULT_HOST, key)
        self._address = self._client.address
        self._service = OllamaService(self._address)
        self._may_start = not host  # an address that the user gave is theirs to serve
        self._details: dict[str, dict[str, Any]] = {}  # by name and digest

    async def prepare(self) -> str | None:
        if self._may_start and await self._service.start(self._is_up):
            return "Started Ollama, which will end when this process does."
        return None

    async def models(self) -> list[ModelInfo]:
        """The installed chat models, the most recently pulled first."""
        with self._as_model_errors():
            entries = (await self._client.send("GET", "/api/tags"))["models"] or []
            return list(filter(None, [await self._described(entry) for entry in entries]))

    async def model(self, name: str | None) -> ModelInfo:
        models = await self.models()
        if not name:
            return self._default(models)
        for model in models:
            if model.name.lower() in (name.lower(), f"{name.lower()}:latest"):
                return model
        unknown = UnknownModelError.among("installed chat model", name, [m.name for m in models])
        raise UnknownModelError(f"{unknown} To install it, run `ollama pull {name}` or `%mcp pull {name}`.")

    async def reply(self, request: Request) -> AsyncGenerator[Piece, None]:
        with self._as_model_errors(request):
            chunks = self._client.stream("/api/chat", _body(request))
            async with aclosing(chunks):
                finished = False
                async for chunk in chunks:
                    finished = bool(chunk.get("done"))
                    for piece in _pieces(chunk):
                        yield piece
        if not finished:
            raise ModelError("Ollama stopped in the middle of its answer. Its log may say why.")

    async def pull(self, name: str, on_progress: Callable[[ProgressUpdate], Awaitable[None]]) -> None:
        with self._as_model_errors():
            steps = self._client.stream("/api/pull", {"model": name}, PULL_SILENCE_SECONDS)
            async with aclosing(steps):
                async for step in steps:
                    await on_progress(
                        ProgressUpdate(step.get("completed", 0), step.get("total"), step["status"])
                    )

    async def aclose(self) -> None:
        await self._client.aclose()
        await self._service.stop()

    async def _is_up(self) -> bool:
        try:
            await self._client.send("GET", "/api/version")
        except (ValueError, TypeError, httpx2.HTTPError, ResponseError):
            return False
        return True

    async def _described(self, entry: dict[str, Any]) -> ModelInfo | None:
        key = f"{entry['model']}@{entry.get('digest')}"
        if key not in self._details:
            try:
                self._details[key] = await self._client.send("POST", "/api/show", {"model": entry["model"]})
            except ResponseError:  # one damaged model should not hide the others
                return None
        return _model_info(entry, self._details[key], self._memory())

    def _default(self, models: list[ModelInfo]) -> ModelInfo:
        # A cloud model has no size here. It is never chosen unasked, since the user's code would leave.
        local = [model for model in models if model.size is not None]
        fitting = [model for model in local if (model.size or 0) <= MEMORY_SHARE * self._memory()]
        if fitting:
            return next((model for model in fitting if model.tools), fitting[0])
        cause = "No installed model fits in memory" if local else "Ollama has no local chat model"
        choice = ", or name one with `%mcp model NAME` or DIRT_MODEL" if models else ""
        raise ModelError(
            f"{cause}. Run `ollama pull {SUGGESTED_MODEL}` or `%mcp pull {SUGGESTED_MODEL}`{choice}."
        )

    def _memory(self) -> float:
        """Bytes of memory where Ollama runs, taken as unlimited on another machine."""
        return psutil.virtual_memory().total if network.is_local(self._address) else float("inf")

    @contextmanager
    def _as_model_errors(self, request: Request | None = None) -> Iterator[None]:
        try:
            yield
        except (httpx2.ConnectError, httpx2.ConnectTimeout):
            install = "" if self._service.is_installed else "Install it from https://ollama.com/download. "
            check = "" if self._may_start else f", or correct {self._setting}"
            raise ModelError(
                f"Ollama does not answer at {self._address}. {install}Start it with `ollama serve`{check}."
            ) from None
        except ResponseError as error:
            raise classify_error("Ollama", hide(str(error), [self._key]), request) from None
        except httpx2.TimeoutException:
            raise ModelError(f"Ollama at {self._address} has stopped answering. Restart it.") from None
        except httpx2.HTTPError as error:
            raise ModelError(
                f"The connection to Ollama broke: {str(error) or type(error).__name__}."
            ) from None
        except (ValueError, KeyError, TypeError):
            raise ModelError(
                f"What answers at {self._address} is not Ollama. Check {self._setting}."
            ) from None


def _model_info(entry: dict[str, Any], shown: dict[str, Any], memory: float) -> ModelInfo | None:
    capabilities = shown.get("capabilities") or ["completion"]
    if "completion" not in capabilities:
        return None
    facts = shown.get("model_info") or {}
    most = facts.get(f"{facts.get('general.architecture')}.context_length")
    wanted = _context_size(shown.get("parameters") or "", memory, thinks="thinking" in capabilities)
    is_cloud = entry.get("remote_host") or entry["model"].endswith((":cloud", "-cloud"))
    return ModelInfo(
        name=entry["model"],
        size=None if is_cloud else entry["size"],
        tools="tools" in capabilities,
        vision="vision" in capabilities,
        context_size=min(wanted, most or wanted),
        max_context_size=most,
        parameters=facts.get("general.parameter_count"),
        thinks="thinking" in capabilities,
    )


def _context_size(parameters: str, memory: float, *, thinks: bool) -> int:
    """The context size to ask for. Ollama allocates it up front, so the full size could exhaust memory."""
    own = re.search(r"^num_ctx\s+(\d+)", parameters, re.MULTILINE)
    chosen = re.fullmatch(r"""[\s"']*([1-9]\d{0,8})[\s"']*""", os.environ.get("OLLAMA_CONTEXT_LENGTH", ""))
    if found := own or chosen:
        return int(found[1])
    size = CONTEXT_SIZE if memory > SMALL_MACHINE_BYTES else SMALL_CONTEXT_SIZE
    return int(size * ROOM_TO_THINK) if thinks else size


def _body(request: Request) -> dict[str, Any]:
    return given(
        model=request.model,
        messages=[_message(message) for message in request.messages],
        tools=request.tools or None,
        format=request.schema or None,
        think=request.think,
        options=given(
            num_ctx=request.context_size,
            num_predict=request.max_tokens,
            temperature=request.temperature,
            seed=request.seed,
        ),
    )


def _message(message: Message) -> dict[str, Any]:
    extras = {
        "tool_calls": [{"function": {"name": c.name, "arguments": c.arguments}} for c in message.calls],
        "tool_name": message.role == "tool" and message.tool_name,
        "images": [data for _, data in message.images],
    }
    return {"role": message.role, "content": message.content} | {k: v for k, v in extras.items() if v}


def _pieces(chunk: dict[str, Any]) -> Iterator[Piece]:
    message = chunk.get("message", {})
    if message.get("thinking"):
        yield Thinking(message["thinking"])
    if message.get("content"):
        yield Text(message["content"])
    for call in message.get("tool_calls") or []:
        yield WrittenCall(call["function"]["name"], call["function"].get("arguments"))
    if chunk.get("done"):
        cut_short = chunk.get("done_reason") == "length"
        yield Usage(chunk.get("prompt_eval_count", 0), chunk.get("eval_count", 0), cut_short)
