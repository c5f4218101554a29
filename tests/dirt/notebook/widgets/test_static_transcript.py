import pytest

from dirt_kernel.chat.conversation.events import Called, Notice, Returned, Text, Thinking, ToolCall
from dirt_kernel.chat.conversation.turns import Turn
from dirt_kernel.notebook.widgets.static_transcript import FORMATTED_TURNS, static_transcript
from dirt_kernel.servers.results import ToolResult


def finished(count):
    turns = [Turn(f"Question {number}?", [Text(f"**Answer {number}.**")]) for number in range(count)]
    for turn in turns:
        turn.finish()
    return turns


@pytest.mark.parametrize(("later_turns", "copies"), [(0, 9), (FORMATTED_TURNS, 8)])  # the ninth is the footer
def test_every_part_is_saved_as_text(later_turns, copies):
    tag = "<img src=x>"
    call = ToolCall("1.1", tag, tag, {"a": tag}).answered(ToolResult.of_text(tag))
    turn = Turn(tag, [Thinking(tag), Called(call), Returned(call), Notice(tag), Text(tag)])
    turn.finish(error=tag, model=tag)
    html = static_transcript([turn, *finished(later_turns)])
    assert "<img" not in html
    assert html.count("&lt;img src=x&gt;") == copies


def test_each_calls_outcome_shows_without_opening_it():
    calls = [
        ToolCall(status, "toy", "add", {}).cut_off(status, "No.")
        for status in ("denied", "failed", "stopped")
    ]
    turn = Turn("Add", [Returned(call) for call in calls])
    turn.finish()
    assert all(f"{call.status}</summary>" in static_transcript([turn]) for call in calls)


def test_a_long_conversation_is_saved_whole_in_no_more_elements_than_a_short_one():
    html = static_transcript(finished(100))
    assert all(f"Question {number}?" in html and f"Answer {number}." in html for number in range(100))
    assert html.count("<") == static_transcript(finished(FORMATTED_TURNS + 1)).count("<")
