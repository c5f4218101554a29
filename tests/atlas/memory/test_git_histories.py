"""Under random edits, branches, worktrees, merges, moves and kills, with real git, no note is lost and none
sits unflagged on code that it was not written for.

A comment above each function says who it is. It is no part of the function, so Atlas cannot use it.
Functions 0 and 1 are twins. Functions 2 and 3 differ, and compete for the same names.
"""

import os
import random
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count

import pytest

from atlas_memory import Atlas
from tests.support.atlases import commit_all, git

SEEDS, STEPS = range(int(os.environ.get("GIT_HISTORIES", "3"))), 40
FILES = ("a.py", "b.py", "pkg/c.py")
# Saves one note, then dies at the given SQL statement of the next, in whichever copy that is.
KILLED = """
import itertools, os, sqlite3, sys
from atlas_memory import Atlas

root, entity, text, last = sys.argv[1:]
connect, statements, armed = sqlite3.connect, itertools.count(), []

def traced(*arguments, **options):
    connection = connect(*arguments, **options)
    connection.set_trace_callback(lambda _: armed and next(statements) == int(last) and os._exit(9))
    return connection

sqlite3.connect = traced
atlas = Atlas(root)
atlas.observe(entity, text)
armed.append(True)
atlas.observe(entity, "unacknowledged")
os._exit(9)
"""


@dataclass(frozen=True)
class Function:
    who: int
    path: str
    name: str
    version: int

    @property
    def id(self):
        return f"{self.path}::{self.name}"

    def __str__(self):
        words = ", ".join(f"w{max(self.who, 1)}_{each}" for each in range(12))
        return f"# is {self.who}\ndef {self.name}():\n    return {words}, {self.version}\n\n\n"


def read(root):
    return [
        Function(int(who), path, name, int(version))
        for path in FILES
        for who, name, version in re.findall(r"# is (\d)\ndef (\w+).*\n.*, (\d)\n", (root / path).read_text())
    ]


def save(root, functions):
    (root / "pkg").mkdir(exist_ok=True)
    for path in FILES:
        (root / path).write_text(
            f"'{path}'\n\n" + "".join(str(each) for each in functions if each.path == path)
        )


class History:
    def __init__(self, root, seed):
        self.random, self.numbers = random.Random(seed), count()
        self.main = self.here = root
        self.worktrees = []
        self.notes = {}  # text: the versions of the function for which it was written or confirmed
        save(root, [Function(who, self.random.choice(FILES), f"f{who}", 0) for who in range(4)])
        commit_all(root)
        for function in read(root):
            self.note(function)

    def step(self):
        steps = 3 * ["change"] + 2 * ["change", "check", "switch", "visit"]
        steps += [
            "note",
            "confirm",
            "branch",
            "merge",
            "worktree",
            "clean",
            "ungit",
            "move",
            "copy",
            "kill",
            "share",
        ]
        name = self.random.choice(steps)
        print(name, self.here)
        getattr(self, name)()

    def name(self, prefix):
        return f"{prefix}{next(self.numbers)}"

    def pick(self):
        return self.random.choice(read(self.here))

    def note(self, function=None):
        function, text = function or self.pick(), self.name("text ")
        with Atlas(self.here) as atlas:
            atlas.observe(function.id, text)
        self.notes[text] = [function]

    def kill(self):
        function, text = self.pick(), self.name("text ")
        arguments = [self.here, function.id, text, str(self.random.randrange(60))]
        assert subprocess.run([sys.executable, "-c", KILLED, *arguments], check=False).returncode == 9
        self.notes[text] = [function]

    def change(self):
        functions, old = read(self.here), self.pick()
        name = self.name("twin") if old.who < 2 else self.random.choice(["f2", "f3", "load", "save"])
        changes = {"name": name, "path": self.random.choice(FILES), "version": self.random.randrange(3)}
        new = replace(old, **dict(self.random.sample(sorted(changes.items()), self.random.randint(1, 2))))
        functions.remove(old)
        is_deleted = len(functions) > 1 and self.random.random() < 0.2
        if is_deleted or new.id not in [each.id for each in functions]:
            print(old.id, "is deleted" if is_deleted else repr(new))
            save(self.here, functions if is_deleted else [*functions, new])

    def confirm(self):
        """As a user would: only a note that is on its own function."""
        functions = {function.id: function for function in read(self.here)}
        with Atlas(self.here) as atlas:
            for note in atlas.notes.search(stale=True):
                versions, function = self.notes.get(note.content), functions.get(note.entity_id)
                if versions and function and function.who == versions[0].who:
                    atlas.notes.confirm(note.id)
                    versions.append(function)

    def branch(self):
        commit_all(self.here)
        git(self.here, "switch", "-c", self.name("branch"))

    def any_branch(self):
        commit_all(self.here)
        return self.random.choice(git(self.here, "branch", "--format=%(refname:short)").split())

    def switch(self):
        with suppress(subprocess.CalledProcessError):  # another worktree has it
            git(self.here, "switch", self.any_branch())

    def merge(self):
        git(self.here, "merge", "--no-edit", "-X", "theirs", self.any_branch())
        ids = [function.id for function in read(self.here)]
        if not ids or len(set(ids)) < len(ids):
            git(self.here, "reset", "--hard", "ORIG_HEAD")

    def worktree(self):
        self.worktrees.append(self.main.with_name(self.name("worktree")))
        git(self.here, "worktree", "add", "-b", self.name("branch"), self.worktrees[-1], self.any_branch())

    def visit(self):
        self.here = self.random.choice([self.main, *self.worktrees])

    def clean(self):
        git(self.here, "clean", "-xdf")

    def ungit(self):
        shutil.rmtree(self.main / ".git")
        commit_all(self.main)
        self.here, self.worktrees = self.main, []

    def move(self):
        self.here = self.main = self.main.rename(self.main.with_name(self.name("moved")))
        git(self.main, "worktree", "repair")

    def copy(self):
        self.here, self.worktrees = self.main, []
        self.check()  # a copy of a folder that has neither .atlas nor its .git is like any download
        self.here = self.main = shutil.copytree(self.main, self.main.with_name(self.name("copy")))
        self.check()

    def share(self):
        """A teammate's clone of some branch imports what this checkout exports."""
        clone = self.main.with_name(self.name("clone"))
        git(self.here, "clone", "-b", self.any_branch(), self.here, clone)
        with Atlas(self.here) as ours, Atlas(clone) as theirs:
            ours.notes.export(clone / "notes.jsonl")
            theirs.notes.import_(clone / "notes.jsonl")
        self.check(clone)

    def check(self, clone=None):
        functions = {function.id: function for function in read(clone or self.here)}
        with Atlas(clone or self.here) as atlas:
            found = [note for note in atlas.notes.search() if note.content != "unacknowledged"]
            assert not atlas._memory.copy_problems()
        assert sorted(note.content for note in found) == sorted(self.notes)
        for note in found:
            versions, function = self.notes[note.content], functions.get(note.entity_id)
            if not note.stale:
                assert (function.who, function.version) in [(each.who, each.version) for each in versions], (
                    note
                )
            if not clone and len(versions) == 1 and versions[0] in functions.values():
                assert (function, note.stale) == (versions[0], False), note


@pytest.mark.parametrize("seed", SEEDS)
def test_no_note_is_lost_or_misplaced(project, data_folder, seed):
    os.chdir(project.parent)
    history = History(project, seed)
    for _ in range(STEPS):
        history.step()
    for checkout in (history.main, *history.worktrees):
        history.here = checkout
        history.check()
