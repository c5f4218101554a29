"""`%mcp`'s verbs for servers, in a real kernel."""

import json
import sys

import psutil
import pytest

from tests.support.hosted_server import hosted
from tests.support.kernel import Kernel
from tests.support.odd_server import entry as odd
from tests.support.toy_server import COMMAND, PIXEL, write_config


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("%mcp", "atlas-memory"),
        ("%mcp config", "toy_server.py"),
        ("%mcp start toy", "running"),
        ("%mcp logs toy", "toy is starting"),
        ("%mcp tools toy", "Add two whole numbers."),
        ("%mcp call toy add a=20 b=22", "42"),
        ('%%mcp call toy echo\n{"text": "$as typed", /* a comment */}', "$as typed"),
        ("%mcp resources toy", "toy://readme"),
        ("%mcp read toy toy://square/7", "49"),
        ("%mcp prompts toy", "review"),
        ("%mcp prompt toy review code=1 tone=harsh", "Give a harsh review of: 1"),
        ("%mcp help", "%mcp call SERVER TOOL"),
        ("%mcp call --help", "KEY=VALUE"),
    ],
)
def test_each_verb_has_a_text_and_an_html_view(notebook, line, expected):
    result = notebook.run(line).result
    assert expected in result["text/plain"]
    assert expected in result["text/html"]


def test_values_are_typed_by_the_tools_schema(notebook):
    notebook.run("stops = [{'city': 'Oslo', 'nights': '2'}]")
    notebook.run("trip = %mcp call toy plan title=007 stops=$stops budget=5 insured=yes tags=solo")
    trip = notebook.value("trip.data")
    assert (trip["title"], trip["budget"], trip["insured"], trip["tags"]) == ("007", 5, True, ["solo"])
    assert trip["stops"] == [{"city": "Oslo", "nights": 2}]


def test_a_functions_own_variables_expand(notebook):
    notebook.run("def double(n):\n    result = %mcp call toy add a=$n b={n}\n    return result.data")
    assert notebook.value("double(4)") == 8


def test_an_image_shows_and_markup_stays_text(notebook):
    assert PIXEL in notebook.run("%mcp call toy image").html
    assert "&lt;script&gt;" in notebook.run("%mcp call toy echo text=<script>x</script>").html


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("%mcp strat", "Did you mean 'start'?"),
        ("%mcp tools atlas", "Did you mean 'atlas-memory'?"),
        ("%mcp call tyo add", "Did you mean 'toy'?"),
        ("%mcp call toy ecoh", "Did you mean 'echo'?"),
        ("%mcp call toy slow secnods=0", "Did you mean 'seconds'?"),
        ("%mcp config nowhere.json", "nowhere.json"),
        ('%%mcp call toy echo\n{"text":\n oops}', "line 2"),
        ("%mcp call toy crash", "toy is crashing"),
    ],
)
def test_a_mistake_is_one_line_without_a_traceback(notebook, line, expected):
    cell = notebook.attempt(line)
    assert cell.error.startswith("UsageError")
    assert not cell.traceback
    assert expected in cell.text
    assert len(cell.text.strip().splitlines()) == 1


def test_a_server_lives_across_cells_until_it_is_stopped(notebook):
    first = notebook.run("%mcp call toy pid").text
    assert notebook.run("%mcp call toy pid").text == first
    notebook.run("%mcp restart toy")
    second = int(notebook.run("%mcp call toy pid").text)
    notebook.run("%mcp stop toy")
    assert not psutil.pid_exists(int(first))
    assert not psutil.pid_exists(second)


def test_an_added_server_takes_its_roots(notebook):
    notebook.run("%mcp add rooted --root a --root 'b c' -- no-such-command --root d")
    roots = notebook.value("get_workbench().configs['rooted'].roots")
    assert roots == [str(notebook.root / "a"), str(notebook.root / "b c")]


def test_a_missing_command_holds_up_no_other_server(notebook):
    assert "no-such-command" in notebook.run("%mcp add ghost -- no-such-command --flag").text
    assert notebook.run("%mcp call toy add a=1 b=1").text == "2"


@pytest.mark.parametrize("before", ["", "import asyncio\nawait asyncio.sleep(0)\n"])
def test_a_call_shows_progress_and_an_interrupt_reaches_the_server(notebook, before):
    cancelled = "get_workbench().logs('toy').count('slow cancelled')"
    count = notebook.value(cancelled)
    cell = notebook.attempt(f"{before}%mcp call toy slow seconds=200 steps=1000", interrupt_on="step")
    assert cell.error.startswith("KeyboardInterrupt")
    assert cell.traceback == ["Interrupted."]
    assert "step" not in cell.text
    notebook.run(f"import time\nwhile {cancelled} == {count}: time.sleep(0.02)")


def test_a_call_can_be_awaited(notebook):
    assert notebook.run("(await get_workbench().call_async('toy', 'add', {'a': 1, 'b': 2})).data").text == "3"


def test_a_servers_question_is_put_to_the_user(notebook):
    cell = notebook.run("%mcp call toy greet", replies=["y", "Ada"])
    assert "What is your name?" in cell.prompts[0]
    assert cell.text == "Hello, Ada!"
    assert notebook.run("%mcp call toy greet").text == "Hello, stranger!"


@pytest.mark.parametrize(
    ("code", "matches"),
    [
        ("%mcp st", ["start", "stop"]),
        ("x = %mcp call t", ["toy"]),
        ("%%mcp call toy e", ["echo"]),
        ("%mcp call toy add a=1 ", ["b="]),
        ("%mcp call toy plan pace=f", ["fast"]),
        ("%mcp ask --m", ["--model"]),
        ("%mcp ask --model s", ["scripted:latest"]),
        ("%atlas search x --mode h", ["hybrid"]),
        ("%mcp config pyproj", ["pyproject.toml"]),
    ],
)
def test_tab_completes(notebook, code, matches):
    assert sorted(notebook.complete(code)) == matches


def test_tab_quotes_a_value_with_spaces(notebook):
    schema = {"type": "object", "properties": {"pace": {"enum": ["very slow", "vivid"]}}}
    entry = odd(f"tools={json.dumps([{'name': 'walk', 'inputSchema': schema}])}")
    notebook.run(f"get_workbench().add('my odd', *{[entry['command'], *entry['args']]})")
    assert notebook.complete("%mcp call my") == ['"my odd"']
    assert sorted(notebook.complete('%mcp call "my odd" walk pace=v')) == ['"very slow"', "vivid"]
    assert notebook.complete("%mcp call 'my odd' walk pace='very s") == ["slow'"]


def test_a_login_shows_a_link_and_takes_the_last_address(notebook):
    with hosted() as site:
        assert "%mcp login team" in notebook.run(f"%mcp add team {site.url}").text

        def paste(cell):
            return site.approve(cell.text.splitlines()[-1])

        cell = notebook.run("%mcp login team", replies=["what?", paste])
        assert f'<a href="{site.origin}/authorize?' in cell.html
        assert "not the address" in cell.prompts[1]
        assert cell.text.endswith("Logged in to team.")
        assert notebook.run("%mcp call team scopes").text == "read"
        assert notebook.run("%mcp logout team").text == "Logged out of team."


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="nest-asyncio does not work from Python 3.14 on")
def test_asyncio_run_works_on_request_and_servers_still_do(notebook):
    nested = "import asyncio\nasyncio.run(asyncio.sleep(0, 'slept'))"
    assert "RuntimeError" in notebook.attempt(nested).error
    notebook.run("%mcp nest-asyncio")
    assert notebook.run(nested).text == "'slept'"
    notebook.run("%mcp restart toy")
    assert notebook.run("%mcp call toy add a=1 b=1").text == "2"


def test_loading_starts_nothing_a_projects_config_needs_trust_and_no_server_outlives_the_kernel(project):
    write_config(project)
    with Kernel(project) as kernel:
        kernel.run("%load_ext dirt_kernel\nimport sys")
        assert not psutil.Process(kernel.manager.provisioner.pid).children()
        assert (
            kernel.value("{'mcp', 'ollama', 'networkx', 'anywidget', 'pydantic'} & set(sys.modules)") == set()
        )

        assert "trust" in kernel.attempt("%mcp call toy pid").error
        assert "trust" in kernel.attempt("%mcp call toy pid", replies=["n"]).error
        cell = kernel.run("%mcp call toy pid", replies=["y"])
        assert COMMAND[1] in cell.prompts[0]
        server = psutil.Process(int(cell.text))

        (project / "mcp_config.json").write_text('{"servers": {"toy" {}}}')
        assert "mcp_config.json, line 1" in kernel.run("%mcp trust").text
        assert kernel.run("%mcp call toy pid").text == cell.text
        write_config(project)

        kernel.restart()
        assert not psutil.wait_procs([server], timeout=30)[1]
        kernel.run("%load_ext dirt_kernel\n%reload_ext dirt_kernel")
        assert kernel.run("%mcp call toy add a=1 b=1").text == "2"
        kernel.run("%unload_ext dirt_kernel")
        assert "not found" in kernel.attempt("%mcp").error
