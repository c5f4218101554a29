"""The brief before a model speaks and the check afterwards, with a real Atlas on Flask."""

from pathlib import Path

import pytest

from dirt_kernel import Conversation, Workbench
from dirt_kernel.chat.conversation.events import Briefed
from dirt_kernel.chat.conversation.turns import Turn
from dirt_kernel.workbench.atlas_guide import _topic

FIND, LOCATE = "flask/cli.py::find_best_app", "flask/cli.py::locate_app"
TRUE, FALSE = "`find_best_app` is called by `locate_app`.", "`find_best_app` is called by `url_for`."


@pytest.fixture(scope="module")
def atlas_bench(flask_project):
    with Workbench(project=flask_project) as bench:
        yield bench


@pytest.fixture
def ask(atlas_bench, scripted):
    """`ask(question, *replies)` gives the answer."""

    def ask(question, *replies, **options):
        for reply in replies:
            scripted.say(reply)
        return atlas_bench.ask(question, **options)

    yield ask
    atlas_bench.go_live()
    atlas_bench.clear()
    atlas_bench.settings.brief = True


def last_told(scripted):
    return scripted.requests[-1]["messages"][-1]["content"]


def last_brief(scripted):
    return scripted.requests[-1]["messages"][-3]["content"]


def test_the_model_is_told_the_callers_and_its_answer_cites_them(ask, scripted):
    answer = ask("who uses find_best_app", TRUE)
    assert "find_best_app is called by locate_app (in flask/cli.py)." in last_brief(scripted)
    assert (answer.cited, answer.doubts, answer.tool_calls) == ([FIND, LOCATE], [], [])
    assert "find_best_app (flask/cli.py:41)" in answer._repr_html_()

    ask("and what does it call?", "Little.")
    assert "find_best_app calls " in last_brief(scripted)
    assert scripted.requests[-1]["messages"][1]["content"] == "who uses find_best_app"


def test_a_follow_up_is_about_what_the_answer_named_in_place_of_the_brief(ask, atlas_bench):
    ask("where is the best application found in a module", "`NoAppException` tells.")
    ask("what's its base class", "Some error.")
    assert atlas_bench.conversation.turns[-1].brief.subjects == ["flask/cli.py::NoAppException"]


@pytest.mark.parametrize(
    "order",
    [
        "Add a note to find_best_app",
        "What of find_best_app? Please note that.",
        "I want a note on find_best_app",
        "The callers of find_best_app should be saved",
    ],
)
def test_an_order_is_not_told_to_answer_in_words(ask, scripted, order):
    ask(order, "Done.")
    assert "find_best_app is called by" in last_told(scripted)
    assert last_told(scripted).endswith(order)


@pytest.mark.parametrize("question", ["I need the callers of find_best_app", "Which note has find_best_app?"])
def test_a_question_follows_its_brief_as_a_turn_of_its_own(ask, scripted, question):
    ask(question, "None.")
    assert "find_best_app is called by" in last_brief(scripted)
    assert last_told(scripted).startswith(question)


def test_a_general_question_or_the_setting_leaves_the_brief_out(ask, atlas_bench, scripted):
    ask("What is the capital of France?", "Paris.")
    assert last_told(scripted) == "What is the capital of France?"
    atlas_bench.settings.brief = False
    ask("who uses find_best_app", "Someone.")
    assert last_told(scripted) == "who uses find_best_app"


def test_a_false_answer_goes_back_once_with_the_facts(ask, scripted):
    answer = ask("who uses find_best_app", FALSE, TRUE)
    assert "url_for does not use find_best_app. find_best_app is called by locate_app." in last_told(scripted)
    assert (answer.text, answer.doubts) == (TRUE, [])

    stubborn = ask("who uses find_best_app", FALSE, FALSE)
    assert (stubborn.text, len(stubborn.doubts), len(scripted.requests)) == (FALSE, 1, 4)
    assert "Doubt: url_for does not use" in stubborn._repr_html_()
    assert ask("who uses find_best_app", FALSE, "").text == FALSE


def test_the_users_variable_raises_no_doubt(ask):
    answer = ask(
        "pass @my_module to find_best_app",
        "Call `find_best_app` with `my_module`.",
        variables={"my_module": 1},
    )
    assert (answer.cited, answer.doubts) == ([FIND], [])


def test_the_model_reads_text_and_the_user_keeps_the_rows(ask, scripted):
    scripted.call("get_relations", entity_id="find_best_app", direction="in")
    [call] = ask("Hello?", "So.").tool_calls
    assert " locate_app: return find_best_app(module)" in last_told(scripted)
    assert (call.result.data[0]["from_id"], "format" in call.arguments) == (LOCATE, False)


@pytest.mark.parametrize(
    "reply", ["I will search for it.", "Good question. Let me look that up in the code:"]
)
def test_a_reply_that_only_announces_a_search_is_not_the_answer(ask, reply):
    assert ask("Hello?", reply, "Hello.").text == "Hello."
    assert ask("Hello?", "I will use a list. It keeps the order.").text.endswith("order.")


def test_a_recording_and_a_saved_conversation_hold_the_brief_and_the_doubts(ask, atlas_bench, tmp_path):
    atlas_bench.record(tmp_path / "run.json")
    live = ask("who uses find_best_app", FALSE, FALSE)
    atlas_bench.save_conversation(tmp_path / "talk.json")
    atlas_bench.clear()
    atlas_bench.replay(tmp_path / "run.json")
    assert ask("who uses find_best_app").doubts == live.doubts
    sample = Path(__file__).parents[2] / "formats/conversation-2.json"
    for conversation in (atlas_bench.conversation, *map(Conversation.load, (tmp_path / "talk.json", sample))):
        [turn] = conversation.turns
        assert (turn.brief.subjects, turn.answer.cited, len(turn.answer.doubts)) == ([FIND], live.cited, 1)


def test_a_model_that_stays_silent_is_asked_without_tools(bench, scripted):
    for reply in "", "", "36.":
        scripted.say(reply)
    assert bench.ask("12 times 3?").text == "36."
    assert ["tools" in request for request in scripted.requests] == [True, True, False]


@pytest.mark.parametrize(
    ("question", "topic"), [("is cli.py long", "cli.py"), ("is app.py like it", "app.py")]
)
def test_of_two_files_a_follow_up_is_about_the_one_that_was_named(question, topic):
    turn = Turn(question, events=[Briefed("Both.", ["flask/app.py", "flask/cli.py"], [])])
    assert _topic(turn) == [f"flask/{topic}"]
