"""A turn while it is being answered, by a model or by a recording."""

import time
from dataclasses import dataclass, replace
from typing import Any

from dirt_kernel.chat.conversation.events import Emit, Event, Finished, Returned
from dirt_kernel.chat.conversation.turns import Turn


@dataclass
class Tally:
    """The facts of a turn that its events do not hold. They are the `Answer` fields of the same names."""

    model: str = ""
    prompt_tokens: int = 0
    output_tokens: int = 0
    context_used: int = 0
    context_size: int = 0


class OpenTurn:
    """Whatever is emitted is added to the turn, then told to the listeners."""

    def __init__(self, turn: Turn, history: list[Turn], system_prompt: str, tell: Emit) -> None:
        self.turn, self.history, self.system_prompt = turn, history, system_prompt
        self.notes: list[str] = []  # on the project, which follow the system prompt
        self.tally = Tally()
        self.error: str | None = None
        self._tell = tell
        self._started = time.perf_counter()

    async def emit(self, event: Event) -> None:
        self.turn.add(event)
        await self._tell(event)

    def facts(self) -> dict[str, Any]:
        return {
            "seconds": round(time.perf_counter() - self._started, 3),
            **vars(self.tally),
            "error": self.error,
        }

    async def replay(self, recorded: Turn) -> None:
        assert recorded.answer
        for event in recorded.events:
            if isinstance(event, Returned) and event.call.result:
                event.call.result.replayed = True
            await self.emit(event)
        self.turn.echoes = recorded.echoes
        self.turn.answer = replace(recorded.answer, replayed=True)

    async def close(self) -> None:
        for call in self.turn.calls:
            if call.result is None:
                await self.emit(Returned(call.cut_off("stopped", "The call was interrupted.")))
        await self._tell(Finished(self.turn.answer or self.turn.finish(**self.facts())))
