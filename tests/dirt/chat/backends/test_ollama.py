import os

import psutil
import pytest

from dirt_kernel import Workbench
from dirt_kernel.chat.backends import ollama
from dirt_kernel.errors import ModelError
from tests.support import needs
from tests.support.waiting import free_port


def test_the_default_model_has_tools_fits_in_memory_and_is_not_in_the_cloud(scripted, project):
    scripted.models.clear()
    scripted.install("big:cloud")
    scripted.install("huge", size=10**15)
    scripted.install("embedder", capabilities=["embedding"])
    scripted.install("plain", capabilities=["completion"])
    scripted.install("right")
    with Workbench() as bench:
        bench.settings.muted_servers = {"atlas-memory"}
        for _ in range(2):
            scripted.say("Hi.")
        assert [bench.ask("Hi").notices for _ in range(2)] == [["Using the model right."], []]


def test_with_no_model_the_message_gives_the_command(bench, scripted):
    scripted.models.clear()
    scripted.install("big:cloud")
    with pytest.raises(ModelError, match="`ollama pull qwen3:4b`"):
        bench.ask("Hi")


def test_with_ollama_down_the_message_gives_the_command(project):
    with (
        Workbench() as bench,
        pytest.raises(ModelError, match=f"{os.environ['OLLAMA_HOST']}.*`ollama serve`"),
    ):
        bench.ask("Hi")


def test_an_installed_ollama_is_started_and_ended(project, monkeypatch):
    needs.program("ollama")
    monkeypatch.delenv("OLLAMA_HOST")
    monkeypatch.setenv("OLLAMA_MODELS", str(project / "models"))
    monkeypatch.setenv("OLLAMA_NO_CLOUD", "1")
    monkeypatch.setattr(ollama, "DEFAULT_HOST", f"127.0.0.1:{free_port()}")
    before = set(psutil.Process().children(recursive=True))
    with Workbench() as bench:
        assert "Started Ollama" in repr(bench.models())
        started = set(psutil.Process().children(recursive=True)) - before
        assert "ollama" in {process.name() for process in started}
    assert not psutil.wait_procs(started, timeout=30)[1]


def test_a_unicode_line_break_in_an_answer_does_not_end_ollamas_line(bench, scripted):
    scripted.reply({"content": "a\x85b"})
    assert bench.ask("Hi").text == "a\x85b"


def test_openais_key_goes_to_no_other_server(bench, scripted, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-meant-for-another")
    bench.settings.base_url = f"http://{scripted.host}/v1"
    scripted.say("Hi.")
    bench.ask("Hi")
    assert "sk-meant" not in str(scripted.headers[0])


def test_a_compatible_server_that_refuses_tools_gets_them_in_the_prompt(bench, scripted):
    bench.settings.base_url = f"http://{scripted.host}/v1"
    scripted.fail("scripted does not support tools", status=400)
    scripted.say("Hi.")
    assert bench.ask("Hi").text == "Hi."
    assert "call_mcp_tool" in scripted.requests[1]["messages"][0]["content"]


@pytest.mark.parametrize(
    "said",
    [
        "XML syntax error on line 8: element <function> closed by </parameter>",
        "expected element type <function> but have <parameter>",
        "failed to parse JSON: unexpected end of JSON input",
        "invalid tool call arguments",
        "invalid character 'c' looking for beginning of value",
    ],
)
def test_each_parsers_error_gets_another_try(bench, scripted, said):
    scripted.fail(said)
    scripted.say("Better.")
    assert bench.ask("Well?").text == "Better."


@pytest.mark.parametrize(("value", "sizes"), [("16384", [16384]), ("999999", [32768]), ("0", [4096, 8192])])
def test_ollamas_own_variable_sets_the_context(bench, scripted, monkeypatch, value, sizes):
    bench.model()
    monkeypatch.setenv("OLLAMA_CONTEXT_LENGTH", value)
    scripted.say("Hi.")
    bench.ask("Hi")
    assert scripted.requests[0]["options"]["num_ctx"] in sizes
