import os
from collections import defaultdict
from types import SimpleNamespace

import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dirt_kernel.errors import DirtError
from dirt_kernel.notebook.mentions import MOST_MENTIONS, completions, look_up, mentioned

SECRET = "correct-horse"
VARIABLES = {
    "a": 1,
    "b": 2,
    "os": os,
    "runs": pandas.DataFrame({"mass": [1.5, 2.5], "dry mass": [1, 2]}),
    "model": SimpleNamespace(encoder=SimpleNamespace(layers=[16, 32]), api_key=SECRET),
    "cfg": {"lr": 0.01, "a]b": 3, "db": {"password": SECRET}},
    "password": SECRET,
    "copied": f"it is {SECRET}",
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    root = tmp_path / "project"
    (root / "data").mkdir(parents=True)
    for name in "data/runs.csv", "runs.csv", "runs-2.csv", "my notes.txt", "../outside.txt":
        (root / name).write_text("dose,effect\n1,2\n")
    monkeypatch.chdir(root)
    return root


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Is @model.encoder.layers[-1] too small?", ["model.encoder.layers[-1]"]),
        (
            """(@cfg["lr"], @cfg['a]b'] and @runs["dry mass"].)""",
            ['cfg["lr"]', "cfg['a]b']", 'runs["dry mass"]'],
        ),
        ("@runs.iloc[:1, 0]; @runs.loc[0, ['mass']]", ["runs.iloc[:1, 0]", "runs.loc[0, ['mass']]"]),
        ("@runs's @runs-based **@a**/@b, @a+@b...", ["runs", "a", "b"]),
        ("@runs.head()", ["runs.head", "runs"]),
        ("See @data/runs.csv, @runs.csv: @runs-2.csv.", ["data/runs.csv", "runs.csv", "runs-2.csv"]),
        ('@"my notes.txt" in @data/ or @./data?', ['"my notes.txt"', "data/", "./data"]),
        ("$runs costs $5 in $HOME", ["runs"]),
        ("me@a.org, a @ b, a@b, x[0]@w, example.org/@me, `@a`, $a$, @ or @3pm", []),
        ("```python\n@a\ndef f(): ...\n```", []),
        ("Why?\n@torch.no_grad()\n@cache\ndef f(x):\n    return @b", ["b"]),
    ],
)
def test_references_are_found_in_prose(text, expected):
    found, notices = mentioned(text, VARIABLES)
    assert (list(found), notices) == (expected, [])


@pytest.mark.parametrize(
    ("reference", "expected"),
    [("model.encoder.layers[1]", "an int: 32"), ("runs.mass", "1.5 to 2.5"), ("runs.csv", "dose, effect")],
)
def test_the_part_that_is_named_is_described(reference, expected):
    assert expected in look_up(reference, VARIABLES)


@pytest.mark.parametrize(
    ("reference", "hint", "sent"),
    [
        ("modle", "Did you mean 'model'?", []),
        ("model.encoder.layer", "Did you mean 'layers'?", ["model.encoder"]),
        ("runs['mas']", "Did you mean 'mass'?", ["runs"]),
        ("model.encoder.layers[5]", "IndexError", ["model.encoder.layers"]),
        ("data/run.csv", "Did you mean 'data/runs.csv'?", []),
        ("cfg[print(1)]", "is not evaluated", []),
        ("In[99]", "No cell 99", []),
    ],
)
def test_an_unknown_reference_gets_a_notice(reference, hint, sent):
    found, [notice] = mentioned(f"What of @{reference}?", VARIABLES)
    assert notice.startswith(f"@{reference} was not sent.")
    assert hint in notice
    assert list(found) == sent


@pytest.mark.parametrize(
    "reference", ["items.pop()", "items[items.pop()]", "counts['x']", "", "a\0", "a" * 999]
)
def test_looking_changes_nothing(reference):
    variables = {"items": [0, 1], "counts": defaultdict(int)}
    with pytest.raises(DirtError) as error:
        look_up(reference, variables)
    assert "\n" not in str(error.value)
    assert variables == {"items": [0, 1], "counts": {}}


@pytest.mark.parametrize(
    "reference",
    ["password", "password[:8]", "model.api_key", "cfg['db']['password']", "copied", "os.environ['LAB']"],
)
def test_a_secret_is_not_reached(reference, monkeypatch):
    monkeypatch.setenv("LAB", SECRET)
    assert "correct" not in look_up(reference, VARIABLES)


def test_files_outside_a_folder_are_refused(project):
    (project / "link.txt").symlink_to(project.parent / "outside.txt")
    (project / "up").symlink_to(project.parent)
    for name in "../outside.txt", str(project.parent / "outside.txt"), "link.txt", "up/outside.txt", "..":
        assert look_up(name, {})
        with pytest.raises(DirtError, match="outside the project"):
            look_up(name, {}, inside=project)
    assert "dose" in look_up("data/../my notes.txt", {}, inside=project)


def test_a_question_has_a_limit_of_references():
    variables = {f"v{number}": number for number in range(100)}
    found, [notice] = mentioned(" ".join(f"@{name}" for name in variables), variables)
    assert len(found) == MOST_MENTIONS
    assert "of 100 references" in notice


PIECES = [*"@@@$.[]()\"'/~:- \n\0é0", "runs", "cfg", "model", "data", "In", "Out", "None", "x" * 300]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_can_be_asked_and_completed(text):
    found, notices = mentioned(f"@{text}", VARIABLES)
    assert all(reference in text for reference in found)
    assert not any("\n" in notice for notice in notices)
    start, _ = completions(f"@{text}")
    assert start == len(text) + 1 or f"@{text}"[start - 1] == "@"
