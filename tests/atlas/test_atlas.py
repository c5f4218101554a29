import json
from concurrent.futures import ThreadPoolExecutor

import atlas_memory
from tests.support.atlases import replace


def ids(entities):
    return [entity.id for entity in entities]


def test_the_public_names():
    names = ["Atlas", "AtlasError", "Entity", "Match", "Observation", "Page", "Relation"]
    assert [getattr(atlas_memory, name).__name__ for name in atlas_memory.__all__] == names


def test_a_neighbourhood_holds_every_relation_among_its_entities(atlas):
    graph = atlas.graph("check")
    assert set(graph) == {"auth.py", "auth.py::check", "auth.py::login"}
    assert graph.has_edge("auth.py::login", "auth.py")
    assert set(graph) < set(atlas.graph("check", depth=2)) <= set(atlas.graph())


def test_without_auto_index_only_an_explicit_index_changes_the_answers(shop, open_atlas):
    atlas = open_atlas(auto_index=False)
    assert "Run `atlas index`" in atlas.search("login").notices[0]
    open_atlas().index()
    replace(shop / "auth.py", "def login", "def enter")
    assert ids(atlas.search("login", limit=1)) == ["auth.py::login"]
    atlas.index()
    assert ids(atlas.search("enter", limit=1)) == ["auth.py::enter"]


def test_an_index_that_is_behind_never_shows_another_symbols_source(shop, open_atlas):
    atlas = open_atlas(auto_index=False)
    atlas.index()
    assert "def check" in atlas.entity("check", include_source=True).source
    replace(shop / "auth.py", "USERS = {}", "USERS = {}\n\ndef other():\n    pass")
    found = atlas.search("check", limit=1, include_source=True)
    assert (ids(found), found[0].source) == (["auth.py::check"], None)
    assert "auth.py has changed" in found.notices[0]


def test_a_definition_in_a_notebook_has_its_cell_and_its_source(atlas, shop):
    cells = [{"cell_type": "code", "source": text} for text in ("import auth", "def fit():\n    return 1")]
    (shop / "study.ipynb").write_text(json.dumps({"nbformat": 4, "metadata": {}, "cells": cells}))
    [found] = page = atlas.search("fit", limit=1, include_source=True)
    assert (found.cell, found.source.strip(), page.notices) == (2, cells[1]["source"], [])


def test_a_home_folder_is_left_alone_until_it_is_asked_for(shop, open_atlas, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(shop))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    atlas = open_atlas()
    assert "Set PROJECT_ROOT" in atlas.search("login").notices[0]
    assert not (shop / ".atlas").exists()
    assert atlas.index().files == 2


def test_status_lists_what_was_left_out_and_where_code_is_sent(shop, open_atlas):
    (shop / "table.py").write_text("x = 1\n" * 400)
    atlas = open_atlas(max_index_file_size_kb=1)
    atlas.observe("login", "x")
    status = atlas.status()
    assert (status["files"], status["notes"], list(status["problems"])) == (2, 1, ["table.py"])
    assert status["embeddings"]["code_sent_to"] == "nowhere"


def test_threads_share_one_atlas(atlas, shop):
    def work(number):
        (shop / f"extra{number}.py").write_text(f"def job{number}(): ...\n")
        atlas.observe(f"job{number}", "x")
        atlas.forget()
        return [note.entity_id for note in atlas.observations(f"job{number}")]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(12))) == [[f"extra{n}.py::job{n}"] for n in range(12)]
