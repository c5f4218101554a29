"""After any series of changes on disk, the whole index equals a fresh one."""

import os
import random
import subprocess
import sys
from itertools import pairwise

import pytest

from tests.support import programs
from tests.support.indexes import contents, fresh_contents, opened


def save(root, before, after):
    for path in before.keys() - after.keys():
        (root / path).unlink()
    for path, statements in after.items():
        if statements != before.get(path):
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text("\n".join(statements))


def spoil(chance, files):
    """A file is half typed or binary, or a setting of the project comes or goes."""
    path = chance.choice(programs.PATHS)
    return files | chance.choice(
        [
            {path: ["def f(x, [", *files.get(path, [])]},
            {path: ["\0"]},
            {".gitignore": [chance.choice(["p/", "a.py", ""])]},
            {"p/setup.cfg": []},
        ]
    )


def drawn_versions(chance):
    versions = [{}, programs.program(chance)]
    for _ in range(10):
        earlier, last = chance.choice(versions), versions[-1]  # Going back is a switch of branch.
        versions.append(chance.choice([earlier, spoil(chance, last), *[programs.change(chance, last)] * 3]))
    return versions


@pytest.mark.parametrize("seed", range(6))
def test_any_series_of_changes_equals_a_fresh_index(project, tmp_path, seed):
    chance, path = random.Random(seed), tmp_path / "index.db"
    with opened(project, path) as (index, ours), opened(project, path) as (_, theirs):
        for before, after in pairwise(drawn_versions(chance)):
            save(project, before, after)
            indexer = chance.choice([ours, ours, theirs])
            indexer.refresh()
            assert contents(index) == fresh_contents(project)


@pytest.mark.parametrize("seed", range(6, 8))
def test_so_it_does_when_each_change_is_indexed_by_a_new_process(project, seed):
    chance = random.Random(seed)
    for before, after in pairwise(drawn_versions(chance)):
        save(project, before, after)
        command = [sys.executable, "-m", "atlas_memory.cli", "index", project]
        environment = os.environ | {"PYTHONHASHSEED": str(chance.randrange(1000))}
        subprocess.run(command, env=environment, check=True, capture_output=True)
        with opened(project, project / ".atlas/index.db") as (index, _):
            assert contents(index) == fresh_contents(project)
