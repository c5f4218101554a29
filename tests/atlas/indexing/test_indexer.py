"""The index follows the files, whatever happens to them or to the process."""

import json
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest

from atlas_memory import platforms
from atlas_memory.errors import AtlasError
from atlas_memory.indexing import indexer, workers
from atlas_memory.indexing.linking import Linker
from atlas_memory.storage import vector_cache
from tests.support.indexes import contents, fresh_contents, opened

CALLER = "from b import g\ndef f(): g()\n"
CALLEE = "def g(): ...\n"


@pytest.fixture
def open_indexer(project, tmp_path):
    """Each call gives another Indexer on the same index, as another process would have."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(opened(project, tmp_path / "index.db", **options))


@pytest.fixture
def many_files(write, monkeypatch):
    """Enough for two workers, on any machine."""
    monkeypatch.setattr(platforms, "allowed_cores", lambda: 2)
    return write({f"m{n}.py": f"import m{n + 1}\ndef f(): m{n + 1}.f()" for n in range(70)})


def calls(index):
    return {(start, end) for start, end, type, *_ in index.all_relations() if type == "calls"}


def notebook(*cells):
    listed = [
        {"cell_type": "markdown" if cell.startswith("# ") else "code", "source": cell} for cell in cells
    ]
    return json.dumps({"nbformat": 4, "cells": listed})


def test_all_five_types_of_entity_are_stored(write, open_indexer):
    write({"p/__init__.py": '"""A package."""', "p/a.py": "import os\nX = 1\nclass A:\n def f(self): ..."})
    index, subject = open_indexer()
    report = subject.refresh()
    assert {entity.id: entity.type for entity in index.entities()} == {
        "os": "module",
        "p/": "module",
        "p/__init__.py": "file",
        "p/a.py": "file",
        "p/a.py::X": "variable",
        "p/a.py::A": "class",
        "p/a.py::A.f": "function",
    }
    assert (report.files, report.changed, report.entities, report.relations) == (2, 2, 7, 6)
    assert index.find("p").docstring == "A package."


def test_an_empty_project_has_a_complete_index(open_indexer):
    index, subject = open_indexer()
    assert (subject.refresh().files, index.complete) == (0, True)


def test_only_what_changed_is_read_again(write, open_indexer):
    write({"a.py": CALLER, "b.py": CALLEE})
    index, subject = open_indexer()
    subject.refresh()
    generation = index.generation
    assert (subject.refresh().changed, open_indexer()[1].refresh().changed) == (0, 0)
    assert index.generation == generation

    write({"b.py": "def h(): ..."})
    report = subject.refresh()
    assert (report.changed, report.unresolved_calls, calls(index)) == (1, 1, set())
    assert index.generation > generation

    write({"b.py": CALLEE})
    subject.refresh()
    assert calls(index) == {("a.py::f", "b.py::g")}


def test_a_change_that_another_process_indexed_can_be_undone(write, open_indexer):
    write({"a.py": CALLER, "b.py": CALLEE, "c.py": CALLEE})
    (index, ours), (_, theirs) = open_indexer(), open_indexer()
    write({"b.py": "from c import g"})
    ours.refresh()
    write({"b.py": CALLEE})
    theirs.refresh()
    write({"b.py": "from c import g"})
    ours.refresh()
    assert calls(index) == {("a.py::f", "c.py::g")}


def test_a_new_project_file_alone_changes_the_edges(write, open_indexer):
    write({"lib/src/b/__init__.py": CALLEE, "app/a.py": CALLER})
    index, subject = open_indexer()
    subject.refresh()
    assert calls(index) == set()
    write({"lib/setup.cfg": ""})
    subject.refresh()
    assert calls(index) == {("app/a.py::f", "lib/src/b/__init__.py::g")}


def test_a_notebook_is_source(write, open_indexer):
    cells = (
        "# Title",
        "%matplotlib inline\n!ls\nfrom b import g",
        "%%time\n\ndef f():\n    g()",
        "%time f()",
    )
    write({"b.py": CALLEE, "notebooks/n.ipynb": notebook(*cells)})
    index, subject = open_indexer()
    subject.refresh()
    defined = index.find("f")
    assert (defined.id, defined.cell, defined.line_start, defined.line_end) == (
        "notebooks/n.ipynb::f",
        3,
        3,
        4,
    )
    assert calls(index) == {(defined.id, "b.py::g"), ("notebooks/n.ipynb", defined.id)}
    assert index.problems() == {}
    places = [(relation.type, relation.cell, relation.line) for relation in index.relations(defined.id)]
    assert places == [("calls", 3, 4), ("depends_on", None, None), ("calls", 4, 1)]


def test_a_broken_cell_spares_the_others(write, open_indexer):
    write({"n.ipynb": notebook("def f(): ...", "x = 1\nprint(x, [", "if x:\n    f()")})
    index, subject = open_indexer()
    subject.refresh()
    assert calls(index) == {("n.ipynb", "n.ipynb::f")}
    assert index.problems() == {"n.ipynb": "syntax error at line 2 of cell 2"}


def test_a_higher_size_limit_lets_a_notebook_in(write, open_indexer):
    write({"n.ipynb": notebook(CALLEE * 10)})
    assert open_indexer(max_bytes=50)[1].refresh().skipped == 1
    assert open_indexer(max_bytes=500)[1].refresh().skipped == 0


def test_files_that_cannot_be_used_are_listed(write, project, open_indexer):
    write({"deep.py": f"x = {'[' * 500}{']' * 500}", "bad.ipynb": "{", "half.py": "f(", "a::b.py": CALLEE})
    (project / "binary.py").write_bytes(b"\0\1")
    (project / "loop").symlink_to(project)
    index, subject = open_indexer()
    report = subject.refresh()
    assert (report.files, report.skipped, report.partial) == (1, 5, 1)
    problems = index.problems()
    assert problems["deep.py"] == "nested more than 120 levels deep"
    assert problems.keys() == {"deep.py", "bad.ipynb", "half.py", "a::b.py", "binary.py", "loop"}
    assert subject.refresh().changed == 0


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("    ", "\t").encode(),
        lambda text: text.replace("#", "# coding: latin-1").encode("latin-1"),
    ],
)
def test_a_file_indexes_alike_however_it_is_saved(project, open_indexer, save):
    (project / "größe.py").write_bytes(save('#\ndef café():\n    """Süß."""\n    café()\n'))
    index, subject = open_indexer()
    subject.refresh()
    found = index.find("café")
    assert (found.id, found.docstring, found.line_start, found.line_end) == ("größe.py::café", "Süß.", 2, 4)
    assert calls(index) == {(found.id, found.id)}


def test_workers_give_what_one_process_gives(many_files, open_indexer):
    (many_files / "pickle.py").write_text("raise SystemExit('the project was imported')")
    index, subject = open_indexer(workers=2)
    subject.refresh()
    assert contents(index) == fresh_contents(many_files)
    assert len(calls(index)) == 69


def test_workers_survive_being_suspended_in_mid_write(many_files, write, open_indexer, monkeypatch):
    write({f"m{n}.py": "".join(f"def f{k}(): ...\n" for k in range(200)) for n in range(70)})
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    monkeypatch.setattr(workers, "PIPE_BYTES", 4096)

    def suspend_and_resume(stage, done, total):
        if stage == "reading" and done <= 5:
            for action in ("suspend", "resume"):
                time.sleep(0.05)
                for child in psutil.Process().children():
                    if workers.__name__ in child.cmdline():
                        getattr(child, action)()

    index, subject = open_indexer(workers=2)
    subject.refresh(suspend_and_resume)
    assert contents(index) == fresh_contents(many_files)


def test_a_worker_that_dies_is_reported(many_files, open_indexer, monkeypatch):
    monkeypatch.setattr(sys, "executable", shutil.which("false"))
    with pytest.raises(AtlasError, match=r"worker ended with code 1.*ATLAS_WORKERS=1"):
        open_indexer(workers=2)[1].refresh()


KILLED = """
import os, pathlib, sys
from atlas_memory.indexing import indexer
from atlas_memory.indexing.linking import Linker
from atlas_memory.storage import vector_cache
from tests.support.indexes import opened

indexer.FILES_PER_COMMIT = indexer.FILES_SAVED_LATE = 20
with opened(*map(pathlib.Path, sys.argv[1:3]), workers=2) as (_, subject):
    subject.refresh(lambda stage, done, _: (stage, done) == (sys.argv[3], 45) and os.kill(os.getpid(), 9))
"""


@pytest.mark.parametrize(("stage", "left_to_read"), [("reading", 30), ("resolving", 0)])
def test_a_first_index_resumes_after_a_kill(many_files, tmp_path, open_indexer, request, stage, left_to_read):
    command = [sys.executable, "-c", KILLED, many_files, tmp_path / "index.db", stage]
    # The workers hold the pipe too, so this returns only once they have ended.
    killed = subprocess.run(command, cwd=request.config.rootpath, capture_output=True)
    assert (killed.returncode, killed.stderr) == (-9, b"")
    index, subject = open_indexer()
    assert not index.complete
    assert index.get("m0.py::f")
    assert subject.refresh().changed == left_to_read
    assert contents(index) == fresh_contents(many_files)


@pytest.mark.parametrize("stage", ["reading", "resolving"])
def test_an_interrupted_update_leaves_the_old_graph_whole(write, project, open_indexer, monkeypatch, stage):
    monkeypatch.setattr(indexer, "FILES_PER_COMMIT", 1)
    write({"a.py": CALLER, "b.py": CALLEE})
    index, subject = open_indexer()
    subject.refresh()
    before = contents(index)

    def interrupt(*progress):
        if progress[:2] == (stage, 2):
            raise KeyboardInterrupt

    write({"b.py": "from c import g", "c.py": CALLEE})
    with pytest.raises(KeyboardInterrupt):
        subject.refresh(interrupt)
    assert contents(index) == before
    subject.refresh()
    assert contents(index) == fresh_contents(project)


def test_indexers_take_turns(many_files, open_indexer):
    pairs = [open_indexer() for _ in range(3)]
    with ThreadPoolExecutor() as pool:
        changed = pool.map(lambda pair: pair[1].refresh().changed, pairs)
    assert sorted(changed) == [0, 0, 70]
    assert contents(pairs[0][0]) == fresh_contents(many_files)


def garble(index):
    index.close()
    with index.path.open("r+b") as file:
        file.seek(8192)
        file.write(b"\xff" * (index.path.stat().st_size - 8192))


def spoil_facts(index):
    with index.writing() as connection:
        connection.execute("UPDATE facts SET data = substr(data, 1, 20)")


def spoil_state(index):
    with index.writing() as connection:
        connection.execute("UPDATE link_state SET data = substr(data, 1, 20)")


def date_back(index):
    with index.writing() as connection:
        connection.execute("PRAGMA user_version = 7")
        connection.execute("DELETE FROM entities")


@pytest.mark.parametrize(
    "harm", [garble, spoil_facts, spoil_state, date_back, lambda index: index.path.write_text("?")]
)
def test_an_index_that_cannot_be_used_is_built_again(write, project, open_indexer, harm):
    write({"a.py": CALLER, "b.py": CALLEE})
    index, subject = open_indexer()
    subject.refresh()
    harm(index)
    write({"c.py": CALLER})
    index, subject = open_indexer()
    subject.refresh()
    assert contents(index) == fresh_contents(project)


@pytest.mark.parametrize("harm", [spoil_state, date_back])
def test_vectors_outlast_a_rebuild(write, open_indexer, harm):
    write({"a.py": CALLER, "b.py": CALLEE})
    index, subject = open_indexer()
    subject.refresh()
    with index.writing() as connection:
        vector_cache.store(
            connection, "model", [(each, b"1234") for each, _ in vector_cache.missing(connection, "model")]
        )
    harm(index)
    write({"c.py": CALLER})
    index, subject = open_indexer()
    assert subject.refresh().changed == 3
    with index.reading() as connection:
        assert vector_cache.progress(connection, "model") == (4, 6)


def test_an_index_that_is_deleted_while_in_use_comes_back(write, project, tmp_path, open_indexer):
    write({"a.py": CALLER, "b.py": CALLEE})
    index, subject = open_indexer()
    subject.refresh()
    for file in tmp_path.glob("index.db*"):
        file.unlink()
    subject.refresh()
    assert contents(index) == fresh_contents(project)


def test_the_index_of_the_first_release_opens(write, project, tmp_path, open_indexer, request):
    shutil.copy(request.config.rootpath / "tests/formats/index-v6.db", tmp_path / "index.db")
    write({"a.py": CALLER, "c.py": CALLEE})
    index, subject = open_indexer()
    subject.refresh()
    assert contents(index) == fresh_contents(project)


def test_a_search_does_not_wait_for_the_relations_of_a_first_index(write, open_atlas, monkeypatch):
    write({"a.py": CALLER, "b.py": CALLEE})
    may_link, finish = threading.Event(), Linker.finish
    monkeypatch.setattr(Linker, "finish", lambda *given, **named: may_link.wait() and finish(*given, **named))
    atlas = open_atlas()
    atlas.run_in_background(hold=60)
    found = atlas.search("g", entity_type="function", include_source=True)
    may_link.set()
    assert found[0].source == CALLEE.strip()
    assert found.notices == ["All files are read, and the relations between them are on their way."]
    assert [each.from_id for each in atlas.relations("g", relation_type="calls")] == ["a.py::f"]


def test_a_script_may_take_the_name_of_an_imported_library(write, project, open_indexer):
    write({"a.py": "import flask"})
    index, subject = open_indexer()
    for script in ("", "#!/usr/bin/env python3\ndef main(): ...", "#!/bin/sh"):
        write({"flask": script})
        subject.refresh()
        assert contents(index) == fresh_contents(project)
        assert bool(index.get("flask::main")) == ("python" in script)
