"""One streamed reply: its text goes out as it comes, except what may be thinking or a tool call."""

from collections.abc import Sequence

from dirt_kernel.chat.backends import Piece, Usage
from dirt_kernel.chat.conversation.events import Emit, Notice, Text, Thinking
from dirt_kernel.chat.tools.toolbox import Toolbox
from dirt_kernel.chat.tools.written_calls import WrittenCall, calls_in, safe_to_show, stands_in

_THINK, _END_THINK = "<think>", "</think>"
# A model is stuck once this many characters are copies of one passage of at most this length.
STUCK_CHARS, LONGEST_REFRAIN = 1500, 750


class Reply:
    """With no toolbox, nothing in the text is taken for a call."""

    def __init__(self, emit: Emit, toolbox: Toolbox | None) -> None:
        self._emit, self._toolbox = emit, toolbox
        self._names = toolbox.names if toolbox else []
        self._shown = 0
        self._thinking = False
        self._latest = ""  # the end of what it has said and thought
        self.text = ""
        self.calls: list[WrittenCall] = []
        self.usage = Usage()

    @property
    def is_stuck(self) -> bool:
        """A small model may repeat itself until its context is full, which on a CPU takes half an hour."""
        end = self._latest[-STUCK_CHARS:]
        return end in self._latest[:-1] and len(end) == STUCK_CHARS and any(map(str.isalpha, end))

    async def take(self, piece: Piece) -> None:
        if isinstance(piece, Text | Thinking):
            self._latest = (self._latest + piece.text)[-STUCK_CHARS - LONGEST_REFRAIN :]
        match piece:
            case Text(text):
                self.text = self.text + text if self.text or self._thinking else text.lstrip()
                await self._release()
            case Thinking():
                await self._emit(piece)
            case WrittenCall():
                self.calls.append(piece)
            case Usage():
                self.usage = piece

    async def finish(self, results_seen: Sequence[str]) -> None:
        """Decide whether the held text is a call. `results_seen` is what tools have told the model."""
        if self._thinking:
            await self._think(len(self.text))
        prose, written = calls_in(self.text) if self._toolbox and not self.calls else (self.text, [])
        if any(stands_in(call, result) for call in written for result in results_seen):
            await self._emit(
                Notice("The model repeated a call that stands in a tool's result. It was not run.")
            )
        elif self._toolbox and all(self._toolbox.knows(call) or call.is_certain for call in written):
            self.text = prose
            self.calls += written
        await self.flush()

    async def flush(self) -> None:
        if not self._thinking:
            await self._show(len(self.text))

    async def _release(self) -> None:
        # Servers that do not parse a model's thinking leave it at the start of the text.
        if not self._shown and self.text.startswith(_THINK):
            self.text, self._thinking = self.text.removeprefix(_THINK), True
        if self._thinking:
            if _END_THINK not in self.text:
                return await self._think(len(self.text) - len(_END_THINK))
            await self._think(self.text.index(_END_THINK))
            self.text, self._thinking = self.text.removeprefix(_END_THINK).lstrip(), False
        if self._toolbox:
            return await self._show(safe_to_show(self.text, self._shown, self._names))
        return await self._show(0 if _THINK.startswith(self.text) else len(self.text))

    async def _think(self, end: int) -> None:
        if end > 0:
            thought, self.text = self.text[:end], self.text[end:]
            await self._emit(Thinking(thought))

    async def _show(self, end: int) -> None:
        if end > self._shown:
            fresh, self._shown = self.text[self._shown : end], end
            await self._emit(Text(fresh))
