"""Placing notes in this checkout: which entity each is on, and whether it is stale."""

import threading
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from atlas_memory.errors import StorageError
from atlas_memory.memory import legacy
from atlas_memory.memory.code_matching import CodeMatcher, Match
from atlas_memory.model.records import PROJECT
from atlas_memory.storage.index import Index
from atlas_memory.storage.memory import MemoryStore, Note, Sighting


class Place(NamedTuple):
    entity_id: str  # where the note is, or where it was last seen
    shape: str | None  # of the code there; None when that is gone
    former_ids: frozenset[str]
    is_guess: bool = False  # the code there may be a twin of the note's

    @property
    def gone(self) -> bool:
        return self.shape is None


class PlacedNote(NamedTuple):
    note: Note
    place: Place

    @property
    def stale(self) -> bool:
        note, place = self
        return place.gone or place.is_guess or (note.shape is not None and place.shape not in note.shapes)


class View:
    """All notes at one moment, newest first."""

    def __init__(self, notes: list[PlacedNote]) -> None:
        self.notes = notes
        self.by_id = {placed.note.id: placed for placed in notes}
        self.by_entity: dict[str, list[PlacedNote]] = {}
        self.by_former_id: dict[str, Place] = {}
        texts = defaultdict(list)
        for placed in notes:
            note, place = placed
            self.by_entity.setdefault(place.entity_id, []).append(placed)
            for former_id in place.former_ids:
                self.by_former_id.setdefault(former_id, place)
            if not note.archived and place.entity_id != PROJECT.id:
                texts[place.entity_id].append(note.content)
        self.texts = {entity_id: "\n".join(contents) for entity_id, contents in texts.items()}
        self.orphans = [placed for placed in notes if placed.place.gone and not placed.note.archived]


class Placement:
    """Keeps a view, and makes it again when the notes or the index have changed."""

    def __init__(self, store: MemoryStore, index: Index, matcher: CodeMatcher, root: Path) -> None:
        self._store = store
        self._index = index
        self._matcher = matcher
        self._root = root
        self._lock = threading.Lock()
        self._view = View([])
        self._revision: int | None = None
        self._generation: int | None = None

    def view(self) -> View:
        with self._lock:
            revision, generation = self._store.revision("notes"), self._index.generation
            if (revision, generation) != (self._revision, self._generation):
                view = self._place_all(
                    self._view.by_id if generation == self._generation else self._settled()
                )
                if view.texts == self._view.texts:
                    view.texts = self._view.texts  # search keeps its work while this is the same object
                self._view, self._revision, self._generation = view, revision, generation
            return self._view

    def _settled(self) -> dict[str, PlacedNote]:
        """The notes that keep their place: their code never moved, and the last edit left it alone."""
        with self._index.reading():
            return {
                note.id: PlacedNote(note, place)
                for note, place in self._view.notes
                if place.former_ids <= {place.entity_id, note.legacy_id}
                and place.shape
                and place.shape == self._matcher.shape(place.entity_id)
            }

    def _place_all(self, known: dict[str, PlacedNote]) -> View:
        notes = self._store.notes()
        # A note without a sure place is tried again, since a teammate or an import may have said where it is.
        places = {
            note.id: placed.place
            for note in notes
            if (placed := known.get(note.id)) and not (placed.place.gone or placed.place.is_guess)
            if _anchor(note) == _anchor(placed.note)
        }
        trails = self._store.sightings([note.id for note in notes if note.id not in places])
        sightings: dict[str, Sighting] = {}
        with self._index.reading():
            for note in notes:
                if note.id in trails:
                    places[note.id], sighting = self._place(note, trails[note.id])
                    if sighting and self._index.complete:
                        sightings[note.id] = sighting
        if sightings:
            with suppress(StorageError):  # notes in a file that cannot be written are still read
                self._store.add_sightings(sightings)
        return View([PlacedNote(note, places[note.id]) for note in notes])

    def _place(self, note: Note, trail: list[Sighting]) -> tuple[Place, Sighting | None]:
        """Where a note is, and a sighting if its entity has not been seen like this before."""
        if note.entity_id == PROJECT.id:
            return Place(PROJECT.id, "", frozenset()), None
        seen = {(sighting.entity_id, sighting.shape) for sighting in trail}
        trail = [sighting for sighting in trail if sighting.entity_id not in note.twins]
        if all(sighting.entity_id != note.entity_id for sighting in trail):
            imported = Sighting(note.entity_id, note.shape or "", rivals=note.rivals or b"")
            trail = [imported, *trail] if note.moved_at else [*trail, imported]
        if note.legacy_id and not seen and not note.moved_at:
            entity = legacy.locate(note, self._index, self._root)
            match = Match(entity) if entity else None
        else:
            match = self._matcher.locate(note, trail)
        former_ids = frozenset(filter(None, [note.legacy_id, *(sighting.entity_id for sighting in trail)]))
        if match is None:
            return Place(trail[0].entity_id, None, former_ids), None
        place = Place(match.entity.id, self._matcher.shape(match.entity.id), former_ids, match.is_guess)
        return place, None if match.is_guess or place[:2] in seen else self._matcher.sight(match.entity)


def _anchor(note: Note) -> object:
    """The fields of a note that decide its place."""
    return note.entity_id, note.moved_at, note.twins
