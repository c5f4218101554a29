"""`%atlas explore` in real JupyterLab."""

import base64
import json
import re

import pytest
from playwright.sync_api import expect

HOSTILE = "<img src=http://example.invalid/x onerror=alert(1)>"
SHOP = {
    "shop/cart.py": f'''
        from shop.prices import tax

        def checkout(items):
            """Take the money. {HOSTILE}"""
            return total(items)

        def total(items):
            return sum(tax(item) for item in items)
    ''',
    "shop/prices.py": """
        def tax(amount):
            return amount * rate()

        def rate():
            return 0.2
    """,
    "shop/reports.py": "from shop.prices import rate\n"
    + "".join(f"def report{n}(): rate()\n" for n in range(20)),
}


@pytest.fixture
def explore(open_notebook):
    def opened(entity="", **env):
        cells = ("%load_ext dirt_kernel", f"explorer = %atlas explore {entity}\nexplorer")
        notebook = open_notebook(*cells, env={"EMBEDDING_PROVIDER": "none", **env})
        return notebook, notebook.widget()

    return opened


def card(widget, name):
    return widget.locator(f'.atlas-card[title$="::{name}"]')


def press(widget, name):
    widget.get_by_role("button", name=name, exact=True).click()


def expect_selected(widget, name):
    expect(widget.locator(".atlas-heading h3")).to_have_text(name)


def test_a_user_clicks_through_the_graph(write, explore):
    write(SHOP)
    notebook, widget = explore("checkout")
    expect(widget.locator(".explorer-docstring")).to_have_text(f"Take the money. {HOSTILE}")
    expect(widget.locator("img")).to_have_count(0)

    widget.get_by_role("button", name="Where checkout calls total").locator("text").click()
    expect(widget.locator(".explorer-sites code")).to_have_text("return total(items)")
    with notebook.leaving_for("cart.py"):
        widget.locator(".explorer-sites").get_by_role("link", name="shop/cart.py:").click()

    card(widget, "total").click()
    expect(widget.locator(".explorer-source")).to_contain_text("sum(tax(item)")
    assert notebook.value("explorer.selected") == "shop/cart.py::total"
    assert notebook.value("list(explorer.subgraph.edges(keys=True))") == [
        ("shop/cart.py::checkout", "shop/cart.py::total", "calls"),
        ("shop/cart.py::total", "shop/prices.py::tax", "calls"),
    ]
    press(widget, "Back")
    expect_selected(widget, "checkout")
    press(widget, "Forward")
    expect_selected(widget, "total")

    press(widget, "2")
    card(widget, "rate").click()
    widget.get_by_role("button", name="14 more").click()
    expect(widget.locator('.atlas-card[title*="::report"]')).to_have_count(20)
    widget.locator(".atlas-diagram").evaluate("view => view.scrollTo(view.scrollLeft, view.scrollHeight)")
    expect(widget.locator(".atlas-central")).to_be_in_viewport()
    press(widget, "calls")
    expect(card(widget, "tax")).to_have_count(0)
    press(widget, "calls")

    widget.get_by_label("Path to…").fill("checko")
    widget.get_by_role("option", name="checkout").click()
    expect(widget.locator(".atlas-vertical .atlas-card b")).to_have_text(["checkout", "total", "tax", "rate"])
    widget.get_by_label("Search").fill("report7")
    widget.get_by_label("Search").press("Enter")
    expect_selected(widget, "report7")

    static = notebook.save().cells[-1].outputs[-1].data["text/html"]
    assert b">report7<" in base64.b64decode(re.search(r'base64,([^"]+)', static)[1])


def test_notes_are_looked_after_while_the_code_changes(write, explore):
    write(SHOP)
    notebook, widget = explore("tax")
    box, note = widget.get_by_label("Add a note"), widget.locator(".explorer-note")
    box.fill(HOSTILE)
    card(widget, "total").click()
    expect(box).to_have_value("")
    press(widget, "Back")
    expect(box).to_have_value(HOSTILE)
    write({"shop/prices.py": SHOP["shop/prices.py"].replace("tax", "levy")})
    expect_selected(widget, "levy")
    expect(box).to_have_value(HOSTILE)
    widget.get_by_role("button", name="Add note").dblclick()
    expect(note.locator("p")).to_have_text([HOSTILE])
    expect(box).to_have_value("")

    press(note, "Edit")
    note.get_by_role("textbox").fill("Rounds down.")
    write({"shop/prices.py": SHOP["shop/prices.py"].replace("tax", "levy").replace("* rate", "// rate")})
    expect(note).to_contain_text("the code has changed")
    press(note, "Confirm")
    expect(note).not_to_contain_text("the code has changed")
    note.get_by_role("textbox").press("Enter")
    expect(note.locator("p")).to_have_text("Rounds down.")

    press(note, "Archive")
    widget.get_by_text("Archived · 1").click()
    press(note, "Restore")
    press(note, "Move")
    note.get_by_label("Move to…").fill("checkout")
    note.get_by_role("option", name="checkout").click()
    expect(note).to_have_count(0)
    notebook.run("from atlas_memory import Atlas\nother = Atlas()\nother.observe('levy', 'From elsewhere.');")
    expect(note.locator("p")).to_have_text(["From elsewhere."])
    assert notebook.value("[note.content for note in other.observations('checkout')]") == ["Rounds down."]


def test_the_map_is_regrouped_opened_marked_and_exported(write, explore):
    write({**SHOP, "<img src=x>/odd.py": "from shop.prices import tax"})
    notebook, widget = explore()
    islands, spots = widget.locator(".atlas-island"), widget.locator(".atlas-spots circle")
    expect(islands.filter(has_text="<img src=x>/")).to_have_count(1)
    expect(widget.locator("img")).to_have_count(0)
    press(widget, "community")
    expect(islands.filter(has_text="around rate")).to_have_count(1)
    press(widget, "package")

    widget.get_by_role("button", name="packages").press("Enter")
    expect(widget.locator('circle[data-spot="shop/"]')).to_have_count(1)
    expect(widget.get_by_role("button", name="packages")).to_be_focused()
    widget.locator('circle[data-spot="shop/"]').click()
    expect(spots).to_have_text([re.compile(r"shop/\w+\.py")] * 3)
    widget.get_by_role("button", name="prices.py", exact=True).press("Enter")
    expect_selected(widget, "prices.py")
    assert notebook.value("explorer.selected") == "shop/prices.py"
    press(widget, "Whole project")
    press(widget, "impact")
    expect(widget.locator(".explorer-findings")).to_contain_text("checkout")

    notebook.set_theme("dark")
    expect(widget.locator("circle.atlas-selected")).to_be_visible()
    notebook.set_theme("light")
    press(widget, "Export")
    with notebook.page.expect_download() as download:
        press(widget, "JSON")
    assert "shop/prices.py::tax" in [
        node["id"] for node in json.loads(download.value.path().read_text())["nodes"]
    ]
    widget.locator(".explorer-top").get_by_role("button", name="Focus").click()
    expect(widget.locator(".atlas-central")).to_contain_text("prices.py")


def test_what_the_model_looks_up_lights_up(write, explore, scripted):
    write(SHOP)
    scripted.call("get_relations", entity_id="total", direction="in")
    scripted.say(f"Only **checkout** calls it. {HOSTILE}")
    notebook, widget = explore("total", OLLAMA_HOST=scripted.host)
    press(widget, "Ask about this")

    expect(widget.locator(".explorer-answer .dirt-prose p")).to_have_text(
        f"Only checkout calls it. {HOSTILE}"
    )
    expect(widget.locator(".atlas-lit b")).to_have_text(["checkout", "total"])
    question = scripted.requests[0]["messages"][-1]["content"]
    assert "shop/cart.py::total" in question
    assert "sum(tax(item)" in question

    scripted.call("list_observations", entity_id="tax")
    scripted.say("No notes.")
    notebook.run("%mcp ask Any notes on tax?")
    expect(widget.locator(".atlas-lit b")).to_have_text(["tax"])
    assert notebook.value("explorer.highlighted") == ["shop/prices.py::tax"]
    press(widget, "Map")
    expect(widget.locator("circle.atlas-lit")).to_have_count(1)
    expect(widget.locator("text.atlas-marked")).to_have_text(["total", "tax"])


def test_an_empty_project_and_a_missing_ollama_say_what_to_do(write, explore):
    _, widget = explore()
    expect(widget).to_contain_text("%atlas index PATH")

    write(SHOP)
    press(widget, "Focus")
    press(widget, "Ask about this")
    expect(widget.get_by_role("alert")).to_contain_text("ollama serve")
