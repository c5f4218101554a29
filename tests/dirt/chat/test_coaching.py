"""What a very small model is told, beyond what every model is."""

import pytest

from dirt_kernel import Workbench
from dirt_kernel.chat.atlas_prose import sentences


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
    assert (question, result[:2]) == ("Hello?", "[{")


def test_a_tiny_model_is_primed_by_the_kind_of_question(contents, atlas_bench, scripted):
    assert "I answer myself" in contents("tiny", "What is 2 + 2?")[2]
    assert contents("tiny", "Where is wsgi_app?")[1:] == ["Where is wsgi_app?"]
    scripted.say("So.")
    atlas_bench.ask("And locate_app?", model="tiny")
    assert "only the tool call" in scripted.requests[-1]["messages"][-2]["content"]


def test_a_tiny_model_gets_sentences_and_then_the_question_again(contents, scripted):
    scripted.calls(
        ("get_relations", {"entity_id": "find_best_app", "direction": "in"}),
        ("search_entities", {"query": "wsgi_app"}),
    )
    *_, relations, found, reminder = contents("tiny", "Who calls find_best_app?")
    assert relations == "locate_app (in flask/cli.py) calls find_best_app."
    assert found.startswith("The function wsgi_app is defined in Flask, in the file flask/app.py, line 1479.")
    assert "Who calls find_best_app?" in reminder


def test_another_servers_tool_of_the_same_name_keeps_its_json():
    assert sentences("search_entities", [{"id": 7}]) is None
    assert sentences("get_relations", ["a"]) is None


def test_a_model_that_stays_silent_is_asked_without_tools(bench, scripted):
    for reply in "", "", "36.":
        scripted.say(reply)
    assert bench.ask("12 times 3?").text == "36."
    assert ["tools" in request for request in scripted.requests] == [True, True, False]
