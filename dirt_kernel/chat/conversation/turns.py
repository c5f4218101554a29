"""Turns and conversations: the one record from which prompts, displays and files are made."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from dirt_kernel.chat.context.descriptions import Description
from dirt_kernel.chat.conversation import markdown_export
from dirt_kernel.chat.conversation.events import (
    Answer,
    Briefed,
    Called,
    Checked,
    Echo,
    Event,
    Notice,
    Retracted,
    Returned,
    Text,
    Thinking,
    ToolCall,
    Waiting,
    Withdrawn,
)
from dirt_kernel.chat.conversation.files import HOW_TO_FORCE, FileFormat, has_content, stored, stored_result
from dirt_kernel.chat.conversation.redaction import ECHO, Redactor
from dirt_kernel.chat.structured import Shape
from dirt_kernel.errors import ArgumentError, DirtError
from dirt_kernel.files import write_text

FORMAT = FileFormat("dirt-conversation", version=2)
ANSWER = "answer"

_PLAIN_EVENTS: dict[str, type[Event]] = {
    e.type: e for e in (Text, Thinking, Notice, Briefed, Withdrawn, Checked)
}
_OPTIONS: dict[str, type] = {"model": str, "schema": dict}
_SUMMED_UP_FROM_EVENTS = ("text", "thinking", "tool_calls", "notices", "cited", "doubts", "places")


@dataclass(eq=False)
class Turn:
    """A question and what followed. `variables` describes those that the question names."""

    question: str
    events: list[Event] = field(default_factory=list)
    answer: Answer | None = None
    variables: dict[str, Description] = field(default_factory=dict)
    key: str | None = None  # a later turn with the same key takes this one's place
    options: dict[str, Any] = field(default_factory=dict)  # the `model` and `schema` that were asked for
    echoes: dict[str, Echo] = field(default_factory=dict)  # by the id of a reply's first call, or ANSWER
    waiting: Waiting | None = None

    def add(self, event: Event) -> None:
        last = self.events[-1] if self.events else None
        self.waiting = event if isinstance(event, Waiting) else None
        if isinstance(event, Retracted):
            if isinstance(last, Text | Thinking):
                kept = last.text.removesuffix(event.text)
                self.events[-1:] = [replace(last, text=kept)] if kept else []
        elif isinstance(event, Text | Thinking) and type(last) is type(event):
            self.events[-1] = replace(event, text=last.text + event.text)
        elif not self.waiting:
            self.events.append(event)

    @property
    def calls(self) -> list[ToolCall]:
        """The calls in the order made, each with its result if it has one."""
        calls = (event.call for event in self.events if isinstance(event, Called | Returned))
        return list({call.id: call for call in calls}.values())

    @property
    def text(self) -> str:
        """The model's last words; what it said before a call is no answer."""
        last = next((e for e in reversed(self.events) if isinstance(e, Text | Called | Withdrawn)), None)
        return last.text.strip() if isinstance(last, Text) else ""

    @property
    def brief(self) -> Briefed | None:
        return next((event for event in self.events if isinstance(event, Briefed)), None)

    @property
    def is_answered(self) -> bool:
        return bool(self.answer and not self.answer.error and self.text)

    def finish(self, **facts: Any) -> Answer:
        checked = next((event for event in self.events if isinstance(event, Checked)), Checked({}, []))
        self.answer = Answer(
            cited=list(checked.places),
            doubts=checked.doubts,
            places=checked.places,
            text=self.text,
            thinking="".join(event.text for event in self.events if isinstance(event, Thinking)),
            tool_calls=self.calls,
            notices=[event.text for event in self.events if isinstance(event, Notice)],
            **facts,
        )
        return self.answer

    def to_json(self) -> dict[str, Any]:
        facts = (self.answer or Answer()).to_json()
        options = {k: Shape(v).schema if k == "schema" else v for k, v in self.options.items()}
        echoes = {key: {"type": ECHO, **vars(echo)} for key, echo in self.echoes.items()}
        return {
            "question": self.question,
            "variables": self.variables,
            **({"options": options} if options else {}),
            "events": [event.to_json() for event in self.events],
            **({"echoes": echoes} if echoes else {}),
            "answer": {name: value for name, value in facts.items() if name not in _SUMMED_UP_FROM_EVENTS},
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        variables = {name: Description(text) for name, text in data["variables"].items()}
        turn = cls(
            stored(str, data["question"]), [_event(event) for event in data["events"]], variables=variables
        )
        given = data.get("options", {})
        turn.options = {k: stored(kind, given[k]) for k, kind in _OPTIONS.items() if k in given}
        turn.echoes = {key: stored(Echo, echo) for key, echo in data.get("echoes", {}).items()}
        facts = vars(stored(Answer, data["answer"]))
        turn.finish(**{name: value for name, value in facts.items() if name not in _SUMMED_UP_FROM_EVENTS})
        return turn


@dataclass(eq=False)
class Conversation:
    """Turns, oldest first. `system_prompt` replaces the one in the settings."""

    turns: list[Turn] = field(default_factory=list)
    system_prompt: str | None = None

    def messages(self) -> list[dict[str, str]]:
        """The questions and answers as `{role, content}`."""
        said = (pair for turn in self.turns for pair in (("user", turn.question), ("assistant", turn.text)))
        return [{"role": role, "content": content} for role, content in said if content]

    @classmethod
    def from_messages(cls, messages: Iterable[Mapping[str, str]]) -> Self:
        turns: list[Turn] = []
        system = []
        for message in messages:
            role, content = message["role"], message["content"]
            if role == "system":
                system.append(content)
            elif role == "user":
                turns.append(Turn(content))
            elif role == "assistant":
                turns = turns or [Turn("")]  # a greeting, before any question
                turns[-1].add(Text(content))
            else:
                raise ArgumentError(f"A message's role is system, user or assistant, not {role!r}.")
        for turn in turns:
            turn.finish()
        return cls(turns, "\n\n".join(system) or None)

    def save(self, path: str | Path, secrets: Iterable[str] = (), *, force: bool = False) -> None:
        """As Markdown if the name ends in `.md`; else as JSON, which `load` reads.

        Without `force`, it replaces only a saved conversation that has no more answers than this one.
        """
        path = Path(path).expanduser()
        content = {"system_prompt": self.system_prompt, "turns": [turn.to_json() for turn in self.turns]}
        content = Redactor().redact(content, secrets)
        is_guarded = not force and has_content(path)
        if path.suffix.lower() == ".md":
            text = markdown_export.render(Turn.from_json(turn) for turn in content["turns"])
            if is_guarded:
                _check_replaceable(path, markdown_export.answers_in(text), markdown_export.answers_at)
            write_text(path, markdown_export.sealed(text))
        else:
            if is_guarded:
                _check_replaceable(path, _answers_in(self), lambda path: _answers_in(self.load(path)))
            FORMAT.write(path, content)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        with FORMAT.reading(Path(path)) as data:
            return cls([Turn.from_json(turn) for turn in data["turns"]], data["system_prompt"])

    def to_markdown(self) -> str:
        return markdown_export.render(self.turns)


def _answers_in(conversation: Conversation) -> int:
    return sum(turn.is_answered for turn in conversation.turns)


def _check_replaceable(path: Path, answers: int, answers_at: Callable[[Path], int]) -> None:
    try:
        saved = answers_at(path)
    except DirtError as error:
        raise DirtError(f"Not saved, as the file would be lost: {error} {HOW_TO_FORCE}") from None
    if saved > answers:
        reason = f"{path} holds more answers ({saved}) than this conversation ({answers})"
        raise DirtError(f"Not saved: {reason}. {HOW_TO_FORCE}")


def _event(data: Mapping[str, Any]) -> Event:
    if data["type"] in _PLAIN_EVENTS:
        return stored(_PLAIN_EVENTS[data["type"]], data)
    call = stored(ToolCall, {**data["call"], "result": None})
    if data["type"] == Called.type:
        return Called(call)
    return Returned(replace(call, result=stored_result(data["call"]["result"])))
