import json
import subprocess
import sys

import pytest

from atlas_memory import Atlas
from atlas_memory.errors import EntityLookupError
from dirt_kernel.notebook.widgets.explorer.exploration import Exploration
from dirt_kernel.notebook.widgets.explorer.reading import MOST_SOURCE_LINES

SHOP = '''
    class Cart:
        def total(self):
            """Sum the prices, with <b>tax</b>."""
            return tax("<img>")

    def tax(amount):
        return amount
'''


@pytest.fixture
def atlas(write):
    with Atlas(write({"shop.py": SHOP}), embedding_provider="none") as opened:
        yield opened


@pytest.fixture
def exploration(atlas):
    return Exploration(atlas)


def test_a_name_selects_and_an_unknown_one_changes_nothing(exploration):
    exploration.select("Cart.total")
    with pytest.raises(EntityLookupError):
        exploration.select("nothing_like_it")
    assert (exploration.selected, exploration.tab) == ("shop.py::Cart.total", "focus")


def test_the_focus_opens_on_the_most_central_entity_when_none_is_selected(exploration):
    exploration.open("focus")
    assert exploration.selected == "shop.py::Cart"


def test_details_hold_escaped_source_and_the_holder(exploration):
    exploration.select("total")
    details = exploration.details()
    assert "&lt;img&gt;" in details["source_html"]
    assert "<img>" not in details["source_html"]
    assert details["holders"] == [{"id": "shop.py::Cart", "type": "class"}]
    assert not details["source_is_cut"]


def test_long_source_is_cut_and_says_so(exploration, write):
    write({"long.py": "def long():\n" + "    x = 1\n" * 2 * MOST_SOURCE_LINES})
    exploration.select("long.py::long")
    details = exploration.details()
    assert (len(details["source_html"].split("\n")), details["source_is_cut"]) == (MOST_SOURCE_LINES, True)


def test_notes_show_as_they_are_now_and_looking_again_is_no_new_use(exploration, atlas):
    own = atlas.observe("Cart", "Holds prices.")
    atlas.observe("Cart.total", "On a member.")
    exploration.select("Cart")
    assert [note["content"] for note in exploration.notes()["live"]["latest"]] == ["Holds prices."]
    assert atlas.notes.archive(own.id).access_count == 1
    assert [part["count"] for part in exploration.notes().values()] == [0, 1]


@pytest.mark.parametrize(
    ("files", "successor"),
    [
        ({"shop.py": SHOP.replace("tax(", "levy(")}, "shop.py::levy"),
        ({"shop.py": "", "moved.py": SHOP}, "moved.py::tax"),
    ],
)
def test_the_selection_and_the_history_follow_a_rename_or_a_move(exploration, write, files, successor):
    exploration.select("tax")
    exploration.select("Cart")
    exploration.select("tax")
    write(files)
    exploration.follow_edits()
    assert exploration.details()["id"] == exploration.current_id("shop.py::tax") == successor
    exploration.move(-2)
    assert exploration.selected == successor


def test_an_edge_leads_to_each_of_its_sites(exploration, write):
    write({"twice.py": "from shop import tax\ndef twice():\n    tax(1)\n    return tax(2)\n"})
    exploration.select("twice.py::twice")
    [edge] = exploration.scene().edges
    rows = exploration.reader.sites(edge.relations)["rows"]
    assert [(row["place"], row["code"]) for row in rows] == [
        ("twice.py:3", "tax(1)"),
        ("twice.py:4", "return tax(2)"),
    ]


PIPELINE = {
    "clean.py": "def clean():\n    open('clean.csv', 'w').write(open('raw.csv').read())\n",
    "plot.py": "def plot():\n    open('plot.svg', 'w').write(open('clean.csv').read())\n",
    "other.py": "def other():\n    return open('other.csv').read()\n",
}


def test_a_data_file_has_a_focus_view_and_its_lineage_is_marked_on_the_map(exploration, write):
    write(PIPELINE)
    exploration.select("clean.csv")
    assert (exploration.details()["type"], exploration.notes()["live"]["count"]) == ("data", 0)
    assert {edge.type for edge in exploration.scene().edges} == {"reads", "writes"}
    exploration.overlay = "data flow"
    assert sorted(exploration.marks()["arrows"]) == [
        ("clean.csv", "plot.py::plot"),
        ("clean.py::clean", "clean.csv"),
        ("plot.py::plot", "plot.svg"),
        ("raw.csv", "clean.py::clean"),
    ]


def test_a_setting_shows_the_code_that_it_names(exploration, write):
    write({"run.yaml": "model:\n  _target_: shop.Cart\n"})
    exploration.select("run.yaml::model._target_")
    assert "shop.py::Cart" in exploration.scene().entities.values()
    assert exploration.marks()["selected"] == ["run.yaml"]


def test_the_map_marks_what_a_change_reaches(exploration, write):
    write(PIPELINE)
    exploration.overlay = "impact"
    assert exploration.marks()["remarks"]
    exploration.select("clean.py::clean")
    marks = exploration.marks()
    assert (marks["changed"], sorted(marks["stale"])) == (["clean.py::clean"], ["clean.csv", "plot.svg"])
    assert "other.py::other" not in marks["kept"]


def test_the_focus_view_loads_no_library_for_graphs(atlas, project):
    script = (
        "import sys; from atlas_memory import Atlas; from dirt_kernel import Workbench\n"
        "from dirt_kernel.notebook.widgets.explorer import Explorer\n"
        "Explorer(Atlas(embedding_provider='none'), Workbench(), 'tax').close()\n"
        "print({'networkx', 'scipy', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=project, text=True) == "set()\n"


def test_search_finds_half_a_name_and_a_word_of_a_docstring(exploration):
    assert exploration.search("tot")[0]["id"] == "shop.py::Cart.total"
    assert exploration.search("prices")[0]["id"] == "shop.py::Cart.total"


def test_an_edit_changes_the_scene_the_source_and_the_map(exploration, write):
    exploration.select("tax")
    exploration.details(), exploration.overview()
    assert not exploration.follow_edits()
    write({"shop.py": SHOP.replace("return amount", "return rate()") + "\n    def rate(): ..."})
    assert exploration.follow_edits()
    assert "shop.py::rate" in exploration.scene().entities.values()
    assert "rate" in exploration.details()["source_html"]
    assert "shop.py::rate" in exploration.overview().spots


def test_a_click_on_something_just_deleted_stays_where_it_was(exploration, write):
    exploration.select("Cart.total")
    write({"shop.py": SHOP.partition("    def tax")[0]})
    with pytest.raises(EntityLookupError):
        exploration.select("shop.py::tax")
    assert exploration.details()["id"] == exploration.selected == "shop.py::Cart.total"


def test_a_project_of_one_notebook_is_empty_until_that_defines_a_function(exploration, project, write):
    def holds(source):
        write({"a.ipynb": json.dumps({"nbformat": 4, "cells": [{"cell_type": "code", "source": source}]})})
        exploration.follow_edits()

    (project / "shop.py").unlink()
    holds("import os\nhere = os.getcwd()")
    assert "a.ipynb" in exploration.graph
    assert exploration.is_empty
    holds("def study(): ...")
    assert not exploration.is_empty


def test_explorers_of_one_atlas_share_its_graph_and_map(exploration, atlas):
    second = Exploration(atlas)
    assert second.graph is exploration.graph
    assert second.overview() is exploration.overview()


def test_a_methods_source_starts_at_the_margin(exploration):
    exploration.select("total")
    assert exploration.details()["source_html"].startswith('<span class="k">def')


def test_with_the_selection_deleted_the_map_returns(exploration, project):
    exploration.select("tax")
    (project / "shop.py").unlink()
    exploration.follow_edits()
    assert (exploration.tab, exploration.details(), exploration.overview().spots) == ("map", None, {})
