"""Recordings: a replay equals its run, and nothing that was recorded is lost."""

import json
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from dirt_kernel import Conversation, DirtError
from dirt_kernel.chat.conversation import files
from dirt_kernel.chat.conversation.recording import read_steps
from dirt_kernel.errors import ModelError, ReplayError, UnknownNameError
from dirt_kernel.files import write_text

FORMATS = Path(__file__).parents[3] / "formats"
RECORDING = FORMATS / "recording-1.json"


def recorded(path):
    document = json.loads(path.read_bytes())
    return document["steps"] + document.get("earlier", [])


def run_cell(bench, cell, *texts):
    bench.begin_cell(cell)
    results = [bench.call("toy", "echo", {"text": text}).text for text in texts]
    bench.end_cell()
    return results


def echoed(path):
    return [step["request"]["arguments"]["text"] for step in recorded(path)]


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
        run_cell(bench, cell, text)
    assert echoed(tmp_path / "run.json") == ["first", "second"]


def test_recording_again_keeps_what_is_not_taken_again(bench, tmp_path):
    bench.record(path := tmp_path / "run.json")
    run_cell(bench, "a", "one"), run_cell(bench, "b", "two", "three"), run_cell(bench, "c", "four")
    bench.record(path)
    bench.begin_cell("b")
    bench.call("toy", "echo", {"text": "two"})
    assert sorted(echoed(path)) == ["four", "one", "three", "two"]  # as a killed kernel leaves it
    bench.end_cell(succeeded=False)
    run_cell(bench, "a")
    assert sorted(echoed(path)) == ["four", "one", "three", "two"]
    run_cell(bench, "b", "new")
    assert sorted(echoed(path)) == ["four", "new", "one"]
    bench.record(path, force=True)
    run_cell(bench, "c", "alone")
    assert echoed(path) == ["alone"]


@pytest.mark.parametrize("cell", ["", "a", "vscode-notebook-cell:/home/me/a.ipynb#W1s"])
def test_a_run_that_is_recorded_again_and_again_replays_its_last(bench, bare, tmp_path, cell):
    for _ in range(3):
        bench.begin_cell(cell)
        bench.record(path := tmp_path / "run.json")
        live = [bench.call("toy", "remember", {"note": "again"}).data for _ in range(2)]
        bench.go_live()
    bare.replay(path)
    assert [bare.call("toy", "remember", {"note": "again"}).data for _ in range(2)] == live
    assert len(recorded(path)) == 2
    assert "/home/me" not in path.read_text()


def test_two_stretches_of_one_cell_are_both_kept(bench, tmp_path):
    bench.begin_cell("a")
    for text in "one", "two":
        bench.go_live()
        bench.record(tmp_path / "run.json")
        bench.call("toy", "echo", {"text": text})
    bench.end_cell()
    assert sorted(echoed(tmp_path / "run.json")) == ["one", "two"]


@pytest.mark.parametrize("cell", ["", "a"])
@pytest.mark.parametrize("is_silent", [False, True])
def test_a_failing_model_replaces_no_answer(bench, bare, scripted, tmp_path, cell, is_silent):
    scripted.say("Good.")
    for _ in range(3 * is_silent):
        scripted.say("")
    for _ in range(2):
        bench.clear()
        bench.record(tmp_path / "run.json")
        bench.begin_cell(cell)
        with suppress(ModelError):
            bench.ask("Well?")
        bench.end_cell()
    bare.replay(tmp_path / "run.json")
    assert bare.ask("Well?").text == "Good."


@pytest.mark.parametrize("after_a_restart", [False, True])
@pytest.mark.parametrize("names_cells", [False, True])
@pytest.mark.parametrize("reworded", "abc")
def test_a_notebook_with_a_reworded_cell_replays(
    bench, bare, scripted, tmp_path, reworded, names_cells, after_a_restart
):
    def ask(bench, cell, question):
        if names_cells or not bench.replaying:
            bench.begin_cell(cell)
        return bench.ask(question, key=cell).text

    def record(cell, question):
        scripted.say(f"{question}!")
        shown[cell] = question, ask(bench, cell, question)

    shown = {}
    bench.record(tmp_path / "run.json")
    for cell in "abc":
        record(cell, cell)
    if after_a_restart:
        bench.clear()
        bench.record(tmp_path / "run.json")
    record(reworded, "new")
    bench.end_cell()
    bare.replay(tmp_path / "run.json")
    assert {cell: (question, ask(bare, cell, question)) for cell, (question, _) in shown.items()} == shown


def test_a_question_is_not_answered_as_it_was_after_another(bench, bare, scripted, tmp_path):
    bench.record(tmp_path / "run.json")
    for question in "Cats?", "Why?", "Dogs?":
        scripted.say("So.")
        bench.ask(question, conversation=Conversation() if question == "Dogs?" else None)
    bare.replay(tmp_path / "run.json")
    bare.ask("Dogs?")
    with pytest.raises(ReplayError, match=r'previous question is "Dogs\?", but was "Cats\?"'):
        bare.ask("Why?")


def test_calls_that_ended_out_of_order_each_replay_once(bench, bare, tmp_path):
    bench.record(tmp_path / "run.json")
    live = [bench.call("toy", "remember", {"note": note}).data for note in "aab"]
    bare.replay(tmp_path / "run.json")
    assert [bare.call("toy", "remember", {"note": note}).data for note in "baa"] == [live[2], *live[:2]]


def test_a_recording_of_any_size_opens_and_another_large_file_is_not_read(bench, bare, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_MOST_BYTES_READ_ON_TRUST", 1000)
    bench.record(tmp_path / "run.json")
    live = run_cell(bench, "a", "long " * 1000)
    bare.replay(tmp_path / "run.json")
    assert run_cell(bare, "a", "long " * 1000) == live
    (tmp_path / "weights.bin").write_bytes(b"\xff" * 2000)
    with pytest.raises(ReplayError, match="not a dirt-recording"):
        bare.replay(tmp_path / "weights.bin")


def test_a_crash_in_the_middle_of_a_step_loses_only_that_step(bench, tmp_path):
    bench.record(path := tmp_path / "run.json")
    run_cell(bench, "a", "one", "two", "très")
    whole = path.read_bytes()
    for end in range(whole.rindex(b"\n  },") + 4, whole.rindex(b"\n  }")):
        path.write_bytes(whole[:end])
        assert [step["request"]["arguments"]["text"] for step in read_steps(path)[0]] == ["one", "two"]


def test_a_long_run_that_is_recorded_again_is_not_rewritten_at_each_step(bench, tmp_path, monkeypatch):
    writes = []
    monkeypatch.setattr(files, "write_text", lambda *given: writes.append(write_text(*given)))
    bench.record(tmp_path / "run.json")
    for cell in "aba":
        run_cell(bench, cell, *map(str, range(20)))
    assert (len(writes), len(recorded(tmp_path / "run.json"))) == (3, 40)


def test_what_another_program_writes_meanwhile_is_kept(bench, tmp_path):
    bench.record(path := tmp_path / "run.json")
    run_cell(bench, "a", "one")
    path.write_bytes(RECORDING.read_bytes())
    run_cell(bench, "b", "two")
    assert recorded(path)[1:] == recorded(RECORDING)
    path.write_text("notes")
    with pytest.raises(ReplayError, match="would be lost"):
        run_cell(bench, "c", "three")
    bench.go_live()
    assert path.read_text() == "notes"


@pytest.mark.parametrize(("text", "force"), [("", False), ("\r\n", False), ("[1]", True)])
def test_a_file_of_another_kind_is_recorded_over_only_by_force(bench, tmp_path, text, force):
    (path := tmp_path / "results.json").write_text(text)
    if force:
        with pytest.raises(ReplayError, match=r"not a dirt-recording.*--force"):
            bench.record(path)
    bench.record(path, force=force)
    assert run_cell(bench, "a", "one") == echoed(path)


WORDS = st.sampled_from(["name", "1024", "postgres", "dog", "cat", "***", "token: dog", "é\r\n日本"])
STEPS = st.tuples(st.sampled_from(["text", "token", "sort_key", "count", "fail", "ask"]), WORDS)
CELLS = st.dictionaries(st.sampled_from("abcd"), st.lists(STEPS, min_size=1, max_size=3), min_size=1)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(CELLS, st.booleans(), st.booleans()), min_size=1, max_size=3))
@example([({"a": [("count", "")] * 2}, True, True), ({"a": [("count", "")]}, False, True)])
def test_a_replay_equals_its_run(bench, bare, scripted, tmp_path, monkeypatch, runs):
    """Each run is a notebook's cells, recorded over the runs before it, with or without the cells' ids."""
    for name, value in ("SORT_KEY", "name"), ("MAX_TOKEN", "1024"), ("POSTGRES_PASSWORD", "postgres"):
        monkeypatch.setenv(name, value)
    (path := tmp_path / "run.json").unlink(missing_ok=True)
    serial = count()

    def take(bench, kind, word):
        if kind == "ask":
            if not bench.replaying:
                scripted.call("echo", text=word)
                scripted.say(f"{word} {next(serial)}")
            return {**bench.ask(word).to_json(), "replayed": None}
        if kind == "count":
            return bench.call("toy", "remember", {"note": "n"}).data.count("n")
        if kind == "fail":
            with pytest.raises(UnknownNameError):
                bench.call("toy", word)
            return None
        return bench.call("toy", "echo", {"text": word, kind: word}).to_wire()

    def run(bench, cells, names_cells):
        bench.clear()
        shown = []
        for cell, steps in cells.items():
            if names_cells:
                bench.begin_cell(cell)
            shown += [take(bench, *step) for step in steps]
        bench.end_cell()
        return shown

    for cells, recording_names_cells, replay_names_cells in runs:
        bench.record(path)
        live = run(bench, cells, recording_names_cells)
        bench.go_live()
        bare.replay(path)
        assert run(bare, cells, replay_names_cells) == live


def test_version_1_replays_with_its_masked_words_and_its_retry_without_options(bare, project):
    document = json.loads(RECORDING.read_bytes())
    call, ask = document["steps"][-2:]
    call["request"]["arguments"] = {"query": "sort by *** [a]", "token": "***", "db": "Pwd=hunter2;"}
    retry = json.loads(json.dumps(ask).replace("Es 4.", "Cuatro."))
    ask["request"]["model"] = "other"
    document["steps"].append(retry)
    (project / "run.json").write_text(json.dumps(document))
    bare.replay("run.json")
    arguments = {"query": "sort by name [a]", "token": "dog", "db": "Pwd=hunter2;"}
    assert bare.call("toy", "add", arguments).data == 3
    assert [bare.ask("Qué es 2 + 2?", model="other").text, bare.retry().text] == ["Es 4.", "Cuatro."]
    with pytest.raises(ReplayError, match="differs"):
        bare.call("toy", "add", {**arguments, "query": "sort by name a"})


def test_a_recording_of_version_2_replays(bare):
    bare.replay(FORMATS / "recording-2.json")
    assert bare.call("toy", "add", {"a": 1, "b": 2}).data == 3
    bare.begin_cell("first")
    assert bare.call("toy", "echo", {"text": "in", "password": "another"}).text == "in"
    assert bare.call("toy", "echo", {"text": "was hunter2"}).text == "was ***"
    assert bare.ask("How many?", schema={"type": "integer"}).data == 4


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_recording_of_version_1_replays_however_it_was_saved(bare, project, encoding):
    (project / "run.json").write_text(RECORDING.read_text("utf-8"), encoding, newline="\r\n")
    bare.replay("run.json")
    assert [tool.name for tool in bare.list_tools("toy")][:2] == ["add", "echo"]
    assert bare.call("toy", "add", {"a": 1, "b": 2}).data == 3
    answer = bare.ask("Qué es 2 + 2?")
    assert (answer.text, answer.thinking, answer.replayed) == ("Es 4.", "Fácil.", True)
    assert answer.tool_calls[0].result.data == 4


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
