import pytest
from pydantic import BaseModel

from dirt_kernel import Conversation
from dirt_kernel.errors import ModelError


class Count(BaseModel):
    n: int


def interrupt(event):
    if event.type == "text":
        raise KeyboardInterrupt


@pytest.fixture(autouse=True)
def no_tools(bench, scripted):
    bench.settings.muted_servers = {"toy"}
    scripted.install("other:latest")


def test_an_answer_outlasts_a_retry_that_fails_is_interrupted_or_says_nothing(bench, scripted):
    scripted.say("Good.")
    good = bench.ask("Well?")
    scripted.reply({"content": "Half"}, end=None)
    with pytest.raises(ModelError):
        bench.retry()
    for _ in range(3):
        scripted.say("")
    assert bench.retry().text == ""
    scripted.hang("Half")
    with pytest.raises(KeyboardInterrupt):
        bench.retry(on_event=interrupt)
    scripted.say("More.")
    more = bench.ask("And?")
    assert [turn.answer for turn in bench.conversation.turns] == [good, more]


def test_a_retry_keeps_the_model_and_the_schema_also_in_a_saved_conversation(bench, scripted, tmp_path):
    for n in range(3):
        scripted.say(f'{{"n": {n}}}')
    bench.ask("How many?", model="other", schema=Count)
    assert bench.retry().data == Count(n=1)
    bench.save_conversation(tmp_path / "talk.json")
    bench.load_conversation(tmp_path / "talk.json")
    assert bench.retry().data == {"n": 2}
    assert [(r["model"], bool(r["format"])) for r in scripted.requests] == [("other:latest", True)] * 3


def test_a_model_chosen_since_answers_the_retry(bench, scripted):
    for _ in range(3):
        scripted.say("So.")
    bench.ask("Well?", model="scripted")
    assert bench.retry(model="other").model == "other:latest"
    bench.settings.model = "scripted"
    assert bench.retry().model == "scripted:latest"


def test_a_retry_in_another_conversation_asks_that_ones_question(bench, scripted):
    for reply in "Shared.", "Old.", "New.":
        scripted.say(reply)
    bench.ask("Here?")
    bench.ask("There?", conversation=(other := Conversation()))
    bench.retry(conversation=other)
    assert [message["content"] for message in other.messages()] == ["There?", "New."]
