"""Reading the settings again while servers run."""

import json

import pytest

from dirt_kernel import Workbench
from tests.support.odd_server import entry as odd
from tests.support.toy_server import write_config

NAMES = ("atlas-memory", "odd")  # one that replaces the built-in server, and one that replaces none
TEXT = json.dumps({"servers": dict.fromkeys(NAMES, odd())}, indent=1)
ENTRY = json.dumps(odd())
TYPOS = {
    "no comma": (TEXT.replace(",", "", 1), "line 5"),
    "section": (TEXT.replace('"servers"', '"severs"'), 'go under a top-level "servers"'),
    "needed key": (TEXT.replace('"command"', '"comand"'), 'the nearest is "command"'),
    "optional key": (TEXT.replace('"args"', '"agrs"'), 'the nearest is "args"'),
    "variable": (TEXT.replace('"args": [', '"args": ["${UNSET}",'), "UNSET is not set"),
    "early brace": (f'{{"servers": {{"atlas-memory": {ENTRY}}}, "odd": {ENTRY}}}', "odd: is not among"),
    "late brace": (f'{{"servers": {{"atlas-memory": {ENTRY[:-1]}, "odd": {ENTRY}}}}}}}', "odd: is not among"),
}


def pids(bench, names=NAMES):
    return [bench.call(name, "facts").data["pid"] for name in names]


@pytest.mark.parametrize(("text", "report"), TYPOS.values(), ids=TYPOS)
def test_a_typo_is_reported_and_stops_no_server(project, text, report):
    file = project / "mcp_config.json"
    file.write_text(TEXT)
    with Workbench() as bench:
        bench.trust()
        before = pids(bench)
        file.write_text(text)
        for _ in range(2):
            shown = repr(bench.load_config())
            assert report in shown
            assert "the earlier settings stay for" in shown
            assert bench.trust() == []
        file.write_text(TEXT)
        bench.load_config()
        assert (pids(bench), bench.problems) == (before, [])


def test_a_typo_in_a_named_file_or_a_variable_stops_no_server(project, monkeypatch):
    monkeypatch.setenv("MCP_SERVERS", "env")
    monkeypatch.setenv("MCP_SERVER_ENV_COMMAND", odd()["command"])
    monkeypatch.setenv("MCP_SERVER_ENV_ARGS", json.dumps(odd()["args"]))
    with Workbench(write_config(project, odd=odd(), gone=odd())) as bench:
        before = pids(bench, ["odd", "env"])
        write_config(project, odd=odd(timeout="9"), new=odd())
        monkeypatch.setenv("MCP_SERVER_ENV_ARGS", "[")
        assert {server.name for server in bench.load_config()} == {"atlas-memory", "odd", "new", "env"}
        assert pids(bench, ["odd", "env"]) == before


def test_a_typo_does_not_trust_what_was_waiting(project):
    file = write_config(project, odd=odd())
    with Workbench() as bench:
        assert len(bench.untrusted) == 1
        file.write_text("{")
        assert [server.name for server in bench.load_config()] == ["atlas-memory"]


def test_an_added_server_runs_until_the_entry_of_its_name_is_trusted(project):
    with Workbench() as bench:
        bench.add("odd", odd()["command"], *odd()["args"])
        before = pids(bench, ["odd"])
        write_config(project, odd=odd())
        bench.load_config()
        assert [server.name for server in bench.untrusted] == ["odd@project"]
        assert pids(bench, ["odd"]) == before
        bench.trust()
        assert [server.name for server in bench.load_config()] == ["atlas-memory", "odd"]
        assert pids(bench, ["odd"]) != before


def test_adding_a_server_again_restarts_it(project):
    with Workbench() as bench:
        runs = [(bench.add("odd", odd()["command"], *odd()["args"]), pids(bench, ["odd"])) for _ in range(2)]
        assert runs[0][1] != runs[1][1]


def test_an_edited_or_new_file_is_noticed_until_it_is_read(project, tmp_path):
    named = write_config(tmp_path, odd=odd(envFile=".env"))
    with Workbench(named) as bench:
        for file in (project / ".env", project / "mcp_config.json", named):
            assert bench.edited_files == []
            file.write_text("\n")
            assert bench.edited_files == [file]
            bench.load_config()
