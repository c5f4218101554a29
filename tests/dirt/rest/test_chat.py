import json
from contextlib import closing

import pytest

from dirt_kernel.rest.bodies import MAX_MESSAGES
from tests.support.fronts import serving, write_config
from tests.support.toy_server import entry
from tests.support.waiting import wait_until

EVENTS = {"Accept": "text/event-stream"}


@pytest.fixture
def model(service, served_model):
    service.post("/clear")
    served_model.hung_up.clear()
    return served_model


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def asking(question, **options):
    return {"messages": [user(question)], **options}


def seen_by(model):
    """The last request's messages, after the system prompt."""
    return model.requests[-1]["messages"][1:]


def events_in(reply):
    events = []
    for block in reply.text.removesuffix("\n\n").split("\n\n"):
        name, data = block.split("\n")
        events.append(json.loads(data.removeprefix("data: ")))
        assert name == f"event: {events[-1]['type']}"
    return events


def test_the_text_is_the_models_words_without_its_thinking_and_calls(service, model):
    call = {"function": {"name": "add", "arguments": {"a": 2, "b": 3}}}
    model.reply({"content": "Let me add."}, {"tool_calls": [call]})
    model.say("It is 5 \N{SNOWMAN}", thinking="Easy.")
    reply = service.post("/chat", asking("2 + 3?"))
    assert (reply.status, reply.text) == (200, "Let me add.\n\nIt is 5 \N{SNOWMAN}")
    assert reply.headers["Content-Type"] == "text/plain; charset=utf-8"
    assert seen_by(model)[-1]["content"] == "5"


def test_the_event_stream_has_every_event_and_text_cannot_forge_one(service, model):
    model.call("add", a=2, b=3)
    model.reply({"thinking": "Easy."}, {"content": "5\n\nevent: finished"})
    reply = service.post("/chat", asking("2 + 3?"), EVENTS)
    events = {event["type"]: event for event in events_in(reply) if event["type"] != "notice"}
    assert reply.headers["Content-Type"].startswith("text/event-stream")
    assert list(events) == ["asked", "called", "returned", "thinking", "text", "finished"]
    assert events["returned"]["call"]["result"]["content"][0]["text"] == "5"
    assert events["finished"]["answer"]["text"] == "5\n\nevent: finished"


def test_words_arrive_as_they_are_written_others_are_served_and_hanging_up_stops_the_model(service, model):
    model.hang("Well,")
    model.say("Quick.")
    connection = service.send("POST", "/chat", asking("Ramble."))
    with closing(connection), connection.getresponse() as response:
        assert response.read(5) == b"Well,"
        assert service.post("/chat", asking("And me?")).text == "Quick."
    wait_until(model.hung_up.is_set)
    assert service.get("/history").json == [user("And me?"), assistant("Quick.")]


def test_hanging_up_cancels_the_tool_that_the_model_called(service, model):
    log = service.project / "toy.log"
    before = len(log.read_text())
    model.call("slow", seconds=600)
    with closing(service.send("POST", "/chat", asking("Dawdle."))):
        wait_until(lambda: "slow started" in log.read_text()[before:])
    wait_until(lambda: "slow cancelled" in log.read_text()[before:])


def test_the_history_is_continued_until_it_is_cleared(service, model):
    for word in "one", "two":
        model.say(word.upper())
        service.post("/chat", asking(word))
    history = [user("one"), assistant("ONE"), user("two"), assistant("TWO")]
    assert seen_by(model) == history[:3]
    assert service.get("/history").json == history
    assert service.post("/clear").json == {"status": "cleared"}
    assert service.get("/history").json == []


def test_a_request_that_is_not_remembered_neither_sees_nor_joins_the_history(service, model):
    for word, remember in ("shared", True), ("private", False):
        model.say(word.upper())
        service.post("/chat", asking(word, remember=remember))
    assert seen_by(model) == [user("private")]
    assert service.get("/history").json == [user("shared"), assistant("SHARED")]


def test_a_clients_own_history_and_system_prompt_reach_the_model_once(service, model):
    model.say("ONE")
    model.say("TWO")
    service.post("/chat", asking("one"))
    own = [user("one"), assistant("ONE"), user("two")]
    service.post("/chat", {"messages": [{"role": "system", "content": "Shout."}, *own]})
    assert model.requests[-1]["messages"][0]["content"].startswith("Shout.")
    assert seen_by(model) == own
    assert service.get("/history").json == [*own, assistant("TWO")]


def test_a_tool_runs_unasked_unless_its_setting_is_ask(service, model):
    model.calls(("remember", {"note": "from REST"}), ("greet", {}))
    model.say("Done.")
    finished = events_in(service.post("/chat", asking("Go."), EVENTS))[-1]
    remembered, greeted = (call["result"] for call in finished["answer"]["tool_calls"])
    assert "from REST" in remembered["content"][0]["text"]
    assert greeted["isError"]
    assert '"approve"' in greeted["content"][0]["text"]


def test_a_request_may_name_any_of_the_models(service, model):
    model.install("other:latest")
    assert service.get("/models").json == ["scripted:latest", "other:latest"]
    model.say("Hello.")
    service.post("/chat", asking("Hello?", model="other"))
    assert model.requests[-1]["model"] == "other:latest"
    unknown = service.post("/chat", asking("Hello?", model="nobody"))
    assert unknown.status == 404
    assert "ollama pull nobody" in unknown.json["detail"]


@pytest.mark.parametrize("headers", [{}, EVENTS])
def test_a_failure_before_the_first_word_is_an_http_error(service, model, headers):
    model.fail("out of memory")
    reply = service.post("/chat", asking("Hello?"), headers)
    assert reply.status == 502
    assert "out of memory" in reply.json["detail"]


def test_a_later_failure_ends_the_stream_with_its_cause_and_is_not_remembered(service, model):
    for _ in range(2):
        model.reply({"content": "It is"}, end=None)
    assert service.post("/chat", asking("Hello?")).text.startswith("It is\n\n[error: Ollama stopped")
    assert (
        "Ollama stopped" in events_in(service.post("/chat", asking("Hello?"), EVENTS))[-1]["answer"]["error"]
    )
    assert service.get("/history").json == []


@pytest.mark.parametrize("messages", [[], [user(" ")], [user("Hello?"), assistant("Hi.")], ["Hello?"]])
def test_a_request_must_end_with_a_question(service, messages):
    reply = service.post("/chat", {"messages": messages})
    assert reply.status == 422
    assert reply.json["detail"].startswith("body.messages")


def test_the_number_of_messages_may_reach_its_limit_but_not_pass_it(service, model):
    model.say("Yes.")
    assert service.post("/chat", {"messages": [user("Hello?")] * MAX_MESSAGES}).text == "Yes."
    refused = service.post("/chat", {"messages": [user("Hello?")] * (MAX_MESSAGES + 1)})
    assert refused.status == 422
    assert str(MAX_MESSAGES) in refused.json["detail"]


@pytest.mark.model
def test_a_real_model_answers_by_calling_a_tool(project, ollama):
    with serving(project, "--config", write_config(project, toy=entry(tools=["add"]))) as service:
        reply = service.post("/chat", asking("Use the add tool to add 1234 and 4321."), EVENTS)
    answer = events_in(reply)[-1]["answer"]
    assert "add" in [call["tool"] for call in answer["tool_calls"]]
    assert "5555" in answer["text"].replace(",", "")
