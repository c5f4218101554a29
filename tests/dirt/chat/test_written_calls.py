import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dirt_kernel.chat.conversation.events import Text
from dirt_kernel.chat.reply import Reply
from dirt_kernel.chat.tools.toolbox import Toolbox
from dirt_kernel.chat.tools.written_calls import WrittenCall
from dirt_kernel.servers.results import Tool

CALL = '{"name": "find", "arguments": {"q": "a}"}}'
TOOLBOX = Toolbox([Tool("s", "find", "", {"type": "object"})])
CALLS = [
    CALL,
    f"[{CALL}]",
    f"```json\n{CALL}\n```",
    f"<tool_call>{CALL}</tool_call>",
    f"<tool_call>[{CALL}]",
    f"[TOOL_CALLS] [{CALL}]",
    f"I'll look that up.\n\n{CALL}",
    f"Sure. <tool_call>\n{CALL}\n</tool_call>",
    '<|python_tag|>{"name": "find", "parameters": {"q": "a}"}}',
    "{'name': 'find', 'arguments': {'q': 'a}',},}",
    '{"type": "function", "function": {"name": "find", "arguments": {"q": "a}"}}}',
    "<tool_call><function=find><parameter=q>\na}\n</parameter></function></tool_call>",
    'find(q="a}")',
]
TALK = [
    f"For example, you could send:\n```json\n{CALL}\n```",
    f"{CALL} is how such a call looks.",
    f"The file contains this:\n{CALL}",
    f"Use `{CALL}`",
    f"I will not run <tool_call>{CALL}</tool_call>",
    '{"name": "Ada", "age": 36}',
    '{"name": "Ada"}',
    'print(end="")',
    "A [list], a <tag> and a {brace.",
]


def streamed(pieces):
    shown = []

    async def emit(event):
        shown.append(event.text if isinstance(event, Text) else "")

    async def stream():
        for piece in pieces:
            await reply.take(Text(piece))
        await reply.finish([])

    reply = Reply(emit, TOOLBOX)
    asyncio.run(stream())
    return "".join(shown), reply.calls


@pytest.mark.parametrize("text", CALLS)
def test_a_call_in_any_usual_spelling_is_taken_and_hidden(text):
    shown, calls = streamed(text)
    assert calls == [WrittenCall("find", {"q": "a}"})]
    assert "find" not in shown


@pytest.mark.parametrize("text", TALK)
def test_talk_of_a_call_is_only_text(text):
    assert streamed(text) == (text, [])


FRAGMENTS = [*CALLS, *TALK, *'{}[]"\\`<>\n ', "<think>", "</think>", "```", "Let me see. ", "find("]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=6).map("".join), st.integers(1, 9))
def test_how_a_reply_is_split_does_not_change_its_calls(text, size):
    calls = streamed([text[start : start + size] for start in range(0, len(text), size)])[1]
    assert calls == streamed([text])[1]
    for call in calls:
        json.dumps(TOOLBOX.check(call).arguments)
