import io
import json
import os
import socket
import subprocess
import sys
import sysconfig
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import psutil
import pytest

from tests.support import needs, toy_server
from tests.support.fronts import DIRT, serving, write_config
from tests.support.waiting import wait_until

SECRET = "sk-0123456789abcdef"
TOKEN = "the-service-token"


@pytest.fixture
def config(project):
    toy = toy_server.entry(env={"API_KEY": SECRET})
    return write_config(project, toy=toy, absent={"command": "no-such-mcp-server"})


def states(run):
    return {server["name"]: server["state"] for server in run.json}


def test_the_common_options_go_on_either_side_of_the_verb(dirt, config):
    before, after = dirt("--config", config, "--json", "list"), dirt("list", "--json", "--config", config)
    assert before == after
    assert states(before)["toy"] == "stopped"


def test_config_masks_secrets(dirt, config):
    run = dirt("--config", config, "config", "toy")
    assert run.json["command"] == sys.executable
    assert SECRET not in run.out + dirt("--config", config, "list").out


def test_without_a_service_start_checks_the_server_and_leaves_nothing_running(dirt, config):
    children = set(psutil.Process().children(recursive=True))
    run = dirt("--config", config, "start", "toy")
    assert run.status == 0
    assert "Add two whole numbers." in run.out
    assert set(psutil.Process().children(recursive=True)) <= children


def test_call_starts_the_server_and_prints_its_text_as_text(dirt, config, monkeypatch):
    typed = json.dumps({"text": "[red]né[/red] \x1b]0;title\x07"})
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(typed.encode())))
    run = dirt("--config", config, "call", "toy", "echo", "--args", "-")
    assert (run.status, run.out) == (0, "[red]né[/red] \\x1b]0;title\\x07\n")


def test_tools_lists_those_of_the_servers_that_start_and_names_the_others(dirt, config):
    run = dirt("--config", config, "tools", "--json")
    assert ("toy", "add") in {(tool["server"], tool["name"]) for tool in run.json}
    assert "no-such-mcp-server" in run.err


def test_without_a_service_stop_has_nothing_to_do(dirt, config):
    run = dirt("--config", config, "stop", "--all")
    assert run.status == 0
    assert "nothing to stop" in run.err


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["start", "absent"], 1, "no-such-mcp-server"),
        (["config", "tyo"], 1, "Did you mean 'toy'?"),
        (["stop", "tyo"], 1, "Did you mean 'toy'?"),
        (["call", "tyo", "add"], 1, "Did you mean 'toy'?"),
        (["list", "--config", "nowhere.json"], 1, "nowhere.json"),
        (["lab"], 2, "%mcp config"),
        (["call", "toy"], 2, "TOOL"),
        (["call", "toy", "add", "a=1"], 2, "`dirt call --help`"),
        (["call", "toy", "add", "--args", "{a: 1}"], 2, "not JSON"),
        (["call", "toy", "add", "--args", "[1]"], 2, "object"),
        (["call", "toy", "add", "--args", "[" * 100_000], 2, "not JSON"),
        (["stop"], 2, "--all"),
        (["stop", "toy", "--all"], 2, "--all"),
        (["serve", "--port", "70000"], 2, "--port"),
        (["ask", " "], 2, "empty"),
        (["lsit"], 2, "'list'"),
    ],
)
def test_a_mistake_is_one_line_and_an_exit_status(dirt, config, words, status, cause):
    run = dirt("--config", config, "--json", *words)
    assert run.status == status
    assert cause in run.json["error"]
    assert run.err.splitlines()[-1] == run.json["error"]


def test_serve_names_a_port_that_is_taken_and_wants_a_token_off_loopback(dirt, config):
    with socket.create_server(("127.0.0.1", 0)) as taken:  # so that neither command can come to listen
        port = taken.getsockname()[1]
        for host, cause in ("127.0.0.1", f"127.0.0.1:{port}"), ("0.0.0.0", "DIRT_TOKEN"):
            run = dirt("--config", config, "serve", "--host", host, "--port", port)
            assert run.status == 1
            assert cause in run.err


def completions(line):
    """What Tab offers in bash, with the script that `dirt --show-completion` prints."""
    script = r"""
        eval "$(dirt --show-completion)"
        read -ra COMP_WORDS <<< "$1"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        "$(complete -p dirt | grep -o '_dirt\w*')" dirt; echo "${COMPREPLY[@]}"
    """
    env = {**os.environ, "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])}
    bash = [needs.program("bash"), "-c", script, "bash", line]
    return subprocess.check_output(bash, env=env, text=True).split()


def test_tab_completes_verbs_and_servers(project, tmp_path):
    assert completions("dirt st") == ["start", "stop"]
    assert completions(f"dirt --config {write_config(tmp_path)} call t") == ["toy"]


def test_the_version_is_the_distributions(dirt):
    assert dirt("--version").out == f"dirt {version('dirt-workbench')}\n"


def test_help_imports_nothing_heavy():
    timings = subprocess.run([sys.executable, "-X", "importtime", *DIRT[1:], "--help"], capture_output=True)
    imported = {line.split(b"|")[-1].strip().decode() for line in timings.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"mcp", "fastapi", "ollama", "rich", "IPython", "jupyterlab"}


class TestWithAService:
    @pytest.fixture(scope="class")
    @classmethod
    def running(cls, tmp_path_factory):
        project = tmp_path_factory.mktemp("served").resolve()
        with serving(project, "--config", write_config(project), DIRT_TOKEN=TOKEN) as served:
            yield served

    @pytest.fixture
    def service(self, running, monkeypatch):
        (running.project / "deep").mkdir(exist_ok=True)
        monkeypatch.chdir(running.project / "deep")
        return running

    def test_calls_share_one_server_and_need_no_token(self, dirt, service):
        dirt("call", "toy", "remember", "--args", '{"note": "first"}')
        assert dirt("call", "toy", "remember", "--args", '{"note": "second"}').json == ["first", "second"]

    def test_tab_completes_the_tools_of_a_running_server(self, service):
        assert completions("dirt call toy ec") == ["echo"]

    def test_other_clients_need_the_token(self, service):
        assert service.get("/history", {"Authorization": f"bearer {TOKEN}"}).status == 200
        for wrong in "", "Bearer ", f"Bearer {TOKEN}x", f"Basic {TOKEN}", "Bearer né":
            reply = service.get("/history", {"Authorization": wrong})
            assert (reply.status, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
        assert service.get("/openapi.json").status == 401

    def test_the_token_is_not_in_the_state_file(self, service):
        files = [file.read_text() for file in Path.home().rglob("services/*.json")]
        [state] = [text for text in files if str(service.project) in text]
        assert TOKEN not in state

    def test_stop_and_start_act_on_it(self, dirt, service):
        assert states(dirt("stop", "toy", "--json")) == {"toy": "stopped"}
        assert "echo" in dirt("start", "toy", "--json").json["tools"]
        assert states(dirt("list", "--json"))["toy"] == "running"
        assert "echo" in dirt("config", "toy").json["tools"]

    def test_failures_come_back_as_they_would_without_it(self, dirt, service):
        failed = dirt("call", "toy", "fail", "--json")
        assert (failed.status, failed.json["isError"]) == (1, True)
        for words in ("start", "tyo"), ("stop", "tyo"), ("config", "to/y"), ("tools", "toy&"):
            run = dirt(*words)
            assert run.status == 1
            assert "Did you mean 'toy'?" in run.err

    def test_it_is_not_used_for_other_settings(self, dirt, service, tmp_path):
        run = dirt("--config", write_config(tmp_path), "list", "--json")
        assert states(run)["toy"] == "stopped"
        assert "Not using the service" in run.err

    def test_stop_all_stops_everything(self, dirt, service):
        dirt("stop", "--all")
        assert "running" not in states(dirt("list", "--json")).values()


def test_trust_reaches_the_service_which_ends_cleanly_on_sigterm(dirt, project, tmp_path):
    toy_server.write_config(project)
    with serving(project, "--config", write_config(tmp_path, absent={"command": "no-such"})) as service:
        refused = dirt("call", "toy", "pid")
        assert refused.status == 1
        assert "trust" in refused.err
        trusted = dirt("trust", "--json")
        assert trusted.json == {"trusted": ["toy"]}
        assert "toy_server.py" in trusted.err
        pid = dirt("call", "toy", "pid").json
        (project / "mcp_config.json").write_text('{"servers": {"toy" {}}}')
        assert "mcp_config.json, line 1" in dirt("trust").err
        assert service.call("pid").json["content"][0]["text"] == str(pid)
    assert service.process.returncode == 0
    wait_until(lambda: not psutil.pid_exists(pid))
    assert not any(str(project) in file.read_text() for file in Path.home().rglob("services/*.json"))


def test_a_service_that_is_stopped_tells_whoever_still_waits(project, scripted, capfd):
    scripted.reply(end="hang")
    config = write_config(project, off={"command": "off", "disabled": True})
    with serving(project, "--config", config) as service:
        connection = service.send("POST", "/chat", {"messages": [{"role": "user", "content": "Hello?"}]})
        wait_until(lambda: scripted.requests)
    with closing(connection):
        response = connection.getresponse()
        assert response.status == 503
        assert "stopped" in json.load(response)["detail"]
    assert "Traceback" not in capfd.readouterr().err


def test_a_killed_service_is_forgotten(dirt, project):
    config = write_config(project, absent={"command": "no-such-mcp-server"})
    with serving(project, "--config", config) as service:
        assert service.url in dirt("list").err
        service.process.kill()
    run = dirt("list")
    assert (run.status, run.err) == (0, "")
