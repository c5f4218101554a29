"""`%atlas explore` in real JupyterLab."""

import base64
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
# The kernel then asks for a front end that this JupyterLab does not have.
WITHOUT_SIGMAS_FRONT_END = """
import ipysigma, traitlets

class Absent(ipysigma.Sigma):
    _model_module = traitlets.Unicode("absent").tag(sync=True)

ipysigma.Sigma = Absent
"""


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

    still = notebook.save().cells[-1].outputs[-1].data["text/html"]
    assert b">report7<" in base64.b64decode(re.search(r'base64,([^"]+)', still)[1])


def test_a_note_is_kept_and_goes_stale_when_the_code_is_edited(write, explore):
    write(SHOP)
    _, widget = explore("tax")
    box = widget.get_by_label("Add a note")
    box.fill(HOSTILE)
    card(widget, "total").click()
    expect(box).to_have_value("")
    press(widget, "Back")
    expect(box).to_have_value(HOSTILE)
    press(widget, "Add note")
    expect(widget.locator(".explorer-note p")).to_have_text(HOSTILE)
    expect(box).to_have_value("")

    write({"shop/prices.py": "def tax(amount):\n    return exempt(amount)\n\ndef exempt(amount): ...\n"})
    expect(card(widget, "exempt")).to_be_visible()
    expect(widget.locator(".explorer-note")).to_contain_text("the code has changed")


def click_spot(widget, label):
    """A label stands just under its spot."""
    text = widget.locator(".explorer-labels text").filter(has_text=label)
    expect(text).to_have_count(1)
    # Sigma takes any two clicks within 300 ms for a double click.
    widget.page.evaluate("new Promise(done => setTimeout(done, 500))")
    canvas = widget.locator("canvas.sigma-mouse")
    canvas.click(position={"x": float(text.get_attribute("x")), "y": float(text.get_attribute("y")) - 18})


def test_the_map_is_recoloured_folded_and_clicked(write, explore):
    write({**SHOP, "<img src=x>/odd.py": "from shop.prices import tax"})
    notebook, widget = explore()
    legend, labels = widget.locator(".explorer-legend"), widget.locator(".explorer-labels text")
    expect(legend).to_contain_text("<img src=x>/")
    press(widget, "community")
    expect(legend).to_contain_text("around rate")

    press(widget, "packages")
    expect(labels).to_contain_text(["shop", "<img src=x>"])
    click_spot(widget, "<img src=x>")
    expect_selected(widget, "odd.py")
    expect(widget.locator("img")).to_have_count(0)
    click_spot(widget, "shop")
    expect_selected(widget, "prices.py")
    assert notebook.value("explorer.selected") == "shop/prices.py"
    expect(widget.locator("circle.explorer-selected")).to_have_count(1)
    widget.locator(".explorer-top").get_by_role("button", name="Focus").click()
    expect(widget.locator(".atlas-central")).to_contain_text("prices.py")

    notebook.run(WITHOUT_SIGMAS_FRONT_END)
    cell = notebook.run("%atlas explore")
    expect(cell.locator(".explorer-map")).to_contain_text("pip install ipysigma")
    press(cell, "Focus")
    expect_selected(cell, "rate")


def test_what_the_model_looks_up_lights_up(write, explore, scripted):
    write(SHOP)
    scripted.call("get_relations", entity_id="total", direction="in")
    scripted.say(f"Only **checkout** calls it. {HOSTILE}")
    notebook, widget = explore("total", OLLAMA_HOST=scripted.host)
    press(widget, "Ask about this")

    expect(widget.locator(".explorer-answer .dirt-prose")).to_have_text(f"Only checkout calls it. {HOSTILE}")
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
    expect(widget.locator("circle.explorer-lit")).to_have_count(1)
    expect(widget.locator("text.explorer-marked")).to_have_text(["total", "tax"])


def test_an_empty_project_and_a_missing_ollama_say_what_to_do(write, explore):
    _, widget = explore()
    expect(widget).to_contain_text("%atlas index PATH")

    write(SHOP)
    press(widget, "Focus")
    press(widget, "Ask about this")
    expect(widget.get_by_role("alert")).to_contain_text("ollama serve")
