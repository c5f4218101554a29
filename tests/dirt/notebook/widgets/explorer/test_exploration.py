import json

import pytest

from atlas_memory import Atlas
from atlas_memory.errors import EntityLookupError
from dirt_kernel.notebook.widgets.explorer.exploration import MOST_SOURCE_LINES, Exploration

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
    assert exploration.selected == "shop.py::tax"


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


def test_a_note_is_saved_as_the_users_and_shows_at_once(exploration, atlas):
    exploration.select("tax")
    assert exploration.details()["notes"] == []
    exploration.add_note("shop.py::tax", "Rounds down.")
    assert [note["content"] for note in exploration.details()["notes"]] == ["Rounds down."]
    assert atlas.observations("tax")[0].source == "user"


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
