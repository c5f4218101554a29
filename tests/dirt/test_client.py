import json
import sys

import pytest

from dirt_kernel.client import MCPClient, MCPServerConfig, get_mcp_client, initialize_mcp_client
from dirt_kernel.workbench import get_workbench
from tests.support import toy_server
from tests.support.fronts import write_config


@pytest.fixture
def config(project, tmp_path):
    toy = toy_server.entry(env={"API_KEY": "sk-0123456789"})
    return write_config(tmp_path, toy=toy, absent={"command": "no-such-mcp-server"})


@pytest.fixture
def client(config):
    client = MCPClient()
    client.load_servers_from_json(str(config))
    yield client
    client.shutdown()


def test_a_session_from_start_to_stop(client):
    assert client.list_servers() == ["atlas-memory", "toy", "absent"]
    assert client.list_active_servers() == []
    assert client.start_server("toy") is True
    assert client.start_server(server_name="toy") is True
    assert client.list_active_servers() == ["toy"]
    assert {"add", "echo"} <= set(client.list_tools("toy"))

    five = client.call_tool(server_name="toy", tool_name="add", arguments={"a": 2, "b": 3})
    assert five == {"content": [{"type": "text", "text": "5"}], "isError": False}
    assert client.call_tool("toy", "fail")["isError"] is True
    assert "'echo'" in client.call_tool("toy", "ecoh")["error"]

    assert client.start_all_servers() == {"atlas-memory": False, "toy": True, "absent": False}
    assert client.stop_all_servers() == {"atlas-memory": True, "toy": True, "absent": True}
    assert client.stop_server("toy") is True
    assert client.list_active_servers() == []


@pytest.mark.parametrize(
    ("name", "cause"), [("absent", "no-such-mcp-server"), ("tyo", "Did you mean 'toy'?")]
)
def test_failures_are_return_values_and_their_cause_is_logged(client, caplog, name, cause):
    assert client.start_server(name) is False
    assert cause in caplog.text
    assert client.list_tools(name) == []
    assert cause in client.call_tool(name, "add")["error"]


def test_a_servers_config_is_a_copy_whose_repr_hides_secrets(client):
    config = client.get_server_config("toy")
    assert config == MCPServerConfig(
        "toy", sys.executable, toy_server.COMMAND[1:], {"API_KEY": "sk-0123456789"}
    )
    assert "sk-0123456789" not in repr(config)
    config.args.clear()
    assert client.get_server_config("toy").args == toy_server.COMMAND[1:]
    assert client.get_server_config("nobody") is None


def test_the_environment_adds_servers(client, monkeypatch):
    monkeypatch.setenv("MCP_SERVERS", "b-c")
    monkeypatch.setenv("MCP_SERVER_B_C_COMMAND", "run-it")
    monkeypatch.setenv("MCP_SERVER_B_C_ARGS", json.dumps(["--fast"]))
    assert client.load_servers_from_env() is None
    assert client.get_server_config("b-c") == MCPServerConfig("b-c", "run-it", ["--fast"])
    assert "toy" in client.list_servers()


def test_a_missing_file_is_logged_and_changes_nothing(client, caplog):
    client.load_servers_from_json("nowhere.json")
    assert "nowhere.json" in caplog.text
    assert "toy" in client.list_servers()


def test_the_shared_client_has_the_magics_servers_and_leaves_their_workbench_open(config):
    with get_workbench() as bench:
        client = initialize_mcp_client(str(config), autostart=True)
        assert client is get_mcp_client()
        assert client.list_active_servers() == ["toy"]
        assert client.call_tool("toy", "pid")["content"] == bench.call("toy", "pid").content
        client.shutdown()
        assert client.list_active_servers() == []
        assert bench.call("toy", "add", {"a": 1, "b": 1}).text == "2"
