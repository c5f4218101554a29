"""All that the loop knows of whoever looks things up for it, and checks what a model says."""

from dataclasses import dataclass
from typing import Any, Protocol

from dirt_kernel.chat.conversation.events import Briefed, Checked, ToolCall
from dirt_kernel.chat.conversation.turns import Turn


@dataclass(frozen=True)
class Wording:
    """How a guide's findings are put to the model. The defaults suit a question on the project's code."""

    briefed: str = (
        "This was looked up in my project's code:\n\n{brief}\n\n"
        "Answer from that, briefly, if it holds the answer. My question: {question}"
    )
    correction: str = (
        "Facts from my code: {doubts}\n\nAnswer briefly, and only with what is known. My question: {question}"
    )
    brief_share: float = 0.25  # of the context
    corrections: int = 1


class Guide(Protocol):
    """For one turn. A guide that cannot help gives nothing, and never fails the turn."""

    wording: Wording

    async def notes(self) -> list[str]:
        """What the model should know in any conversation, the most important first."""

    async def brief(self, turn: Turn, history: list[Turn]) -> Briefed | None:
        """What to tell the model before it speaks."""

    async def check(self, turn: Turn) -> Checked | None:
        """What the turn's answer names, and what is doubtful in it."""

    def added_arguments(self, call: ToolCall) -> dict[str, Any]:
        """What to send with a call, beside the model's own arguments."""
