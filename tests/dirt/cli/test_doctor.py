import json

import pytest

from dirt_kernel.chat.backends import endpoints
from tests.support import needs, toy_server
from tests.support.fronts import write_config
from tests.support.waiting import free_port


@pytest.fixture
def no_servers(project):
    return write_config(project, off={"command": "off", "disabled": True})


def failures(run):
    return {check["name"]: check for check in run.json["checks"] if not check["ok"]}


def test_a_healthy_machine_passes(dirt, project, scripted):
    needs.program("node")
    run = dirt("--config", write_config(project), "doctor")
    assert run.status == 0
    assert "ok    model: scripted:latest supports tools" in run.out
    assert "ok    server toy: " in run.out


def test_each_fault_comes_with_its_fix(dirt, project, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    toy_server.write_config(project, cloned={"command": "anything"})
    config = write_config(
        tmp_path,
        absent={"command": "no-such-mcp-server"},
        dying={"command": "python", "args": ["-c", "raise SystemExit('no licence')"]},
        miswritten={"command": "x", "args": 3},
    )
    run = dirt("--config", config, "doctor", "--json")
    failed = failures(run)
    assert (run.status, run.json["ok"]) == (1, False)
    assert "Install Node.js 18" in failed.pop("Node.js")["fix"]
    assert "`ollama serve`" in failed.pop("Ollama")["fix"]
    assert "miswritten" in failed.pop("config")["found"]
    assert "`dirt trust`" in failed.pop("server cloned")["fix"]
    assert "Install" in failed.pop("server absent")["fix"]
    assert "no licence" in failed.pop("server dying")["found"]
    assert not failed


def test_an_endpoint_that_is_down_is_named(dirt, no_servers, scripted, project, monkeypatch):
    monkeypatch.setattr(endpoints, "file_path", lambda: project / "mine.json")
    places = {"up": f"http://{scripted.host}/v1", "down": f"http://127.0.0.1:{free_port()}/v1"}
    endpoints.file_path().write_text(json.dumps(places))
    run = dirt("--config", no_servers, "doctor")
    assert "ok    endpoint up" in run.out
    assert "FAIL  endpoint down" in run.out


def test_a_missing_model_is_named(dirt, no_servers, scripted, monkeypatch):
    scripted.models.clear()
    assert "`ollama pull " in failures(dirt("--config", no_servers, "doctor", "--json"))["model"]["fix"]
    monkeypatch.setenv("DIRT_MODEL", "mine")
    assert "`ollama pull mine`" in failures(dirt("--config", no_servers, "doctor", "--json"))["model"]["fix"]


def test_an_old_node_and_an_unreadable_config_are_both_reported(dirt, project, monkeypatch):
    (project / "node").write_text("#!/bin/sh\necho v16.20.2\n")
    (project / "node").chmod(0o755)
    monkeypatch.setenv("PATH", str(project))
    failed = failures(dirt("--config", "nowhere.json", "doctor", "--json"))
    assert failed["Node.js"]["found"] == "v16.20.2"
    assert "nowhere.json" in failed["config"]["found"]
