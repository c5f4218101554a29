"""Any series of changes to the code, the index and the clock keeps every note, on the right function."""

import tempfile
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from atlas_memory import Atlas
from tests.support.atlases import Clock

FUNCTIONS, FILES = st.integers(0, 2), st.sampled_from(["a.py", "b.py", "pkg/c.py"])


@dataclass
class Function:
    name: str
    path: str | None  # None while it is deleted
    version: int = 0


class Project(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.root, self.clock, self.numbers = Path(self.folder.name), Clock(), count()
        (self.root / "pkg").mkdir()
        self.functions = [Function(f"f{next(self.numbers)}", "a.py") for _ in range(3)]
        self.notes = {}  # id: text, function, and the version that it describes
        self.save()
        self.open()
        self.note(0, "agent")

    def open(self):
        self.atlas = Atlas(self.root, clock=self.clock, forgetting_budget_keep_top_n=2)

    def teardown(self):
        self.atlas.close()
        self.folder.cleanup()

    def save(self):
        for file in self.root.rglob("*.py"):
            file.unlink()
        for n, function in enumerate(self.functions):
            if function.path:
                words = ", ".join(f"w{n}_{each}" for each in range(12))
                with (self.root / function.path).open("a") as file:
                    file.write(f"def {function.name}():\n    return {words}, {function.version}\n")

    @rule(n=FUNCTIONS, source=st.sampled_from(["user", "agent"]))
    def note(self, n, source):
        if (function := self.functions[n]).path:
            text = f"text {next(self.numbers)}"
            self.notes[self.atlas.observe(function.name, text, source).id] = text, function, function.version

    @rule(n=FUNCTIONS, version=st.integers(0, 2), rename=st.booleans())
    def edit(self, n, version, rename):
        if (function := self.functions[n]).path:
            function.version = version
            function.name = f"f{next(self.numbers)}" if rename else function.name
            self.save()

    @rule(n=FUNCTIONS, path=FILES | st.none())
    def move_delete_or_bring_back(self, n, path):
        self.functions[n].path = path
        self.save()

    @rule(days=st.sampled_from([1, 100]))
    def forget(self, days):
        self.clock.pass_days(days)
        self.atlas.forget()

    @rule(lose_index=st.booleans())
    def restart(self, lose_index):
        self.atlas.close()
        if lose_index:
            self.atlas.settings.index_path.write_text("damaged")
        self.open()

    @rule()
    def export_and_import(self):
        self.atlas.notes.export(self.root / "notes.jsonl")
        assert self.atlas.notes.import_(self.root / "notes.jsonl").added == 0

    @invariant()
    def every_note_is_there_and_in_its_place(self):
        found = self.atlas.notes.search() + self.atlas.notes.search(archived=True)
        assert sorted(note.id for note in found) == sorted(self.notes)
        for note in found:
            text, function, version = self.notes[note.id]
            assert note.content == text
            assert not (note.pinned and note.archived)
            assert note.stale == (function.path is None or function.version != version)
            if function.path:
                assert note.entity_id == f"{function.path}::{function.name}"


TestNoNoteIsEverLost = Project.TestCase
TestNoNoteIsEverLost.settings = settings(max_examples=15, stateful_step_count=14)
