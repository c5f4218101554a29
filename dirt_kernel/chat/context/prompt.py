"""From turns to a request that fits the model's context.

What gives way, in order: the tail of a large result or attachment, old turns, this turn's reasoning, then
more of its results. The system prompt and the question never do.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from dirt_kernel.chat.backends import Message, ModelInfo, Request, Think
from dirt_kernel.chat.context.budget import IMAGE_TOKENS, MESSAGE_TOKENS, beginning, shortened, tokens
from dirt_kernel.chat.conversation.events import Called, Returned, Text, ToolCall, Withdrawn
from dirt_kernel.chat.conversation.open_turn import OpenTurn
from dirt_kernel.chat.conversation.turns import ANSWER, Turn
from dirt_kernel.chat.guide import Wording
from dirt_kernel.chat.settings import ChatSettings
from dirt_kernel.chat.tools.toolbox import DISPATCHER, Toolbox
from dirt_kernel.errors import ContextError

# Shares of the context.
ANSWER_SHARE = 0.2
THINKING_SHARE = 0.25  # old turns give way to it, but the question and its results do not
TOOLS_SHARE = 0.4
INSTRUCTIONS_SHARE = 0.1
NOTES_SHARE = 0.1
ATTACHMENT_SHARE = 0.5  # of each, until they do not fit
RESULT_SHARE = 0.125
FEWEST_RESULT_TOKENS = 16

_WHEN_TO_CALL = "Use a tool only when the question needs one, and give it only the arguments that it needs."
_CALL_IN_TEXT = (
    "To use a tool, reply with nothing but this JSON:\n"
    '{"name": "call_mcp_tool", "arguments": {"server_name": "...", "tool_name": "...", "arguments": {...}}}'
)
# Without this, a small model looks the name up with a tool, and then forgets what it was given.
_DESCRIBED = "Answer from that, briefly, if it holds the answer. My question: {question}"
_NOTES = "Notes that I keep on this project:"
_CALL_BY_DISPATCHER = "To use one of these tools, call the function call_mcp_tool."


@dataclass(frozen=True)
class _Offering:
    """How the tools are put before the model."""

    functions: Sequence[dict[str, Any]] = ()
    instructions: str = ""
    dispatched: bool = False


class Prompter:
    """Makes the requests of one turn, and collects `notices` about what it left out."""

    def __init__(
        self, model: ModelInfo, settings: ChatSettings, opened: OpenTurn, toolbox: Toolbox, wording: Wording
    ) -> None:
        self._model, self._settings, self._toolbox, self._wording = model, settings, toolbox, wording
        wanted = settings.context_size or model.context_size
        self.context_size = min(wanted, model.max_context_size or wanted)
        self.notices: list[str] = []
        self.remark_on_tools = ""  # holds for the whole conversation, so it is worth telling once
        self._offering = self._offer()
        self._opening = [opened.system_prompt, self._listed(opened.notes)]
        self._results: dict[tuple[int, int], tuple[str, bool]] = {}

    def request(
        self,
        history: Sequence[Turn],
        turn: Turn,
        *,
        nudge: str = "",
        tools: bool = True,
        schema: dict[str, Any] | None = None,
        think: Think | None = None,
    ) -> Request:
        """`nudge` is a last message that stays out of the conversation."""
        offering = self._offering if tools else _Offering()
        told = [*self._opening, *(self._guidance() if tools else ()), offering.instructions]
        system = Message("system", "\n\n".join(filter(None, told)))
        closing = [Message("user", nudge)] if nudge else []
        fixed = _size([system, *closing]) + tokens(offering.functions)
        room = int(self.context_size * (1 - ANSWER_SHARE)) - fixed
        current = self._current(turn, room, tools)
        thinks = self._model.thinks or (self._model.thinks is None and think)
        to_think = int(self.context_size * THINKING_SHARE) if thinks else 0
        past = self._past(history, room - _size(current) - to_think, tools)
        return Request(
            model=self._model.id,
            messages=[system, *past, *current, *closing],
            functions=offering.functions,
            context_size=self.context_size,
            max_tokens=self.context_size - fixed - _size([*past, *current]),
            temperature=self._settings.temperature,
            seed=self._settings.seed,
            schema=schema,
            think=think,
        )

    def think_budget(self, request: Request) -> int | None:
        """The tokens that the model may think for, and still have room to reply."""
        if self._settings.think_budget or not self._model.max_context_size:  # whose room is only our guess
            return self._settings.think_budget
        return max(request.max_tokens - int(self.context_size * ANSWER_SHARE), request.max_tokens // 2)

    def _listed(self, notes: Sequence[str]) -> str:
        """The first notes, as many whole ones as fit their share."""
        lines, room = [], int(self.context_size * NOTES_SHARE) - tokens(_NOTES)
        for line in (f"- {note}" for note in notes):
            if tokens(line) < room:
                lines.append(line)
                room -= tokens(line) + 1
        return "\n".join([_NOTES, *lines]) if lines else ""

    def _guidance(self) -> Iterator[str]:
        """When to use tools, and the servers' own instructions, each cut to whole lines within its share."""
        if self._toolbox.listed:
            yield _WHEN_TO_CALL
            texts = self._toolbox.instructions.values()
            for text in texts:
                head = beginning(text, int(self.context_size * INSTRUCTIONS_SHARE / len(texts)))
                yield head if head == text else head.rpartition("\n")[0]

    def _offer(self) -> _Offering:
        if not self._toolbox.listed:
            return _Offering()
        room, mode = int(self.context_size * TOOLS_SHARE), self._settings.tool_mode
        if self._model.tools and mode != "call_mcp_tool":
            functions = self._toolbox.functions()
            if mode == "native" or tokens(functions) <= room:
                return _Offering(functions)
            self.remark_on_tools = (
                f"The schemas of {len(functions)} tools do not fit the context, so the model gets a list."
            )
        for listing in self._toolbox.listings():
            if tokens(listing) <= room:
                break
        else:
            listing = beginning(listing, room).rpartition("\n")[0]
            shown = listing.count("\n- ")
            self.remark_on_tools = (
                f"Only {shown} tool names fit the context. Set `tools` for servers with many."
            )
        if self._model.tools:
            return _Offering([DISPATCHER], f"{listing}\n{_CALL_BY_DISPATCHER}", dispatched=True)
        return _Offering([], f"{listing}\n{_CALL_IN_TEXT}", dispatched=True)

    def _current(self, turn: Turn, room: int, may_call: bool) -> list[Message]:
        most, images = int(self.context_size * RESULT_SHARE), self._model.vision
        while _size(messages := list(self._messages(turn, most, images, may_call, is_current=True))) > room:
            messages = [replace(m, echo=m.echo and replace(m.echo, thought="")) for m in messages]
            if _size(messages) <= room:
                break
            if most <= FEWEST_RESULT_TOKENS and not images:
                what = "question and its tool calls" if turn.calls else "question"
                raise ContextError(
                    f"The {what}, at about {_size(messages):,} tokens, cannot fit beside the system prompt "
                    f"and tools in a context of {self.context_size:,}. "
                    "Shorten it, or raise ChatSettings.context_size."
                )
            images = images and most > FEWEST_RESULT_TOKENS
            most = max(most // 2, FEWEST_RESULT_TOKENS)
        for name, text in turn.variables.items():
            if _cut(text, ATTACHMENT_SHARE, most) != text:
                self.notices.append(f"The model sees only the start of {name}.")
            if text.images and not images:
                self.notices.append(f"The model cannot see the image of {name}, and gets it in words.")
        for call in turn.calls:
            if self._result(call, most)[1]:
                self.notices.append(
                    f"The model sees only the start of the result of {call.tool}; you have it all."
                )
            if call.result and call.result.images and not images:
                self.notices.append(f"The model cannot see the image from {call.tool}.")
        return messages

    def _past(self, history: Sequence[Turn], room: int, may_call: bool) -> list[Message]:
        answered = [turn for turn in history if turn.text or turn.calls]
        kept: list[Message] = []
        for left in range(len(answered), 0, -1):
            messages = list(
                self._messages(answered[left - 1], int(self.context_size * RESULT_SHARE), False, may_call)
            )
            if (room := room - _size(messages)) < 0:
                turns = "turn" if left == 1 else f"{left} turns"
                self.notices.append(f"To fit the context, the model no longer sees the first {turns}.")
                break
            kept[:0] = messages
        return kept

    def _messages(
        self, turn: Turn, result_tokens: int, images: bool, may_call: bool, *, is_current: bool = False
    ) -> Iterator[Message]:
        if turn.question:
            attached = turn.variables.items()
            described = [
                f"`{name}` is {_cut(text, ATTACHMENT_SHARE, result_tokens)}" for name, text in attached
            ]
            asked = turn.question
            if turn.brief and is_current:
                brief = _cut(turn.brief.text, self._wording.brief_share, result_tokens)
                *before, asked = self._wording.messages(brief, asked)
                for place, said in enumerate(before):
                    yield Message("assistant" if place % 2 else "user", said)
            elif described:
                asked = _DESCRIBED.format(question=asked)
            shown = [image for _, text in attached for image in text.images] if images else []
            yield Message("user", "\n\n".join([*described, asked]), images=shown)
        for text, calls in _rounds(turn, merged=not may_call):
            written = [self._toolbox.as_written(c, dispatched=self._offering.dispatched) for c in calls]
            results = [self._result(call, result_tokens)[0] for call in calls]
            if self._model.tools and may_call:
                yield Message(
                    "assistant", text, written, echo=turn.echoes.get(calls[0].id if calls else ANSWER)
                )
                yield from (
                    Message("tool", r, tool_name=w.name) for w, r in zip(written, results, strict=True)
                )
            else:
                # The template of a model without tools drops calls and tool messages. And a model that
                # has to answer now would imitate any call that it sees.
                spelt = [json.dumps(call.to_json()) for call in written if may_call]
                yield Message("assistant", "\n".join([text, *spelt]).strip() or "I will look that up.")
                if calls:
                    told = (f"{call} returned: {r}" for call, r in zip(calls, results, strict=True))
                    yield Message(
                        "user", "\n".join([*told, "Now answer my question."]), tool_name=calls[0].tool
                    )
            pictures = [picture for call in calls if call.result for picture in call.result.images]
            if pictures and images:  # OpenAI's protocol takes images from the user only
                yield Message("user", "These images are from the tools.", images=pictures)

    def _result(self, call: ToolCall, most_tokens: int) -> tuple[str, bool]:
        if call.result is None:
            return "Error: the call did not finish.", False
        key = (id(call.result), most_tokens)
        if key not in self._results:
            text, was_cut = shortened(call.result, most_tokens)
            self._results[key] = (f"Error: {text}" if call.result.is_error else text or "Done.", was_cut)
        return self._results[key]


def _cut(text: str, share: float, result_tokens: int) -> str:
    """The start of a text, within a share of the context that shrinks as the results do."""
    return beginning(text, int(result_tokens * share / RESULT_SHARE))


def _rounds(turn: Turn, *, merged: bool) -> Iterator[tuple[str, list[ToolCall]]]:
    """Each reply of the model in a turn: its text, and its calls with their results.

    If `merged`, a reply without text joins the one before. A model repeats a filler that it sees often.
    """
    finished = {call.id: call for call in turn.calls}
    text, calls, answered = "", list[ToolCall](), False
    for event in turn.events:
        if answered and isinstance(event, Text if merged else Text | Called):
            yield text.strip(), calls
            text, calls, answered = "", [], False
        match event:
            case Text():
                text += event.text
            case Withdrawn():  # The model would only say it again.
                text = ""
            case Called():
                calls.append(finished[event.call.id])
            case Returned():
                answered = True
    if text.strip() or calls:
        yield text.strip(), calls


def _size(messages: Sequence[Message]) -> int:
    return sum(
        MESSAGE_TOKENS
        + tokens(message.content)
        + sum(tokens(call.to_json()) for call in message.calls)
        + tokens(message.echo.thought if message.echo else "")
        + IMAGE_TOKENS * len(message.images)
        for message in messages
    )
