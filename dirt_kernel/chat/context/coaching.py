"""Messages that keep a very small model on track. They are sent with a request, and are no part of the turn.

A larger model needs none of this, and would take it for something that the user said.
"""

import re

from dirt_kernel.chat.backends import Message
from dirt_kernel.chat.conversation.events import ToolCall
from dirt_kernel.chat.conversation.turns import Turn
from dirt_kernel.views import brief

_REMINDER_CHARS = 300
_NAME = re.compile(r"\w*(?:\w_|_\w|[a-z][A-Z])\w*")
_SPELT_AS_CODE = re.compile(rf"{_NAME.pattern}|\w\.[^\W\d]|`")
_KIND_OF_CODE = re.compile(r"\b(class|method|function|file|module|exception)", re.IGNORECASE)
_IN_GENERAL = re.compile(r"\bin python\b|\bhow (do|can) i\b|\bwhat is an? ", re.IGNORECASE)
_LOOKED_UP = {"search_entities": "query", "get_relations": "entity_id"}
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
    question = brief(turn.question, _REMINDER_CHARS)
    speaks_of_code = _SPELT_AS_CODE.search(question) or (
        _KIND_OF_CODE.search(question) and not _IN_GENERAL.search(question)
    )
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
    if name := _left_out(question, turn.calls):
        return f"Now make the same call for {name}."
    return f'Going by that result, what is the answer to "{question}"? Say it in plain words.'


def _left_out(question: str, calls: list[ToolCall]) -> str | None:
    """Asked about two names, it often looks up the first and makes up the rest.

    Only for Atlas's lookups: "Delete old_run but keep new_run" must not lead to a second call.
    """
    names = _NAME.findall(question)
    asked = [call.arguments.get(_LOOKED_UP.get(call.tool, "")) for call in calls]
    if not all(name in names for name in asked):
        return None
    return next((name for name in names if name not in asked), None)
