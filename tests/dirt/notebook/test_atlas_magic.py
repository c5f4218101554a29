"""`%atlas` in a real kernel."""

import pytest

from tests.support import needs
from tests.support.kernel import Kernel

SHOP = '''
def total(prices):
    """Add up a basket."""
    return sum(taxed(price) for price in prices)

def taxed(price):
    return price * 1.2

def dispatch(name):
    return globals()[name[::-1]](1)
'''


@pytest.fixture(scope="module")
def shop(notebook):
    (notebook.root / "shop.py").write_text(SHOP)
    return notebook


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("%atlas search a shopper's basket --type function", "shop.py::total"),
        ("%atlas search taxed --source --limit 1", "return price * 1.2"),
        ("%atlas show taxed", "lines 6 to 7"),
        ("%atlas search --limit 1", "--offset 1"),
        ("%atlas relations taxed --direction in --type calls", "shop.py::total"),
        ("%atlas graph total --depth 1", "1 calls"),
        ("%atlas index", "4 entities"),
        ("%atlas", "memory db path"),
    ],
)
def test_each_verb_has_a_text_and_an_html_view(shop, line, expected):
    result = shop.run(line).result
    assert expected in result["text/plain"]
    assert expected in result["text/html"]


def test_the_graph_is_plain_networkx(shop):
    shop.run("import networkx, pickle\ngraph = %atlas graph")
    assert shop.value("type(graph) is networkx.MultiDiGraph")
    assert shop.value("pickle.loads(pickle.dumps(graph)).has_edge('shop.py::total', 'shop.py::taxed')")


def test_notes_are_kept_as_typed_and_shared_with_the_server(shop):
    shop.run(
        "rate = 20\n%atlas note taxed It's $rate% <b>VAT</b>, isn't it?\n%atlas note taxed \"In quotes\""
    )
    shop.run("%%atlas note total\nTwo\nlines with $rate")
    assert "&lt;b&gt;VAT" in shop.run("notes = %atlas notes\nnotes").html
    expected = {"It's 20% <b>VAT</b>, isn't it?", "In quotes", "Two\nlines with $rate"}
    assert shop.value("{note.content for note in notes}") == expected
    assert "In quotes" in shop.run("%mcp call atlas-memory list_observations entity_id=taxed").text


def test_a_note_is_kept_once_and_looked_after_from_the_notebook(shop):
    (shop.root / "fee.py").write_text("def fee():\n    return 1\n")
    shop.run("note = %atlas note fee Flat.")
    assert "already" in shop.run("%atlas note fee Flat.").text
    (shop.root / "fee.py").write_text("def fee():\n    return 1 + 1\n")
    assert shop.value("note.id") in shop.run("%atlas notes --stale").text
    assert "No such notes" in shop.run("%atlas edit-note $note.id\n%atlas notes --stale").text
    shop.run("%atlas archive-note $note.id")
    assert "archived" in shop.run("%atlas note fee Flat.").text
    assert "No notes" in shop.run("%atlas notes fee").text
    shown = shop.run(
        "%atlas restore-note $note.id\n%atlas edit-note $note.id Doubled.\n%atlas show fee.py"
    ).text
    assert "return 1 + 1" in shown
    assert "Doubled." in shown
    (shop.root / "fee.py").unlink()
    assert "its code is gone" in shop.run("%atlas show fee").text


def test_notes_are_repaired_and_shared_from_the_notebook(shop):
    shop.run("note = %atlas note dispatch Misplaced.")
    assert "shop.py::total" in shop.run("%atlas move-note $note.id total").text
    assert "Restored 1 note." in shop.run("%atlas archive-note $note.id\n%atlas restore-note --all").text
    assert "--all" in shop.attempt("%atlas restore-note").error
    assert "--force" in shop.attempt("%atlas export-notes shop.py").error
    assert "0 added" in shop.run("%atlas export-notes notes.jsonl\n%atlas import-notes notes.jsonl").text


def test_an_mcp_config_beside_the_notebook_hides_no_notes(write):
    root = write({"shop.py": SHOP, "notebooks/mcp_config.json": "{}"})
    with Kernel(root / "notebooks", EMBEDDING_PROVIDER="none") as kernel:
        kernel.run("from atlas_memory import Atlas\nAtlas('..').observe('taxed', 'Still here.')")
        assert "Still here." in kernel.run("%load_ext dirt_kernel\n%atlas notes taxed").text
        assert "Still here." in kernel.run("%mcp call atlas-memory list_observations entity_id=taxed").text


@pytest.mark.parametrize("typed", ["{hits[0]}", "$levy", "levy", "s.taxed", "{s.taxed}"])
def test_an_entity_is_named_by_what_the_notebook_holds(shop, typed):
    shop.run("import shop as s\nlevy = s.taxed\nhits = %atlas search taxed")
    assert shop.run(f"%atlas show {typed}").text.startswith("shop.py::taxed")


def test_an_object_settles_which_base_a_method_comes_from(shop):
    bases = "class A:\n    def go(self): ...\nclass B:\n    def go(self): ...\nclass C(B, A): ...\n"
    (shop.root / "bases.py").write_text(bases)
    assert "Several bases" in shop.attempt("%atlas show C.go").error
    assert shop.run("import bases\nc = bases.C()\n%atlas show c.go").text.startswith("bases.py::B.go")


def test_the_index_comes_before_a_variable_of_the_same_name(shop):
    assert shop.run("total = print\n%atlas show total").text.startswith("shop.py::total")


def test_a_path_may_start_at_the_notebook(shop):
    (shop.root / "lab").mkdir(exist_ok=True)
    cell = shop.attempt("%cd -q lab\n%atlas show ../shop.py:7")
    shop.run("%cd -q ..")
    assert cell.text.startswith("shop.py::taxed")


def test_indexing_after_an_edit_shows_progress_too(shop):
    shop.run("%atlas\nfrom dirt_kernel.notebook import progress\nprogress.SECONDS_BETWEEN_DRAWS = 0")
    (shop.root / "late.py").write_text("def late(): ...\n")
    cell = shop.run("hits = %atlas search late")
    shop.run("progress.SECONDS_BETWEEN_DRAWS = 0.1")
    assert any("%" in frame for frame in cell.frames)


def test_indexing_a_part_of_the_project_says_where_the_notes_are(shop):
    (shop.root / "lab").mkdir(exist_ok=True)
    assert "notes apart" in shop.run("%atlas index lab").text
    assert "notes apart" not in shop.run("%atlas index").text


def test_tab_completes_an_entity(shop):
    shop.run("%atlas")
    assert shop.complete("%atlas relations tax") == ["taxed"]
    assert shop.complete("%atlas show shop.disp") == ["shop.dispatch"]


def test_a_script_shows_its_rows_or_its_fault(shop):
    needs.program("node")
    assert "<td" in shop.run("%%atlas js\nreturn mem.query('taxed').map(e => ({name: e.name}))").html
    assert shop.value("_.result[0]") == {"name": "taxed"}
    cell = shop.attempt("%%atlas js\nconsole.log('so far'); return nothing")
    assert "nothing is not defined" in cell.error
    assert "so far" in cell.text


def test_a_traced_cell_adds_what_reading_cannot_see(shop):
    shop.run("import shop")
    assert "1.2" in shop.run("%%atlas trace\nname = 'dexat'\nshop.dispatch(name)").text
    assert shop.value("name") == "dexat"
    assert "observed" in shop.run("%atlas relations dispatch --direction out --type calls").text


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("%atlas relations taxd", "shop.py::taxed"),
        ("%atlas index nowhere", "--package"),
        ("%atlas index --package nothing_like_it", "No package"),
        ("%atlas note total", "empty"),
        ("%atlas callers total", "--direction in"),
        ("%atlas show {1 + 1}", "no entity"),
        ("%atlas js", "%%atlas js"),
    ],
)
def test_a_mistake_is_one_line_without_a_traceback(shop, line, expected):
    cell = shop.attempt(line)
    assert expected in cell.error
    assert not cell.traceback


def test_indexing_a_package_moves_the_server_and_indexing_the_project_moves_it_back(shop):
    search = "%mcp call atlas-memory search_entities query=taxed"
    assert "now work on click" in shop.run("%atlas index --package click\n").text
    assert (
        "click/core.py::Command"
        in shop.run("%mcp config\n%mcp call atlas-memory search_entities query=Command").text
    )
    assert "shop.py" not in shop.run(search).text
    shop.run("%atlas index")
    assert "shop.py" in shop.run(search).text


def test_relations_takes_an_attribute_that_is_no_entity(shop):
    (shop.root / "till.py").write_text("class Till:\n def __init__(self): self.cash = 0")
    assert "till.py::Till.__init__" in shop.run("%atlas relations Till.cash --type uses").result["text/plain"]
