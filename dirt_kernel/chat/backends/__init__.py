"""The interface between the chat loop and a model server, with its requests, replies and errors.

A backend is a module with `connect(endpoint)`, named by a row of `services.SERVICES`. It is imported when
it is first used.
"""

import re
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol

from dirt_kernel.chat.conversation.events import Echo, Text, Thinking
from dirt_kernel.chat.tools.written_calls import WrittenCall
from dirt_kernel.errors import ModelError
from dirt_kernel.servers.results import ProgressUpdate

Feature = Literal["tools", "vision", "thinks"]
Think = bool | str  # whether to think, or how hard

CONNECT_SECONDS = 10.0
LOOKUP_SECONDS = 30.0  # for a request that runs no model. The loop times those that do


@dataclass(frozen=True)
class ModelInfo:
    """A model, with its size in bytes where known, and its context in tokens."""

    name: str
    size: int | None = None
    tools: bool = True
    vision: bool = False
    context_size: int = 4096  # what to use unless the user says otherwise
    max_context_size: int | None = None
    parameters: int | None = None
    thinks: bool | None = None  # None where the server does not say
    endpoint: str = ""  # a named one, which `name` then ends in

    @property
    def id(self) -> str:
        """The name that its server knows it by."""
        return self.name.removesuffix(f"@{self.endpoint}") if self.endpoint else self.name

    def without(self, feature: Feature) -> "ModelInfo":
        lacking: dict[str, Any] = {feature: False}
        return replace(self, **lacking)


@dataclass
class Message:
    """One message of a request, in no server's own format."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str = ""
    calls: list[WrittenCall] = field(default_factory=list)  # the next messages answer them, in order
    images: list[tuple[str, str]] = field(default_factory=list)  # media type and base64
    tool_name: str = ""  # set on whatever a tool wrote
    echo: Echo | None = None


@dataclass(frozen=True)
class Request:
    """All that a backend needs for one reply."""

    model: str
    messages: Sequence[Message]
    functions: Sequence[dict[str, Any]]  # each with a name, a description and parameters
    context_size: int
    max_tokens: int
    temperature: float | None = None
    seed: int | None = None
    schema: dict[str, Any] | None = None
    think: Think | None = None

    @property
    def tools(self) -> list[dict[str, Any]]:
        return [{"type": "function", "function": function} for function in self.functions]


@dataclass(frozen=True)
class Usage:
    prompt_tokens: int = 0
    output_tokens: int = 0
    cut_short: bool = False


Piece = Text | Thinking | WrittenCall | Echo | Usage


class GarbledCallError(ModelError):
    """The backend could not parse a tool call that the model wrote."""


class UnsupportedError(ModelError):
    """The model turned out to lack a feature that its backend could not tell us about."""

    def __init__(self, message: str, feature: Feature = "tools") -> None:
        super().__init__(message)
        self.feature = feature


# How servers say these things. Most of Ollama's parsers pass on the bare error of Go's JSON or XML reader.
_GARBLED = re.compile(
    r"pars\w+ (the )?tool.?call|tool.?call pars|invalid tool call|tool_use_failed"
    r"|failed to parse (JSON|XML|input)|XML syntax error|expected element type"
    r"|invalid character '|unexpected end of JSON|cannot unmarshal \w+ into Go value",
    re.IGNORECASE,
)
_UNSUPPORTED: dict[Feature, str] = {
    "tools": r"not support (tools|function calling)|tool choice requires|tools param requires"
    r"|support tool use|unsupported param\w*: .?tools"
    r"|(function calling|tool use) is not (enabled|supported)",
    "vision": r"image|multimodal",
    "thinks": r"think|reasoning",
}


def classify_error(server: str, said: str, request: Request | None) -> ModelError:
    """A server's error message as an exception, whose class tells the loop how to try again."""
    reason = f"{server} failed: {' '.join(said.split())[:400]}"
    if request is None:
        return ModelError(reason)
    if _GARBLED.search(said):
        return GarbledCallError(reason)
    used: dict[Feature, bool] = {
        "tools": bool(request.functions),
        "vision": any(message.images for message in request.messages),
        "thinks": request.think is not None,
    }
    lacking = (
        name for name, words in _UNSUPPORTED.items() if used[name] and re.search(words, said, re.IGNORECASE)
    )
    return UnsupportedError(reason, feature) if (feature := next(lacking, None)) else ModelError(reason)


def given(**values: Any) -> dict[str, Any]:
    """These keywords as a dict, without those that are None."""
    return {name: value for name, value in values.items() if value is not None}


def unusable_proxy(error: Exception) -> ModelError:
    """The error to raise when an HTTP client cannot be made for the user's proxy."""
    is_socks = isinstance(error, ImportError)
    cure = "A SOCKS proxy needs `pip install socksio`" if is_socks else "Check HTTP_PROXY and ALL_PROXY"
    return ModelError(f"The proxy cannot be used. {cure}, or unset it.")


class Backend(Protocol):
    """A client for one kind of model server."""

    async def prepare(self) -> str | None:
        """Make sure that the server is up. Gives a notice if that took an action."""

    async def models(self) -> list[ModelInfo]: ...

    async def model(self, name: str | None) -> ModelInfo:
        """The named model, or the default one."""

    def reply(self, request: Request) -> AsyncGenerator[Piece, None]: ...

    async def pull(self, name: str, on_progress: Callable[[ProgressUpdate], Awaitable[None]]) -> None: ...

    async def aclose(self) -> None: ...
