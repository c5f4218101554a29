"""All that the loop knows of whoever looks things up for it, and checks what a model says."""

import re
from dataclasses import dataclass
from typing import Any, Protocol

from dirt_kernel.chat.conversation.events import Briefed, Checked, ToolCall
from dirt_kernel.chat.conversation.turns import Turn

_FOUND = "This was looked up in my project's code:\n\n{brief}"
_PLAIN_QUESTION = re.compile(
    r"(?!.*\b(?:you|please|tool)\b)\W*(?:(?:and|so|but|ok),? )?"
    r"(?:wh\w+|how|is|are|does|do (?:we|i)"
    # "I need the hex codes" asks, and "I need a note on it" orders.
    r"|(?:the|i|some\w+)(?!.*\b(?:note|add|save|write|run|delete|remove|create|make|send)(?:e?d)?\b))\b",
    re.IGNORECASE | re.DOTALL,
)


@dataclass(frozen=True)
class Wording:
    """How a guide's findings are put to the model. The defaults suit a question on the project's code."""

    briefed: str = _FOUND + "\n\nAnswer from that, briefly, if it holds the answer. My question: {question}"
    correction: str = (
        "Facts from my code: {doubts}\n\nAnswer briefly, and only with what is known. My question: {question}"
    )
    # Without this, a small model looks the brief's facts up again, and then forgets the question.
    # With it, the same model carries out no order, and so only a plain question gets it.
    for_questions: str = (
        "Answer in as few plain sentences as that needs, and name the functions or classes. "
        "Search further only if the answer is not above."
    )
    brief_share: float = 0.25  # of the context
    corrections: int = 1

    def messages(self, brief: str, question: str) -> list[str]:
        """What the user and the model say in turn, the user first and last."""
        if self.for_questions and _PLAIN_QUESTION.match(question):
            return [_FOUND.format(brief=brief), "I have read it.", f"{question}\n{self.for_questions}"]
        return [self.briefed.format(brief=brief, question=question)]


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
