"""Resources, prompts, logs, restarts and logins: the same with a running service and without one."""

import os
import subprocess
from contextlib import ExitStack, closing

import pytest

from tests.support import toy_server
from tests.support.fronts import DIRT, PATIENCE_SECONDS, serving, write_config
from tests.support.hosted_server import hosted
from tests.support.scripted_ollama import ScriptedOllama


@pytest.fixture(scope="module", params=["alone", "served"])
def world(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli").resolve()
    with hosted() as site, ExitStack() as stack:
        site.config = write_config(folder, toy=toy_server.entry(), team={"url": site.url})
        site.is_served = request.param == "served"
        if site.is_served:
            stack.enter_context(serving(folder, "--config", site.config))
        yield site


@pytest.fixture
def run(dirt, world, monkeypatch):
    monkeypatch.setenv("PROJECT_ROOT", str(world.config.parent))
    return lambda *words: dirt("--config", world.config, *words)


def test_resources_prompts_and_logs(run, world):
    assert run("read", "toy", "toy://square/7").out == "49\n"
    assert run("prompt", "toy", "review", "--args", '{"code": 1}').out == "Give a kind review of: 1\n"
    assert "toy is starting" in run("logs", "toy").out
    if world.is_served:  # where each command is quick, since the server keeps running
        assert "toy://readme" in [resource["uri"] for resource in run("resources", "toy", "--json").json]
        assert "code, tone?" in run("prompts").out
        assert "needs a value for code" in run("prompt", "toy", "review").err
        before = run("call", "toy", "pid").out
        assert run("restart", "toy").out.startswith("toy is running")
        assert run("reload").status == 0
        assert run("call", "toy", "pid").out != before


def test_a_login_takes_the_last_address_from_stdin(run, world):
    assert "dirt login team" in run("call", "team", "scopes").err
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [*DIRT, "--config", world.config, "login", "team"]
    with subprocess.Popen(command, env=os.environ, text=True, **pipes) as login:
        url = next(line.strip() for line in login.stderr if line.startswith("http"))
        print("oops", world.approve(url), sep="\n", file=login.stdin, flush=True)
        assert login.wait(PATIENCE_SECONDS) == 0
        assert login.stdout.read() == "Logged in to team.\n"
        assert "not the address" in login.stderr.read()
    assert run("call", "team", "scopes").out == "read\n"
    assert run("logout", "team", "--json").json == {"revoked": True}
    assert run("call", "team", "scopes").status == 1


def test_models_are_listed(dirt, project, monkeypatch):
    with closing(ScriptedOllama()) as ollama:
        monkeypatch.setenv("OLLAMA_HOST", ollama.host)
        assert [model["name"] for model in dirt("models", "--json").json] == ["scripted:latest"]
