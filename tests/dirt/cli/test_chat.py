import io
import json
import sys

import pytest

from tests.support.fronts import logging_toy, write_config
from tests.support.toy_server import entry
from tests.support.waiting import wait_until

SECRET = "sk-0123456789abcdef"


@pytest.fixture
def no_servers(project):
    return write_config(project, off={"command": "off", "disabled": True, "env": {"API_KEY": SECRET}})


@pytest.fixture
def pipe(monkeypatch):
    return lambda data: monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data), "utf-8"))


def said(request):
    return [message["content"] for message in request["messages"][1:]]


def test_only_the_answer_goes_to_stdout_and_a_call_that_needs_approval_is_denied(dirt, project, scripted):
    scripted.calls(("add", {"a": 2, "b": 3}), ("remember", {"note": "five"}))
    scripted.say("It is 5.\x1b[2J", thinking="Let me see.")
    run = dirt("--config", write_config(project), "ask", "What", "is 2 + 3?")
    assert (run.status, run.out) == (0, "It is 5.\\x1b[2J\n")
    assert said(scripted.requests[0]) == ["What is 2 + 3?"]
    assert "-> toy: add(a=2, b=3)" in run.err
    assert '"approve": "always"' in run.err
    assert "scripted:latest" in run.err.splitlines()[-1]


def test_ask_reads_any_bytes_from_stdin_and_gives_json(dirt, no_servers, scripted, pipe):
    scripted.install("other:latest")
    scripted.say("A café.")
    pipe("What is né".encode() + b" or caf\xe9?")
    run = dirt("--config", no_servers, "ask", "-", "--json", "--model", "other")
    assert (run.json["text"], run.json["model"]) == ("A café.", "other:latest")
    assert said(scripted.requests[0]) == ["What is né or caf\\xe9?"]


def test_without_ollama_the_message_gives_the_command(dirt, no_servers):
    run = dirt("--config", no_servers, "ask", "Hello?")
    assert (run.status, run.out) == (1, "")
    assert "`ollama serve`" in run.err


def test_an_answer_that_breaks_off_is_a_failure(dirt, no_servers, scripted):
    scripted.reply({"content": "It is"}, end=None)
    run = dirt("--config", no_servers, "ask", "Hello?")
    assert (run.status, run.out) == (1, "It is\n")
    assert "in the middle" in run.err


def test_piped_lines_are_one_conversation_which_saves_without_secrets(dirt, no_servers, scripted, pipe):
    for answer in "One.", "Two.", "Second try.", "Three.", "Four.":
        scripted.say(answer)
    lines = [f"Is {SECRET} a key?", "", "/etc/hosts is what?", "/retry", "/save a talk.json", "/clear"]
    pipe("\r\n".join([*lines, "Alone?", "/load a talk.json", "And?", "/exit", "Never asked"]).encode())
    run = dirt("--config", no_servers, "chat")
    assert (run.status, run.out) == (0, "One.\nTwo.\nSecond try.\nThree.\nFour.\n")
    assert said(scripted.requests[3]) == ["Alone?"]
    assert said(scripted.requests[4])[1:] == ["One.", "/etc/hosts is what?", "Second try.", "And?"]
    assert SECRET not in (no_servers.parent / "a talk.json").read_text()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("/modle", "'/model'"),
        ("/model nobody", "ollama pull"),
        ("/save", "PATH"),
        ("/load no.json", "no.json"),
    ],
)
def test_after_a_mistake_chat_goes_on_and_ends_as_a_failure(dirt, no_servers, scripted, pipe, line, cause):
    scripted.say("Still here.")
    pipe(f"{line}\nHello?".encode())
    run = dirt("--config", no_servers, "--json", "chat")
    failure, answer = map(json.loads, run.out.splitlines())
    assert cause in failure["error"]
    assert (run.status, answer["text"]) == (1, "Still here.")


def test_on_a_terminal_chat_asks_for_trust_approval_and_answers_and_survives_ctrl_c(
    terminal, project, scripted
):
    log = project / "toy.log"
    write_config(project, toy=logging_toy(log))
    chat = terminal("chat")

    def when(shown, typed):
        chat.expect_exact(shown)
        chat.sendline(typed)

    def ask(question):
        chat.expect(r"\n(\x1b\[[?\d]+\w)*> ")
        chat.sendline(question)

    when("Allow them to run? [y/N]", "y")

    for note in "refused", "approved", "unasked":
        scripted.call("remember", note=note)
    scripted.say("Noted.")
    ask("Take notes.")
    when('Run remember(note="refused") on toy?', "")
    when('Run remember(note="approved") on toy?', "a")
    chat.expect_exact('["approved", "unasked"]')

    scripted.call("greet")
    scripted.say("Greeted.")
    ask("Greet me.")
    when("Run greet() on toy?", "o")
    when("Answer? [y/N]", "y")
    when("name (Your name; string): ", "Zoë")
    chat.expect_exact("Hello, Zoë!")

    scripted.hang("Well,")
    ask("Ramble.")
    chat.expect_exact("Well,")
    chat.sendintr()
    chat.expect_exact("Stopped.")
    wait_until(scripted.hung_up.is_set)

    scripted.call("slow", seconds=600)
    ask("Dawdle.")
    wait_until(lambda: "slow started" in log.read_text())
    chat.sendintr()
    wait_until(lambda: "slow cancelled" in log.read_text())

    scripted.say("Goodbye.")
    ask("Still there?")
    chat.expect_exact("Goodbye.")
    assert "Take notes." in said(scripted.requests[-1])
    chat.expect_exact("> ")
    chat.sendeof()
    chat.read()
    assert chat.wait() == 0


def test_on_a_terminal_call_shows_progress_and_ctrl_c_exits_with_130(terminal, project):
    arguments = json.dumps({"seconds": 600, "steps": 6000})
    call = terminal("--config", write_config(project), "call", "toy", "slow", "--args", arguments)
    call.expect(r"%.*step \d")
    call.sendintr()
    assert "Traceback" not in call.read()
    assert call.wait() == 130


@pytest.mark.model
def test_a_real_model_answers_by_calling_a_tool(dirt, project, ollama):
    config = write_config(project, toy=entry(tools=["add"]))
    run = dirt("--config", config, "--json", "ask", "Use the add tool to add 1234 and 4321.")
    assert "add" in [call["tool"] for call in run.json["tool_calls"]]
    assert "5555" in run.json["text"].replace(",", "")


def test_save_replaces_another_file_only_by_force_and_a_failed_retry_keeps_the_answer(
    dirt, no_servers, scripted, pipe
):
    kept, replaced = (no_servers.parent / name for name in ("kept.md", "my notes.md"))
    kept.write_text("mine"), replaced.write_text("mine")
    scripted.say("Good.")
    pipe(b'Well?\n/retry\n/save kept.md\n/save --force\n/save "my notes.md" --force')
    run = dirt("--config", no_servers, "chat")
    assert all(part in run.err for part in ("the script is over", "add --force", "Usage of /save"))
    assert kept.read_text() == "mine"
    assert "Good." in replaced.read_text()
