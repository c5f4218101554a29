import inspect

import psutil
import pytest

import atlas_memory
import dirt_kernel
from dirt_kernel import DirtError, Workbench, get_workbench
from tests.support.toy_server import entry, write_config


def test_tools_are_functions_and_closing_ends_their_server(project):
    with Workbench(write_config(project)) as bench:
        toy = bench.tools.toy
        assert {"atlas_memory", "toy"} <= set(dir(bench.tools))
        assert str(inspect.signature(toy.add)).startswith("(a: int, b: int)")
        assert "title: A name for the trip" in toy.plan.__doc__
        assert toy.add(1, b=2).data == 3
        with pytest.raises(AttributeError, match="Did you mean 'echo'"):
            toy.ecoh()
        pid = toy.pid().data
    assert not psutil.pid_exists(pid)
    with pytest.raises(DirtError, match="closed"):
        bench.call("toy", "pid")


def test_a_closed_shared_workbench_is_replaced(project):
    with get_workbench() as first:
        assert get_workbench() is first
    with get_workbench() as second:
        assert second is not first


@pytest.mark.parametrize(
    ("package", "promised"),
    [
        (atlas_memory, "Atlas AtlasError Entity Match Observation Page Relation"),
        (
            dirt_kernel,
            "Answer Conversation DirtError MCPClient MCPServerConfig ToolCall ToolResult Workbench "
            "get_mcp_client get_workbench initialize_mcp_client",
        ),
    ],
)
def test_the_public_names_are_the_promised_ones(package, promised):
    assert [getattr(package, name).__name__ for name in package.__all__] == promised.split()


def test_a_reload_drops_what_the_file_lost_and_keeps_what_was_added(project):
    with Workbench(write_config(project, old=entry())) as bench:
        bench.add("added", "no-such-command")
        write_config(project, new=entry())
        assert {server.name for server in bench.load_config()} == {"atlas-memory", "added", "new"}


def test_chat_settings_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("DIRT_MODEL", "qwen3:4b ")
    assert (Workbench().settings.model, Workbench().settings.base_url) == ("qwen3:4b", None)
