"""What a very small model is told, beyond what every model is."""

from types import SimpleNamespace

import pytest

from dirt_kernel import Workbench
from dirt_kernel.chat import atlas_lesson
from dirt_kernel.chat.atlas_prose import sentences
from dirt_kernel.chat.context import coaching
from dirt_kernel.chat.conversation.events import Called, ToolCall
from dirt_kernel.chat.conversation.turns import Turn
from dirt_kernel.chat.tools.toolbox import Toolbox
from dirt_kernel.chat.tools.written_calls import WrittenCall
from dirt_kernel.servers.results import Tool


@pytest.fixture(scope="module")
def atlas_bench(flask_project):
    with Workbench(project=flask_project) as bench:
        yield bench


@pytest.fixture
def contents(atlas_bench, scripted):
    scripted.install("tiny", parameters=1.7e9)

    def last_request(model, question):
        atlas_bench.clear()
        scripted.say("So.")
        atlas_bench.ask(question, model=model)
        assert [message["content"] for message in atlas_bench.conversation.messages()] == [question, "So."]
        return [message["content"] for message in scripted.requests[-1]["messages"]]

    return last_request


def test_a_larger_model_gets_the_servers_instructions_and_its_json_and_no_more(contents, scripted):
    scripted.call("get_relations", entity_id="find_best_app", direction="in")
    system, question, _, result = contents("scripted", "Hello?")
    assert "Atlas knows this project" in system
    assert "get_relations" in str(scripted.requests[-1]["tools"])
    assert (question, result[:2]) == ("Hello?", "[{")


def test_a_tiny_model_is_primed_by_the_kind_of_question(contents, atlas_bench, scripted):
    assert "I answer myself" in contents("tiny", "What is 2 + 2?")[2]
    assert contents("tiny", "Where is wsgi_app?")[1:] == ["Where is wsgi_app?"]
    scripted.say("So.")
    atlas_bench.ask("And locate_app?", model="tiny")
    assert "only the tool call" in scripted.requests[-1]["messages"][-2]["content"]


@pytest.mark.parametrize(
    ("question", "is_general"),
    [
        ("How do I write a class in Python?", True),
        ("What is 1.5 times 4?", True),
        ("Which class signs the cookie?", False),
        ("How do I use send_file?", False),
    ],
)
def test_a_general_question_is_told_from_one_on_the_project(contents, question, is_general):
    assert any("I answer myself" in content for content in contents("tiny", question)) == is_general


def test_a_tiny_model_is_taught_to_search_and_its_search_brings_relations(contents, atlas_bench, scripted):
    scripted.call("search_entities", query="find_best_app")
    system, _, _, result, reminder = contents("tiny", "Who calls find_best_app?")
    assert "search_entities" in system
    assert "get_relations" not in system + str(scripted.requests[-1]["tools"])
    assert result.startswith("find_best_app is a function in the file flask/cli.py, line 41.")
    assert "find_best_app is used and called by locate_app." in result.splitlines()
    assert "Who calls find_best_app?" in reminder
    [ran] = atlas_bench.conversation.turns[-1].calls
    assert ran.arguments == {"query": "find_best_app", "include_relations": True, "limit": 3}
    [recalled] = scripted.requests[-1]["messages"][2]["tool_calls"]
    assert recalled["function"]["arguments"] == {"query": "find_best_app"}


@pytest.mark.parametrize(
    ("model", "arguments"),
    [
        ("scripted", {"query": "login"}),
        ("tiny", {"query": ""}),
        ("tiny", {"query": "login", "limit": 7, "include_relations": False}),
    ],
)
def test_other_searches_run_as_written(contents, atlas_bench, scripted, model, arguments):
    scripted.call("search_entities", **arguments)
    contents(model, "Which function?")
    assert atlas_bench.conversation.turns[-1].calls[0].arguments == arguments


def test_a_name_gives_its_own_rows_and_words_give_the_best_match_first(contents, scripted):
    scripted.calls(
        ("search_entities", {"query": "wsgi_app"}),
        ("search_entities", {"query": "find the best application in a module"}),
        ("get_relations", {"entity_id": "find_best_app", "direction": "in"}),
    )
    *_, by_name, by_words, relations, _ = contents("tiny", "Which function?")
    assert by_name.startswith("wsgi_app is a function of Flask in the file flask/app.py, line 1479.")
    assert "Less good" not in by_name
    assert by_words.startswith("find_best_app is a function")
    assert by_words.splitlines()[-1].startswith("Less good matches: ")
    assert relations == "locate_app calls find_best_app."


def test_notes_are_sentences_too(scripted, tmp_path):
    (tmp_path / "cli.py").write_text("def locate_app(): ...\n")
    scripted.install("tiny", parameters=1.7e9)
    scripted.call("add_observation", entity_id="locate_app", content="Slow on NFS.")
    scripted.call("list_observations", entity_id="locate_app")
    scripted.say("Noted.")
    with Workbench(project=tmp_path) as bench:
        bench.ask("Note that locate_app is slow on NFS.", model="tiny")
    *_, saved, _, listed, _ = (message["content"] for message in scripted.requests[-1]["messages"])
    assert saved == "The note on locate_app is saved."
    assert listed == "A note on locate_app says: Slow on NFS."


def test_a_name_that_was_not_looked_up_is_asked_for_once(contents, scripted):
    scripted.call("search_entities", query="wsgi_app")
    scripted.call("search_entities", query="locate_app")
    assert "Going by that result" in contents("tiny", "Where are wsgi_app and locate_app?")[-1]
    assert scripted.requests[-2]["messages"][-1]["content"] == "Now make the same call for locate_app."


def test_a_call_with_an_effect_is_never_asked_for_again():
    deleted = ToolCall("1", "files", "delete", {"query": "old_run"})
    turn = Turn("Delete old_run but keep new_run.", [Called(deleted)])
    assert coaching.after(turn).startswith("Going by that result")


def test_another_servers_tool_of_the_same_name_is_left_alone():
    assert sentences(ToolCall("1", "other", "search_entities", {"query": "a"}), [{"id": 7}], "") is None
    for tool in "search_entities", "get_relations", "list_observations", "add_observation":
        for data in ["a"], {"a": 1}, "text", 7:
            assert sentences(ToolCall("1", "other", tool, {"query": "a"}), data, "") is None
    schema = {"properties": {"query": {}}}
    toolbox = Toolbox(Tool("other", name, "", schema) for name in ("search_entities", "get_relations"))
    attempt = toolbox.check(WrittenCall("search_entities", {"query": "a"}))
    assert vars(atlas_lesson.simplified(toolbox)) == vars(toolbox)
    assert atlas_lesson.completed(attempt).arguments == {"query": "a"}


def test_a_model_that_stays_silent_is_asked_without_tools(bench, scripted):
    for reply in "", "", "36.":
        scripted.say(reply)
    assert bench.ask("12 times 3?").text == "36."
    assert ["tools" in request for request in scripted.requests] == [True, True, False]


def test_a_guessed_caller_is_not_told_as_a_fact():
    row = {"id": "a.py::f", "name": "f", "type": "function", "unplaced": "1 call could not be placed."}
    row |= {"relations": {"called_by": ["a.py::g", "a.py::h"]}, "inferred": {"called_by": ["a.py::h"]}}
    call = SimpleNamespace(tool="search_entities", arguments={"query": "f"})
    assert sentences(call, [row], "")[1:] == [
        "f is used and called by g.",
        "f probably is used and called by h.",
        "1 call could not be placed.",
    ]
