import runpy
import sys

import pytest

from tests.support.atlases import replace

PLUGINS = """
def run(name):
    return globals()["step_" + name]()

def step_one():
    return helper()

def helper():
    return 1
"""
RUN = "import plugins; plugins.run('one')"


@pytest.fixture
def atlas(write, open_atlas):
    write({"plugins.py": PLUGINS})
    return open_atlas()


def calls(atlas, name, direction="out"):
    found = atlas.relations(name, direction=direction, relation_type="calls")
    return [(relation.to_id.partition("::")[2], relation.confidence, relation.line) for relation in found]


def test_a_traced_command_adds_what_reading_cannot_see(atlas, open_atlas):
    assert calls(atlas, "run") == []
    code, report = atlas.trace_command([sys.executable, "-c", f"{RUN}; raise SystemExit(3)"])
    assert (code, report.observed, report.added) == (3, 2, 1)
    other = open_atlas()
    assert calls(other, "run") == calls(other, "step_one", "in") == [("step_one", "observed", 2)]
    assert calls(other, "step_one") == [("helper", "resolved", 5)]
    [edge] = other.graph().get_edge_data("plugins.py::run", "plugins.py::step_one").values()
    assert edge["confidence"] == "observed"


def test_each_function_named_underscore_is_found_by_its_line(write, open_atlas):
    source = """
        from functools import singledispatch
        @singledispatch
        def norm(x): pass
        @norm.register
        def _(x: int): pass
        @norm.register
        def _(x: str):
            def inner(): globals()["norm"](1)
            inner()
        def main(): globals()["norm"]("")
        main()
    """
    write({"a.py": source})
    atlas = open_atlas()
    atlas.trace_command([sys.executable, "a.py"])
    assert calls(atlas, "a.py::main") == [("_[str]", "observed", 10)]
    assert calls(atlas, "a.py::_[str].inner") == [("_", "observed", 8)]


def test_a_traced_block_counts_even_when_it_fails(atlas, project):
    before, run = atlas.generation, runpy.run_path(str(project / "plugins.py"))["run"]
    with pytest.raises(KeyError), atlas.trace() as report:
        run("one") + run("two")
    assert (report.added, calls(atlas, "run")) == (1, [("step_one", "observed", 2)])
    assert atlas.generation != before


def test_an_observed_call_stays_until_its_code_changes(atlas, project):
    atlas.trace_command([sys.executable, "-c", RUN])
    file = project / "plugins.py"
    replace(file, "def run", "import os\n\ndef run")
    assert calls(atlas, "run") == [("step_one", "observed", 4)]
    replace(file, '"step_"', '"stage_"')
    assert calls(atlas, "run") == []
    replace(file, '"stage_"', '"step_"')
    assert calls(atlas, "run") == [("step_one", "observed", 4)]


def test_calls_in_a_file_that_was_edited_during_the_run_do_not_count(atlas):
    edit = "open('plugins.py', 'w').write('def run(name): ...\\ndef step_one(): ...')"
    atlas.trace_command([sys.executable, "-c", f"{RUN}; {edit}"])
    assert calls(atlas, "run") == []


def test_forgetting_drops_only_old_traces_of_code_that_has_changed(atlas, project, clock):
    atlas.trace_command([sys.executable, "-c", RUN])
    replace(project / "plugins.py", "return 1", "return 2")
    clock.pass_days(91)
    atlas.forget()
    replace(project / "plugins.py", "return 2", "return 1")
    assert atlas.status()["observed_relations"] == 1
    assert calls(atlas, "run") == [("step_one", "observed", 2)]


OPENER = """
import os, pathlib, sys, plugins
def copy(source, target):
    text = pathlib.Path(source).read_text()
    with open("draft", "w") as file:
        file.write(text)
    os.replace("draft", target)
    open(".cache", "w").close(), open(os.devnull).close(), open(plugins.__file__).close()
    try:
        open("missing.csv")
    except OSError:
        pass
"""


def traced_files(atlas):
    found = [each for type in ("reads", "writes") for each in atlas.relations("copy", relation_type=type)]
    return {
        (each.from_id, each.type, each.to_id, each.line) for each in found if each.confidence == "observed"
    }


@pytest.mark.parametrize("in_process", [False, True])
def test_the_files_that_a_run_opened_are_kept(atlas, write, open_atlas, monkeypatch, in_process):
    root = write({"opener.py": OPENER + "copy('data/a.csv', 'b.csv')", "data/a.csv": "1"})
    monkeypatch.chdir(root)
    if in_process:
        monkeypatch.syspath_prepend(root)
        monkeypatch.setitem(sys.modules, "plugins", runpy)
        with atlas.trace():
            runpy.run_path("opener.py")
    else:
        atlas.trace_command([sys.executable, "opener.py"])
    assert traced_files(open_atlas()) == {
        ("opener.py::copy", "reads", "data/a.csv", 3),
        ("opener.py::copy", "writes", "b.csv", 6),
    }
    assert {each.type for each in atlas.relations("copy")} == {"calls", "depends_on"}
    assert atlas.graph().nodes["b.csv"]["type"] == atlas.graph("copy").nodes["b.csv"]["type"] == "data"
    assert "opener.py::copy" in {each.from_id for each in atlas.relations(str(root / "b.csv"))}
    replace(root / "opener.py", "missing", "absent")
    assert traced_files(atlas) == set()
