"""Writing, reading and looking after notes."""

import os
from collections.abc import Callable
from pathlib import Path

from atlas_memory.errors import EntityLookupError, SettingsError
from atlas_memory.memory import lookup, sharing
from atlas_memory.memory.memory import Memory
from atlas_memory.memory.merging import ID_DIGITS, text_hash, union
from atlas_memory.memory.placement import Place, PlacedNote, View
from atlas_memory.memory.sharing import ImportReport
from atlas_memory.model import Entity, NoteSource, Observation, Page
from atlas_memory.model.arguments import MAX_NOTE_CHARACTERS, check_choice, check_paging, checked_text, page
from atlas_memory.model.ids import is_within
from atlas_memory.search.words import terms
from atlas_memory.storage.memory import Note, Sighting

__all__ = ["ImportReport", "Notes", "add_note", "live_notes", "read_notes"]

Change = Callable[[Note, int], Note]  # given the time to record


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
        return page(found, limit, offset, self._memory.hints())

    def pin(self, id: str) -> Observation:
        """Keep a note from being forgotten."""
        return self._change(id, lambda note, now: note._replace(pinned=True, pinned_at=now))

    def unpin(self, id: str) -> Observation:
        return self._change(id, lambda note, now: note._replace(pinned=False, pinned_at=now))

    def edit(self, id: str, content: str) -> Observation:
        """Replace a note's text. It then describes the code as it is now, so it is no longer stale."""
        return self._describe(id, _checked_content(content))

    def confirm(self, id: str) -> Observation:
        """Say that a stale note holds for the code as it is now, too."""
        return self._describe(id, None)

    def move(self, id: str, entity: str) -> Observation:
        """Put a note on another entity, as when it did not follow its code. It is then not stale."""
        old = self._get(id).place
        return self._move(id, lookup.find(self._memory, entity), off=None if old.gone else old.entity_id)

    def archive(self, id: str) -> Observation:
        return self._change(id, lambda note, now: note._replace(archived=True, archived_at=now))

    def restore(self, id: str) -> Observation:
        return self._change(id, _restored)

    def restore_all(self) -> int:
        """Bring back every archived note. Gives how many."""
        if not any(placed.note.archived for placed in self._view().notes):
            return 0
        with self._store.writing():
            notes = [self._changed(note, _restored) for note in self._store.notes() if note.archived]
            self._store.save_notes(notes)
        return len(notes)

    def purge(self, *ids: str) -> int:
        """Delete these archived notes for good, or every archived note if none is named. Gives how many."""
        self._memory.sync()
        with self._store.writing():
            notes = [self._stored(id) for id in set(ids)] or [n for n in self._store.notes() if n.archived]
            for note in notes:
                if not note.archived:
                    raise SettingsError(f"Only an archived note can be purged. Archive {note.id} first.")
            self._store.purge_notes([note.id for note in notes])
        return len(notes)

    def export(self, path: str | os.PathLike[str], *, force: bool = False) -> int:
        """Write every note, archived ones too, as JSON lines. Gives how many.

        Unless `force` is given, a file is replaced only if it is an export that has nothing new.
        """
        return sharing.export_notes(self._memory, self._view(), Path(path).expanduser(), force=force)

    def import_(self, path: str | os.PathLike[str]) -> ImportReport:
        """Merge in the notes of an export, all or none. If both sides edited a text, both are kept."""
        return sharing.import_notes(self._memory, self._view(), Path(path).expanduser())

    def _describe(self, id: str, content: str | None) -> Observation:
        """Make the note describe the code at its place, with a new text or its own."""
        place, author = self._get(id).place, self._memory.author()
        if place.is_guess:
            self._move(id, self._memory.index.find(place.entity_id))
        twins = self._memory.matcher.twins(place.entity_id, place.shape)

        def change(note: Note, now: int) -> Note:
            if content not in (None, note.content):
                earlier_texts = union(note.earlier_texts, [text_hash(note.content)])
                note = note._replace(
                    content=content or "", earlier_texts=earlier_texts, author=author, edited_at=now
                )
                if not place.gone:
                    note = note._replace(shape=None, other_shapes=())
            return note if place.gone else _holding_for(note, place.shape, union(note.twins, twins))

        return self._change(id, change)

    def _move(self, id: str, entity: Entity, off: str | None = None) -> Observation:
        seen = _sight(self._memory, entity)
        twins = self._memory.matcher.twins(entity.id, seen.shape)

        def change(note: Note, now: int) -> Note:
            note = note._replace(
                entity_id=entity.id, entity_type=entity.type, rivals=seen.rivals, moved_at=now
            )
            return _holding_for(note, seen.shape, union(note.twins, twins, [off], without=entity.id))

        with self._store.writing():
            note = self._changed(self._stored(id), change)
            self._store.save_notes([note])
            self._store.add_sightings({id: seen})
        return _observation(self._memory, PlacedNote(note, Place(entity.id, seen.shape, frozenset())))

    def _change(self, id: str, change: Change) -> Observation:
        place = self._get(id).place
        with self._store.writing():
            note = self._changed(self._stored(id), change)
            self._store.save_notes([note])
        return _observation(self._memory, PlacedNote(note, place))

    def _changed(self, note: Note, change: Change) -> Note:
        now = self._memory.now()
        # Later than the version that it replaces, whatever the clock says, so that merges agree.
        later = max(now, note.updated_at + 1)
        return change(note, later)._replace(touched_at=now, updated_at=later)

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
    """Save a new note. It is on the disk when this returns."""
    check_choice("source", source, NoteSource)
    content, now = _checked_content(content), memory.now()
    seen = _sight(memory, entity)
    id = os.urandom(ID_DIGITS // 2).hex()
    note = Note(
        id, entity.id, entity.type, seen.shape, content, source, now, now, now, pinned=source == "user"
    )
    twins = union(memory.matcher.twins(entity.id, seen.shape))
    note = note._replace(author=memory.author(), rivals=seen.rivals, twins=twins)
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
    observations = Page([_observation(memory, placed) for placed in live], live.more, memory.hints())
    memory.use.record(note_ids=[observation.id for observation in observations])
    return observations


def live_notes(memory: Memory, entity_id: str | None = None) -> tuple[Observation, ...]:
    """Those of an entity, or all. They are shown unasked, so they do not count as read."""
    view = memory.view()
    notes = view.notes if entity_id is None else view.by_entity.get(entity_id, ())
    return tuple(_observation(memory, placed) for placed in notes if not placed.note.archived)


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
        author=note.author,
    )


def _has_terms(text: str, wanted: list[str]) -> bool:
    found = f" {terms(text)}"
    return all(f" {term}" in found for term in wanted)


def _sight(memory: Memory, entity: Entity) -> Sighting:
    if entity.gone:
        raise EntityLookupError(f"The code of {entity.id} is gone. Put the note on code that exists.")
    return memory.matcher.sight(entity)


def _holding_for(note: Note, shape: str | None, twins: tuple[str, ...]) -> Note:
    """The note for one more version of its code. Another branch may still have the others."""
    return note._replace(shape=shape, other_shapes=union(note.shapes, without=shape), twins=twins)


def _restored(note: Note, now: int) -> Note:
    return note._replace(archived=False, archived_at=now)


def _checked_content(content: str) -> str:
    content = checked_text("content", content, MAX_NOTE_CHARACTERS)
    if not content.strip():
        raise SettingsError("content is empty. Give the text of the note.")
    return content


def _no_such_note(id: str) -> EntityLookupError:
    return EntityLookupError(f"No note has the id {id!r}. `atlas notes` lists them.")
