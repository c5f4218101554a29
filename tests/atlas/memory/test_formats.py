"""Files that a release wrote must open in every later one. The samples are never made again.

They hold hashes of the code below, so these tests also fail if a change to hashing would turn every
user's notes stale.
"""

import shutil
from pathlib import Path

import pytest

from tests.support.atlases import replace

SAMPLES = Path(__file__).parents[2] / "formats"
LAB = '''
RATE = 0.1

class Model:
    def fit(self, rows):
        """One pass."""
        for row in rows:
            self.weight += RATE * (row.label - self.weight * row.value)
        return self

def run(name, rows):
    return getattr(Model(), "".join(name))(rows)
'''
NOTES = {
    ("lab.py::Model.fit", "Diverges above 0.5. 学习率", "user", True, False),
    ("lab.py::RATE", "From the paper.", "agent", False, False),
    ("lab.py::Model", "Linear.", "agent", False, False),
    ("lab.py", "The baseline.", "analysis", False, False),
}


@pytest.fixture
def lab(write):
    return write({"lab.py": LAB})


def check_notes(atlas):
    assert {(n.entity_id, n.content, n.source, n.pinned, n.stale) for n in atlas.notes.search()} == NOTES
    assert [note.content for note in atlas.notes.search(archived=True)] == ["Out of date."]


def test_a_notes_database_of_version_1(lab, open_atlas):
    atlas = open_atlas(memory_db_path=shutil.copy(SAMPLES / "memory-v1.db", lab))
    check_notes(atlas)
    [call] = atlas.relations("fit", direction="in", relation_type="calls")
    assert (call.from_id, call.confidence) == ("lab.py::run", "observed")
    replace(lab / "lab.py", "def fit(self, rows)", "def train(self, rows, passes)")
    assert [note.stale for note in atlas.observations("train")] == [True]


def test_a_notes_export_of_version_1(lab, open_atlas):
    atlas = open_atlas()
    atlas.notes.import_(SAMPLES / "notes-v1.jsonl")
    check_notes(atlas)
