"""The rows of memory.db: notes, where their code has been seen, weights and traced calls."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

from atlas_memory.model import EntityType, NoteSource
from atlas_memory.storage.memory_file import MemoryFile

Table = Literal["notes", "weights", "traces"]

SIGHTINGS_KEPT = 8  # for each id of a note's entity: enough for the versions on several branches
_AMONG = "IN (SELECT value FROM json_each(?))"


class Note(NamedTuple):
    id: str
    entity_id: str
    entity_type: EntityType
    shape: str | None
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
    to_digest: str
    line_offset: int | None
    traced_at: int


class MemoryStore(MemoryFile):
    def revision(self, table: Table) -> int | None:
        """A token that changes whenever any process changes the table."""
        rows = self._rows("SELECT value FROM state WHERE name = ?", table)
        return rows[0][0] if rows else None

    def is_marked(self, mark: str) -> bool:
        return bool(self._rows("SELECT 1 FROM state WHERE name = ?", mark))

    def mark(self, mark: str) -> None:
        with self.writing() as connection:
            connection.execute("INSERT OR IGNORE INTO state VALUES (?, 1)", (mark,))

    def notes(self) -> list[Note]:
        """Every note, newest first."""
        return [Note(*row) for row in self._rows("SELECT * FROM notes ORDER BY created_at DESC, rowid DESC")]

    def note(self, id: str) -> Note | None:
        return next((Note(*row) for row in self._rows("SELECT * FROM notes WHERE id = ?", id)), None)

    def save_notes(self, notes: Iterable[Note]) -> None:
        marks = ", ".join("?" for _ in Note._fields)
        changes = ", ".join(f"{field} = excluded.{field}" for field in Note._fields[1:])
        with self._changing("notes") as connection:
            connection.executemany(
                f"INSERT INTO notes VALUES ({marks}) ON CONFLICT (id) DO UPDATE SET {changes}", notes
            )

    def record_reads(self, reads: Mapping[str, int], now: int) -> None:
        with self._changing("notes") as connection:
            connection.executemany(
                """UPDATE notes SET access_count = access_count + ?, touched_at = max(touched_at, ?)
                   WHERE id = ?""",
                [(count, now, id) for id, count in reads.items()],
            )

    def delete_notes(self, ids: list[str]) -> None:
        with self._changing("notes") as connection:
            connection.execute(f"DELETE FROM notes WHERE id {_AMONG}", (json.dumps(ids),))

    def sightings(self, note_ids: list[str]) -> dict[str, list[Sighting]]:
        """The sightings of each of these notes, newest first."""
        found: dict[str, list[Sighting]] = {id: [] for id in note_ids}
        query = f"SELECT * FROM sightings WHERE note_id {_AMONG} ORDER BY rowid DESC"
        for note_id, *row in self._rows(query, json.dumps(note_ids)):
            found[note_id].append(Sighting(*row))
        return found

    def add_sightings(self, sightings: Mapping[str, Sighting]) -> None:
        """Record where notes are. One whose code had never been seen describes that code from now on."""
        with self._changing("notes") as connection:
            for note_id, sighting in sightings.items():
                values = {"note": note_id, "kept": SIGHTINGS_KEPT, **sighting._asdict()}
                for statement in (
                    """INSERT OR IGNORE INTO sightings
                       SELECT id, :entity_id, :shape, :sketch, :rivals FROM notes WHERE id = :note""",
                    """DELETE FROM sightings WHERE rowid IN (
                           SELECT rowid FROM sightings WHERE note_id = :note AND entity_id = :entity_id
                           ORDER BY rowid DESC LIMIT -1 OFFSET :kept)""",
                    """UPDATE notes SET entity_id = :entity_id, shape = :shape
                       WHERE id = :note AND shape IS NULL""",
                ):
                    connection.execute(statement, values)

    def weights(self, entity_ids: list[str] | None = None) -> dict[str, Weight]:
        if entity_ids is None:
            rows = self._rows("SELECT * FROM weights")
        else:
            rows = self._rows(f"SELECT * FROM weights WHERE entity_id {_AMONG}", json.dumps(entity_ids))
        return {id: Weight(*row) for id, *row in rows}

    def save_weights(self, weights: Mapping[str, Weight]) -> None:
        with self._changing("weights") as connection:
            rows = [(id, *weight) for id, weight in weights.items()]
            connection.executemany("INSERT OR REPLACE INTO weights VALUES (?, ?, ?)", rows)

    def delete_weights(self, entity_ids: list[str]) -> None:
        with self._changing("weights") as connection:
            connection.execute(f"DELETE FROM weights WHERE entity_id {_AMONG}", (json.dumps(entity_ids),))

    def traces(self) -> list[Trace]:
        return [Trace(*row) for row in self._rows("SELECT * FROM traces")]

    def save_traces(self, traces: Iterable[Trace]) -> None:
        with self._changing("traces") as connection:
            connection.executemany("INSERT OR REPLACE INTO traces VALUES (?, ?, ?, ?, ?, ?)", traces)

    def delete_traces(self, traces: Iterable[Trace]) -> None:
        with self._changing("traces") as connection:
            connection.executemany(
                "DELETE FROM traces WHERE (from_id, to_id, from_digest, to_digest) = (?, ?, ?, ?)",
                [trace[:4] for trace in traces],
            )

    @contextmanager
    def _changing(self, table: Table) -> Iterator[sqlite3.Connection]:
        with self.writing() as connection:
            yield connection
            # Not a counter: a restored backup would count through the same numbers again.
            connection.execute("INSERT OR REPLACE INTO state VALUES (?, random())", (table,))

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self.reading() as connection:
            return connection.execute(query, values).fetchall() if connection else []
