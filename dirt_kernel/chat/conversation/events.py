"""What happens in a conversation. Fronts, saved conversations and recordings all read these events.

A turn starts with `Asked` and ends with `Finished`, also when it is interrupted or fails.
"""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Literal

from dirt_kernel import markup
from dirt_kernel.servers.results import ToolResult

Decision = Literal["once", "always", "no"]
Status = Literal["running", "done", "failed", "denied", "stopped"]
Emit = Callable[["Event"], Awaitable[None]]


@dataclass(frozen=True)
class ToolCall:
    """A call that the model made. `server` is empty if it named no known tool."""

    id: str
    server: str
    tool: str
    arguments: dict[str, Any]
    result: ToolResult | None = None
    seconds: float = 0.0
    status: Status = "running"

    def answered(self, result: ToolResult, seconds: float = 0.0) -> "ToolCall":
        return replace(self, result=result, seconds=seconds, status="failed" if result.is_error else "done")

    def cut_off(self, status: Status, reason: str) -> "ToolCall":
        """The call without an answer from its tool. The model is told `reason` in place of one."""
        return replace(self, result=ToolResult.of_text(reason, is_error=True), status=status)

    def __str__(self) -> str:
        shown = (f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in self.arguments.items())
        return f"{self.tool}({', '.join(shown)})"

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "result": self.result and self.result.to_wire()}


@dataclass(frozen=True)
class Echo:
    """What a service wants sent back with one of its replies: its reasoning, in words or sealed."""

    source: str  # the model and its address, which alone get it back
    thought: str = ""
    fields: dict[str, Any] = field(default_factory=dict)  # for the backend to read


@dataclass(frozen=True)
class Answer:
    """How a turn came out. `error` says why it ended early; `data` is the answer to a schema.

    `cited` has the ids of the code that it names, `places` the file and line of each, and `doubts` what the
    project says against it.
    """

    text: str = ""
    thinking: str = ""
    tool_calls: list[ToolCall] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    model: str = ""
    prompt_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0.0
    context_used: int = 0
    context_size: int = 0
    error: str | None = None
    replayed: bool = False
    data: Any = None
    cited: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    places: dict[str, str] = field(default_factory=dict)

    @property
    def findings(self) -> list[str]:
        """The lines that go below the text."""
        return Checked(self.places, self.doubts).lines

    @property
    def footer(self) -> str:
        tokens = f"{self.prompt_tokens:,} tokens in, {self.output_tokens:,} out"
        parts = ["replayed" if self.replayed else "", self.model, tokens, f"{self.seconds:.1f} s"]
        return " · ".join(filter(None, parts))

    def __str__(self) -> str:
        return self.text

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text("\n".join([self.text, *self.findings, f"[{self.footer}]"]))

    def _repr_html_(self) -> str:
        checked = Checked(self.places, self.doubts).html
        return markup.markdown(self.text) + checked + markup.line(self.footer, markup.MUTED)

    def to_json(self) -> dict[str, Any]:
        # `data` may be any object, and is parsed from `text` when it is wanted again.
        plain = {item.name: getattr(self, item.name) for item in fields(self) if item.name != "data"}
        return {**plain, "tool_calls": [call.to_json() for call in self.tool_calls]}


@dataclass(frozen=True)
class Event:
    type: ClassVar[str]

    def to_json(self) -> dict[str, Any]:
        values = vars(self).items()
        return {"type": self.type} | {k: v.to_json() if hasattr(v, "to_json") else v for k, v in values}


@dataclass(frozen=True)
class Asked(Event):
    """`attached` describes what was sent with the question, by name."""

    type = "asked"
    question: str
    attached: dict[str, str] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        return {key: value for key, value in super().to_json().items() if value != {}}


@dataclass(frozen=True)
class Briefed(Event):
    """What was looked up for the model before it spoke. `shown` has every id in it."""

    type = "briefed"
    text: str
    subjects: list[str]
    shown: list[str]

    @property
    def title(self) -> str:
        return f"Looked up {', '.join(self.subjects)}" if self.subjects else self.text.partition("\n")[0]


@dataclass(frozen=True)
class Withdrawn(Event):
    """The reply before this is not the answer: the model is asked again, for this reason."""

    type = "withdrawn"
    text: str


@dataclass(frozen=True)
class Checked(Event):
    """The file and line of each id that the answer names, and what the project says against the answer."""

    type = "checked"
    places: dict[str, str]
    doubts: list[str]

    @property
    def lines(self) -> list[str]:
        """The doubts, and then one line with the places."""
        named = [
            f"{name} ({place})" if (name := id.partition("::")[2]) else place
            for id, place in self.places.items()
        ]
        return [
            *(f"Doubt: {doubt}" for doubt in self.doubts),
            *([f"In the code: {', '.join(named)}"] if named else []),
        ]

    @property
    def html(self) -> str:
        styles = [markup.ALARM] * len(self.doubts) + [markup.MUTED]
        return "".join(map(markup.line, self.lines, styles))


@dataclass(frozen=True)
class Text(Event):
    type = "text"
    text: str


@dataclass(frozen=True)
class Thinking(Event):
    type = "thinking"
    text: str


@dataclass(frozen=True)
class Retracted(Event):
    """The latest text or thinking was taken for the wrong one of the two. It comes again, as what it is."""

    type = "retracted"
    text: str


@dataclass(frozen=True)
class Waiting(Event):
    """The model has been silent for a while. This holds until the next event, and no turn keeps it."""

    type = "waiting"
    text: str


@dataclass(frozen=True)
class Called(Event):
    """The model wants this call. A `Returned` with the same id follows, even if it is denied."""

    type = "called"
    call: ToolCall


@dataclass(frozen=True)
class Returned(Event):
    type = "returned"
    call: ToolCall


@dataclass(frozen=True)
class Notice(Event):
    """Something that the user should know, and that the model did not say."""

    type = "notice"
    text: str


@dataclass(frozen=True)
class Finished(Event):
    type = "finished"
    answer: Answer


@dataclass(frozen=True)
class ConversationChanged(Event):
    """Turns were cleared, loaded or replaced: whoever shows them should read them again."""

    type = "conversation_changed"
