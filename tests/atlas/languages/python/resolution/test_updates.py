"""After any series of changes, the resolver's edges are those of a fresh start."""

import random

import pytest

from atlas_memory.languages.python.resolution import run
from tests.support import programs
from tests.support.linking import Linked


def fresh_links(texts):
    return Linked(texts).links


def check_series(versions):
    kept = Linked()
    for texts in versions:
        kept.update(texts)
        assert kept.links == fresh_links(texts)


def drawn_versions(seed, count=12):
    chance = random.Random(seed)
    versions = [programs.program(chance)]
    for _ in range(count):
        is_revert = chance.random() < 0.2
        versions.append(chance.choice(versions) if is_revert else programs.change(chance, versions[-1]))
    return [{path: "\n".join(lines) for path, lines in files.items()} for files in versions]


@pytest.mark.parametrize("seed", range(40))
def test_drawn_programs(seed):
    check_series(drawn_versions(seed))


def test_flask_as_its_files_go_and_come_back(flask_project):
    files = sorted(flask_project.glob("flask/**/*.py"))
    whole = {file.relative_to(flask_project).as_posix(): file.read_text(encoding="utf-8") for file in files}
    chance = random.Random(1)
    gaps = [chance.sample(sorted(whole), 2) for _ in range(3)]
    check_series([whole, *({path: whole[path] for path in whole if path not in gap} for gap in gaps), whole])


def test_running_only_the_steps_that_a_change_reaches_equals_running_all(monkeypatch):
    drawn = [drawn_versions(seed, count=0)[0] for seed in range(60)]
    sparing = [fresh_links(texts) for texts in drawn]
    run_again = run.Run.run_again
    monkeypatch.setattr(run.Run, "run_again", lambda self, _: run_again(self, set(range(len(self.steps)))))
    assert [fresh_links(texts) for texts in drawn] == sparing


def test_an_edit_that_no_other_file_can_see_loads_no_other():
    before = {"a.py": "def f(): ...\ndef g(): ...", "b.py": "from a import f\nf()"}
    kept = Linked(before)
    assert kept.update(before | {"a.py": "def h(): ...\ndef f(): g()\ndef g(): ..."}) == {"a.py"}
    assert kept.read == set()


def test_a_new_constructor_leaves_unrelated_classes_alone():
    before = {"a.py": "class A: ...", "b.py": "class B:\n def __init__(self): ...\nB()"}
    kept = Linked(before)
    kept.update(before | {"a.py": "class A:\n def __init__(self): ..."})
    assert kept.read == set()


def test_moving_code_only_shifts_its_lines():
    before = {"a.py": "from b import g\ndef f(): g()", "b.py": "def g(): ..."}
    kept = Linked(before)
    state = dict(kept.state)
    kept.update(before | {"a.py": f"# A comment\n{before['a.py']}"})
    assert kept.links["a.py"].edges["a.py::f", "b.py::g", "calls"] == ("resolved", ((None, 3),))
    assert (kept.state, kept.read) == (state, set())
