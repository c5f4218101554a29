"""Find Node.js, and run it as a process that cannot grow, linger or outlive us."""

import functools
import json
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, cast

import psutil

from atlas_memory import platforms
from atlas_memory.sandbox import failures
from atlas_memory.sandbox.failures import ScriptError

OLDEST_NODE = 18
_PROBE_TIMEOUT_SECONDS = 30
_WATCH_EVERY_SECONDS = 0.05
_MAX_MESSAGE_BYTES = 4 * failures.MAX_INPUT_CHARACTERS
_MB = 1024 * 1024
_INSTALL = (
    f"Install Node.js {OLDEST_NODE} or newer (`conda install -c conda-forge nodejs`, or from nodejs.org) "
    "and put `node` on the server's PATH. The other tools work without it."
)
_FLAGS = (
    "--disallow-code-generation-from-strings",
    "--frozen-intrinsics",
    "--experimental-vm-modules",  # without it, import() is refused with an error from the host's realm
    "--no-addons",
    "--no-warnings",
    f"--max-old-space-size={failures.HEAP_LIMIT_MB}",
    "--input-type=commonjs",
)
# Version managers put a shim on PATH that needs the user's environment, so ask for the real program.
# The question goes through a pipe, since on Windows a shim's cmd.exe would mangle it as an argument.
_PROBE = b"""console.log(JSON.stringify([process.execPath, process.versions.node,
    ["--permission", "--experimental-permission"].filter(f => process.allowedNodeEnvironmentFlags.has(f))
]))"""


class Node:
    """A running host.js, which exchanges JSON with us a line at a time."""

    def __init__(self, process: subprocess.Popen[bytes], stderr: IO[bytes]) -> None:
        self._process = process
        self._input, self._output = cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)
        self._stderr = stderr
        self._stopped_for: ScriptError | None = None

    def send(self, message: object) -> None:
        line = f"{json.dumps(message, separators=(',', ':'))}\n".encode()
        with suppress(OSError):  # a broken pipe, which Windows calls EINVAL. `receive` will say why
            self._input.write(line)
            self._input.flush()

    def receive(self) -> Any:
        line = self._output.readline(_MAX_MESSAGE_BYTES)
        if self._stopped_for or not line.endswith(b"\n"):
            raise self._stopped_for or self._cause_of_death()
        try:
            return json.loads(line)
        except RecursionError:
            raise ScriptError("The value is nested too deeply.", "Return a flatter one.") from None

    def watch(self, finished: threading.Event) -> None:
        """Kill the process when it passes the limit on time or on memory."""
        deadline = time.monotonic() + failures.TIME_LIMIT_SECONDS
        with suppress(psutil.Error):  # it has ended, which macOS may report as access denied
            usage = psutil.Process(self._process.pid)
            while not finished.wait(_WATCH_EVERY_SECONDS):
                if time.monotonic() > deadline:
                    self._stopped_for = failures.too_slow()
                elif usage.memory_info().rss > failures.MEMORY_LIMIT_MB * _MB:
                    self._stopped_for = failures.too_much_memory()
                if self._stopped_for:
                    self._process.kill()

    def stop(self) -> None:
        self._process.kill()
        with suppress(OSError):  # closing flushes what it never read
            self._input.close()

    def _cause_of_death(self) -> ScriptError:
        self._stderr.seek(0)
        said = self._stderr.read(_MB).decode(errors="replace").strip()
        if any(sign in said for sign in ("out of memory", "OOM", "bad_alloc", "invalid size", "too large")):
            return failures.too_much_memory()
        first_line = said.partition("\n")[0] or "it gave no reason"
        return ScriptError(f"Node.js ended unexpectedly: {first_line}", "Try again with a smaller script.")


def read_script(name: str) -> str:
    return Path(__file__).with_name(f"{name}.js").read_text(encoding="utf-8")


@contextmanager
def start_node() -> Iterator[Node]:
    program = platforms.find_program("node")
    if not program:
        raise ScriptError("exec_code needs Node.js, which was not found.", _INSTALL)
    host = read_script("host")
    with ExitStack() as cleanup:
        stderr = cleanup.enter_context(tempfile.TemporaryFile())
        process = subprocess.Popen(
            [*_command(program), "--eval", host],  # as text, so that it needs leave to read no file at all
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            env=platforms.least_environment(),
            cwd=os.sep,
        )
        cleanup.enter_context(process)
        node, finished = Node(process, stderr), threading.Event()
        cleanup.callback(node.stop)
        cleanup.callback(finished.set)
        threading.Thread(target=node.watch, args=[finished], name="atlas-sandbox", daemon=True).start()
        node.receive()  # it has started, and waits for the script
        _confine(process.pid, cleanup)
        yield node


@functools.cache
def _command(program: str) -> tuple[str, ...]:
    try:
        answer = subprocess.check_output(
            [program, "-"],
            input=_PROBE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"NODE_OPTIONS": ""},
            timeout=_PROBE_TIMEOUT_SECONDS,
        )
        executable, version, permission_flags = json.loads(answer)
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        raise ScriptError(f"{program} does not run as Node.js.", _INSTALL) from error
    if int(version.partition(".")[0]) < OLDEST_NODE:
        raise ScriptError(f"Node.js {version} is too old for exec_code.", _INSTALL)
    return executable, *_FLAGS, *permission_flags[:1]


def _confine(pid: int, cleanup: ExitStack) -> None:
    """The process runs none of the script before this is done."""
    platforms.limit_growth(pid, failures.MEMORY_LIMIT_MB * _MB)
    # A script in an endless loop never sees its pipe close. The watchdog does, however we die.
    watchdog = subprocess.Popen(
        platforms.watchdog_command(pid), stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
    )
    cleanup.enter_context(watchdog)
    cleanup.callback(watchdog.kill)
