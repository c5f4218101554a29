import pytest

from dirt_kernel import MCPClient, Workbench
from dirt_kernel.config import ServerConfig, read_environment, read_file
from dirt_kernel.servers.roots import roots_of
from tests.support.odd_server import entry as odd
from tests.support.pools import pool_of
from tests.support.toy_server import write_config


@pytest.fixture
def offered(write):
    project = write({"papers/a.txt": "", "my data/b.txt": "", "tool/server.py": ""})

    def roots(command, *args, **settings):
        return roots_of(ServerConfig("it", command, [*args], **settings), project)

    return roots


@pytest.mark.parametrize(
    "words",
    [
        ["npx", "-y", "@scope/server", "./papers"],
        ["npx", "--prefix", ".", "server", "papers"],
        ["uv", "run", "server", "--directory", "papers"],
        ["server", "my data"],
        ["server", "--allow=my data"],
        ["server", "--allow", "tool,papers"],
        ["server", "--allow", '["papers"]'],
        ["server", ".", "papers"],
        ["server", ".."],
        ["server", "./not-made-yet"],
        ["server", r"D:\papers"],
        ["sh", "-c", "exec server papers"],
        ["npx", "-c", "server papers"],
        ["docker", "run", "-v", "papers:/mnt", "image"],
        ["docker", "run", "image", "/in/the/container"],
    ],
    ids=" ".join,
)
def test_a_server_that_is_given_a_folder_is_offered_no_more(offered, words):
    assert offered(*words) == []


@pytest.mark.parametrize(
    "words",
    [
        ["npx", "-y", "@scope/server"],
        ["cmd", "/c", "npx", "-y", "@scope/server"],
        ["python3.12", "-m", "tool"],
        ["node", "./tool"],
        ["uv", "--directory", "tool", "run", "server.py"],
        ["server", "tool/server.py", "--db", "./new.sqlite", "--url=https://example.org/api/", ""],
        ["server", "x" * 5000],
        ["server", "."],
    ],
    ids=lambda words: " ".join(words)[:40],
)
def test_a_server_that_is_given_no_other_folder_is_offered_the_project(offered, project, words):
    assert offered(*words) == [project]


def test_a_folder_may_be_given_by_a_variable_or_from_another_working_directory(offered, project):
    assert offered("server", env={"ALLOWED_DIRS": "papers"}) == []
    assert offered("server", ".", cwd="papers") == []
    assert offered("server", env={"PYTHONPATH": "tool"}) == [project]


def test_roots_come_from_a_file_the_environment_and_python(write, monkeypatch):
    project = write({"notebooks/papers/a.txt": ""})
    path = write_config(project, a=odd(roots=["papers", "${workspaceFolder}"]), none=odd(roots=[]))
    client = MCPClient()
    client.load_servers_from_json(path)
    assert client.get_server_config("a").roots == [str(project / "papers"), str(project)]
    assert client.get_server_config("none").roots == []
    client.shutdown()

    monkeypatch.setenv("MCP_SERVERS", "b")
    monkeypatch.setenv("MCP_SERVER_B_COMMAND", "server")
    for text in ("papers", '["papers"]'):
        monkeypatch.setenv("MCP_SERVER_B_ROOTS", text)
        assert read_environment(project).servers["b"].roots == [str(project / "papers")]

    monkeypatch.chdir("notebooks")
    with Workbench(project=project) as bench:
        bench.add("c", "no-such-command", roots="papers")
        assert bench.configs["c"].masked()["roots"] == [str(project / "notebooks" / "papers")]


@pytest.mark.parametrize("roots", [[""], ["${UNSET:-}"], {"a": "b"}, True], ids=str)
def test_roots_that_name_no_folder_are_a_fault(project, roots):
    config = read_file(write_config(project, it=odd(roots=roots)), project)
    assert config.servers == {}
    assert "servers.it.roots: " in config.problems[0]


@pytest.mark.anyio
async def test_a_server_does_not_start_with_a_misspelt_root(project):
    async with pool_of(it=odd(roots=["papres"])) as pool:
        [status] = await pool.start()
    assert "papres, is not a folder" in status.error
