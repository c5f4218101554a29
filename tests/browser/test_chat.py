import os
import re

import pytest
from playwright.sync_api import expect

from tests.support.real_ollama import MODEL
from tests.support.scripted_ollama import ScriptedOllama
from tests.support.toy_server import entry, write_config

SETUP = """
%load_ext dirt_kernel
%mcp config mcp_config.json
from dirt_kernel import get_workbench
bench = get_workbench()
bench.settings.muted_servers = {"atlas-memory"}
"""
OPEN = "chat = %mcp chat\nchat"
WITH_NO_FRONT_END = """
import traitlets
class Stranger(type(chat)):
    _model_module = _view_module = traitlets.Unicode("not-installed").tag(sync=True)
Stranger(bench)
"""
HOSTILE = (
    "<img src=x onerror=window.ran=1><script>window.ran=1</script> "
    "![picture](picture.png) [link](javascript:window.ran=1)"
)


class Chat:
    def __init__(self, notebook):
        self.notebook = notebook
        self.root = notebook.run(OPEN).locator(".dirt")
        self.box = self.root.get_by_label("Message")
        self.turns = self.root.locator(".dirt-turn")
        self.cards = self.root.locator(".dirt-card")

    def button(self, name):
        return self.root.get_by_role("button", name=name, exact=True)

    def ask(self, question):
        self.box.fill(question)
        self.button("Send").click()

    def expect_answer(self, text):
        expect(self.turns.last).to_contain_text(text)
        expect(self.turns.last).to_have_attribute("aria-busy", "false")


@pytest.fixture(scope="module")
def model():
    script = ScriptedOllama()
    script.install("second:latest", size=10**8)
    yield script
    script.close()


@pytest.fixture(scope="module")
def notebook(lab, model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("chat")
    write_config(folder)
    with lab.notebook(folder, SETUP, env={"OLLAMA_HOST": model.host}) as opened:
        yield opened


@pytest.fixture
def chat(notebook, watched_page):
    chat = Chat(notebook)
    yield chat
    notebook.value("chat.clear(), chat.close()")


def test_a_question_gives_a_tool_card_and_a_formatted_answer(chat, model):
    expect(chat.button("Retry")).to_be_disabled()
    model.call("add", a=20, b=22)
    model.say(
        "It is **42**. See $x_1 + x_2$ and __call__.\n\n```python\ndef answer(): ...\n```",
        thinking="Easy enough.",
    )
    chat.box.press_sequentially("dd")  # which would delete the cell, if the notebook saw it
    chat.box.press("Shift+Enter")
    chat.box.press_sequentially("20+22?")
    chat.box.press("Enter")

    chat.expect_answer("It is 42.")
    expect(chat.box).to_have_value("")
    expect(chat.root.locator(".dirt-said strong")).to_have_text("42")
    expect(chat.root.locator("mjx-container")).to_have_count(1)
    expect(chat.notebook.cells.last.locator("[class^=dirt-static] mjx-container")).to_have_count(1)
    chat.button("Insert below").click()
    assert chat.notebook.sources()[-2:] == [OPEN, "def answer(): ..."]
    keyword, block = (chat.root.locator(f".dirt-said {part}") for part in (".k", "pre"))
    expect(keyword).not_to_have_css("color", block.evaluate("block => getComputedStyle(block).color"))
    chat.cards.locator("summary").click()
    expect(chat.cards.locator(".dirt-result")).to_have_text([re.compile(r'"a": 20,\s+"b": 22'), "42"])
    expect(chat.root.get_by_role("meter")).to_have_attribute("aria-valuenow", "110")
    assert chat.notebook.value("chat.messages")[0] == {"role": "user", "content": "dd\n20+22?"}


def test_a_reference_is_completed_and_sent_and_code_runs_once_it_is_read(chat, model):
    chat.notebook.value("None", setup="loss_curve, loss_floor = [3, 2, 1], 0.5")
    chat.box.press_sequentially("🙂 Plot @loss_")
    chat.box.press("Tab")
    expect(chat.root.get_by_role("listbox").get_by_role("option")).to_have_text(["loss_curve", "loss_floor"])
    for key in ("Tab", "ArrowUp", "Enter"):
        chat.box.press(key)
    expect(chat.box).to_have_value("🙂 Plot @loss_curve")

    model.call("run_python", code="best = min(loss_curve)\nbest  # \u202e")
    model.call("image")
    model.say("Drawn.")
    chat.box.press("Enter")
    expect(chat.root.locator(".dirt-folded")).to_contain_text(
        re.compile(r"Sent loss_curve.*3, 2, 1", re.DOTALL)
    )
    assert chat.cards.locator("pre").text_content().strip() == "best = min(loss_curve)\nbest  # \\u202e"
    expect(chat.root.locator(".dirt-approval button")).to_have_text(["Deny", "Approve"])
    chat.button("Approve").click()
    chat.expect_answer("Drawn.")
    expect(chat.cards.last.locator("img")).to_be_visible()
    assert chat.notebook.value("best") == 1


def test_a_call_with_an_effect_runs_only_once_it_is_approved(chat, model):
    for note, choice in [("one", "Deny"), ("two", "Approve")]:
        model.call("remember", note=note)
        model.say(f"After {note}.")
        chat.ask(f"Remember {note}")
        expect(chat.cards.last).to_have_attribute("data-state", "asking")
        assert chat.notebook.value("chat.pending.arguments") == {"note": note}
        chat.button(choice).press("Enter")
        chat.expect_answer(f"After {note}.")
        expect(chat.box).to_be_focused()
    expect(chat.cards.first).to_have_attribute("data-state", "denied")

    model.calls(("remember", {"note": "three"}), ("remember", {"note": "four"}))
    model.say("Both are kept.")
    chat.ask("Remember two more")
    expect(chat.button("Always approve")).to_be_visible()
    chat = Chat(chat.notebook)  # as when its cell is run again
    chat.button("Always approve").click()
    chat.expect_answer("Both are kept.")
    assert model.requests[-1]["messages"][-1]["content"].replace(" ", "") == '["two","three","four"]'


def test_stop_keeps_what_was_said_and_retry_replaces_it(chat, model):
    model.hang("Half an answer")
    chat.ask("Why?")
    expect(chat.turns).to_contain_text("Half an")
    assert chat.notebook.value("1 + 1") == 2  # the kernel is free meanwhile
    chat.button("Stop").click()
    chat.expect_answer("Half an answer")
    assert model.hung_up.wait(60)

    model.call("crash")
    chat.button("Retry").click()
    expect(chat.cards).to_have_attribute("data-state", "asking")
    chat.button("Stop").click()
    expect(chat.cards).to_have_attribute("data-state", "stopped")
    expect(chat.button("Approve")).to_have_count(0)

    model.fail("out of memory")
    chat.button("Retry").click()
    chat.expect_answer("out of memory")

    model.say("Because.")
    chat.button("Retry").click()
    chat.expect_answer("Because.")
    expect(chat.root.get_by_text(re.compile("Half an|out of memory"))).to_have_count(0)
    assert [message["content"] for message in chat.notebook.value("chat.messages")] == ["Why?", "Because."]

    model.fail("still out of memory")
    chat.button("Retry").click()
    expect(chat.root.locator(".dirt-chat-problem")).to_contain_text("still out of memory")
    chat.expect_answer("Because.")

    model.call("crash")
    chat.ask("And then?")
    expect(chat.cards).to_have_attribute("data-state", "asking")
    expect(chat.root.get_by_role("alert")).to_have_count(0)
    chat.button("Clear").click()
    chat.button("Clear the conversation").click()
    expect(chat.turns).to_have_count(0)
    expect(chat.button("Send")).to_be_visible()
    assert chat.notebook.value("chat.messages, chat.pending") == ([], None)


def test_markup_from_the_user_the_model_and_a_tool_stays_text(chat, model):
    model.calls(("echo", {"text": HOSTILE}), (HOSTILE, {HOSTILE: 1}))
    model.say(f"{HOSTILE}\n\n```{HOSTILE}\n{HOSTILE}\n```\n\nThe end.", thinking=HOSTILE)
    chat.ask(HOSTILE)
    chat.expect_answer("The end.")
    for summary in chat.root.locator("summary").all():
        summary.click()
    expect(chat.cards.first.locator(".dirt-result").last).to_have_text(HOSTILE)
    expect(chat.root.locator(".dirt-said")).to_contain_text("<script>window.ran=1</script>")

    cell = chat.notebook.cells.last
    expect(cell.locator("[class^=dirt-static]")).to_contain_text("The end.")
    expect(cell.locator("img, script, [href^=javascript]")).to_have_count(0)
    assert chat.notebook.page.evaluate("window.ran") is None


def test_a_servers_question_is_answered_in_a_form(chat, model):
    model.call("greet")
    model.say("You have been greeted.")
    chat.ask("Greet me")
    chat.button("Approve").click()
    form = chat.root.get_by_role("form", name="Question from toy")
    chat.button("Answer").click()
    expect(form.get_by_role("alert")).to_have_text("Fill this in.")
    form.get_by_label("name", exact=True).fill("Ada")
    chat.button("Answer").click()
    chat.expect_answer("You have been greeted.")
    expect(form).to_have_count(0)
    assert model.requests[-1]["messages"][-1]["content"] == "Hello, Ada!"


def test_the_picker_and_the_switches_decide_what_the_model_is_sent(chat, model):
    picker, switch = chat.root.get_by_label("Model"), chat.root.get_by_role("switch", name="toy")
    picker.select_option("second:latest")
    switch.uncheck()
    model.say("I have no tools.")
    chat.ask("What can you do?")
    chat.expect_answer("I have no tools.")
    offered = {tool["function"]["name"] for tool in model.requests[-1]["tools"]}
    assert (model.requests[-1]["model"], offered & {"add", "run_python"}) == ("second:latest", {"run_python"})

    chat.notebook.run("bench.settings.model = None")
    expect(picker).to_have_value("")
    chat.notebook.run("bench.settings.muted_servers.remove('toy')")
    expect(switch).to_be_checked()


def test_the_conversation_is_shared_saved_and_whole_in_a_new_view(chat, model):
    notebook, place = chat.notebook, chat.notebook.cells.count() - 1
    model.say("From the magic.")
    model.say("From Python.")
    notebook.run("%mcp ask First?")
    assert notebook.value("chat.send('Second?').result().text") == "From Python."
    chat.expect_answer("From Python.")
    copy = notebook.cells.nth(place).locator("[class^=dirt-static]")
    expect(copy).to_contain_text("From Python.")
    expect(copy).to_be_hidden()
    assert "From the magic." in notebook.save().cells[place].outputs[1].data["text/html"]

    expect(notebook.run("chat").locator(".dirt-said")).to_have_text(["From the magic.", "From Python."])


def test_a_chat_goes_on_in_the_side_panel_and_after_a_reload_and_is_saved_whole(
    open_notebook, project, model
):
    write_config(project)
    notebook = open_notebook(SETUP, env={"OLLAMA_HOST": model.host})
    chat, side = Chat(notebook), notebook.page.locator("#jp-right-stack .dirt")
    chat.button("Open in the side panel").click()
    model.say("Before.\n\n```\nbeside = 1\n```")
    side.get_by_label("Message").fill("First?")
    side.get_by_label("Message").press("Enter")
    chat.expect_answer("Before.")
    notebook.cells.nth(1).locator(".cm-content").click()
    side.get_by_role("button", name="Insert below").click()
    assert notebook.sources()[2:] == ["beside = 1", OPEN]

    notebook.reload()
    model.call("remember", note="one")
    model.say("After.")
    box = notebook.widget().get_by_label("Message")
    expect(notebook.widget()).to_contain_text("Before.")
    box.fill("Second?")
    box.press("Enter")
    notebook.widget().get_by_role("button", name="Deny").click()
    cell = notebook.cells.last
    expect(cell.locator("[class^=dirt-static]")).to_contain_text("After.")

    notebook.reopen()
    for text in ("Before.", "· denied", "After."):
        expect(cell.get_by_text(text)).to_be_visible()
    expect(cell.get_by_text(re.compile("model not found|Loading widget"))).to_be_hidden()
    notebook.page.evaluate("jupyterapp.shell.collapseRight()")


def test_rows_of_atlas_and_the_names_in_an_answer_open_the_code(open_notebook, write, model):
    write({"shop.py": "RATE = 1.2\n\n\ndef taxed(price):\n    return price * RATE\n\n\ntaxed(1)\n"})
    env = {"OLLAMA_HOST": model.host, "EMBEDDING_PROVIDER": "none"}
    notebook = open_notebook("%load_ext dirt_kernel", "%atlas index", env=env)
    for line in ("search taxed", "show taxed", "relations taxed", "impact taxed"):
        link = notebook.run(f"%atlas {line}").get_by_role("link", name="shop.py::taxed").first
        expect(link).to_have_attribute("href", re.compile(r"shop\.py.*#line=3$"))
    model.say("`taxed` multiplies by the rate.")
    chat = Chat(notebook)
    asked = notebook.run("rate = 1.2\n%mcp ask What does taxed do with @rate?")
    expect(asked.get_by_text("Sent rate")).to_be_visible()
    expect(chat.root.locator(".dirt-folded").last).to_contain_text("Looked up")
    for place in (asked, chat.root):
        with notebook.leaving_for("shop.py"):
            place.get_by_role("link", name="taxed (shop.py:4)").click()


def test_a_jupyterlab_without_the_front_end_shows_the_transcript_and_what_to_install(chat, model):
    model.say("Still readable.")
    chat.notebook.value("chat.send('Anyone there?').result().text")
    cell = chat.notebook.run(WITH_NO_FRONT_END)
    expect(cell.get_by_text("javascript error")).to_be_attached()  # JupyterLab's own words
    expect(cell.get_by_text("Still readable.")).to_be_visible()
    expect(cell.get_by_text("pip install anywidget")).to_be_visible()


def test_a_missing_ollama_or_model_says_what_to_do(notebook, model, watched_page, monkeypatch):
    nobody = os.environ["OLLAMA_HOST"]  # conftest.py holds this port, and does not listen on it
    notebook.run(f"import os\nos.environ['OLLAMA_HOST'] = {nobody!r}")
    chat = Chat(notebook)
    expect(chat.root.get_by_role("alert")).to_contain_text("ollama serve")

    monkeypatch.setattr(model, "models", {})
    notebook.run(f"os.environ['OLLAMA_HOST'] = {model.host!r}")
    chat.button("Check again").click()
    expect(chat.root.get_by_role("status")).to_contain_text("pull")

    model.install("pulled:latest")
    chat.root.get_by_label("Model").focus()
    expect(chat.root.get_by_label("Model")).to_contain_text("pulled:latest")
    expect(chat.root.locator(".dirt-banner")).to_have_count(0)


@pytest.mark.model
def test_a_real_model_calls_a_tool_and_answers_from_its_result(open_notebook, project, ollama):
    write_config(project, toy=entry(tools=["add"]))
    repeatable = "bench.settings.temperature, bench.settings.seed = 0, 0"
    chat = Chat(open_notebook(SETUP, repeatable, env={"OLLAMA_HOST": ollama, "DIRT_MODEL": MODEL}))
    page = chat.root.page
    page.emulate_media(reduced_motion="reduce")  # drawn in software, a pulse takes a core from the model
    chat.ask("Use the add tool to add 1234 and 4321.")
    expect(chat.turns).to_have_attribute("aria-busy", "false", timeout=240_000)
    page.emulate_media(reduced_motion="null")
    expect(chat.cards.first).to_have_attribute("data-state", "done")
    expect(chat.root.locator(".dirt-said").last).to_contain_text(re.compile("5,?555"))
    expect(chat.root.locator(".dirt-end")).to_contain_text(MODEL)
