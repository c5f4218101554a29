"""What indexing costs, on a copy of Django 5.2. `python -m benchmarks.indexing`

The unit is a process that reads and parses the same files with tree-sitter and does nothing else. It takes
turns with the commands that are compared to it, each timed from launch to exit, and each figure is a median.

- Cold: `atlas index` with no index, which builds the graph and the keyword search. Memory is the peak of
  the largest process, be it the command or a worker.
- Nothing changed: the same command again.
- Edit: in an open Atlas, a new function with a call is appended to a file, and the time runs from the save
  to an answer that holds that call. The files are a seeded sample.
- Ten times the code: ten copies of the package in one project, each under a name of its own that its
  imports use, over one copy.

Compile the installation first (`python -m compileall`), or start-up is overstated. The figures of the server
are in benchmarks/atlas_server.py.
"""

import argparse
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from atlas_memory import Atlas
from benchmarks.common import corpus, report

PARSE = """
import pathlib, sys, tree_sitter, tree_sitter_python
parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_python.language()))
for file in pathlib.Path(sys.argv[1]).rglob("*.py"):
    parser.parse(file.read_bytes())
"""
MEGABYTE = 1024**2 if sys.platform == "darwin" else 1024  # in the unit of ru_maxrss


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost(*arguments: str | Path) -> Cost:
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed.")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / MEGABYTE)


def index(project: Path, *, cold: bool) -> Cost:
    if cold:
        shutil.rmtree(project / ".atlas", ignore_errors=True)
    return cost("-m", "atlas_memory.cli", "index", project)


def median(costs: tuple[Cost, ...]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def copies(package: Path, project: Path, count: int) -> Path:
    for number in range(count):
        name = f"{package.name}{number or ''}"
        shutil.copytree(package, project / name)
        for file in (project / name).rglob("*.py"):
            file.write_bytes(re.sub(rb"\b%b\b" % package.name.encode(), name.encode(), file.read_bytes()))
    return project


def edit_seconds(project: Path, edits: int) -> list[float]:
    files = random.Random(1).choices(sorted(project.rglob("*.py")), k=edits)
    taken = []
    shutil.rmtree(project / ".atlas")
    with Atlas(project, embedding_provider="none") as atlas:
        atlas.index()
        for number, file in enumerate(files):
            with file.open("a", encoding="utf-8") as source:
                source.write(f"\ndef called_{number}(): ...\ndef added_{number}(): called_{number}()\n")
            start = time.perf_counter()
            [call] = atlas.relations(f"called_{number}", direction="in", relation_type="calls")
            taken.append(time.perf_counter() - start)
            assert call.from_id.endswith(f"::added_{number}")
    return taken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--corpus", default="django==5.2", help="a wheel whose package has the same name")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--edits", type=int, default=40)
    parser.add_argument("--copies", type=int, default=10, help="0 leaves that figure out")
    options = parser.parse_args()
    package = corpus(options.corpus) / options.corpus.partition("==")[0]

    with tempfile.TemporaryDirectory() as scratch:
        project = copies(package, Path(scratch, "one"), 1)
        rounds = [
            (cost("-c", PARSE, project), index(project, cold=True), index(project, cold=False))
            for _ in range(options.runs)
        ]
        unit, cold, unchanged = map(median, zip(*rounds, strict=True))
        report(f"Bare parse of {options.corpus}", f"{unit.seconds:.2f} s")
        report("Cold index", f"{cold.seconds / unit.seconds:.1f}x ({cold.seconds:.2f} s)", "5x")
        report("Cold index, largest process", f"{cold.megabytes:.0f} MB", "300 MB")
        report("Nothing changed", f"{unchanged.seconds / unit.seconds:.2f}x", "0.7x")

        if options.copies:
            large = index(copies(package, Path(scratch, "many"), options.copies), cold=True)
            report(f"{options.copies} times the code, time", f"{large.seconds / cold.seconds:.1f}x", "12x")
            report(
                f"{options.copies} times the code, memory", f"{large.megabytes / cold.megabytes:.1f}x", "12x"
            )

        # Last, since a child's peak memory starts at that of this process.
        taken = edit_seconds(project, options.edits)
        report("One edit to a correct answer, median", f"{statistics.median(taken) * 1000:.0f} ms", "200 ms")
        report(f"One edit to a correct answer, slowest of {len(taken)}", f"{max(taken) * 1000:.0f} ms")


if __name__ == "__main__":
    main()
