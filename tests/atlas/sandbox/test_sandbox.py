import errno
import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from atlas_memory import platforms
from atlas_memory.errors import EntityLookupError
from atlas_memory.sandbox import failures, node, run_code
from tests.support import needs


def unknown(name):
    raise EntityLookupError(f"Nothing is called {name}.")


MEM = {"echo": lambda *arguments: list(arguments), "get": unknown}


@pytest.fixture(autouse=True)
def patient_node(monkeypatch):
    """On a busy machine, the time limit must not end a script that is meant to end otherwise."""
    needs.program("node")
    monkeypatch.setattr(failures, "TIME_LIMIT_SECONDS", 120)


def result(code):
    answer = run_code(code, MEM)
    assert answer["success"], answer
    return answer["result"]


def failure(code):
    answer = run_code(code, MEM)
    assert answer["success"] is False, answer
    assert answer["hint"]
    return answer


def test_a_script_returns_its_value_and_its_logs():
    code = "console.log('n', 1, {a: [2]}, undefined); console.error(null); return await 7 // end"
    assert run_code(code, MEM) == {"success": True, "result": 7, "logs": ['n 1 {"a":[2]} undefined', "null"]}


def test_no_return_gives_null_and_a_hint():
    answer = run_code("function main() { return 1 }\nmain()", MEM)
    assert (answer["success"], answer["result"]) == (True, None)
    assert "`return`" in answer["hint"]


def test_a_markdown_fence_around_the_script_is_dropped():
    assert result("```javascript\nreturn `a`\n```\n") == "a"


def test_maps_sets_and_big_integers_survive_the_trip():
    assert result("return [new Map([['a', new Set([1])]]), 2n ** 64n, NaN]") == [{"a": [1]}, str(2**64), None]


def test_half_a_surrogate_pair_is_replaced_and_its_spelling_is_not():
    assert result(r"return ['😀'.slice(0, 1), '\\ud83d']") == ["\ufffd", "\\ud83d"]


def test_arguments_arrive_as_given_without_trailing_undefined():
    assert result("return mem.echo('a', {limit: 2}, undefined)") == ["a", {"limit": 2}]


@settings(max_examples=10)
@given(st.lists(st.text() | st.integers(-(2**53), 2**53) | st.none(), max_size=20))
def test_any_json_passes_both_ways_unchanged(values):
    assert result(f"return mem.echo(...{json.dumps(values, ensure_ascii=False)})") == values


def test_code_and_data_may_be_larger_than_a_pipe_or_an_argument():
    assert result(f"return mem.echo('{'漢' * 300_000}')[0].length") == 300_000


def test_thousands_of_calls_are_each_answered_in_order():
    assert result("let n = 0; for (let i = 0; i < 3000; i++) n += mem.echo(i)[0] === i; return n") == 3000


def test_scripts_run_side_by_side_and_share_nothing():
    code = "globalThis.seen = (globalThis.seen ?? 0) + {}; return seen"
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(result, map(code.format, range(4)))) == [0, 1, 2, 3]


def test_frozen_prototypes_do_not_get_in_the_way_of_ordinary_code():
    code = """
        class Missing extends Error { constructor() { super(); this.name = 'Missing'; this.message = 'x' } }
        const counts = {};
        for (word of ['constructor', 'toString']) counts[word] = 1;
        return [counts, new Missing()]
    """
    assert result(code) == [{"constructor": 1, "toString": 1}, "Missing: x"]


def test_an_atlas_error_can_be_caught():
    assert result("try { mem.get('x') } catch (e) { return e.message }") == "mem.get: Nothing is called x."


def test_a_failure_keeps_the_logs_and_names_the_line():
    answer = failure("console.log('so far');\n\nmem.get('x')")
    assert answer["error"] == "Error: mem.get: Nothing is called x. (line 3)"
    assert answer["logs"] == ["so far"]


@pytest.mark.parametrize(
    ("code", "error", "hint"),
    [
        ("1;\nfor e in things:", "(line 2)", "async JavaScript function"),
        ("mem.search('x')", "mem.search is not a function", "mem.query(keyword"),
        ("mem.get()", "mem.get failed on these arguments", "mem.get(id)"),
        ("mem.echo('x'.repeat(2e6))", "arguments of mem.echo are over", "mem.query"),
        ("return null.id", "TypeError", "null for an unknown id"),
        ("const a = []; a.push(a); return a", "circular", "cycles"),
        ("const f = () => f(); f()", "call stack", "cycles"),
        ("throw {get stack() { throw 1 }}", "cannot be shown", "mem.query"),
        ("Promise.reject(new Error('lost')); await new Promise(() => {})", "lost", "mem.query"),
        ("await new Promise(() => {})", "never settle", "synchronous"),
        ("await new Promise(done => setTimeout(done, 1))", "setTimeout is not defined", "no timers"),
        ("require('fs')", "require is not defined", "no modules"),
        ("process.exit(0)", "process is not defined", "no modules"),
        ("await import('node:fs')", "import() is not available", "no modules"),
        ("eval('1')", "EvalError", "are off"),
        ("return this.constructor.constructor('return process')()", "EvalError", "are off"),
        ("return mem.get.constructor('return process')()", "EvalError", "are off"),
        ("while (true) console.log('')", "65,536", "log less"),
        ("return 'x'.repeat(70000)", "65,536", "slice"),
        ("return 'x'.repeat(5e6)", "65,536", "slice"),
        ("console.log('x'.repeat(40000)); return 'x'.repeat(40000)", "65,536", "slice"),
        ("throw 'x'.repeat(5e6)", "xxx", "mem.query"),
        ("const a = []; for (;;) a.push(new Array(1e6).fill(0.5))", "memory limit", "Keep ids"),
        (" " * 1_000_001, "over 1,000,000 characters", "less"),
    ],
    ids=lambda value: value[:40],
)
def test_each_failure_is_named_briefly_and_has_a_hint(code, error, hint):
    answer = failure(code)
    assert error in answer["error"]
    assert hint in answer["hint"]
    assert len(json.dumps(answer)) < 3000


def test_output_is_counted_in_characters():
    assert result("return '漢'.repeat(65000)") == "漢" * 65000


def test_the_time_limit_is_reported_when_it_passes_during_a_query(monkeypatch):
    monkeypatch.setattr(failures, "TIME_LIMIT_SECONDS", 0.5)
    assert "time limit" in run_code("mem.slow()", {"slow": lambda: time.sleep(1.5)})["error"]


@pytest.mark.parametrize("code", ["for (;;);", "for (;;) await null", "for (;;) mem.echo()"])
def test_an_endless_loop_is_stopped_and_leaves_no_process(code, monkeypatch):
    monkeypatch.setattr(failures, "TIME_LIMIT_SECONDS", 0.5)
    before = set(psutil.Process().children())
    assert "time limit" in failure(code)["error"]
    assert set(psutil.Process().children()) <= before


@pytest.mark.parametrize("system_limits", [True, False])
def test_buffers_count_as_memory(system_limits, monkeypatch):
    if not system_limits:
        monkeypatch.setattr(node, "_confine", lambda *_: None)
    code = "const a = []; while (a.length < 100) a.push(new Uint8Array(1e7).fill(1)); for (;;);"
    assert "Keep ids" in failure(code)["hint"]


def test_a_script_reaches_no_listener():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        failure(f"await fetch('http://127.0.0.1:{port}')")
        failure(f"(await import('node:net')).connect({port}, '127.0.0.1')")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_intrinsics_and_their_names_cannot_be_changed():
    code = """
        Array.prototype.map = Object.prototype.toString = Error.prepareStackTrace = JSON = mem.get = 1;
        return [[].map, {}.toString, Error.prepareStackTrace, JSON, mem.get].includes(1)
    """
    assert result(code) is False


def test_no_object_of_the_host_comes_in_with_a_value_or_an_error():
    code = """
        const seen = [mem.echo({}), mem.echo, console.log, globalThis];
        try { mem.get('x') } catch (error) { seen.push(error) }
        try { await import('x') } catch (error) { seen.push(error) }
        const call = () => { try { mem.echo() } catch (error) { seen.push(error); throw error } };
        const descend = () => { try { descend() } catch { call() } };
        for (let i = 0; i < 5; i++) call();  // compiled now, it later overflows at every depth in turn
        try { descend() } catch {}
        return [seen.length > 6, seen.filter(value => !(Object(value) instanceof Object)).length]
    """
    assert result(code) == [True, 0]


def test_the_process_gets_none_of_our_environment(monkeypatch):
    monkeypatch.setenv("SOME_KEY", "secret")
    before = set(psutil.Process().children())

    def environments():
        started = set(psutil.Process().children()) - before
        return [child.environ() for child in started if "--eval" in child.cmdline()]

    assert run_code("return mem.environments()", {"environments": environments})["result"] == [{}]


def test_node_itself_may_read_no_file_where_it_has_a_permission_model(tmp_path):
    command = node._command(needs.program("node"))
    if int(subprocess.check_output([command[0], "--version"]).split(b".")[0][1:]) < 20:
        pytest.skip("Node.js 18 has no permission model")
    file = tmp_path / "private.txt"
    file.write_text("private")
    script = f"require('fs').readFileSync({json.dumps(str(file))})"
    assert b"ERR_ACCESS_DENIED" in subprocess.run([*command, "--eval", script], capture_output=True).stderr


@pytest.mark.parametrize("platform", sorted({sys.platform, "win32"}))
def test_a_busy_script_does_not_outlive_a_killed_parent(platform):
    program = (
        "from atlas_memory.sandbox import node, run_code\n"
        "import shutil, sys, types\n"
        f"node.platforms.sys = types.SimpleNamespace(platform={platform!r}, executable=sys.executable)\n"
        "node.platforms.find_program = shutil.which\n"
        "receive = node.Node.receive\n"
        "node.Node.receive = lambda self: print(line := receive(self), flush=True) or line\n"
        "run_code('console.log(`looping`); for (;;);', {})"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as parent:
        assert any(b"looping" in line for line in parent.stdout)
        children = psutil.Process(parent.pid).children()
        parent.kill()
    assert children
    for _ in range(300):
        _, children = psutil.wait_procs(children, timeout=0.1)
        if not (children := [child for child in children if is_running(child)]):
            break
    for child in children:
        child.kill()
    assert not children


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("program", "error"),
    [
        (None, "not found"),
        ("""echo '["node", "16.20.2", []]'""", "16.20.2 is too old"),
        ("exit 1", "does not run"),
    ],
)
def test_without_a_usable_node_the_hint_says_what_to_install(program, error, tmp_path, monkeypatch):
    if program:
        Path(tmp_path, "node").write_text(f"#!/bin/sh\n{program}\n")
        Path(tmp_path, "node").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    answer = failure("return 1")
    assert error in answer["error"]
    assert "Install Node.js 18" in answer["hint"]


def test_on_windows_node_is_taken_from_the_path_and_never_from_the_project(write, monkeypatch):
    root = write({"node.exe": "", "node.cmd": "", "shims/node.js": "", "shims/node.cmd": ""})
    monkeypatch.chdir(root)
    monkeypatch.setenv("PATH", os.pathsep.join(["", ".", str(root / "shims")]))
    monkeypatch.setattr(platforms, "sys", SimpleNamespace(platform="win32"))
    assert platforms.find_program("node") == str(root / "shims/node.cmd")


def test_on_windows_a_pipe_that_breaks_under_another_name_still_gives_an_answer():
    def broken(*_):
        raise OSError(errno.EINVAL, "Invalid argument")

    with node.start_node() as running:
        running._process.kill()
        running._input = SimpleNamespace(write=broken, close=broken)
        running.send("anything")
        with pytest.raises(failures.ScriptError, match="ended unexpectedly"):
            running.receive()
