import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.toy_server import write_config

SETUP = """
%load_ext dirt_kernel
%mcp config mcp_config.json
"""
EDITED = """
from mcp.server import MCPServer
server = MCPServer("edited")
@server.tool(structured_output=False)
def run(%s): return "ran"
server.run()
"""


@pytest.fixture
def notebook(open_notebook, project):
    write_config(project)
    return open_notebook(SETUP)


def open_form(notebook, tool):
    return notebook.run(f"form = %mcp form toy {tool}\nform").locator(".dirt")


def press(form, name):
    form.get_by_role("button", name=name, exact=True).click()


def test_a_form_checks_nested_values_and_gives_the_line_that_repeats_its_call(notebook):
    form = open_form(notebook, "plan")
    press(form, "Add to stops")
    stop = form.get_by_role("group", name="stops item")
    stop.get_by_label("nights").fill("31")
    form.get_by_label("budget").fill("lots")
    press(form, "Run")
    faults = [
        "Fill this in.",
        "Fill this in.",
        "31 is greater than the maximum of 30",
        "'lots' is not a number.",
    ]
    expect(form.get_by_role("alert")).to_have_text(faults)
    expect(form.get_by_label("title")).to_be_focused()
    assert notebook.value("len(__import__('dirt_kernel').get_workbench().recent_calls())") == 0

    title = "<img src=x> it's $5 {a}?"
    form.get_by_label("title").fill(title)
    stop.get_by_label("city").fill("Oslo")
    stop.get_by_label("nights").fill("3")
    form.get_by_role("switch", name="Set start").check()
    form.get_by_role("group", name="start").get_by_label("city").fill("Bergen")
    form.get_by_label("pace").select_option("fast")
    form.get_by_label("insured").check()
    for tag in ("dropped", "fjords"):
        press(form, "Add to tags")
        notebook.page.keyboard.type(tag)
    form.get_by_role("button", name="Remove from tags").first.click()
    form.get_by_label("budget").fill("99.5")
    form.get_by_label("budget").press("Enter")

    expect(form.locator(".dirt-result")).to_contain_text(title)
    expect(form.locator("img")).to_have_count(0)
    assert notebook.value("form.arguments") == {
        "title": title,
        "stops": [{"city": "Oslo", "nights": 3}],
        "start": {"city": "Bergen"},
        "pace": "fast",
        "budget": 99.5,
        "insured": True,
        "tags": ["fjords"],
    }
    notebook.run(f"again = {form.locator('.dirt-copyable code').text_content()}")
    assert notebook.value("again.data == form.result.data")
    assert "Bergen" in notebook.save().cells[2].outputs[1].data["text/html"]


def test_a_form_sends_lines_and_empty_values_and_follows_an_edited_server(notebook, project):
    def start(parameters):
        (project / "edited.py").write_text(EDITED % parameters)
        notebook.run(f"%mcp add edited {Path(sys.executable).as_posix()} edited.py")

    start("code: str")
    form = notebook.run("form = %mcp form edited run\nform").locator(".dirt")
    code = form.get_by_label("code")
    code.press_sequentially("a\nb")
    start("code: str, label: str = 'x', limit: int | None = 5")
    form.get_by_title("Send null").click()
    form.get_by_title("Send an empty string").last.click()
    code.press("Control+Enter")
    expect(form.locator(".dirt-result")).to_have_text("ran")
    assert notebook.value("form.arguments") == {"code": "a\nb", "label": "", "limit": None}


def test_a_form_relays_questions_progress_and_failures(notebook):
    form = open_form(notebook, "greet")
    press(form, "Run")
    expect(form).to_contain_text("What is your name?")
    press(form, "Answer")
    expect(form.get_by_role("alert")).to_have_text("Fill this in.")
    form.get_by_label("name", exact=True).fill("Ada")
    press(form, "Answer")
    expect(form.locator(".dirt-result")).to_have_text("Hello, Ada!")
    press(form, "Run")
    press(form, "Decline")
    expect(form.locator(".dirt-result")).to_have_text("Hello, stranger!")

    form = open_form(notebook, "slow")
    form.get_by_label("seconds").fill("600")
    form.get_by_label("steps").fill("6000")
    press(form, "Run")
    expect(form.get_by_role("progressbar")).to_be_visible()
    press(form, "Cancel")
    expect(form.get_by_role("button", name="Run")).to_be_enabled()
    notebook.wait_until("'slow cancelled' in __import__('dirt_kernel').get_workbench().logs('toy')")

    expect(open_form(notebook, "ecko").get_by_role("alert")).to_contain_text("Did you mean 'echo'?")

    form = open_form(notebook, "crash")
    press(form, "Run")
    expect(form.get_by_role("alert")).to_contain_text("toy")
