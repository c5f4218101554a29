"""How right `impact` and `unused` are, by running projects' own tests. `python -m benchmarks.reach [NAME...]`

Each project's source distribution is installed into a scratch environment, and its suite runs once under a
profiler that notes which functions each test runs.

- Impact: a seeded sample of the functions that ran is broken, one at a time, by a `raise` at its start. The
  tests that ran it, or all if it ran on import, are run again. Found is the share of the failing tests that
  `impact` names, and selected its share of the whole suite, both as means over the functions. The baseline
  takes the test files that spell the function's name, or its class's or module's.
- Unused: how many of the functions and classes reported in the package the suite does run, beside vulture
  on the same repository. Both see the tests.

The rules were tuned on the projects that are not marked as held out.
"""

import argparse
import ast
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from atlas_memory import Atlas
from atlas_memory.languages.python.conventions import is_test_code
from atlas_memory.model import Entity, ids
from atlas_memory.model.places import lines_of
from benchmarks.calls.projects import PROJECTS, Project
from benchmarks.calls.record import install
from benchmarks.common import CACHE, report

HELD_OUT = {"flask": False, "jinja2": False, "lmfit": False, "click": True, "seaborn": True}
BROKEN = 25
MOST_RERUN = 60  # tests for one function; a seeded sample stands for more
PLUGIN = """
import json, os, sys, threading, pytest
ran, current, failed = {}, set(), set()
ran[""] = current
def note(frame, event, argument):
    current.add((frame.f_code.co_filename, frame.f_code.co_firstlineno, frame.f_code.co_name))
if os.environ["NOTE_CALLS"]:
    sys.settrace(note)
    threading.settrace(note)
def name(item):
    return item.nodeid.partition("[")[0]
@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    global current
    current = ran.setdefault(name(item), set())
    if os.environ["NOTE_CALLS"]:
        sys.settrace(note)
def pytest_runtest_logreport(report):
    if report.failed:
        failed.add(name(report))
def pytest_sessionfinish():
    sys.settrace(None)
    own = {test: [each for each in calls if each[0].startswith(os.getcwd())] for test, calls in ran.items()}
    with open(os.environ["RESULT"], "w") as file:
        json.dump([own, list(failed)], file)
"""


class Run(NamedTuple):
    ran: dict[
        str, list[list]
    ]  # by test, and "" for collection: the file, first line and name of each function
    failed: list[str]


def run_tests(top: Path, python: str, arguments: list[str], *, note_calls: bool = False) -> Run | None:
    """None if not even pytest's start got through."""
    with TemporaryDirectory() as scratch:
        Path(scratch, "noting.py").write_text(PLUGIN, encoding="utf-8")
        result = Path(scratch, "result.json")
        variables = {
            "PYTHONPATH": scratch,
            "RESULT": str(result),
            "NOTE_CALLS": "1" * note_calls,
            "MPLBACKEND": "agg",
        }
        command = [python, "-m", "pytest", "-p", "noting", "-p", "no:cacheprovider", "--tb=no", *arguments]
        subprocess.run(command, cwd=top, env=os.environ | variables, capture_output=True)
        return Run(*json.loads(result.read_bytes())) if result.exists() else None


def prepared(project: Project) -> tuple[Path, str, Run]:
    """The source, its Python, and the run of its suite. All are kept for the next time."""
    folder = CACHE / f"suite-{project.name}-{project.version}"
    if not (kept := folder / "run.json").exists():
        shutil.rmtree(folder, ignore_errors=True)
        top, python = install(project, folder)
        run = run_tests(top, python, project.suite.split()[2:], note_calls=True)
        kept.write_text(json.dumps([str(top), python, run]), encoding="utf-8")
    top, python, run = json.loads(kept.read_bytes())
    return Path(top), python, Run(*run)


def tests_by_function(atlas: Atlas, top: Path, run: Run) -> dict[Entity, set[str]]:
    functions = atlas.search("", entity_type="function", limit=1_000_000)
    own = (each for each in functions if not is_test_code(each.path))
    at = {(str(top / each.path), line, each.name): each for each in own for line in lines_of(each)}
    found: dict[Entity, set[str]] = {}
    for test, calls in run.ran.items():
        for function in filter(None, (at.get(tuple(call)) for call in calls)):
            found.setdefault(function, set()).add(test)
    return found


def failing(top: Path, python: str, function: Entity, tests: list[str]) -> set[str]:
    """Those of the tests that fail, or cannot even be collected, while the function raises."""
    file = top / function.path
    source = file.read_text(encoding="utf-8")
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if (
            isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
            and node.name == function.name
            and node.lineno in lines_of(function)
        ):
            node.body.insert(bool(ast.get_docstring(node)), ast.parse("raise ZeroDivisionError").body[0])
    try:
        file.write_text(ast.unparse(tree), encoding="utf-8")
        run = run_tests(top, python, ["--continue-on-collection-errors", *tests])
    finally:
        file.write_text(source, encoding="utf-8")
    return {test for test in tests if not run or test in run.failed or test not in run.ran}


def broken_functions(top: Path, python: str, run: Run, ran: dict[Entity, set[str]]) -> dict[str, list[str]]:
    if not (kept := top.parent.parent / "broken.json").exists():
        chance, passing, found = random.Random(0), set(run.ran) - {"", *run.failed}, {}
        for function in chance.sample(sorted(ran, key=lambda each: each.id), BROKEN):
            tests = sorted(passing if "" in ran[function] else ran[function] & passing)
            tests = chance.sample(tests, min(len(tests), MOST_RERUN))
            found[function.id] = sorted(failing(top, python, function, tests)) if tests else []
        kept.write_text(json.dumps(found), encoding="utf-8")
    return {id: tests for id, tests in json.loads(kept.read_bytes()).items() if tests}


def by_spelling(top: Path, id: str, files: set[str]) -> list[str]:
    names = {Path(ids.path_of(id)).stem, *ids.qualified_name_of(id).split(".")} - {"__init__"}
    spelled = re.compile(rf"\b({'|'.join(names)})\b")
    return [file for file in files if spelled.search((top / file).read_text(encoding="utf-8"))]


def measure_impact(
    label: str, atlas: Atlas, top: Path, suite: set[str], broken: dict[str, list[str]], verbose: bool
) -> None:
    files = set(map(ids.path_of, suite))
    for method, choose in {
        "impact": lambda id: atlas.impact(id).pytest,
        "by spelling": lambda id: by_spelling(top, id, files),
    }.items():
        found, selected = [], []
        for id, failed in broken.items():
            named = set(choose(id))
            chosen = {test for test in suite if test in named or ids.path_of(test) in named}
            found.append(len(chosen.intersection(failed)) / len(failed))
            selected.append(len(chosen) / len(suite))
            if verbose and method == "impact":
                print(f"    {found[-1]:.2f} {selected[-1]:.2f} {id} {sorted(set(failed) - chosen)[:2]}")
        shares = f"found {statistics.mean(found):.3f}, selected {statistics.mean(selected):.3f}"
        report(f"{label}, {len(broken)} broken functions, {method}", shares)


def measure_unused(label: str, atlas: Atlas, top: Path, package: str, ran: set[str], verbose: bool) -> None:
    printed = subprocess.run([sys.executable, "-m", "vulture", "."], cwd=top, capture_output=True, text=True)
    places = re.findall(
        r"^(\S+:\d+): unused (?:function|method|class|property)", printed.stdout, re.MULTILINE
    )
    theirs = [
        atlas.entity(place).id for place in places if place.startswith(package) and not is_test_code(place)
    ]
    ours = [each.id for each in atlas.unused(path=package)]
    for method, reported in {"unused": ours, "vulture": theirs}.items():
        wrong = [id for id in reported if any(ids.is_within(each, id) for each in ran)]
        report(
            f"{label}, {method}: reported definitions that the suite runs", f"{len(wrong)} of {len(reported)}"
        )
        if verbose and method == "unused":
            print("    " + " ".join(wrong))


def main() -> None:
    parser = argparse.ArgumentParser(description="How right impact and unused are.")
    parser.add_argument("projects", nargs="*", default=list(HELD_OUT))
    parser.add_argument("--misses", action="store_true", help="list them, but for the held-out projects")
    arguments = parser.parse_args()
    for name in arguments.projects:
        label, verbose = name + " (held out)" * HELD_OUT[name], arguments.misses and not HELD_OUT[name]
        top, python, run = prepared(PROJECTS[name])
        with Atlas(top, embedding_provider="none") as atlas:
            ran = tests_by_function(atlas, top, run)
            measure_impact(
                label, atlas, top, set(run.ran) - {""}, broken_functions(top, python, run, ran), verbose
            )
            package = Path(PROJECTS[name].source_folder, name).as_posix()
            measure_unused(label, atlas, top, package, {each.id for each in ran}, verbose)


if __name__ == "__main__":
    main()
