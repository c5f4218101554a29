"""Record the calls that really happen, in this process or in any command.

A call counts when both ends lie in the project's `.py` files, with no other Python frame between them.
A generator or coroutine is called by whatever first runs it. On Python 3.11 and older, threads that were
already running are not seen, and a RecursionError ends the tracing of its thread.
"""

import ast
import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from atlas_memory.errors import AtlasError, SettingsError
from atlas_memory.languages.python.tracing import hook

_SIGNAL_EXIT_BASE = 128  # a shell reports death by signal n as 128 + n


class ObservedCall(NamedTuple):
    from_id: str
    to_id: str
    line: int  # in the caller's file


class Tracer:
    """Collects in `calls` what runs inside its `with` block, on any thread."""

    def __init__(self, root: Path, package: str | None = None) -> None:
        self.calls: set[ObservedCall] = set()
        self._hook = hook.Hook(str(root), package, self._add)

    def __enter__(self) -> Self:
        try:
            self._hook.start()
        except RuntimeError as error:
            raise AtlasError(f"Cannot trace: {error}. Stop one of them first.") from error
        return self

    def __exit__(self, *_: object) -> None:
        self._hook.stop()

    def _add(self, from_id: str, to_id: str, line: int) -> None:
        self.calls.add(ObservedCall(from_id, to_id, line))


def trace_command(root: Path, package: str | None, argv: Sequence[str]) -> tuple[int, set[ObservedCall]]:
    """Run a command and trace every Python that it starts. Gives its exit code and the calls.

    The hook travels by PYTHONPATH, so those interpreters need not have Atlas installed, and one that is
    started with -I, -E or -S is not traced.
    """
    if not argv:
        raise SettingsError("Name a command to trace, as in: atlas trace -- pytest")
    with tempfile.TemporaryDirectory(prefix="atlas-trace-", ignore_cleanup_errors=True) as folder:
        code = Path(hook.__file__).read_text(encoding="utf-8")
        start = f"trace_this_process{(str(root.absolute()), package, folder)!a}\n"
        Path(folder, "sitecustomize.py").write_text(code + start, encoding="utf-8")
        search_path = os.pathsep.join(filter(None, [folder, os.environ.get("PYTHONPATH")]))
        exit_code = _run(argv, os.environ | {"PYTHONPATH": search_path})
        # What follows the last line end was cut short, or is still being written.
        lines = {line for log in Path(folder).glob("*.calls") for line in log.read_text().split("\n")[:-1]}
    return exit_code, {ObservedCall(*ast.literal_eval(line)) for line in lines}


def _run(argv: Sequence[str], environment: dict[str, str]) -> int:
    try:
        process = subprocess.Popen(argv, env=environment)
    except OSError as error:
        raise SettingsError(f"Cannot run {argv[0]}: {error.strerror}.") from error
    try:
        code = process.wait()
    except KeyboardInterrupt:  # Ctrl-C reached the command too, and is the usual way to end a server
        code = process.wait()
    finally:
        process.kill()
    return code if code >= 0 else _SIGNAL_EXIT_BASE - code
