import json
import sys
from pathlib import Path

import pytest

from dirt_kernel.config import ServerConfig, atlas_server, find_project, load_config, read_environment
from dirt_kernel.errors import ConfigError
from dirt_kernel.servers.pool import ServerPool
from tests.support import odd_server

EXAMPLE = Path(__file__).parents[3] / "examples" / "mcp_config.json"


def save(path, **commands):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"servers": {name: {"command": word} for name, word in commands.items()}}))
    return path


@pytest.fixture
def setenv(monkeypatch):
    def set_all(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    return set_all


@pytest.mark.parametrize("mark", [".git", "pyproject.toml", "mcp_config.json"])
def test_the_project_is_the_nearest_marked_folder(project, monkeypatch, mark):
    (project / "inner" / "notebooks").mkdir(parents=True)
    monkeypatch.chdir(project / "inner" / "notebooks")
    assert find_project() == project
    (project / "inner" / mark).touch()
    assert find_project() == project / "inner"


def test_without_a_mark_the_project_is_the_working_directory(home, monkeypatch):
    monkeypatch.chdir(home)
    assert find_project() == home


def test_project_root_overrules_the_marks(project, home, setenv):
    setenv(PROJECT_ROOT="~")
    assert find_project() == home
    setenv(PROJECT_ROOT="nowhere")
    with pytest.raises(ConfigError, match="PROJECT_ROOT is 'nowhere'"):
        find_project()


def test_with_no_settings_there_is_the_built_in_server(project):
    config = load_config()
    [(name, server)] = config.servers.items()
    assert (name, server.command, server.args) == (
        "atlas-memory",
        sys.executable,
        ["-m", "atlas_memory.server"],
    )
    assert (server.env["PROJECT_ROOT"], config.problems) == (str(project), [])
    assert server.summary == "python -m atlas_memory.server"


def test_a_later_source_replaces_a_server_of_the_same_name(project, home, setenv):
    save(home / ".mcp-group" / "mcp_config.json", **dict.fromkeys(["atlas-memory", "b", "c"], "user"))
    save(project / "mcp_config.json", a="project", b="project", c="project")
    given = save(project / "given.json", b="given", c="given")
    setenv(MCP_SERVERS="c", MCP_SERVER_C_COMMAND="environment")
    commands = {name: server.command for name, server in load_config(given).servers.items()}
    assert commands == {"atlas-memory": "user", "a": "project", "b": "given", "c": "environment"}


def test_a_broken_file_spares_the_other_sources_unless_it_was_asked_for(project, home):
    save(home / ".mcp-group" / "mcp_config.json", mine="a")
    (project / "mcp_config.json").write_text('{"servers": {\n oops}}')
    config = load_config()
    assert list(config.servers) == ["atlas-memory", "mine"]
    assert config.problems[0].startswith(f"{project / 'mcp_config.json'}, line 2")
    with pytest.raises(ConfigError, match="line 2"):
        load_config("mcp_config.json")


def test_servers_come_from_the_environment(project, setenv):
    setenv(
        MCP_SERVERS=" a, b-c,",
        MCP_SERVER_A_COMMAND="first",
        MCP_SERVER_A_ARGS="",
        MCP_SERVER_A_APPROVE='{"rm": "never"}',
        MCP_SERVER_B_C_COMMAND="second",
        MCP_SERVER_B_C_ARGS='["-x", "y z"]',
        MCP_SERVER_B_C_ENV='{"K": "v"}',
        MCP_SERVER_B_C_NODE_MODULES="/n",
        MCP_SERVER_B_C_APPROVE="ask",
    )
    assert list(read_environment(project).servers.values()) == [
        ServerConfig("a", "first", approve={"rm": "never"}),
        ServerConfig("b-c", "second", ["-x", "y z"], {"K": "v"}, node_modules_path="/n", approve="ask"),
    ]


@pytest.mark.parametrize(
    ("suffix", "value", "cause"),
    [
        ("COMMAND", "", ": is not set"),
        ("ARGS", "-x y", ": is not JSON"),
        ("ARGS", "[" * 50_000, ": is not JSON"),
        ("ARGS", '"-x"', ": must be a list"),
        ("ENV", '{"K": []}', ".K: must be a string"),
        ("APPROVE", "yes", ': must be "always"'),
        ("NODE_MODULES", "${UNSET}", ": the variable UNSET"),
    ],
    ids=lambda text: text[:20],
)
def test_a_fault_in_the_environment_names_its_variable(project, setenv, suffix, value, cause):
    setenv(MCP_SERVERS="bad,good", MCP_SERVER_BAD_COMMAND="a", MCP_SERVER_GOOD_COMMAND="a")
    setenv(**{f"MCP_SERVER_BAD_{suffix}": value})
    config = read_environment(project)
    assert list(config.servers) == ["good"]
    assert config.problems[0].startswith(f"MCP_SERVER_BAD_{suffix}{cause}")


def test_atlas_gets_its_settings_and_the_openai_key_only_when_openai_is_chosen(project, setenv):
    settings = {
        "AUTO_INDEX": "false",
        "CHROMA_PATH": "c",
        "MEMORY_DB_PATH": "m",
        "FORGETTING_MAX_AGE_DAYS": "9",
    }
    setenv(**settings, OPENAI_API_KEY="hunter2", UNRELATED="x")
    env = atlas_server(project).env
    assert env.items() >= settings.items()
    assert not {"OPENAI_API_KEY", "UNRELATED"} & env.keys()
    setenv(EMBEDDING_PROVIDER="openai")
    assert atlas_server(project).env["OPENAI_API_KEY"] == "hunter2"
    assert atlas_server(project).masked()["env"]["OPENAI_API_KEY"] == "***"


@pytest.mark.anyio
async def test_the_examples_servers_that_are_not_installed_hold_up_no_other(project, home, setenv):
    odd = odd_server.entry()
    program = project / "dream-weaver"
    program.write_text(f"#!/bin/sh\nexec '{odd['command']}' '{odd['args'][-1]}'\n")
    program.chmod(0o755)
    setenv(PATH=str(project))
    config = load_config(EXAMPLE)
    del config.servers["atlas-memory"]
    async with ServerPool(config) as pool:
        states = {status.name: status.state for status in await pool.start()}
        assert (await pool.call("dream-weaver", "facts")).data["env"]["MEMORY_DIR"] == f"{home}/.mcp-group/"
    absent = ["ollama-consult", "creative-meditate", "resonance-engine", "mcp-bridge"]
    assert states == dict.fromkeys(absent, "missing") | {"dream-weaver": "running"}
    assert config.problems == []
