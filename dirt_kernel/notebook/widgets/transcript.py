"""A conversation as the parts that the chat draws, and the patches that keep a browser up to date."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from dirt_kernel import markup
from dirt_kernel.chat.conversation.events import (
    Answer,
    Asked,
    Briefed,
    Called,
    Checked,
    Notice,
    Returned,
    Text,
    Thinking,
    ToolCall,
    Withdrawn,
)
from dirt_kernel.chat.conversation.turns import Turn
from dirt_kernel.chat.session import INTERRUPTED
from dirt_kernel.notebook.assistant import tools
from dirt_kernel.notebook.assistant.proposals import visible
from dirt_kernel.notebook.code_links import cited_links
from dirt_kernel.notebook.turn_view import attached_text, code_arguments

_LONGEST_PREVIEW = 200
_FENCE = re.compile(r"\s*(`{3,}|~{3,})(.*)")
_CONTINUES_A_BLOCK = re.compile(r"\s|[-+*]\s|\d+[.)]\s")


@dataclass(frozen=True)
class Card:
    call: ToolCall
    state: str  # the call's status, or "asking" while it waits for approval


@dataclass(frozen=True)
class Folded:
    """Text behind a title: what was attached or looked up for the model, or a reply that it withdrew."""

    symbol: str
    title: str
    text: str


Part = Asked | Text | Thinking | Notice | Folded | Checked | Card | Answer


class Transcript:
    """Remembers what the browser has, so that the cost of a patch does not grow with the conversation."""

    def __init__(self) -> None:
        self._sent: list[dict[str, Part]] = []
        self._count: int | None = None

    def patch(self, turns: Sequence[Turn], asking: str | None = None) -> dict[str, Any] | None:
        """The number of turns, and for each changed one the keys of its parts and the parts that are new.

        `asking` is the id of the call that waits for approval. None means that nothing has changed.
        """
        changes = []
        del self._sent[len(turns) :]
        self._sent += [{} for _ in turns[len(self._sent) :]]
        for index, (turn, sent) in enumerate(zip(turns, self._sent, strict=True)):
            if turn.answer is not None and sent.get("end") is turn.answer:
                continue
            parts = self._sent[index] = dict(parts_of(turn, asking))
            new = {key: _drawn(part) for key, part in parts.items() if sent.get(key) != part}
            if new or parts.keys() != sent.keys():
                changes.append({"index": index, "keys": list(parts), "parts": new})
        if not changes and len(turns) == self._count:
            return None
        self._count = len(turns)
        return {"count": len(turns), "changes": changes}


def paragraphs(text: str) -> Iterator[str]:
    """Markdown, cut where more text cannot change what stands before. Only the last piece is redrawn."""
    piece: list[str] = []
    fence = ""
    for line in text.splitlines(keepends=True):
        if piece and not fence and piece[-1].isspace() and not _CONTINUES_A_BLOCK.match(line):
            yield "".join(piece)
            piece = []
        piece.append(line)
        if found := _FENCE.match(line):
            marks, rest = found.groups()
            if not fence and "`" not in rest:
                fence = marks
            elif marks.startswith(fence) and not rest.strip():
                fence = ""
    yield "".join(piece)


def parts_of(turn: Turn, asking: str | None) -> Iterator[tuple[str, Part]]:
    if turn.question:
        yield "question", Asked(turn.question)
    if turn.variables:
        yield "attached", Folded("clip", *attached_text(turn.variables))
    calls = {call.id: call for call in turn.calls}
    for index, event in enumerate(turn.events):
        match event:
            case Text(text) if any(
                isinstance(later, Withdrawn) for later in turn.events[index + 1 : index + 2]
            ):
                yield f"{index}.0", Folded("retry", "An earlier reply", text)
            case Text(text) if turn.answer is None:
                yield from ((f"{index}.{n}", Text(piece)) for n, piece in enumerate(paragraphs(text)))
            case Text() | Thinking() | Notice() | Checked():
                yield f"{index}.0", event
            case Briefed():
                yield f"{index}.0", Folded("search", event.title, event.text)
            case Withdrawn(reason):
                yield f"{index}.0", Notice(reason)
            case Called(call) | Returned(call) if call.id in calls:
                call = calls.pop(call.id)
                yield f"call {call.id}", Card(call, _state(call, turn, asking))
    if turn.answer is not None:
        yield "end", turn.answer
    elif turn.waiting:
        yield "waiting", Notice(turn.waiting.text)


def _state(call: ToolCall, turn: Turn, asking: str | None) -> str:
    if call.status != "running":
        return call.status
    return "stopped" if turn.answer else "asking" if call.id == asking else "running"


def _drawn(part: Part) -> dict[str, Any]:
    match part:
        case Text(text):
            return {"kind": "text", "html": markup.markdown(text)}
        case Folded():
            return {"kind": "folded", **vars(part)}
        case Checked(places, doubts):
            cited = markup.html_of(cited_links(places)) if places else ""
            return {"kind": "checked", "doubts": doubts, "cited": cited}
        case Card(call, state):
            return {
                "kind": "card",
                "state": state,
                "id": call.id,
                "server": call.server,
                "tool": call.tool,
                "seconds": call.seconds,
                "preview": preview(call.arguments),
                "arguments": _arguments_html(call),
                "asks_each_time": (call.server, call.tool) == (tools.SERVER, tools.RUN),
                "has_images": bool(call.result and call.result.images),
                "result": _result_html(call, state),
            }
        case Answer() if part.error == INTERRUPTED:  # by the user, who needs no warning of it
            return {"kind": "end", "footer": "Stopped.", "error": None}
        case Answer():
            return {"kind": "end", "footer": part.footer if part.model else "", "error": part.error}
        case _:
            return {"kind": part.type, "text": part.question if isinstance(part, Asked) else part.text}


def _arguments_html(call: ToolCall) -> list[tuple[str, str]]:
    """A caption and a block for each argument that is code, after one block of JSON for the others."""
    code = code_arguments(call)
    others = {name: value for name, value in call.arguments.items() if name not in code}
    listed = [("Arguments", (json.dumps(others, indent=2, ensure_ascii=False), "json"))]
    blocks = [*(listed if others or not code else []), *code.items()]
    return [(caption, markup.highlighted(visible(text), language)) for caption, (text, language) in blocks]


def _result_html(call: ToolCall, state: str) -> str:
    if call.result is None:
        return ""
    return call.result._repr_html_() if state in ("done", "failed") else markup.line(call.result.text)


def preview(arguments: dict[str, Any]) -> str:
    """The start of a call's arguments, for one line."""
    pairs = (f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in arguments.items())
    return shortened(" ".join(pairs), _LONGEST_PREVIEW)


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}…"
