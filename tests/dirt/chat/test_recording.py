"""Recordings and saved conversations."""

import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dirt_kernel import Conversation, DirtError, Workbench
from dirt_kernel.errors import ReplayError, UnknownNameError

FORMATS = Path(__file__).parents[2] / "formats"
RECORDING, CONVERSATION = FORMATS / "recording-1.json", FORMATS / "conversation-1.json"


@pytest.fixture
def bare(project):
    """A workbench that knows no toy server, and whose model would refuse to answer."""
    with Workbench() as bench:
        yield bench


def test_the_same_call_replays_each_of_its_results_in_order(bench, bare, tmp_path):
    bench.record(tmp_path / "run.json")
    live = [bench.call("toy", "remember", {"note": "again"}).data for _ in range(3)]
    with pytest.raises(UnknownNameError):
        bench.call("toy", "nothing")
    bare.replay(tmp_path / "run.json")
    assert [bare.call("toy", "remember", {"note": "again"}).data for _ in range(3)] == live
    with pytest.raises(UnknownNameError, match="replayed"):
        bare.call("toy", "nothing")
    with pytest.raises(ReplayError, match=r'arguments is \{"note": "new"\}, but was \{"note": "again"\}'):
        bare.call("toy", "remember", {"note": "new"})


def test_a_cell_that_runs_again_replaces_its_steps(bench, tmp_path):
    bench.record(tmp_path / "run.json")
    for cell, text in ("a", "old"), ("b", "second"), ("a", "first"):
        bench.begin_cell(cell)
        bench.call("toy", "echo", {"text": text})
    steps = json.loads((tmp_path / "run.json").read_text())["steps"]
    assert [step["request"]["arguments"]["text"] for step in steps] == ["first", "second"]


@pytest.mark.parametrize("name", ["run.json", "talk.json", "talk.md"])
def test_secrets_stay_out_of_files(bench, scripted, tmp_path, monkeypatch, name):
    monkeypatch.setenv("SOME_API_KEY", "hunter2-hunter2")
    bench.record(tmp_path / "run.json")
    scripted.call("echo", text="hunter2-hunter2")
    scripted.say("It is hunter2-hunter2.")
    bench.ask("What is the key?")
    for talk in "talk.json", "talk.md":
        bench.save_conversation(tmp_path / talk)
    assert "What is the key?" in (tmp_path / name).read_text()
    assert "hunter2" not in (tmp_path / name).read_text()


def test_recording_never_overwrites_a_file_of_another_kind(bare, project):
    (project / "results.json").write_text("[1]")
    with pytest.raises(ReplayError, match="not a dirt-recording"):
        bare.record("results.json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_recording_of_version_1_replays_however_it_was_saved(bare, project, encoding):
    (project / "run.json").write_text(RECORDING.read_text("utf-8"), encoding, newline="\r\n")
    bare.replay("run.json")
    assert [tool.name for tool in bare.list_tools("toy")][:2] == ["add", "echo"]
    assert bare.call("toy", "add", {"a": 1, "b": 2}).data == 3
    answer = bare.ask("Qué es 2 + 2?")
    assert (answer.text, answer.thinking, answer.replayed) == ("Es 4.", "Fácil.", True)
    assert answer.tool_calls[0].result.data == 4


def test_a_conversation_of_version_1_opens_whole(tmp_path):
    conversation = Conversation.load(CONVERSATION)
    assert conversation.turns[0].answer.tool_calls[0].result.data == 4
    conversation.save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_bytes()) == json.loads(CONVERSATION.read_bytes())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": "dirt-recording", "version": 99}', "Upgrade Dirt"),
        ('{\n<<<<<<< HEAD\n"format": 1', "line 2"),
        ("", "line 1"),
    ],
)
def test_an_unreadable_recording_names_the_cause(bare, project, text, cause):
    (project / "run.json").write_text(text)
    with pytest.raises(ReplayError, match=cause):
        bare.replay("run.json")


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        if key != "input_schema":
            yield value, key
            yield from places(value[key])


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.randoms(use_true_random=False), st.sampled_from([None, 1, "x", [], [1], {}, {"type": "text"}]))
def test_a_damaged_recording_replays_or_is_refused_in_words(bare, project, random, damage):
    document = json.loads(RECORDING.read_bytes())
    holder, key = random.choice(list(places(document)))
    holder[key] = damage
    (project / "run.json").write_text(json.dumps(document))
    with suppress(DirtError):
        bare.clear()
        bare.replay("run.json")
        for shown in (
            bare.list_tools("toy"),
            bare.call("toy", "add", {"a": 1, "b": 2}),
            bare.ask("Qué es 2 + 2?"),
        ):
            assert isinstance(shown._repr_html_(), str)
