"""Windows and macOS: simulated everywhere, and with real processes on Windows itself."""

import asyncio
import ctypes
import io
import json
import re
import subprocess
import sys
from contextlib import nullcontext

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dirt_kernel import Workbench, platforms
from dirt_kernel.config import read_file
from dirt_kernel.servers.background import BackgroundLoop
from tests.support.odd_server import entry as odd
from tests.support.pools import is_alive
from tests.support.toy_server import write_config
from tests.support.waiting import wait_until

on_windows = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")
ARGUMENTS = ["-y", "@scope/a", "a b", "", "a&b|c>d", "^(x)", "C:\\a b\\", "é数", "!PATH!"]


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(platforms, "WINDOWS", True)


def test_the_background_loop_is_not_of_the_default_kind_on_windows(monkeypatch):
    class Proactor(asyncio.SelectorEventLoop):
        pass

    async def kind():
        return type(asyncio.get_running_loop())

    monkeypatch.setattr(platforms, "sys", type("sys", (), {"platform": "win32"}))
    monkeypatch.setattr(asyncio, "ProactorEventLoop", Proactor, raising=False)
    loop = BackgroundLoop(nullcontext)
    try:
        assert loop.run(kind()) is Proactor
    finally:
        loop.close()


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (r"python C:\Users\O'Neil\new.py", ["python", r"C:\Users\O'Neil\new.py"]),
        (r'''run "C:\a b\" --in="c d" 'e f' ""''', ["run", "C:\\a b\\", "--in=c d", "e f", ""]),
        (r'"C:\Program Files\node.exe" a.js', [r"C:\Program Files\node.exe", "a.js"]),
        (r"C:\Program Files\node.exe", [r"C:\Program Files\node.exe"]),
    ],
)
def test_a_command_keeps_its_backslashes(windows, project, command, words):
    server = read_file(write_config(project, it={"command": command}), project).servers["it"]
    assert [server.command, *server.args] == words


@pytest.mark.parametrize(("command", "fault"), [('run "a', "never closed"), ("C:\tools", "Write it twice")])
def test_a_command_that_lost_a_quote_or_a_backslash_is_a_fault(windows, project, command, fault):
    assert fault in read_file(write_config(project, it={"command": command}), project).problems[0]


def test_a_program_is_found_by_its_suffix_and_never_as_a_unix_script(windows, write):
    project = write(dict.fromkeys(["a/npx", "a/npx.js", "b/npx", "b/npx.cmd", "b/python3.12.exe"], ""))

    def find(name):
        return platforms.find_program(project / folder / name for folder in "ab")

    assert find("npx") == find("npx.cmd") == str(project / "b" / "npx.cmd")
    assert find("python3.12") == str(project / "b" / "python3.12.exe")
    assert find("npx.js") is None


def test_a_pipe_gets_utf8_unless_the_user_chose_an_encoding(windows, monkeypatch):
    def printed():
        for name in ("stdin", "stdout", "stderr"):
            monkeypatch.setattr(sys, name, io.TextIOWrapper(io.BytesIO(), "cp1252"))
        platforms.prepare_standard_streams()
        print("é→", end="", flush=True)
        return sys.stdout.buffer.getvalue()

    monkeypatch.delenv("PYTHONIOENCODING", raising=False)
    assert printed() == "é→".encode()
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert printed() == b"\xe9\\u2192"


def test_a_server_is_stopped_although_macos_shows_no_environment(project, monkeypatch):
    def refuse(process):
        raise SystemError("<built-in function proc_environ> returned a result with an exception set")

    monkeypatch.setattr(psutil.Process, "environ", refuse)
    with Workbench(write_config(project, odd=odd())) as bench:
        pid = bench.call("odd", "facts").data["pid"]
        bench.stop()
        assert not is_alive(pid)
        assert "failed" not in bench.logs("odd")


def as_a_c_program_reads(line):
    """Microsoft's rules for a program's arguments."""
    words, quoted = [""], False
    tokens = re.findall(r'\\+"?|.', line)
    while tokens:
        token = tokens.pop(0)
        if token == " " and not quoted:
            words.append("")
        elif not token.endswith('"'):
            words[-1] += token
        else:
            words[-1] += "\\" * ((len(token) - 1) // 2)
            if len(token) % 2 == 0 or (quoted and tokens[:1] == ['"'] and tokens.pop(0)):
                words[-1] += '"'
            else:
                quoted = not quoted
    return words


@given(st.lists(st.text('a \t"\\&|<>^%!(),;=', max_size=8), max_size=4))
def test_an_argument_of_a_batch_file_stays_text(arguments):
    line = platforms.batch_line([r"C:\a&b\npx.cmd", *arguments])
    unquoted = "".join(line.split('"')[::2])  # to cmd.exe, each quote opens or closes
    assert set(unquoted) <= set("a \\")
    assert as_a_c_program_reads(line)[1:] == arguments


@pytest.mark.parametrize("argument", ["a\nb", "a" * 9000], ids=["line break", "too long"])
def test_an_argument_that_cmd_would_cut_short_is_refused(argument):
    with pytest.raises(OSError, match="cannot be given"):
        platforms.batch_line(["npx.cmd", argument])


@on_windows
def test_a_batch_file_starts_under_ipykernels_loop_and_gets_its_arguments(write, monkeypatch):
    monkeypatch.setattr(asyncio.events, "new_event_loop", asyncio.SelectorEventLoop)
    monkeypatch.setattr(asyncio, "new_event_loop", asyncio.SelectorEventLoop)
    script = "import json, sys; print(json.dumps(sys.argv[1:]), file=sys.stderr)"
    project = write({"a b/.bin/show.cmd": '@python "%~dp0show.py" %*', "a b/.bin/show.py": script})
    arguments = [*ARGUMENTS, '{"a": "b & c"}']
    if not hasattr(ctypes.windll.ntdll, "wine_get_version"):  # Wine's cmd fills in variables twice
        arguments += ["%PATH%", "100%"]
    entry = {"command": "show", "args": arguments, "node_modules_path": "a b"}
    with Workbench(write_config(project, it=entry)) as bench:
        bench.start("it")
        assert json.loads(bench.logs("it").splitlines()[0]) == arguments


OWNER = """
import sys
from dirt_kernel import Workbench
bench = Workbench("mcp_config.json")
print([bench.call("odd", "facts").data["pid"], *bench.call("odd", "children").data], flush=True)
input()
bench.stop()
input()
"""


@on_windows
@pytest.mark.parametrize("end", ["stop", "kill"])
def test_a_job_holds_a_servers_processes(project, end):
    write_config(project, odd=odd())
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([sys.executable, "-c", OWNER], **pipes) as owner:
        pids = json.loads(owner.stdout.readline())
        assert [*map(is_alive, pids)] == [True] * 3
        owner.kill() if end == "kill" else owner.stdin.write(b"\n")
        wait_until(lambda: not any(map(is_alive, pids)))
        owner.kill()
