"""All that the loop knows of a server that looks things up for it, and checks what a model says."""

from typing import Any, Protocol

from dirt_kernel.chat.conversation.events import Briefed, Checked, ToolCall
from dirt_kernel.chat.conversation.turns import Turn


class Guide(Protocol):
    """For one turn. A guide that cannot help gives None, and never fails the turn."""

    async def brief(self, turn: Turn, history: list[Turn]) -> Briefed | None:
        """What to tell the model before it speaks."""

    async def check(self, turn: Turn) -> Checked | None:
        """What the turn's answer names, and what is doubtful in it."""

    def added_arguments(self, call: ToolCall) -> dict[str, Any]:
        """What to send with a call, beside the model's own arguments."""
