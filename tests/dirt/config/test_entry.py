import json
from dataclasses import fields

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dirt_kernel.config import ServerConfig, atlas_server, server_from_words
from dirt_kernel.errors import ConfigError

URL = "https://example.org/mcp"


def test_the_stand_alone_clients_entry_is_read(server):
    found = server(command="dream-weaver", args=[], env={"MEMORY_DIR": "/m/"}, node_modules_path=None)
    assert found == ServerConfig("it", "dream-weaver", [], {"MEMORY_DIR": "/m/"})


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ({"command": " npx -y 'a b' ", "args": ["c"]}, {"command": "npx", "args": ["-y", "a b", "c"]}),
        ({"command": "/My Tools/run"}, {"command": "/My Tools/run"}),
        ({"command": "a", "args": ["--port", 80]}, {"command": "a", "args": ["--port", "80"]}),
        ({"command": "a", "env": {"ON": True, "NO": None}}, {"command": "a", "env": {"ON": "true"}}),
        ({"command": "a", "tools": ["x"], "timeout": 1.5}, {"command": "a", "tools": ["x"], "timeout": 1.5}),
        ({"command": "a", "tools": [], "url": "", "cwd": ""}, {"command": "a"}),
        ({"command": "a", "tools": ["*"], "type": "local"}, {"command": "a"}),
        ({"command": "a", "autoApprove": [], "alwaysAllow": [], "description": "b"}, {"command": "a"}),
        ({"command": "a", "inherit_env": True, "enabled": True}, {"command": "a", "inherit_env": True}),
        ({"command": "${UNSET}", "disabled": True}, {"command": "${UNSET}", "disabled": True}),
        ({"disabled": True}, {"disabled": True}),
        ({"url": URL, "headers": {"X-A": "b\n"}}, {"url": URL, "type": "http", "headers": {"X-A": "b"}}),
        ({"url": f"{URL}/sse/?a=b"}, {"url": f"{URL}/sse/?a=b", "type": "sse"}),
        ({"url": URL, "type": "sse"}, {"url": URL, "type": "sse"}),
        ({"url": URL, "type": "streamable-http"}, {"url": URL, "type": "http"}),
        ({"serverUrl": URL, "transport": "streamableHttp"}, {"url": URL, "type": "http"}),
    ],
)
def test_an_entry_from_another_client_means_what_it_did_there(server, written, meant):
    assert server(**written) == ServerConfig("it", **meant)


def test_folders_are_relative_to_the_project(server, project, home):
    found = server(command="a", cwd="sub", node_modules_path="~/node_modules")
    assert (found.cwd, found.node_modules_path) == (str(project / "sub"), str(home / "node_modules"))


@pytest.mark.parametrize(
    ("setting", "key", "cause"),
    [
        ('"args": "-y thing"', "args", "must be a list of strings"),
        ('"args": ["a\\u0000"]', "args", "cannot be passed to a program"),
        ('"args": ["${UNSET}"]', "args", "the variable UNSET is not set"),
        ('"env": ["A=hunter2"]', "env", "must be an object"),
        ('"env": {"A": ["hunter2"]}', "env.A", "must be a string"),
        ('"env": {"A=B": "hunter2"}', "env.A=B", "is not a valid name"),
        ('"timeout": "30"', "timeout", "must be a number of seconds"),
        ('"timeout": 0', "timeout", "above 0"),
        ('"timeout": NaN', "timeout", "above 0"),
        ('"disabled": "false"', "disabled", "must be true or false"),
        ('"approve": true', "approve", '"always", "ask" or "never"'),
        ('"approve": {"rm": "no"}', "approve.rm", '"always", "ask" or "never"'),
        ('"type": "websocket"', "type", '"stdio", "http" or "sse"'),
        ('"type": "http"', "type", 'needs a "url"'),
        (f'"url": "{URL}"', "url", "not both"),
        ('"headers": {"A": "hunter2\\nB: c"}', "headers.A", "one line of ASCII"),
    ],
)
def test_a_fault_names_file_line_and_key_and_spares_the_other_servers(read, project, setting, key, cause):
    config = read(f"""{{"servers": {{
        /* a comment
           of two lines */
        "good": {{"command": "a", "args": [], "env": {{"A": "b"}}}},
        "bad": {{"command": "a",
                {setting}}},
        "also good": {{"command": "a", "args": []}}}}}}""")
    [problem] = config.problems
    assert problem.startswith(f"{project / 'given.json'}, line 6: servers.bad.{key}: ")
    assert cause in problem
    assert "hunter2" not in problem
    assert list(config.servers) == ["good", "also good"]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("npx thing", "must be an object"),
        ({}, 'needs a "command" or a "url"'),
        ({"command": "say 'hi"}, "quote that is never closed"),
        ({"command": "${UNSET:-}"}, "is empty"),
        ({"url": "localhost:8000"}, "starts with http://"),
        ({"url": "http://host:port/"}, "starts with http://"),
        ({"url": URL, "type": "stdio"}, 'needs a "command"'),
    ],
)
def test_an_entry_that_names_no_server_is_left_out(read, entry, cause):
    config = read(json.dumps({"servers": {"it": entry}}))
    assert config.servers == {}
    assert cause in config.problems[0]


@pytest.mark.parametrize(
    ("key", "cause"),
    [("aprove", '"approve"'), ("Env", '"env"'), ("arguments", '"args"'), ("envFile", "is not read")],
)
def test_a_key_that_would_be_ignored_in_silence_is_pointed_out(read, key, cause):
    config = read(json.dumps({"servers": {"it": {"command": "a", key: "b"}}}))
    assert list(config.servers) == ["it"]
    assert f"servers.it.{key}: " in config.problems[0]
    assert cause in config.problems[0]


def test_approval_is_by_server_or_by_tool(server, project):
    by_tool = server(command="a", approve={"rm": "never", "*": "ask"})
    assert (by_tool.approval("rm"), by_tool.approval("ls")) == ("never", "ask")
    assert server(command="a", approve="always").approval("rm") == "always"
    assert server(command="a").approval("add_observation") is None
    built_in = atlas_server(project)
    assert (built_in.approval("add_observation"), built_in.approval("exec_code")) == ("always", None)


def test_an_entry_cannot_declare_itself_built_in(server):
    assert not server(command="a", builtin=True).builtin


def test_a_server_is_added_by_its_url_or_its_command_line(project):
    assert server_from_words("it", [URL], project) == ServerConfig("it", url=URL, type="http")
    added = server_from_words("it", ["--", "A=b c", "python", "s.py", "X=y"], project)
    assert added == ServerConfig("it", "python", ["s.py", "X=y"], {"A": "b c"}, cwd=str(project))
    with pytest.raises(ConfigError, match="needs a command or a URL"):
        server_from_words("it", ["--"], project)
    with pytest.raises(ConfigError, match=r"it\.url: must be an address"):
        server_from_words("it", ["ftp://example.org"], project)


KEYS = [field.name for field in fields(ServerConfig)]
WORDS = st.sampled_from([URL, "http://[", "sse", "ask", "~", "${X}", "a 'b", "\ud800", "\udc80"]) | st.text()
VALUES = st.recursive(
    WORDS | st.none() | st.booleans() | st.integers() | st.floats(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=3,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300)
@given(
    st.sampled_from([{}, {"command": "a"}, {"url": URL}]),
    st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=2),
)
def test_any_entry_gives_a_server_that_can_be_shown_or_a_problem(read, start, rest):
    config = read(json.dumps({"servers": {"it": start | rest, "good": {"command": "a"}}}))
    assert "good" in config.servers
    assert "it" in config.servers or config.problems
    shown = [*config.problems, *(server.describe() for server in config.servers.values())]
    assert all(line.isprintable() for line in shown)
    for server in config.servers.values():
        json.dumps(server.masked(), allow_nan=False, ensure_ascii=False).encode()
