import re
import sys

import pytest

from dirt_kernel.errors import ServerError
from dirt_kernel.servers import remote
from tests.support.pools import pool_of, until
from tests.support.public_servers import listening, node_modules, old_sdk  # noqa: F401
from tests.support.waiting import free_port

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("project")]


@pytest.fixture
def node_server(node_modules):  # noqa: F811
    return lambda name, **settings: {
        "command": f"mcp-server-{name}",
        "node_modules_path": str(node_modules),
        **settings,
    }


@pytest.fixture(params=["stdio", "streamableHttp", "sse"])
def everything(request, node_modules, node_server):  # noqa: F811
    if request.param == "stdio":
        yield node_server("everything")
        return
    port = free_port()
    with listening([node_modules / ".bin" / "mcp-server-everything", request.param], port, PORT=str(port)):
        yield {"url": f"http://127.0.0.1:{port}/{'sse' if request.param == 'sse' else 'mcp'}"}


async def test_server_everything_works_on_every_transport(everything, project):
    updates, questions = [], []

    async def on_progress(update):
        updates.append((update.done, update.total))

    async def on_elicit(question):
        questions.append(question)
        return {"name": "Ada Lovelace"}

    async def call(tool, **arguments):
        return await pool.call("all", tool, arguments, on_progress=on_progress, on_elicit=on_elicit)

    async with pool_of(all=everything) as pool:
        assert (await call("echo", message="héllo")).text == "Echo: héllo"
        assert (await call("get-sum", a="one", b=2)).is_error
        assert (await call("get-tiny-image")).images[0][0] == "image/png"
        assert "temperature" in (await call("get-structured-content", location="Chicago")).data
        assert "[resource link: " in (await call("get-resource-links", count=2)).text
        assert "bytes]" in (await call("get-resource-reference", resourceType="Blob", resourceId=2)).text

        await call("trigger-long-running-operation", duration=0.2, steps=2)
        assert updates == [(1, 2), (2, 2)]
        assert "Ada Lovelace" in (await call("trigger-elicitation-request")).text
        assert "name" in questions[0].schema["properties"]
        assert project.as_uri() in (await call("get-roots-list")).text
        await until(lambda: "[info] " in pool.logs("all"))

        resources = await pool.resources("all")
        assert {resource.template for resource in resources} == {False, True}
        assert (await pool.read("all", resources[0].uri)).text.startswith("#")
        assert "args-prompt" in [prompt.name for prompt in await pool.prompts("all")]
        assert "Oslo" in (await pool.prompt("all", "args-prompt", {"city": "Oslo"})).text

        if everything.get("url", "").endswith("/sse"):  # an SSE server is found without being told
            async with pool_of(all=everything | {"type": "http"}) as other:
                assert [status.state for status in await other.start()] == ["running"]


@pytest.mark.parametrize("everything", ["streamableHttp", "sse"], indirect=True)
async def test_a_remote_result_past_the_limit_fails_its_call_and_the_next_one_works(everything, monkeypatch):
    monkeypatch.setattr(remote, "MAX_MESSAGE_BYTES", 50_000)
    async with pool_of(all=everything) as pool:
        call = pool.call("all", "echo", {"message": "x" * 60_000})
        if everything["url"].endswith("/sse"):  # its one stream carries every answer, and is lost
            with pytest.raises(ServerError, match="50000 byte limit"):
                await call
        else:
            assert "50000 byte limit" in (await call).text
        assert (await pool.call("all", "echo", {"message": "hi"})).text == "Echo: hi"


async def test_server_filesystem_works_in_the_project(node_server, project):
    async with pool_of(files=node_server("filesystem", args=["${workspaceFolder}"])) as pool:
        await pool.call("files", "write_file", {"path": str(project / "a.txt"), "content": "hi"})
        assert (project / "a.txt").read_text() == "hi"
        assert (await pool.call("files", "read_text_file", {"path": str(project / "a.txt")})).text == "hi"
        read_only = {tool.name: tool.read_only for tool in await pool.tools("files")}
        assert (read_only["read_text_file"], read_only["write_file"]) == (True, False)


@pytest.mark.parametrize(
    ("settings", "served"),
    [
        ({"args": ["./papers"]}, ["papers"]),
        ({"args": [".", "../outside"]}, [".", "../outside"]),
        ({"args": ["."], "roots": ["papers"]}, ["papers"]),
        ({}, ["."]),
    ],
    ids=str,
)
async def test_server_filesystem_serves_only_what_its_settings_give_it(node_server, write, settings, served):
    project = write({"papers/a.txt": "a", "../outside/b.txt": "b"})
    async with pool_of(files=node_server("filesystem", **settings)) as pool:
        await pool.start()
        await until(lambda: re.search("from MCP roots|not support MCP Roots", pool.logs("files")))
        listed = (await pool.call("files", "list_allowed_directories")).text.splitlines()[1:]
        config = await pool.call("files", "read_text_file", {"path": str(project / "mcp_config.json")})
    assert listed == [str((project / folder).resolve()) for folder in served]
    assert config.is_error == ("." not in served)


async def test_server_memory_keeps_its_graph_across_a_restart(node_server):
    ada = {"name": "Ada", "entityType": "person", "observations": ["counts"]}
    entry = node_server("memory", env={"MEMORY_FILE_PATH": "${workspaceFolder}/memory.jsonl"})
    async with pool_of(memory=entry) as pool:
        await pool.call("memory", "create_entities", {"entities": [ada]})
        await pool.stop()
        assert (await pool.call("memory", "read_graph")).data["entities"] == [ada]


async def test_a_server_on_the_first_python_sdk_works(old_sdk, write):  # noqa: F811
    source = """
        from importlib.metadata import version
        from mcp.server.fastmcp import FastMCP

        server = FastMCP("old")
        server.add_tool(lambda: version("mcp"), name="sdk")
        server.run()
    """
    write({"old.py": source})
    entry = {"command": sys.executable, "args": ["-S", "old.py"], "env": {"PYTHONPATH": str(old_sdk)}}
    async with pool_of(old=entry) as pool:
        assert (await pool.call("old", "sdk")).text == "1.2.1"
        assert await pool.resources("old") == await pool.prompts("old") == []
