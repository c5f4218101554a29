"""Record the calls that a project makes under its own tests: `python -m benchmarks.calls.record NAME...`

Fetches the pinned source distribution, installs it into a scratch environment, runs its suite under
`trace_command`, and labels each pair of functions by what the calling line spells. Use Python 3.12 or
newer where the suite allows, as tracing then survives a test that hits the recursion limit.

A pair is `through` if only outside Python frames ever lay between its ends. It should be one that a reader
would call a call by that caller, so these are left out:

- what runs for an import, a finalizer or a signal, none of which tracing links to the code above;
- a chain that passes through a test's own code, or that starts another thread or process;
- properties and special methods that outside code touches in passing, as it compares, prints, inspects
  or rebuilds an object. They count if the caller spells them, or if they are how an object is called, read
  as a collection, entered or copied. The rest are kept as `incidental`: an edge is right, but none is owed.

Calls from C leave no frame, so they count as direct. Only the research projects have `through` on record.
"""

import argparse
import contextlib
import subprocess
import tempfile
import venv
from collections import defaultdict
from pathlib import Path

from atlas_memory.languages.python.tracing.tracer import ObservedCall, trace_command
from benchmarks.calls.outline import Outline, names_in, path_of, spelling
from benchmarks.calls.projects import DATA, PROJECTS, Project, TracedPair
from benchmarks.common import unpack_source

_CONSTRUCTORS = {"__init__", "__new__"}
_NOT_OPERATORS = {*_CONSTRUCTORS, "__call__", "__del__", "__getattr__"}
_HOOKS = {
    f"__{name}__" for name in ("call", "getitem", "len", "iter", "next", "enter", "exit", "copy", "deepcopy")
}


def install(project: Project, scratch: Path) -> tuple[Path, str]:
    """The top of the unpacked source, and a Python that has it and what its tests need."""
    venv.create(scratch / "venv", with_pip=True, symlinks=True)
    python = str(scratch / "venv" / "bin" / "python")
    top = unpack_source(project.requirement, scratch, python)
    pip = [python, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "install", "--editable", top, *project.needs.split()], check=True)
    return top, python


def record(project: Project, scratch: Path) -> list[TracedPair]:
    top, python = install(project, scratch)
    outline = Outline(top / project.source_folder, project.package)
    return label(trace_suite(project, top, python), outline, project.source_folder)


def trace_suite(project: Project, top: Path, python: str) -> list[ObservedCall]:
    """Tests are traced too, or their frames would pass for outside code."""
    with contextlib.chdir(top):
        exit_code, calls = trace_command(top, None, ["nice", python, *project.suite.split()])
    print(f"{project.requirement}: the suite's exit code was {exit_code}")
    return calls


def label(calls: list[ObservedCall], outline: Outline, source_folder: str = ".") -> list[TracedPair]:
    """One pair for each caller and callee that are both functions, and neither part of a test."""
    direct, through = defaultdict(set), defaultdict(set)
    for call in calls:
        ends = tuple(
            outline.identify(end.removeprefix(f"{source_folder}/"), line)
            for end, line in [(call.from_id, call.from_first_line), (call.to_id, call.to_first_line)]
        )
        if all(end in outline.functions and not _is_test(end) for end in ends):
            (through if call.through else direct)[ends].add(call.line)
    return [
        _pair(*ends, lines, outline, through=ends not in direct)
        for ends, lines in sorted((through | direct).items())
    ]


def _is_test(entity: str) -> bool:
    path = path_of(entity)
    return path.endswith("_test_case.py") or not {"tests", "conftest.py"}.isdisjoint(path.split("/"))


def _pair(caller: str, callee: str, lines: set[int], outline: Outline, *, through: bool) -> TracedPair:
    *scope, name = names_in(callee)
    called = {
        spelling(call.func)
        for call in outline.calls[caller]
        if any(call.lineno <= line <= call.end_lineno for line in lines)
    }
    made = []
    if name in _CONSTRUCTORS and scope:
        made = [entity for c in called if scope[-1] in outline.lineage(c) for entity in outline.classes[c]]
    is_special = name.startswith("__") and name.endswith("__")

    if outline.is_property(callee):
        if any(spelling(node) == name for node in outline.mentions[caller]):
            kind = "through" if through else "property"
        else:
            kind = "incidental" if through else "indirect"
    elif name in called or made:
        kind = "through" if through else "named"
    elif through:
        kind = "incidental" if is_special and name not in _HOOKS else "through"
    elif is_special and name not in _NOT_OPERATORS:
        kind = "operator"
    else:
        kind = "indirect"
    if made:  # an edge to the class counts, be it the one named or the one that defines the method
        made.append(callee.rpartition(".")[0])
    return TracedPair(caller, callee, kind, sorted({callee, *made}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="+", choices=PROJECTS)
    parser.add_argument("--into", type=Path, default=DATA, help="the folder to write to")
    arguments = parser.parse_args()
    for name in arguments.projects:
        with tempfile.TemporaryDirectory() as scratch:
            PROJECTS[name].save(record(PROJECTS[name], Path(scratch)), arguments.into)


if __name__ == "__main__":
    main()
