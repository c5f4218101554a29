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


@pytest.mark.parametrize("sample", ["memory-v1.db", "memory-v2.db"])
def test_a_notes_database(lab, open_atlas, sample):
    atlas = open_atlas(memory_db_path=shutil.copy(SAMPLES / sample, lab))
    check_notes(atlas)
    [call] = atlas.relations("fit", direction="in", relation_type="calls")
    assert (call.from_id, call.confidence) == ("lab.py::run", "observed")
    replace(lab / "lab.py", "def fit(self, rows)", "def train(self, rows, passes)")
    assert [note.stale for note in atlas.observations("train")] == [True]


@pytest.mark.parametrize("sample", ["notes-v1.jsonl", "notes-v1-fields.jsonl"])
def test_a_notes_export(lab, open_atlas, sample):
    atlas = open_atlas()
    atlas.notes.import_(SAMPLES / sample)
    check_notes(atlas)


def test_an_export_of_version_1_is_replaced_by_its_databases_next(lab, open_atlas):
    atlas = open_atlas(memory_db_path=shutil.copy(SAMPLES / "memory-v1.db", lab))
    atlas.notes.edit(atlas.observations("RATE")[0].id, "Tuned.")
    assert atlas.notes.export(shutil.copy(SAMPLES / "notes-v1.jsonl", lab)) == 5
