import pytest
from hypothesis import given
from hypothesis import strategies as st

from dirt_kernel.chat.conversation.turns import Turn
from dirt_kernel.chat.thoughts import TAGS, ThinkingSplitter

PONDERING = "".join(f"Case {number} needs a look. " for number in range(300))


@pytest.fixture
def thinker(bench, scripted):
    scripted.install("thinker", capabilities=["completion", "tools", "thinking"])
    bench.settings.model = "thinker"


def split(text, size, is_open=False):
    turn, splitter = Turn(""), ThinkingSplitter(is_open=is_open)
    parts = [part for i in range(0, len(text), size) for part in splitter.feed(text[i : i + size])]
    for part in [*parts, *splitter.finish(is_whole=True)]:
        turn.add(part)
    return turn.finish().thinking, turn.text


@pytest.mark.parametrize("is_open", [False, True])
@pytest.mark.parametrize("size", [1, 3, 100])
def test_thinking_is_set_apart_with_or_without_its_opening_tag(size, is_open):
    for opening in "<think>", "<thinking>", "[THINK]":
        for start in opening, "":
            assert split(f"\n{start}Is a < b?{TAGS[opening]}\n\nYes.", size, is_open) == ("Is a < b?", "Yes.")
    assert split("Just [this] <", size, is_open) == ("", "Just [this] <")


@pytest.mark.parametrize(
    "text", ["Cut at `</think>`.", "Use <think>so</think>.", "It ends with </think> there."]
)
def test_a_tag_that_is_only_mentioned_stays(text):
    assert split(text, 2) == ("", text)


@given(st.lists(st.sampled_from([*TAGS, *TAGS.values(), *"<[` \n", "a", "b."])).map("".join), st.booleans())
def test_how_a_reply_is_split_does_not_change_what_is_thinking(text, is_open):
    assert split(text, 1, is_open) == split(text, len(text) + 1, is_open)


def test_after_a_lone_closing_tag_the_next_thought_streams_as_one(bench, scripted):
    scripted.say('Or <tool_call>{"name": "echo", "arguments": {}}</tool_call>? No.\n</think>\nadd(a=1, b=2)')
    scripted.say("So it is 3.\n</think>\n3.")
    answer = bench.ask("1 + 2?")
    assert ([call.tool for call in answer.tool_calls], answer.text) == (["add"], "3.")
    scripted.say("Easy.</think>Yes.")
    events = []
    assert bench.ask("Sure?", on_event=lambda event: events.append(event.type)).thinking == "Easy."
    assert "retracted" not in events
    assert "So it is" not in str(scripted.requests[-1])


def test_the_setting_reaches_only_a_model_that_thinks(bench, scripted, thinker):
    for think, model in (None, "thinker"), (False, "thinker"), ("high", "thinker"), (True, "scripted"):
        scripted.say("Hi.")
        bench.settings.think = think
        bench.ask("Hi", model=model)
    assert [request.get("think", "unset") for request in scripted.requests] == [
        "unset",
        False,
        "high",
        "unset",
    ]


def test_a_refused_setting_is_dropped_with_a_notice(bench, scripted, thinker):
    bench.settings.think = "low"
    scripted.fail('think value "low" is not supported for this model', status=400)
    scripted.say("Hi.")
    assert "without ChatSettings.think" in bench.ask("Hi").notices[-1]
    assert "think" not in scripted.requests[1]


@pytest.mark.parametrize("limit", ["the setting", "the context", "the server", "in tags"])
def test_thinking_cannot_use_up_the_reply(bench, scripted, thinker, limit):
    bench.settings.think_budget = 50 if limit == "the setting" else None
    bench.settings.context_size, bench.settings.muted_servers = 1024, {"toy"}
    if limit == "the server":
        scripted.reply({"thinking": PONDERING[:100]}, end="length")
    elif limit == "in tags":
        scripted.say(f"<think>{PONDERING}</think>Never reached.")
    else:
        scripted.say("Never reached.", thinking=PONDERING[: 400 if limit == "the setting" else None])
    scripted.say("In core.py.")
    answer = bench.ask("Where?")
    assert (answer.text, scripted.requests[1]["think"]) == ("In core.py.", False)
    assert answer.thinking[-40:] in scripted.requests[1]["messages"][-1]["content"]
    assert "budget for thinking" in answer.notices[-1]
