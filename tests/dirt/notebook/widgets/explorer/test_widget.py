"""The explorer as Python sees it. tests/browser has what a user sees."""

from contextlib import closing

import pytest

from atlas_memory import Atlas
from atlas_memory.errors import EntityLookupError
from dirt_kernel import Workbench
from dirt_kernel.notebook.widgets.explorer import Explorer

CHAIN = "def first(): second()\ndef second(): third()\ndef third(): ...\n"


@pytest.fixture
def explore(write):
    with Atlas(write({"m.py": CHAIN}), embedding_provider="none") as atlas, Workbench() as bench:
        yield lambda entity=None: closing(Explorer(atlas, bench, entity))


def test_the_selection_can_be_observed(explore):
    seen = []
    with explore() as explorer:
        explorer.observe(lambda change: seen.append((change.old, change.new)), "selected")
        explorer.select("first")
        explorer.select("third")
    assert seen == [(None, "m.py::first"), ("m.py::first", "m.py::third")]


def test_the_subgraph_of_a_path_is_that_path(explore):
    with explore() as explorer:
        explorer.select("third", path_to="first")
        assert list(explorer.subgraph) == ["m.py::first", "m.py::second", "m.py::third"]


def test_the_subgraph_follows_an_edit_with_no_browser_open(explore, write):
    with explore("third") as explorer:
        write({"m.py": f"{CHAIN}def fourth(): third()\n"})
        assert set(explorer.subgraph.pred["m.py::third"]) == {"m.py::second", "m.py::fourth"}


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_misspelt_name_suggests_the_right_one(explore):
    with pytest.raises(EntityLookupError, match=r"m\.py::second"):
        explore("secnod")
