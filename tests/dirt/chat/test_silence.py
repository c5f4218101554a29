import pytest

from dirt_kernel.chat import silence
from dirt_kernel.errors import ModelError


@pytest.mark.parametrize("base_url", ["", "http://{}/v1"])
def test_a_model_that_hangs_is_given_up_on_with_the_cause(bench, scripted, base_url):
    bench.settings.base_url, bench.settings.timeout = base_url.format(scripted.host), 0.2
    scripted.hang()
    with pytest.raises(ModelError, match=r"after 0.2 s of waiting for scripted:latest to load.*\.timeout"):
        bench.ask("Hi")


def test_a_wait_is_shown_but_not_kept(bench, scripted, monkeypatch):
    monkeypatch.setattr(silence, "FIRST_REPORT_SECONDS", 0.01)
    scripted.reply({"content": "One, "}, {"content": "two."}, delay=0.3)
    events = []
    assert bench.ask("Hi", on_event=events.append).text == "One, two."
    waits = [event.text for event in events if event.type == "waiting"]
    assert (
        waits[0]
        == "Waiting for scripted:latest to load and read the question: silent for 0.01 s, of at most 900."
    )
    assert [event.type for event in bench.conversation.turns[0].events if event.type != "notice"] == ["text"]
