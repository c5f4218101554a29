"""Uses, the callers of a library's function, call sites, and what an answer says of calls that it lacks."""

import json

import pytest

from atlas_memory import AtlasError
from atlas_memory.server import tools

FILES = {
    "lab/__init__.py": "from . import preprocessing as pp",
    "lab/preprocessing/__init__.py": "from ._pca import pca",
    "lab/preprocessing/_pca.py": """
        import numpy as np
        from numpy.linalg import svd
        def pca(x):
            svd(x)
            return np.linalg.svd(x.T)
    """,
    "lab/plotting.py": "def pca(x): ...",
    "lab/run.py": """
        RATE = 0.1
        class Run:
            steps = 3
            def __init__(self):
                self.rate = RATE
            def fit(self):
                return self.rate * self.steps
        class Long(Run): ...
        def tune(run: Long):
            global RATE
            RATE = run.rate = 1
        def by_name(): return {"tune": tune}
        def twice():
            tune(None)
            tune(None)
        def blind(things):
            things[0].fit()
        print(RATE)
    """,
}


@pytest.fixture
def atlas(write, open_atlas):
    write(FILES)
    return open_atlas()


def users(atlas, name, type="uses"):
    found = atlas.relations(name, direction="in", relation_type=type)
    return {each.from_id.rpartition("::")[2]: each.lines for each in found}


def test_who_reads_or_sets_a_constant(atlas):
    assert users(atlas, "RATE") == {"Run.__init__": (5,), "tune": (11,), "lab/run.py": (18,)}


@pytest.mark.parametrize("name", ["Run.rate", "Long.rate", "lab/run.py::Run.rate"])
def test_who_reads_or_sets_an_attribute_of_instances(atlas, name):
    assert users(atlas, name) == {"Run.__init__": (5,), "Run.fit": (7,), "tune": (11,)}


def test_naming_is_a_use_and_calling_is_not(atlas):
    assert users(atlas, "tune") == {"by_name": (12,)}
    assert users(atlas, "Long") == {"tune": (9,)}
    used = atlas.relations("Run.fit", direction="out", relation_type="uses")
    assert {each.to_id for each in used} == {"lab/run.py::Run.rate", "lab/run.py::Run.steps"}


def test_they_come_only_when_asked_for(atlas):
    found = atlas.relations("RATE")
    assert [each.type for each in found] == ["depends_on"]
    assert found.notices == ["It is used in 3 places, which the relation type `uses` lists."]
    assert "uses" not in {type for _, _, type in atlas.graph().edges(keys=True)}
    assert atlas.relations("lab.pp.pca", direction="out", relation_type="calls") == []
    assert not {"numpy.linalg.svd", "lab/run.py::Run.rate"} & {each.id for each in atlas.search("", limit=99)}


@pytest.mark.parametrize("name", ["numpy.linalg.svd", "np.linalg.svd", "linalg.svd"])
def test_who_calls_a_librarys_function(atlas, name):
    assert users(atlas, name, "calls") == {"pca": (4, 5)}


def test_a_librarys_function_that_nothing_calls_has_no_callers(atlas):
    assert users(atlas, "numpy.linalg.eig", "calls") == {}
    for unknown in ("scipy.linalg.svd", "Run.nothing"):
        with pytest.raises(AtlasError, match="No entity"):
            atlas.relations(unknown)


def test_a_public_name_finds_its_definition(atlas):
    assert atlas.entity("lab.pp.pca").id == "lab/preprocessing/_pca.py::pca"


def test_a_relation_has_all_its_call_sites(atlas, write):
    [row] = json.loads(tools.call(atlas, "get_relations", {"entity_id": "tune", "relation_type": "calls"})[0])
    assert (row["line"], row["lines"]) == (14, [14, 15])
    cells = [
        {"cell_type": "code", "source": text} for text in ("from lab.run import twice\ntwice()", "twice()")
    ]
    write({"n.ipynb": json.dumps({"nbformat": 4, "cells": cells})})
    [call] = atlas.relations("twice", direction="in", relation_type="calls")
    assert (call.cells, call.lines) == ((1, 2), (2, 1))


def test_an_empty_list_of_callers_names_the_calls_that_may_be_missing(atlas):
    found = atlas.relations("Run.fit", direction="in", relation_type="calls")
    assert found == []
    assert found.notices == [
        "1 call of the name fit could not be placed, and may mean this one: lab/run.py:17."
    ]


def test_a_search_with_relations_marks_the_guesses(atlas, write):
    write({"a.py": "import scipy\ndef loss(): ...\ndef sure(): loss()\ndef handed(): scipy.solve(loss)"})
    [row, *_] = json.loads(
        tools.call(atlas, "search_entities", {"query": "loss", "include_relations": True})[0]
    )
    assert row["relations"]["called_by"] == ["a.py::sure", "a.py::handed"]
    assert row["inferred"] == {"called_by": ["a.py::handed"]}


def test_a_mistake_in_the_projects_rules_is_reported(atlas, write):
    write({"pyproject.toml": "[tool.atlas.libraries.simkit]\nhook = ['run']"})
    assert "the library simkit has the key hook" in atlas.status()["problems"]["pyproject.toml"]
