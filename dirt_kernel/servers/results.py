"""What servers offer and answer, as plain values. Nothing here imports the SDK."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from dirt_kernel.errors import DirtError
from dirt_kernel.servers import content as blocks
from dirt_kernel.servers.rows import rows_within

if TYPE_CHECKING:
    import pandas

State = Literal[
    "stopped", "starting", "running", "failed", "missing", "disabled", "untrusted", "unauthorized"
]


@dataclass(frozen=True)
class Tool:
    server: str
    name: str
    description: str
    input_schema: dict[str, Any]
    read_only: bool = False


@dataclass(frozen=True)
class Resource:
    server: str
    uri: str
    name: str
    description: str = ""
    mime_type: str | None = None
    template: bool = False  # the URI has {parts} to fill in


@dataclass(frozen=True)
class Prompt:
    server: str
    name: str
    description: str = ""
    arguments: list[dict[str, Any]] = field(default_factory=list)  # each: name, description, required


@dataclass(frozen=True)
class ServerStatus:
    name: str
    state: State
    tool_count: int | None = None
    error: str | None = None
    summary: str = ""


@dataclass(frozen=True)
class CallRecord:
    server: str
    tool: str
    arguments: dict[str, Any]
    started: float  # Unix seconds
    seconds: float
    is_error: bool


@dataclass(frozen=True)
class ProgressUpdate:
    done: float
    total: float | None = None
    message: str | None = None


@dataclass(frozen=True)
class Elicitation:
    """A server's question to the user. `schema` describes the answer, a flat object.

    With a `url`, the user is asked to open that page, and the answer is `{}` once they have.
    """

    server: str
    message: str
    schema: dict[str, Any]
    url: str | None = None


@dataclass(repr=False)
class ToolResult:
    """The result of a tool, a resource or a prompt. `content` holds MCP content blocks as JSON."""

    content: list[dict[str, Any]]
    structured: Any = None
    is_error: bool = False
    replayed: bool = False

    @classmethod
    def of_text(cls, text: str, is_error: bool = False) -> "ToolResult":
        return cls([{"type": "text", "text": text}], is_error=is_error)

    @classmethod
    def from_wire(cls, wire: Mapping[str, Any]) -> "ToolResult":
        return cls(list(wire.get("content", ())), wire.get("structuredContent"), bool(wire.get("isError")))

    def to_wire(self) -> dict[str, Any]:
        structured = {} if self.structured is None else {"structuredContent": self.structured}
        return {"content": self.content, **structured, "isError": self.is_error}

    @property
    def text(self) -> str:
        """All the text, with a short label in place of each image, sound or file."""
        return "\n".join(map(blocks.as_text, self._blocks))

    @property
    def data(self) -> Any:
        """The structured content, else the first text that is JSON, else None."""
        return next(iter(self._json_values()), None)

    @property
    def images(self) -> list[tuple[str, str]]:
        """The MIME type and base64 data of each image."""
        found = filter(None, map(blocks.media, self.content))
        return [(mime_type, data) for mime_type, data in found if mime_type.startswith("image/")]

    def to_dataframe(self) -> "pandas.DataFrame":
        """`.data` as a table: a row for each record, with nested objects as dotted columns."""
        try:
            import pandas
        except ImportError:
            raise DirtError("to_dataframe() needs pandas. Install it with: pip install pandas") from None
        if self.is_error:
            raise DirtError("The tool reported an error, so there is no table to make. See its .text.")
        values = self._json_values()
        # Python servers send a list as one block for each item.
        data = values if len(values) > 1 and blocks.is_records(values) else rows_within(self.data)
        if isinstance(data, dict) or blocks.is_records(data):
            return pandas.json_normalize(data)
        if isinstance(data, list):
            return pandas.DataFrame(data)
        raise DirtError("This result holds no JSON list or object to make a table of. See its .text.")

    def _json_values(self) -> list[Any]:
        if self.structured is not None:
            return [self.structured]
        values = (blocks.parse_json(blocks.own_text(block) or "") for block in self.content)
        return [value for value in values if value is not None]

    @property
    def _blocks(self) -> list[dict[str, Any]]:
        if self.content or self.structured is None:
            return self.content
        return [{"type": "text", "text": json.dumps(self.structured, ensure_ascii=False)}]

    def __repr__(self) -> str:
        labels = "[replayed] " * self.replayed + "[error] " * self.is_error
        return labels + (blocks.shortened(self.text) or "(empty result)")

    def _repr_html_(self) -> str:
        return blocks.as_html(self._blocks, is_error=self.is_error, replayed=self.replayed)
