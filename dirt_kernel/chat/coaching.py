"""Messages that keep a very small model on track. They are sent with a request, and are no part of the turn.

A larger model needs none of this, and would take it for something that the user said.
"""

import re

from dirt_kernel.chat.backends import Message
from dirt_kernel.chat.conversation import Turn
from dirt_kernel.views import brief

_REMINDER_CHARS = 300
_SPEAKS_OF_CODE = re.compile(
    r"\w_|_\w|[a-z][A-Z]|\w\.\w|`|(?i:\b(class|method|function|file|module|exception))"
)
_ON_OTHER_QUESTIONS = (
    "Only to look up what I cannot know, or to act for you. "
    "General knowledge, arithmetic and small talk I answer myself."
)
_ON_CODE = (
    "For every new question about your code, since I have never seen it. I reply with only the tool call."
)


def before(turn: Turn, *, is_first: bool) -> list[Message]:
    """At first it calls a tool even to add two numbers, and once it has answered in words it guesses.

    It heeds its own word more than a system prompt, so it is given one.
    """
    speaks_of_code = _SPEAKS_OF_CODE.search(turn.question)
    if speaks_of_code and is_first:
        return []
    resolve = _ON_CODE if speaks_of_code else _ON_OTHER_QUESTIONS
    return [Message("user", "When do you use a tool?"), Message("assistant", resolve)]


def after(turn: Turn) -> str:
    """After a long result, it has lost sight of the question."""
    if not turn.calls:
        return ""
    question = brief(turn.question, _REMINDER_CHARS)
    if turn.calls[-1].status == "failed":
        return f"That call failed. Make a better call for my question: {question}"
    return f'Going by that result, what is the answer to "{question}"? Say it in plain words.'
