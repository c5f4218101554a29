"""Record the calls that really happen, in this process or in any command.

A function of the project is called by the nearest frame of the project above it, whatever outside frames lie
between. Imports, finalizers and signal handlers break that chain, as the code above did not call them.
A generator or coroutine is called by whatever first runs it. On Python 3.11 and older, threads that were
already running are not seen, and a RecursionError ends the tracing of its thread.
A file is opened by the nearest frame of the project. What compiled code opens by itself is not seen.
"""

import ast
import os
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Self, cast

from atlas_memory.errors import AtlasError, SettingsError
from atlas_memory.languages.python.tracing import hook
from atlas_memory.model import RelationType, ids
from atlas_memory.platforms import find_program

_SIGNAL_EXIT_BASE = 128  # a shell reports death by signal n as 128 + n


class _Call(NamedTuple):
    from_id: str
    to_id: str
    line: int  # in the caller's file


class ObservedCall(_Call):
    """A call that ran. It unpacks and compares as `(from_id, to_id, line)`, and has more as attributes."""

    type: RelationType = "calls"  # or what it did to the file whose path is `to_id`
    through = False  # whether outside frames lay between the two
    # Where the code at each end starts, decorators included. This tells apart functions that share a name.
    from_first_line = 0
    to_first_line = 0


def _observed(
    caller: "hook.Place", callee: "hook.Place", line: int, through: bool, type: str
) -> ObservedCall:
    call = ObservedCall(ids.join(*caller[:2]), ids.join(*callee[:2]), line)
    call.through, call.from_first_line, call.to_first_line = through, caller[2], callee[2]
    call.type = cast(RelationType, type)
    return call


def _lasting(root: Path, calls: Iterable[ObservedCall]) -> list[ObservedCall]:
    """Without the writes that failed, and the files that the run has removed again."""
    return [call for call in calls if call.type == "calls" or os.path.isfile(root / call.to_id)]  # noqa: PTH113


class Tracer:
    """Collects in `calls` what runs inside its `with` block, on any thread."""

    def __init__(self, root: Path, package: str | None = None) -> None:
        self.calls: list[ObservedCall] = []
        self._root = root
        self._hook = hook.Hook(str(root), package, lambda *call: self.calls.append(_observed(*call)))

    def __enter__(self) -> Self:
        try:
            self._hook.start()
        except RuntimeError as error:
            raise AtlasError(f"Cannot trace: {error}. Stop one of them first.") from error
        return self

    def __exit__(self, *_: object) -> None:
        self._hook.stop()
        self.calls[:] = _lasting(self._root, self.calls)


def trace_command(root: Path, package: str | None, argv: Sequence[str]) -> tuple[int, list[ObservedCall]]:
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
        logs = [log.read_text(encoding="ascii") for log in Path(folder).glob("*.calls")]
    # What follows the last line end was cut short, or is still being written.
    lines = {line for log in logs for line in log.split("\n")[:-1]}
    return exit_code, _lasting(root, (_observed(*ast.literal_eval(line)) for line in sorted(lines)))


def _run(argv: Sequence[str], environment: dict[str, str]) -> int:
    program = find_program(argv[0]) or argv[0]  # Windows by itself finds no `.cmd` or `.bat`
    try:
        process = subprocess.Popen([program, *argv[1:]], env=environment)
    except OSError as error:
        raise SettingsError(f"Cannot run {argv[0]}: {error.strerror}.") from error
    try:
        code = process.wait()
    except KeyboardInterrupt:  # Ctrl-C reached the command too, and is the usual way to end a server
        code = process.wait()
    finally:
        process.kill()
    return code if code >= 0 else _SIGNAL_EXIT_BASE - code
