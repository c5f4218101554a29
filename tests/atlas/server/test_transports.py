"""Real server processes."""

import os
import socket
import subprocess
import sys

import anyio
import httpx2
import pytest
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from atlas_memory.server import main
from atlas_memory.server.http import Guard
from tests.support.atlases import SERVER, connected, git, http_server, replace, stdio_server

TOKEN = {"Authorization": "Bearer sesame"}


def callers(tools, name="login"):
    found = tools("get_relations", entity_id=name, direction="in", relation_type="calls")
    return [relation["from_id"] for relation in found]


def test_over_stdio_each_answer_reflects_what_was_saved_before_it(shop):
    git(shop, "init", "-b", "main")
    git(shop, "add", ".")
    git(shop, "commit", "-m", "Start")
    (shop / "notebooks").mkdir()
    with stdio_server(shop / "notebooks") as tools:
        assert callers(tools) == ["views.py::sign_in"]
        git(shop, "switch", "-c", "work")
        replace(shop / "views.py", "def sign_in", "def sign_on")
        assert callers(tools) == ["views.py::sign_on"]
        (shop / "api.py").write_text("import auth\n\ndef post():\n    auth.login(1, 2)\n")
        assert callers(tools) == ["api.py::post", "views.py::sign_on"]
        (shop / "api.py").rename(shop / "rest.py")
        (shop / "views.py").unlink()
        assert callers(tools) == ["rest.py::post"]
        git(shop, "add", ".")
        git(shop, "commit", "-m", "Work")
        git(shop, "switch", "main")
        assert callers(tools) == ["views.py::sign_in"]
        git(shop, "clean", "-xdf", "-e", "notebooks")
        assert callers(tools) == ["views.py::sign_in"]
        assert git(shop, "status", "--porcelain") == ""


def test_an_older_client_is_served_in_a_project_whose_modules_have_the_names_of_ours(shop, open_atlas):
    for name in ("mcp", "queue", "sqlite3", "json", "argparse", "dataclasses", "token", "copy", "random"):
        (shop / f"{name}.py").write_text("raise SystemExit('the project was imported')\n")
    with stdio_server(shop, mode="legacy") as tools:
        tools("add_observation", entity_id="login", content="Kept.")
        tools("list_observations", entity_id="login")
    assert [(note.content, note.access_count) for note in open_atlas().notes.search()] == [("Kept.", 1)]


def test_serving_an_indexed_project_imports_nothing_heavy(atlas):
    atlas.index()
    script = """if True:
        import sys
        from atlas_memory import Atlas
        from atlas_memory.server import app, tools
        tools.call(Atlas(), "get_relations", {"entity_id": "login"})
        assert "numpy" not in sys.modules  # until a search needs it
        tools.call(Atlas(), "search_entities", {"query": "x"})
        print(*sys.modules)
    """
    loaded = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout
    heavy = {"chromadb", "networkx", "ollama", "onnxruntime", "openai", "tree_sitter", "dirt_kernel"}
    assert heavy & set(loaded.split()) == set()


@pytest.mark.parametrize("transport", ["http", "sse"])
def test_clients_share_one_server_that_wants_its_token_and_refuses_web_pages(shop, transport):
    def client(url, mode):
        if transport == "sse":
            return connected(sse_client(url, TOKEN), mode=mode)
        return connected(
            streamable_http_client(url, http_client=httpx2.AsyncClient(headers=TOKEN)), mode=mode
        )

    with http_server(shop, transport, ATLAS_TOKEN="sesame") as url:
        assert url.startswith("http://127.0.0.1:")
        with client(url, "auto") as one, client(url, "legacy") as other:
            note = one("add_observation", entity_id="login", content="Shared.")
            assert other("list_observations", entity_id="login") == [note]
            assert callers(other) == ["views.py::sign_in"]
        for headers, status in [
            ({}, 401),
            ({"Authorization": "Bearer sesam"}, 401),
            (TOKEN | {"Origin": "https://example.org"}, 403),
            (TOKEN | {"Host": "example.org"}, 421),
        ]:
            assert httpx2.get(url, headers=headers).status_code == status


def test_loopback_needs_no_token(shop):
    with http_server(shop, "http") as url, connected(url) as tools:
        assert callers(tools) == ["views.py::sign_in"]


def test_off_loopback_any_host_name_is_served_but_only_with_the_token():
    from starlette.responses import Response

    async def status(headers):
        transport = httpx2.ASGITransport(Guard(Response(), "sesame", loopback_name=None))
        async with httpx2.AsyncClient(transport=transport) as client:
            return (await client.get("http://team.example/mcp", headers=headers)).status_code

    assert [anyio.run(status, headers) for headers in (TOKEN, {})] == [200, 401]


def test_serving_off_loopback_without_a_token_is_refused(shop, capsys, monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it tried to listen"))
    with pytest.raises(SystemExit, match="2"):
        main(["--transport", "http", "--host", "0.0.0.0"])
    assert "Set ATLAS_TOKEN" in capsys.readouterr().err


def test_a_port_that_is_taken_is_named(shop, capsys, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        monkeypatch.setenv("SERVER_PORT", port := str(taken.getsockname()[1]))
        with pytest.raises(SystemExit, match="2"):
            main(["--transport", "sse"])
    assert f"Cannot listen on 127.0.0.1:{port}" in capsys.readouterr().err


def test_a_wrong_project_ends_the_server_with_one_line(project):
    environment = os.environ | {"PROJECT_ROOT": "${workspaceFolder}"}
    done = subprocess.run(SERVER, env=environment, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "PROJECT_ROOT holds ${workspaceFolder}" in done.stderr
