"""The chat as Python drives it. What it draws is tested in tests/browser."""

import queue
from concurrent.futures import CancelledError

import pytest

from dirt_kernel import Workbench
from dirt_kernel.errors import ArgumentError, DirtError
from dirt_kernel.notebook.widgets.chat import ChatWidget
from dirt_kernel.notebook.widgets.running_answers import RunningAnswers
from tests.support.kernel import Kernel


@pytest.fixture
def written():
    return []


@pytest.fixture
def bench(project, scripted, written):
    def write(word: str) -> None:
        """Write a word down."""
        written.append(word)

    with Workbench() as bench:
        bench.settings.muted_servers = {"atlas-memory"}
        bench.add_tool(write, approve="ask")
        yield bench


@pytest.fixture
def next_pending(bench):
    running, changes = RunningAnswers.of(bench), queue.SimpleQueue()
    running.listeners.append(lambda: changes.put(None))

    def wait():
        while not (call := running.pending):
            changes.get(timeout=60)
        return call

    return wait


def test_python_decides_on_each_call(bench, scripted, written, next_pending):
    scripted.calls(("write", {"word": "bad"}), ("write", {"word": "good"}))
    scripted.say("Done.")
    chat = ChatWidget(bench)
    answer = chat.send("Write two words")
    for decision in ("no", "once"):
        assert next_pending() == chat.pending
        chat.decide(decision)
    assert (answer.result(60).text, written) == ("Done.", ["good"])
    with pytest.raises(ArgumentError, match="No call is waiting"):
        chat.decide("once")


def test_a_second_click_on_approve_does_not_approve_the_next_call(bench, scripted, next_pending):
    scripted.calls(("write", {"word": "first"}), ("write", {"word": "second"}))
    chat = ChatWidget(bench)
    chat.send("Write two words")
    click = {"action": "decide", "values": {"call": next_pending().id, "decision": "once"}}
    chat._dispatch(chat, click, [])
    second = next_pending()
    chat._dispatch(chat, click, [])
    assert chat.pending == second
    assert second.arguments == {"word": "second"}


def test_an_unknown_decision_is_refused_and_another_chat_can_stop_the_answer(bench, scripted, next_pending):
    scripted.call("write", word="one")
    answer = ChatWidget(bench).send("Write a word")
    call, other = next_pending(), ChatWidget(bench)
    with pytest.raises(ArgumentError, match="not 'yes'"):
        other.decide("yes")
    assert other.pending == call
    other.stop()
    with pytest.raises(CancelledError):
        answer.result(60)


def test_a_cell_takes_over_each_approval_or_says_where_it_waits(bench, scripted, written):
    scripted.calls(("write", {"word": "bad"}), ("write", {"word": "good"}))
    scripted.say("Done.")
    answer, running = ChatWidget(bench).send("Write two words"), RunningAnswers.of(bench)
    with pytest.raises(DirtError, match="waits for your approval of write"):
        running.finish_in_cell(lambda call: None)
    running.finish_in_cell(lambda call: "once" if call.arguments["word"] == "good" else "no")
    assert (answer.result(0).text, written) == ("Done.", ["good"])


def test_clearing_from_outside_the_chat_ends_an_answer_that_waits(bench, scripted, written, next_pending):
    scripted.call("write", word="one")
    answer = ChatWidget(bench).send("Write a word")
    next_pending()
    bench.clear()
    with pytest.raises(CancelledError):
        answer.result(60)
    scripted.say("Free again.")
    assert (bench.ask("And now?").text, written) == ("Free again.", [])


def test_the_magic_asks_in_its_cell_for_the_approval_that_the_chat_waits_for(project, scripted):
    scripted.call("run_python", code="ran = True")
    scripted.say("First.")
    scripted.say("Second.")
    with Kernel(project) as kernel:
        kernel.run("%load_ext dirt_kernel\nfrom dirt_kernel import get_workbench")
        kernel.run("get_workbench().settings.muted_servers = {'atlas-memory'}")
        cell = kernel.run("chat = %mcp chat\nchat.send('Run it')\n%mcp ask And now?", replies=["y"])
        assert "ran = True" in cell.prompts[0]
        assert kernel.value("(ran, [said['content'] for said in chat.messages[1::2]])") == (
            True,
            ["First.", "Second."],
        )
