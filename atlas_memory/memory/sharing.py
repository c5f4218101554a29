"""Exporting notes without destroying what a file holds, and merging an export in."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from atlas_memory.errors import EntityLookupError, SettingsError
from atlas_memory.memory import exchange
from atlas_memory.memory.memory import Memory
from atlas_memory.memory.merging import merge_all, union
from atlas_memory.memory.placement import PlacedNote, View
from atlas_memory.model import ids
from atlas_memory.storage.files import write_export
from atlas_memory.storage.memory import Note


@dataclass(frozen=True, slots=True)
class ImportReport:
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    conflicts: int = 0  # texts that both sides edited; each added a second note

    @property
    def summary(self) -> str:
        counts = f"{self.added} added, {self.updated} updated, {self.unchanged} unchanged."
        both = f" Both sides edited {self.conflicts}: each text is now a note of its own."
        return counts + (both if self.conflicts else "")


def export_notes(memory: Memory, view: View, path: Path, *, force: bool) -> int:
    if path.resolve() == memory.store.path:
        raise SettingsError(f"{path} is the notes database itself. Export to another file.")
    with memory.index.reading():
        data = exchange.encode([_exported(memory, placed) for placed in view.notes])
    write_export(path, data, partial(_objection, memory), force=force)
    return len(view.notes)


def import_notes(memory: Memory, view: View, path: Path) -> ImportReport:
    incoming = [_with_id(memory, note) for note in exchange.read(path, memory.now())]
    # Their checkout may have followed code that this one has lost track of.
    lost = {id for id, placed in view.by_id.items() if placed.place.gone}
    found = {
        note.id: note.entity_id for note in incoming if note.id in lost and memory.index.get(note.entity_id)
    }
    with memory.store.writing():
        stored = memory.store.notes_by_id()
        merged = merge_all(stored, incoming)
        for id, entity_id in found.items():
            if entity_id not in merged[id].twins and not merged[id].moved_at:
                merged[id] = merged[id]._replace(entity_id=entity_id)
        memory.store.save_notes(merged.values())
        memory.store.undo_purges(merged)
    memory.placement.view()  # records their code, before that changes
    added, updated = merged.keys() - stored.keys(), _updated(stored, merged)
    conflicts = merged.keys() - {note.id for note in incoming}
    return ImportReport(len(added), updated, len(merged) - len(added) - updated, len(conflicts))


def _exported(memory: Memory, placed: PlacedNote) -> Note:
    """A note under its id in this checkout, with the entities that an importer must not take for it."""
    note, place = placed
    entity_id = note.entity_id if place.is_guess else place.entity_id
    twins = () if place.is_guess else memory.matcher.twins(entity_id, note.shape)
    return note._replace(
        entity_id=entity_id,
        shape=place.shape if note.shape is None else note.shape,
        twins=union(note.twins, twins, without=entity_id),
    )


def _objection(memory: Memory, path: Path) -> str | None:
    """Why an export must not replace this file: it is no export, or an import would gain from it."""
    if not exchange.is_export(path):
        return "is not an export of notes"
    try:
        incoming = exchange.read(path, memory.now())
    except SettingsError as error:
        return f"cannot be read as an export of notes ({error.__cause__})"
    stored, purged = memory.store.notes_by_id(), memory.store.purged()
    incoming = [note for note in incoming if not _is_outdated(note, stored.get(note.id), purged)]
    # An import would bring back a forgotten note, but that is no gain.
    forgotten = {
        note.id for note in incoming if note.id in stored and stored[note.id].archived_at >= note.archived_at
    }
    incoming = [
        note._replace(archived=stored[note.id].archived) if note.id in forgotten else note
        for note in incoming
    ]
    merged = merge_all(stored, incoming)
    if count := len(merged.keys() - stored.keys()) + _updated(stored, merged):
        news = "1 note or change that is" if count == 1 else f"{count:,} notes or changes that are"
        return f"holds {news} not in memory. Import it first"
    return None


def _is_outdated(line: Note, ours: Note | None, purged: dict[str, int]) -> bool:
    if ours is None:
        return line.updated_at <= purged.get(line.id, -1)
    # Format 1 kept no earlier texts, so only the time shows that an edit came after the line.
    return not line.earlier_texts and line.rivals is None and 0 < line.updated_at < ours.edited_at


def _updated(stored: dict[str, Note], merged: dict[str, Note]) -> int:
    return sum(id in stored and _meaning(stored[id]) != _meaning(note) for id, note in merged.items())


def _meaning(note: Note) -> tuple[object, ...]:
    return note.content, note.source, note.pinned, note.archived, note.moved_at, note.updated_at


def _with_id(memory: Memory, note: Note) -> Note:
    """A line that someone typed may give a name in place of an id."""
    if note.shape is None:
        with suppress(EntityLookupError):
            entity = memory.index.find(note.entity_id)
            if not ids.is_definition(note.entity_id) or entity.id == note.entity_id:
                return note._replace(entity_id=entity.id, entity_type=entity.type)
    return note
