"""What indexing costs. `python -m benchmarks.indexing [django] [pandas] [transformers]`

The unit is a process that reads and parses the same files with tree-sitter and does nothing else. It takes
turns with the commands that are compared to it. Each is timed from its launch, and each figure is a median.

- Cold: `atlas index` with no index, to its exit. Memory is the peak of all its processes together.
- First search: a process that indexes in the background, as the server does, to a search of all files.
- Nothing changed: `atlas index` again.
- Real edits: one file at a time is replaced by its version in a later release, and a new `atlas index` runs.
  The files are a seeded sample of those that differ. Afterwards the index must equal a fresh one.
- A new function, with a call, is appended to a file, and a new `atlas index` runs.
- Idle: the memory of a server that has built the index and then answered after an edit.
- Ten times the code: ten copies of the package in one project, each under a name of its own that its
  imports use, over one copy.

Compile the installation first (`python -m compileall`), or start-up is overstated.
"""

import argparse
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.atlas_server import ATLAS, serving
from benchmarks.common import corpus, report
from benchmarks.replay import graph_of

# The release that is indexed, the one that edits come from, and how many cold runs there is time for.
CORPORA = {
    "django": ("5.2", "5.2.7", 5),
    "pandas": ("2.3.0", "2.3.3", 1),
    "transformers": ("5.0.0", None, 1),
}
PARSE = """
import pathlib, sys, tree_sitter, tree_sitter_python
parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_python.language()))
for file in pathlib.Path(sys.argv[1]).rglob("*.py"):
    parser.parse(file.read_bytes())
"""
FIRST_SEARCH = """
import os, sys, atlas_memory
atlas = atlas_memory.Atlas(sys.argv[1], embedding_provider="none")
atlas.run_in_background(hold=600)
os._exit(not atlas.search("read a file"))
"""
SAMPLE_SECONDS = 0.25
MEGABYTE = 1024**2


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def resident(process: psutil.Process) -> float:
    with suppress(psutil.Error):
        return sum(each.memory_info().rss for each in (process, *process.children(recursive=True))) / MEGABYTE
    return 0


def cost(*arguments: str | Path) -> Cost:
    start, samples, done = time.perf_counter(), [0.0], threading.Event()
    with psutil.Popen(
        [sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:

        def sample() -> None:
            while not done.wait(SAMPLE_SECONDS):
                samples.append(resident(process))

        threading.Thread(target=sample).start()
        _, errors = process.communicate()
        done.set()
    if process.returncode:
        sys.exit(f"{arguments} failed: {errors.decode()}")
    return Cost(time.perf_counter() - start, max(samples))


def emptied(project: Path) -> Path:
    shutil.rmtree(project / ".atlas", ignore_errors=True)
    return project


def index(project: Path) -> Cost:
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


def sources(project: Path) -> list[Path]:
    return sorted(file.relative_to(project) for file in project.rglob("*.py"))


def real_edits(project: Path, later: Path, count: int) -> list[float]:
    both = [path for path in sources(project) if (later / path).exists()]
    differing = [path for path in both if (project / path).read_bytes() != (later / path).read_bytes()]
    taken = []
    for path in random.Random(1).sample(differing, min(count, len(differing))):
        shutil.copyfile(later / path, project / path)
        taken.append(index(project).seconds)
    kept = graph_of(project)
    index(emptied(project))
    assert kept == graph_of(project), "the edited index differs from a fresh one"
    return taken


def add_function(project: Path, number: int) -> str:
    with (project / random.Random(number).choice(sources(project))).open("a", encoding="utf-8") as source:
        source.write(f"\ndef called_{number}(): ...\ndef added_{number}(): called_{number}()\n")
    return f"called_{number}"


def idle_megabytes(project: Path) -> float:
    with serving(ATLAS, emptied(project)) as (call, _):
        name = add_function(project, 0)
        while True:
            with suppress(AssertionError):  # until the index is built
                if call("get_relations", entity_id=name, relation_type="calls"):
                    break
        assert call("get_relations", entity_id=add_function(project, 100), relation_type="calls")
        assert call("search_entities", query="read a file")
        [server] = psutil.Process().children()
        return resident(server)


def measure(name: str, scratch: Path, options: argparse.Namespace) -> None:
    version, later, runs = CORPORA[name]
    package = corpus(f"{name}=={version}") / name
    project = copies(package, scratch / "one", 1)
    rounds = [
        (
            cost("-c", PARSE, project),
            cost("-c", FIRST_SEARCH, emptied(project)),
            index(emptied(project)),
            index(project),
        )
        for _ in range(options.runs or runs)
    ]
    unit, first, cold, unchanged = map(median, zip(*rounds, strict=True))

    def in_units(figure: str, seconds: float) -> None:
        report(f"{name} {version}: {figure}", f"{seconds / unit.seconds:.2f}x ({seconds:.2f} s)")

    in_units("bare parse", unit.seconds)
    in_units("cold, to the first search", first.seconds)
    in_units("cold, to the whole graph", cold.seconds)
    report(f"{name}: peak memory", f"{cold.megabytes:.0f} MB")
    in_units("nothing changed", unchanged.seconds)
    in_units(
        "a new function",
        statistics.median(add_function(project, n) and index(project).seconds for n in range(1, 6)),
    )
    if later and options.edits:
        taken = real_edits(project, corpus(f"{name}=={later}"), options.edits)
        middle, ninth, slowest = statistics.median(taken), statistics.quantiles(taken, n=10)[-1], max(taken)
        report(
            f"{name}: {len(taken)} real edits",
            f"median {middle:.2f} s, nine in ten {ninth:.2f} s, slowest {slowest:.2f} s",
        )
    if options.idle and name != "pandas":
        report(f"{name}: an idle server", f"{idle_megabytes(project):.0f} MB")
    if options.copies and name == "django":
        large = index(copies(package, scratch / "many", options.copies))
        slower, larger = large.seconds / cold.seconds, large.megabytes / cold.megabytes
        growth = f"{slower:.1f}x the time, {larger:.1f}x the memory"
        report(f"{name}: {options.copies} times the code", growth)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", nargs="*", default=list(CORPORA))
    parser.add_argument("--runs", type=int)
    parser.add_argument("--edits", type=int, default=50, help="0 leaves that figure out")
    parser.add_argument("--copies", type=int, default=10, help="0 leaves that figure out")
    parser.add_argument("--idle", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    for name in options.corpora:
        with tempfile.TemporaryDirectory() as scratch:
            measure(name, Path(scratch), options)


if __name__ == "__main__":
    main()
