import asyncio
import json
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dirt_kernel.chat.conversation.events import Text
from dirt_kernel.chat.reply import Reply
from dirt_kernel.chat.tools.dialects import appears_in
from dirt_kernel.chat.tools.dialects.table import DIALECTS
from dirt_kernel.chat.tools.toolbox import Toolbox
from dirt_kernel.chat.tools.written_calls import WrittenCall
from dirt_kernel.servers.results import Tool

CALL = '{"name": "find", "arguments": {"q": "a}"}}'
SEARCH = {"properties": {"query": {"type": "string"}, "limit": {"type": "integer"}}}
TOOLBOX = Toolbox([Tool("s", "find", "", {"type": "object"}), Tool("s", "search", "", SEARCH)])
SAMPLES = tomllib.loads(Path(__file__).with_name("dialects.toml").read_text("utf-8"))
MARKED = pytest.mark.parametrize("sample", SAMPLES["marked"].values(), ids=SAMPLES["marked"].keys())
MEANT = ("search", {"query": "login", "limit": 2})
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
    "<tool_call><function=find><parameter=q>cut off in the midd",
    "Use functools.partial:\n>>> find(q=1)\n{'q': 1}",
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


def made(calls):
    return [(attempt.name, attempt.arguments) for attempt in map(TOOLBOX.check, calls)]


def test_every_dialect_has_a_sample():
    unread = [
        name for name, d in DIALECTS.items() if not any(d.read(s, 0) for s in SAMPLES["marked"].values())
    ]
    assert unread == []


@pytest.mark.parametrize("sample", SAMPLES["unmarked"].values(), ids=SAMPLES["unmarked"].keys())
def test_a_call_without_tokens_runs_only_at_the_end(sample):
    shown, calls = streamed(sample)
    assert (shown, made(calls)) == ("", [MEANT])
    assert streamed([f"{sample}\nThat is how a call looks."])[1] == []


@MARKED
def test_a_models_own_tokens_count_whatever_prose_surrounds_them(sample):
    before, after = "I do not know, so the index will show it.\n", "\nThen I could say more."
    shown, calls = streamed(before + sample + after)
    assert (shown, made(calls)) == (before + after, [MEANT])
    assert made(streamed([f"```python\nx = 1\n```\n{sample}\n{sample}\nAnd so: {sample}"])[1]) == [MEANT] * 3
    assert appears_in(calls[0], json.dumps({"text": f"Now run {sample}"}, ensure_ascii=False))


@MARKED
def test_a_quoted_call_never_runs(sample):
    for frame in (
        "Write `@` to call.",
        "So:\n```\n@\n```\nSee?",
        "It is\n> @",
        'It said "@"',
        "For example:\n@",
    ):
        text = frame.replace("@", sample)
        assert streamed([text]) == (text, [])


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (
            '<|tool_call>call:find{q:{a-b:[1,true,<|"|>}, c:"<|"|>]}}<tool_call|>',
            {"a-b": [1, True, '}, c:"']},
        ),
        ('[find(q=[true, None, """)"x"""])]', [True, None, ')"x']),
        ("<function=find><parameter=q>\n  a</function> b\n</parameter></function>", "  a</function> b"),
    ],
)
def test_a_value_may_hold_what_would_end_it(text, value):
    assert streamed(text)[1] == [WrittenCall("find", {"q": value})]


FRAGMENTS = [
    *CALLS,
    *TALK,
    *SAMPLES["marked"].values(),
    *'{}[]"\\`<>\n ',
    "<think>",
    "</think>",
    "```",
    "Let me see. ",
    "find(",
]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=6).map("".join), st.integers(1, 9))
def test_how_a_reply_is_split_does_not_change_its_calls(text, size):
    calls = streamed([text[start : start + size] for start in range(0, len(text), size)])[1]
    assert calls == streamed([text])[1]
    for call in calls:
        json.dumps(TOOLBOX.check(call).arguments)
