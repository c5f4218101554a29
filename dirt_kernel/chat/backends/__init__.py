"""What the loop needs of a model server. Each backend is imported when it is first used."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol

from dirt_kernel.chat.conversation.events import Text, Thinking
from dirt_kernel.chat.tools.written_calls import WrittenCall
from dirt_kernel.errors import ModelError
from dirt_kernel.servers.results import ProgressUpdate

Feature = Literal["tools", "vision"]

TINY_PARAMETERS = 3.5e9
CONNECT_SECONDS = 10.0
SILENCE_SECONDS = 900.0  # on a laptop's CPU, loading a model and reading a long prompt take minutes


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

    @property
    def is_tiny(self) -> bool:
        return self.parameters is not None and self.parameters < TINY_PARAMETERS

    def without(self, feature: Feature) -> "ModelInfo":
        return replace(self, tools=False) if feature == "tools" else replace(self, vision=False)


@dataclass
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    content: str = ""
    calls: list[WrittenCall] = field(default_factory=list)  # the next messages answer them, in order
    images: list[tuple[str, str]] = field(default_factory=list)  # media type and base64
    tool_name: str = ""  # set on whatever a tool wrote


@dataclass(frozen=True)
class Request:
    model: str
    messages: Sequence[Message]
    functions: Sequence[dict[str, Any]]  # each with a name, a description and parameters
    context_size: int
    max_tokens: int
    temperature: float | None = None
    seed: int | None = None
    schema: dict[str, Any] | None = None

    @property
    def tools(self) -> list[dict[str, Any]]:
        return [{"type": "function", "function": function} for function in self.functions]


@dataclass(frozen=True)
class Usage:
    prompt_tokens: int = 0
    output_tokens: int = 0
    cut_short: bool = False


Piece = Text | Thinking | WrittenCall | Usage


class GarbledCallError(ModelError):
    """The backend could not parse a tool call that the model wrote."""


class UnsupportedError(ModelError):
    """The model turned out to lack a feature that its backend could not tell us about."""

    def __init__(self, message: str, feature: Feature = "tools") -> None:
        super().__init__(message)
        self.feature = feature


def unusable_proxy(error: Exception) -> ModelError:
    """For what an HTTP client raises as it is made, when it cannot speak to the user's proxy."""
    is_socks = isinstance(error, ImportError)
    cure = "A SOCKS proxy needs `pip install socksio`" if is_socks else "Check HTTP_PROXY and ALL_PROXY"
    return ModelError(f"The proxy cannot be used. {cure}, or unset it.")


class Backend(Protocol):
    async def prepare(self) -> str | None:
        """Make sure that the server is up. Gives a notice if that took an action."""

    async def models(self) -> list[ModelInfo]: ...

    async def model(self, name: str | None) -> ModelInfo:
        """The named model, or the default one."""

    def reply(self, request: Request) -> AsyncGenerator[Piece, None]: ...

    async def pull(self, name: str, on_progress: Callable[[ProgressUpdate], Awaitable[None]]) -> None: ...

    async def aclose(self) -> None: ...
