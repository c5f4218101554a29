"""Writing, reading and looking after notes."""

import os
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from atlas_memory.errors import EntityLookupError, SettingsError
from atlas_memory.memory import exchange, lookup
from atlas_memory.memory.memory import Memory
from atlas_memory.memory.placement import Place, PlacedNote, View
from atlas_memory.model import Entity, NoteSource, Observation, Page
from atlas_memory.model.arguments import MAX_NOTE_CHARACTERS, check_choice, check_paging, checked_text, page
from atlas_memory.model.ids import is_definition, is_within
from atlas_memory.search.words import terms
from atlas_memory.storage.memory import Note

ID_BYTES = 6


@dataclass(frozen=True, slots=True)
class ImportReport:
    added: int = 0
    updated: int = 0
    unchanged: int = 0


class Notes:
    """`atlas.notes`. Notes are named by their ids. Only `purge` destroys one."""

    def __init__(self, memory: Memory, refresh: Callable[[], object]) -> None:
        self._memory = memory
        self._store = memory.store
        self._refresh = refresh

    def search(
        self,
        query: str = "",
        *,
        entity: str | None = None,
        archived: bool = False,
        stale: bool = False,
        limit: int | None = None,
        offset: int = 0,
    ) -> Page[Observation]:
        """The live notes, or the archived ones, that hold every word of the query. None counts as read.

        An entity stands for all that is defined within it too.
        """
        check_paging(limit, offset)
        view, wanted = self._view(), terms(query).split()
        notes = view.notes if entity is None else _within(view, lookup.find(self._memory, entity))
        found = [
            note
            for note in (_observation(self._memory, placed) for placed in notes)
            if note.archived == archived and (note.stale or not stale)
            if not wanted or _has_terms(f"{note.entity_id} {note.content}", wanted)
        ]
        return page(found, limit, offset)

    def pin(self, id: str) -> Observation:
        """Keep a note from being forgotten."""
        return self._change(id, pinned=True)

    def unpin(self, id: str) -> Observation:
        return self._change(id, pinned=False)

    def edit(self, id: str, content: str) -> Observation:
        """Replace a note's text. It then describes the code as it is now, so it is no longer stale."""
        content, (note, place) = _checked_content(content), self._get(id)
        return self._change(id, content=content, shape=note.shape if place.gone else place.shape)

    def confirm(self, id: str) -> Observation:
        """Say that a stale note holds for the code as it is now."""
        return self.edit(id, self._get(id).note.content)

    def archive(self, id: str) -> Observation:
        return self._change(id, archived=True)

    def restore(self, id: str) -> Observation:
        return self._change(id, archived=False)

    def purge(self, *ids: str) -> int:
        """Delete these archived notes for good, or every archived note if none is named. Gives how many."""
        with self._store.writing():
            notes = [self._stored(id) for id in set(ids)] or [n for n in self._store.notes() if n.archived]
            for note in notes:
                if not note.archived:
                    raise SettingsError(f"Only an archived note can be purged. Archive {note.id} first.")
            self._store.delete_notes([note.id for note in notes])
        return len(notes)

    def export(self, path: str | os.PathLike[str]) -> int:
        """Write every note, archived ones too, as JSON lines. Gives how many."""
        target = Path(path).expanduser().resolve()
        if target == self._store.path:
            raise SettingsError(f"{target} is the notes database itself. Export to another file.")
        notes = self._view().notes
        exchange.write(target, notes)
        return len(notes)

    def import_(self, path: str | os.PathLike[str]) -> ImportReport:
        """Add the notes of an export, all or none. Of two versions of one note, the later edit is kept."""
        self._refresh()
        notes = [self._with_id(note) for note in exchange.read(Path(path).expanduser(), self._memory.now())]
        outcomes: dict[str, str] = {}
        with self._store.writing():
            for theirs in notes:
                ours = self._store.note(theirs.id)
                merged = theirs if ours is None else _merged(ours, theirs)
                self._store.save_notes([merged])
                if outcomes.get(theirs.id, "unchanged") == "unchanged":
                    changed = ours is not None and _meaning(ours) != _meaning(merged)
                    outcomes[theirs.id] = "added" if ours is None else "updated" if changed else "unchanged"
        self._memory.placement.view()  # sights their code, before that changes
        return ImportReport(**Counter(outcomes.values()))

    def _with_id(self, note: Note) -> Note:
        """A line that someone typed may give a name in place of an id."""
        if note.shape is None:
            with suppress(EntityLookupError):
                entity = self._memory.index.find(note.entity_id)
                if not is_definition(note.entity_id) or entity.id == note.entity_id:
                    return note._replace(entity_id=entity.id, entity_type=entity.type)
        return note

    def _change(self, id: str, **changes: Any) -> Observation:
        place, now = self._get(id).place, self._memory.now()
        with self._store.writing():
            note = self._stored(id)
            # Later than the version that it replaces, whatever the clock says, so that imports agree.
            note = note._replace(**changes, touched_at=now, updated_at=max(now, note.updated_at + 1))
            self._store.save_notes([note])
        return _observation(self._memory, PlacedNote(note, place))

    def _view(self) -> View:
        self._refresh()
        return self._memory.placement.view()

    def _get(self, id: str) -> PlacedNote:
        if placed := self._view().by_id.get(id):
            return placed
        raise _no_such_note(id)

    def _stored(self, id: str) -> Note:
        if note := self._store.note(id):
            return note
        raise _no_such_note(id)


def add_note(memory: Memory, entity: Entity, content: str, source: NoteSource) -> Observation:
    """When this returns, the note is on the disk."""
    check_choice("source", source, NoteSource)
    content, now = _checked_content(content), memory.now()
    if entity.gone:
        raise EntityLookupError(f"The code of {entity.id} is gone. Put the note on code that exists.")
    seen = memory.matcher.sight(entity)
    id = os.urandom(ID_BYTES).hex()
    note = Note(
        id, entity.id, entity.type, seen.shape, content, source, now, now, now, pinned=source == "user"
    )
    with memory.store.writing():
        memory.store.save_notes([note])
        memory.store.add_sightings({id: seen})
    memory.use.record([entity.id])
    return _observation(memory, PlacedNote(note, Place(entity.id, seen.shape, frozenset())))


def read_notes(
    memory: Memory, entity: Entity | None, limit: int | None, offset: int, *, within: bool = False
) -> Page[Observation]:
    """The live notes of an entity, or of all. Those that are given count as read."""
    check_paging(limit, offset)
    view = memory.placement.view()
    notes = view.notes
    if entity:
        notes = _within(view, entity) if within else view.by_entity.get(entity.id, [])
    live = page([placed for placed in notes if not placed.note.archived], limit, offset)
    observations = Page([_observation(memory, placed) for placed in live], live.more)
    memory.use.record(note_ids=[observation.id for observation in observations])
    return observations


def _within(view: View, entity: Entity) -> list[PlacedNote]:
    """The notes on an entity and on what it holds."""
    return [placed for placed in view.notes if is_within(placed.place.entity_id, entity.id)]


def _observation(memory: Memory, placed: PlacedNote) -> Observation:
    note, place = placed
    return Observation(
        id=note.id,
        entity_id=place.entity_id,
        content=note.content,
        source=note.source,
        created_at=note.created_at,
        access_count=note.access_count + memory.use.unwritten_reads(note.id),
        stale=placed.stale,
        pinned=bool(note.pinned),
        archived=bool(note.archived),
    )


def _has_terms(text: str, wanted: list[str]) -> bool:
    found = f" {terms(text)}"
    return all(f" {term}" in found for term in wanted)


def _merged(ours: Note, theirs: Note) -> Note:
    kept = ours._replace(touched_at=theirs.touched_at)
    if theirs.updated_at < ours.updated_at:
        return kept
    # Forgetting archives without an edit. What one teammate no longer reads must not vanish for all.
    archived = theirs.archived and (theirs.updated_at > ours.updated_at or ours.archived)
    kept = kept._replace(content=theirs.content, source=theirs.source, pinned=theirs.pinned)
    if theirs.shape is not None:
        kept = kept._replace(entity_id=theirs.entity_id, shape=theirs.shape)
    return kept._replace(archived=archived, updated_at=theirs.updated_at)


def _meaning(note: Note) -> tuple[object, ...]:
    return note.content, note.source, note.pinned, note.archived, note.updated_at


def _checked_content(content: str) -> str:
    content = checked_text("content", content, MAX_NOTE_CHARACTERS)
    if not content.strip():
        raise SettingsError("content is empty. Give the text of the note.")
    return content


def _no_such_note(id: str) -> EntityLookupError:
    return EntityLookupError(f"No note has the id {id!r}. `atlas notes` lists them.")
