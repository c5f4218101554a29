"""One streamed reply: its text goes out as it comes, except what may be thinking or a tool call."""

import math
from collections.abc import Iterable, Sequence

from dirt_kernel.chat.backends import Piece, Usage
from dirt_kernel.chat.context.budget import tokens
from dirt_kernel.chat.conversation.events import Echo, Emit, Notice, Retracted, Text, Thinking
from dirt_kernel.chat.thoughts import Part, ThinkingSplitter
from dirt_kernel.chat.tools.dialects import appears_in, calls_in, safe_to_show
from dirt_kernel.chat.tools.toolbox import Toolbox
from dirt_kernel.chat.tools.written_calls import WrittenCall

# A model is stuck once this many characters are copies of one passage of at most this length.
STUCK_CHARS, LONGEST_REPEAT = 1500, 750


class Reply:
    """Collects one reply of the model, and emits its text and thinking as events.

    With no toolbox, nothing in the text is taken for a call. `think_budget` is in tokens.
    """

    def __init__(
        self,
        emit: Emit,
        toolbox: Toolbox | None,
        *,
        think_budget: int | None = None,
        opens_in_thought: bool = False,
    ) -> None:
        self._emit, self._toolbox = emit, toolbox
        self._names = toolbox.names if toolbox else []
        self._shown = 0
        self._latest = ""  # the end of what it has said and thought
        self._tokens_to_think = math.inf if think_budget is None else think_budget
        self.splitter = ThinkingSplitter(is_open=opens_in_thought)
        self.text = self.thought = ""
        self.calls: list[WrittenCall] = []
        self.echo: Echo | None = None
        self.usage = Usage()
        self.was_stopped = False

    @property
    def is_stuck(self) -> bool:
        """Whether the model is repeating itself, which on a CPU could go on for half an hour."""
        end = self._latest[-STUCK_CHARS:]
        return end in self._latest[:-1] and len(end) == STUCK_CHARS and any(map(str.isalpha, end))

    @property
    def is_lost_in_thought(self) -> bool:
        """Whether the model has spent its thinking budget or its context with no text and no call."""
        is_spent = (self._tokens_to_think < 0 and not self.splitter.has_closed) or self.usage.cut_short
        return is_spent and bool(self.thought) and not self.text and not self.calls

    async def take(self, piece: Piece) -> bool:
        """Add a piece of the stream. Gives False if the reply should be stopped here."""
        if isinstance(piece, Text | Thinking):
            self._latest = (self._latest + piece.text)[-STUCK_CHARS - LONGEST_REPEAT :]
        match piece:
            case Text(text):
                await self._pass_on(self.splitter.feed(text))
            case Thinking():
                self.splitter.note_separate_thinking()
                await self._pass_on([piece])
            case WrittenCall():
                self.calls.append(piece)
            case Echo():
                self.echo = piece
            case Usage():
                self.usage = piece
        self.was_stopped = self.is_stuck or self.is_lost_in_thought
        return not self.was_stopped

    async def finish(self, results_seen: Sequence[str]) -> None:
        """Decide whether the held text is a call. `results_seen` is what tools have told the model."""
        await self._pass_on(self.splitter.finish(is_whole=not (self.was_stopped or self.usage.cut_short)))
        prose, written = calls_in(self.text) if self._toolbox and not self.calls else (self.text, [])
        if any(appears_in(call, result) for call in written for result in results_seen):
            await self._emit(
                Notice("The model repeated a call that stands in a tool's result. It was not run.")
            )
        elif self._toolbox and all(self._toolbox.knows(call) or call.is_certain for call in written):
            self.text = prose
            self.calls += written
        await self._show(len(self.text))

    async def flush(self) -> None:
        """Emit all that is held back, for a reply that will not be finished."""
        await self._pass_on(self.splitter.finish(is_whole=False))
        await self._show(len(self.text))

    async def _pass_on(self, parts: Iterable[Part]) -> None:
        for part in parts:
            match part:
                case Text(text):
                    self.text += text
                    await self._show(
                        safe_to_show(self.text, self._shown, self._names) if self._toolbox else len(self.text)
                    )
                case Thinking(text):
                    self.thought += text
                    self._tokens_to_think -= tokens(text)
                    await self._emit(part)
                case Retracted() if self.text:
                    shown, self.text, self._shown = self.text[: self._shown], "", 0
                    if shown:
                        await self._emit(Retracted(shown))
                case Retracted():
                    self.thought = ""
                    await self._emit(part)

    async def _show(self, end: int) -> None:
        if end > self._shown:
            fresh, self._shown = self.text[self._shown : end], end
            await self._emit(Text(fresh))
