"""The rows of memory.db: notes, where their code has been seen, weights and traces."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from atlas_memory.model import EntityType, NoteSource, RelationType
from atlas_memory.storage.memory_revisions import RevisionedFile, Snapshot, marks
from atlas_memory.storage.references import FLOWS

SIGHTINGS_KEPT = 8  # for each id of a note's entity: enough for the versions on several branches
_AMONG = "IN (SELECT value FROM json_each(?))"


class Note(NamedTuple):
    id: str
    entity_id: str  # where it was written or moved to; each checkout finds where that is now
    entity_type: EntityType
    shape: str | None  # of the code that it describes; None until that code has been seen
    content: str
    source: NoteSource
    created_at: int
    updated_at: int
    touched_at: int
    pinned: bool
    archived: bool = False
    access_count: int = 0
    legacy_id: str | None = None
    legacy_line: int | None = None
    author: str | None = None  # of the text
    edited_at: int = 0  # this and the next three are 0 until that part of the note changes
    moved_at: int = 0
    pinned_at: int = 0
    archived_at: int = 0
    rivals: bytes | None = None  # as in the sighting of `entity_id`, for a checkout that never had that
    earlier_texts: tuple[str, ...] = ()  # hashes of the texts that this one replaced
    other_shapes: tuple[str, ...] = ()  # of other versions of the code, for which the text holds too
    twins: tuple[str, ...] = ()  # ids of entities that could be taken for its own, and are not

    @property
    def shapes(self) -> tuple[str, ...]:
        return self.other_shapes if self.shape is None else (self.shape, *self.other_shapes)


_LISTS = Note._fields.index("earlier_texts")  # the columns from here on are JSON arrays


class Sighting(NamedTuple):
    """One version of a note's entity, as some checkout held it."""

    entity_id: str
    shape: str
    sketch: bytes = b""  # a sample of its source, to know it again after an edit
    rivals: bytes = b""  # the entities that stood beside it, and so cannot be it under a new name


class Weight(NamedTuple):
    weight: float
    used_at: int


class Trace(NamedTuple):
    from_id: str
    to_id: str
    from_digest: str
    to_digest: str  # A file that was opened has "reads" or "writes" instead, as its contents do not matter.
    line_offset: int | None
    traced_at: int

    @property
    def type(self) -> RelationType:
        return next((type for type in FLOWS if type == self.to_digest), "calls")


class MemoryStore(RevisionedFile):
    def is_marked(self, mark: str) -> bool:
        return bool(self._rows("SELECT 1 FROM state WHERE name = ?", mark))

    def mark(self, mark: str) -> None:
        self._execute("INSERT OR IGNORE INTO state VALUES (?, 1)", [(mark,)])

    def notes(self) -> list[Note]:
        """Every note, newest first."""
        return list(map(_note, self._rows("SELECT * FROM notes ORDER BY created_at DESC, rowid DESC")))

    def notes_by_id(self) -> dict[str, Note]:
        return {note.id: note for note in self.notes()}

    def note(self, id: str) -> Note | None:
        return next(map(_note, self._rows("SELECT * FROM notes WHERE id = ?", id)), None)

    def purged(self) -> dict[str, int]:
        """The ids of the purged notes, with the time of their last change."""
        return dict(self._rows("SELECT * FROM purged"))

    def has_held_notes(self) -> bool:
        return bool(self._rows("SELECT 1 FROM notes UNION ALL SELECT 1 FROM purged LIMIT 1"))

    def never_held(self, ids: list[str]) -> set[str]:
        query = f"SELECT id FROM notes WHERE id {_AMONG} UNION ALL SELECT id FROM purged"
        return set(ids).difference(id for (id,) in self._rows(query, json.dumps(ids)))

    def save_notes(self, notes: Iterable[Note]) -> None:
        rows = [(*note[:_LISTS], *map(json.dumps, note[_LISTS:])) for note in notes]
        values = marks(len(Note._fields))
        changes = ", ".join(f"{field} = excluded.{field}" for field in Note._fields[1:])
        self._change(
            "notes", f"INSERT INTO notes VALUES ({values}) ON CONFLICT (id) DO UPDATE SET {changes}", rows
        )

    def record_reads(self, reads: Mapping[str, int], now: int) -> None:
        self._change(
            "notes",
            "UPDATE notes SET access_count = access_count + ?, touched_at = max(touched_at, ?) WHERE id = ?",
            [(count, now, id) for id, count in reads.items()],
        )

    def purge_notes(self, ids: list[str]) -> None:
        rows = [(id,) for id in ids]
        with self.writing():
            self._execute("INSERT OR REPLACE INTO purged SELECT id, updated_at FROM notes WHERE id = ?", rows)
            self._change("notes", "DELETE FROM notes WHERE id = ?", rows)

    def undo_purges(self, ids: Iterable[str]) -> None:
        self._execute("DELETE FROM purged WHERE id = ?", [(id,) for id in ids])

    def sightings(self, note_ids: list[str]) -> dict[str, list[Sighting]]:
        """The sightings of each of these notes, newest first."""
        found: dict[str, list[Sighting]] = {id: [] for id in note_ids}
        query = f"SELECT * FROM sightings WHERE note_id {_AMONG} ORDER BY rowid DESC"
        for note_id, *row in self._rows(query, json.dumps(note_ids)):
            found[note_id].append(Sighting(*row))
        return found

    def add_sightings(self, sightings: Mapping[str, Sighting]) -> None:
        """Record where notes are. One whose code had never been seen describes that code from now on."""
        rows = [{"note": id, "kept": SIGHTINGS_KEPT, **seen._asdict()} for id, seen in sightings.items()]
        with self.writing():
            for statement in (
                """INSERT OR IGNORE INTO sightings
                   SELECT id, :entity_id, :shape, :sketch, :rivals FROM notes WHERE id = :note""",
                """DELETE FROM sightings WHERE rowid IN (
                       SELECT rowid FROM sightings WHERE note_id = :note AND entity_id = :entity_id
                       ORDER BY rowid DESC LIMIT -1 OFFSET :kept)""",
                """UPDATE notes SET entity_id = :entity_id, shape = :shape, rivals = :rivals
                   WHERE id = :note AND shape IS NULL""",
            ):
                self._change("notes", statement, rows)

    def weights(self, entity_ids: list[str] | None = None) -> dict[str, Weight]:
        if entity_ids is None:
            rows = self._rows("SELECT * FROM weights")
        else:
            rows = self._rows(f"SELECT * FROM weights WHERE entity_id {_AMONG}", json.dumps(entity_ids))
        return {id: Weight(*row) for id, *row in rows}

    def save_weights(self, weights: Mapping[str, Weight]) -> None:
        rows = [(id, *weight) for id, weight in weights.items()]
        self._change("weights", "INSERT OR REPLACE INTO weights VALUES (?, ?, ?)", rows)

    def delete_weights(self, entity_ids: list[str]) -> None:
        self._change("weights", "DELETE FROM weights WHERE entity_id = ?", [(id,) for id in entity_ids])

    def traces(self) -> list[Trace]:
        return [Trace(*row) for row in self._rows("SELECT * FROM traces")]

    def save_traces(self, traces: Iterable[Trace]) -> None:
        self._change("traces", "INSERT OR REPLACE INTO traces VALUES (?, ?, ?, ?, ?, ?)", traces)

    def delete_traces(self, traces: Iterable[Trace]) -> None:
        self._change(
            "traces",
            "DELETE FROM traces WHERE (from_id, to_id, from_digest, to_digest) = (?, ?, ?, ?)",
            [trace[:4] for trace in traces],
        )


def notes_in(snapshot: Snapshot) -> list[Note]:
    return list(map(_note, snapshot.rows["notes"]))


def _note(row: tuple[Any, ...]) -> Note:
    lists = (() if text == "[]" else tuple(json.loads(text)) for text in row[_LISTS:])
    return Note._make((*row[:_LISTS], *lists))
