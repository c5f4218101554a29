"""Settings in the forms that other clients document."""

import json

import pytest

from dirt_kernel.config import ServerConfig, load_config, read_file, trust
from dirt_kernel.errors import ConfigError

URL = "https://example.org/mcp"
LOCAL = {"command": "x", "args": ["y"]}
REMOTE = {"url": URL, "type": "http"}
BEARER = {"headers": {"Authorization": "Bearer from-the-shell"}}

FILES = {
    "Cherry Studio": ({"mcpServers": {"s": {"baseUrl": URL, "isActive": True, "name": "S"}}}, REMOTE),
    "no section": ({"$schema": "a", "s": LOCAL}, LOCAL),
    "a list": ({"mcp_servers": [{"name": "s", **LOCAL}]}, LOCAL),
    "a bare list": ([{"name": "s", **LOCAL}], LOCAL),
    "transport object": ({"mcpServers": {"s": {"transport": {"type": "stdio", **LOCAL}}}}, LOCAL),
    "OpenCode": (
        {"mcp": {"s": {"type": "local", "command": ["x", "y"], "environment": {"A": "{env:T}"}}}},
        LOCAL | {"env": {"A": "from-the-shell"}},
    ),
    "OpenCode, remote": (
        {"mcp": {"s": {"type": "remote", "url": URL, "timeout": 5000, "oauth": {"scope": "a b"}}}},
        REMOTE | {"timeout": 5, "oauth": {"scopes": ["a", "b"]}},
    ),
    "OpenCode 2": (
        {"mcp": {"servers": {"s": {"command": ["my x", "y"], "timeout": {"startup": 9000}}}}},
        {"command": "my x", "args": ["y"], "start_timeout": 9},
    ),
    "Zed": ({"theme": "a", "context_servers": {"s": {"source": "custom", **LOCAL}}}, LOCAL),
    "older Zed": (
        {"context_servers": {"s": {"command": {"path": "x", "args": ["y"]}, "settings": {}}}},
        LOCAL,
    ),
    "Amp": ({"amp.mcpServers": {"s": LOCAL | {"includeTools": ["get_*"]}}}, LOCAL | {"tools": ["get_*"]}),
    "Gemini CLI": (
        {"mcpServers": {"s": {"httpUrl": URL, "headers": {"Authorization": "Bearer $T"}, "timeout": 30000}}},
        REMOTE | BEARER | {"timeout": 30},
    ),
    "Gemini CLI, excluded": (
        {"mcp": {"excluded": ["s"]}, "mcpServers": {"s": LOCAL | {"trust": False}}},
        LOCAL | {"disabled": True},
    ),
    "Cline": (
        {"mcpServers": {"s": LOCAL | {"timeout": 3600, "disabledTools": ["rm"], "alwaysAllow": []}}},
        LOCAL | {"timeout": 3600, "exclude_tools": ["rm"]},
    ),
    "Cursor": (
        {"mcpServers": {"s": {"url": URL, "auth": {"CLIENT_ID": "${env:T}", "scopes": ["a"]}}}},
        REMOTE | {"oauth": {"client_id": "from-the-shell", "scopes": ["a"]}},
    ),
    "dev container": (
        {"customizations": {"vscode": {"mcp": {"servers": {"s": LOCAL | {"dev": {}, "gallery": True}}}}}},
        LOCAL,
    ),
    "switched off": ({"servers": {"s": LOCAL | {"enabled": False}}}, LOCAL | {"disabled": True}),
}
CODEX = """\
model = "a"

[mcp_servers.s]
command = "x"
args = ["y"]
env_vars = ["T", "UNSET"]
startup_timeout_sec = 20
enabled_tools = ["a", "b"]
disabled_tools = ["b"]

[mcp_servers.s.tools.a]
approval_mode = "approve"

[mcp_servers.far]
url = "https://example.org/mcp"
bearer_token_env_var = "T"
http_headers = { X-Region = "eu" }
env_http_headers = { X-Team = "T" }
tool_timeout_sec = 45
"""


@pytest.fixture(autouse=True)
def variable(monkeypatch):
    monkeypatch.setenv("T", "from-the-shell")


@pytest.mark.parametrize(("content", "meant"), FILES.values(), ids=FILES)
def test_a_file_of_another_client_means_what_it_did_there(read, content, meant):
    config = read(json.dumps(content))
    assert (config.servers, config.problems) == ({"s": ServerConfig("s", **meant)}, [])


@pytest.mark.parametrize("name", ["config.toml", "mcp_config.json"])
def test_toml_is_read_as_windows_saves_it_and_under_any_name(project, name):
    (project / name).write_bytes(CODEX.replace("\n", "\r\n").encode("utf-8-sig"))
    config = read_file(name, project)
    near, far = config.servers.values()
    assert (config.problems, near.env, near.start_timeout) == ([], {"T": "from-the-shell"}, 20)
    assert [tool for tool in "abc" if near.offers(tool)] == ["a"]
    assert far.headers == BEARER["headers"] | {"X-Region": "eu", "X-Team": "from-the-shell"}
    assert (far.timeout, far.uses_oauth) == (45, False)


@pytest.mark.parametrize(
    "text",
    [
        "name: Continue\nmcpServers:\n  - name: s\n    command: x\n    args: [y]\n",
        "extensions:\n  developer: {type: builtin}\n  s: {cmd: x, args: [y], available_tools: []}",
    ],
)
def test_yaml_is_read(write, text):
    config = read_file("config.yaml", write({"config.yaml": text}))
    assert (config.servers, config.problems) == ({"s": ServerConfig("s", **LOCAL)}, [])


def test_a_fault_names_its_line_and_the_key_as_written(write):
    project = write(
        {"a.toml": CODEX.replace("= 45", '= "45"'), "b.toml": "[a", "c.yml": "a: 1\nkey: [hunter2"}
    )
    [problem] = read_file("a.toml", project).problems
    assert "line 19: mcp_servers.far.tool_timeout_sec: must be a number" in problem
    with pytest.raises(ConfigError, match=r"b\.toml is not valid TOML"):
        read_file("b.toml", project)
    with pytest.raises(ConfigError, match=r"c\.yml, line 2, column \d+: this is not valid YAML\.$"):
        read_file("c.yml", project)


def test_tool_filters_take_patterns_and_an_empty_list_of_another_client_allows_none(server):
    filtered = server(command="x", includeTools=["get_*", "a[0]"], excludeTools=["*_secret"])
    assert [*filter(filtered.offers, ["get_a", "get_secret", "put", "a[0]"])] == ["get_a", "a[0]"]
    assert not server(command="x", enabled_tools=[]).offers("a")


def test_an_env_file_gives_variables_that_the_entry_can_use_and_overrule(project, server, read):
    file = project / ".env"
    file.write_bytes('# mine\r\nexport API_KEY="two words"\r\nA=1 # one\r\nB=${T}\r\nC=3'.encode("utf-8-sig"))
    found = server(command="x", args=["${A}"], envFile="${workspaceFolder}/.env", env={"C": "${A}"})
    assert (found.env, found.args) == ({"API_KEY": "two words", "A": "1", "B": "${T}", "C": "1"}, ["1"])
    assert found.masked()["env"]["API_KEY"] == "***"
    file.write_text("A=1\n\nhunter2 = 'open\n")
    [problem] = read('{"s": {"command": "x", "envFile": ".env"}}').problems
    assert problem.endswith(f"line 3 of {file} is not NAME=value.")


@pytest.mark.parametrize("setting", [{"envFile": ".env"}, {"env_vars": ["T"]}, {"oauth": {"issuer": URL}}])
def test_a_setting_that_hands_out_more_needs_trust_again_and_is_shown(project, setting):
    (project / "mcp_config.json").write_text(json.dumps({"s": REMOTE}))
    trust(load_config().servers.values())
    (project / "mcp_config.json").write_text(json.dumps({"s": REMOTE | setting}))
    waiting = load_config().servers["s"]
    assert not waiting.trusted
    assert " with " in waiting.summary
