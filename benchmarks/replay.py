"""Does the graph stay equal to a fresh one through real history? `python -m benchmarks.replay REPOSITORY`

Checks out the last commits of any git repository, one after another, in a scratch clone. A new `atlas index`
runs after each. Every few commits, and after the last, the index is compared with a fresh one.
"""

import argparse
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.common import report, seconds

TABLES = (
    "SELECT id, type, signature, line_start, line_end, digest FROM entities",
    """SELECT source.id, target.id, relations.type, confidence, line, relations.cell, more_sites
    FROM relations JOIN entities source ON source.key = from_key
    JOIN entities target ON target.key = to_key""",
    "SELECT id, target, data FROM refs JOIN entities ON key = file",
    "SELECT path, status, unresolved FROM files",
)


def graph_of(project: Path) -> set[tuple]:
    with closing(sqlite3.connect(project / ".atlas/index.db")) as connection:
        return {row for query in TABLES for row in connection.execute(query)}


def index(project: Path) -> None:
    subprocess.run(
        [sys.executable, "-m", "atlas_memory.cli", "index", project], check=True, capture_output=True
    )


def fresh_graph_of(project: Path) -> set[tuple]:
    kept = (project / ".atlas").rename(project.with_name("kept"))
    index(project)
    graph = graph_of(project)
    shutil.rmtree(project / ".atlas")
    kept.rename(project / ".atlas")
    return graph


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository")
    parser.add_argument("--commits", type=int, default=200)
    parser.add_argument("--every", type=int, default=10, help="commits between two comparisons")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, "project")
        subprocess.run(["git", "clone", "--quiet", "--", options.repository, project], check=True)
        git = ["git", "-C", project]
        log = [
            *git,
            "rev-list",
            "--first-parent",
            "--reverse",
            f"--max-count={options.commits + 1}",
            "HEAD",
            "--",
            "*.py",
        ]
        commits, taken = subprocess.check_output(log, text=True).split(), []
        for number, commit in enumerate(commits):
            subprocess.run([*git, "checkout", "--quiet", commit], check=True)
            taken.append(seconds(lambda: index(project)))
            is_due = number and (number % options.every == 0 or commit == commits[-1])
            if is_due and (differing := graph_of(project) ^ fresh_graph_of(project)):
                sys.exit(f"After {commit}, {len(differing)} rows differ, such as {min(differing, key=str)}")
    report(
        f"{len(commits) - 1} commits replayed", f"equal to fresh; median {statistics.median(taken[1:]):.2f} s"
    )


if __name__ == "__main__":
    main()
