"""Record the calls that a project makes under its own tests: `python -m benchmarks.calls.record NAME...`

Fetches the pinned source distribution, installs it into a scratch environment, runs its suite under
`trace_command`, and labels each pair of functions by what the calling line spells. Use Python 3.12 or
newer, where tracing survives a test that hits the recursion limit.
"""

import argparse
import contextlib
import shutil
import subprocess
import tempfile
import venv
from collections import defaultdict
from pathlib import Path

from atlas_memory.languages.python.tracing.tracer import ObservedCall, trace_command
from benchmarks.calls.outline import Outline, names_in, path_of, spelling
from benchmarks.calls.projects import DATA, PROJECTS, Project, TracedPair

_CONSTRUCTORS = {"__init__", "__new__"}
_NOT_OPERATORS = {*_CONSTRUCTORS, "__call__", "__del__", "__getattr__"}


def record(project: Project, scratch: Path) -> list[TracedPair]:
    venv.create(scratch / "venv", with_pip=True, symlinks=True)
    python = str(scratch / "venv" / "bin" / "python")
    pip = [python, "-m", "pip", "--quiet"]
    download = ["download", "--no-deps", "--no-binary", project.package, "--dest", scratch]
    subprocess.run([*pip, *download, project.requirement], check=True)
    shutil.unpack_archive(next(scratch.glob("*.tar.gz")), scratch / "source", filter="data")
    [top] = (scratch / "source").iterdir()
    subprocess.run([*pip, "install", "--editable", top, *project.needs.split()], check=True)

    root = top / project.source_folder
    with contextlib.chdir(top):
        exit_code, calls = trace_command(root, project.package, ["nice", python, *project.suite.split()])
    pairs = label(calls, Outline(root, project.package))
    print(f"{project.requirement}: {len(pairs)} pairs; the suite's exit code was {exit_code}")
    return pairs


def label(calls: set[ObservedCall], outline: Outline) -> list[TracedPair]:
    """One pair for each caller and callee that are both functions, and neither part of a test."""
    lines = defaultdict(set)
    for caller, callee, line in calls:
        if all(end in outline.functions and not _is_test(end) for end in (caller, callee)):
            lines[caller, callee].add(line)
    return [_pair(caller, callee, lines[caller, callee], outline) for caller, callee in sorted(lines)]


def _is_test(entity: str) -> bool:
    return not {"tests", "conftest.py"}.isdisjoint(path_of(entity).split("/"))


def _pair(caller: str, callee: str, lines: set[int], outline: Outline) -> TracedPair:
    *scope, name = names_in(callee)
    called = {
        spelling(call.func)
        for call in outline.calls[caller]
        if any(call.lineno <= line <= call.end_lineno for line in lines)
    }
    made = []
    if name in _CONSTRUCTORS and scope:
        made = [entity for c in called if scope[-1] in outline.lineage(c) for entity in outline.classes[c]]
    decorators = outline.functions[callee]

    if any("property" in word.lower() or word in {"setter", "deleter"} for word in decorators):
        is_spelt = any(spelling(node) == name for node in outline.mentions[caller])
        kind = "property" if is_spelt else "indirect"
    elif name in called or made:
        kind = "named"
    elif name.startswith("__") and name.endswith("__") and name not in _NOT_OPERATORS:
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
