"""Finding an entity again after it was edited, renamed or moved.

A sighting records one version of a note's entity: its id, a hash and a sample of its code, and its rivals,
the similar entities that existed beside it. A match depends only on sightings and on this checkout's index,
and changes no note. So branches and worktrees with different code can share their notes.
"""

import re
import zlib
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import NamedTuple

from atlas_memory.model import Entity, EntityType, ids
from atlas_memory.storage.index import Index
from atlas_memory.storage.memory import Note, Sighting

SKETCH_SIZE = 64  # pairs of words sampled from an entity's source
HASH_BYTES = 4
MAX_TWINS = 20
# Below these many pairs, code is too plain to be told from other code by its text alone.
PAIRS_TO_KNOW_A_COPY = 3
PAIRS_TO_KNOW_AN_EDIT = 8
# The share of pairs that edited code must keep.
KEPT_UNDER_SAME_NAME = 0.3
KEPT_UNDER_NEW_NAME = 0.5


class Match(NamedTuple):
    entity: Entity
    is_guess: bool = False  # it has the code, but may be a twin of the entity


class CodeMatcher:
    """Takes sightings of entities in one index, and finds the entity of earlier sightings in it."""

    def __init__(self, index: Index, source_of: Callable[[Entity], str | None]) -> None:
        self._index = index
        self._source_of = source_of

    def shape(self, entity_id: str) -> str:
        """A hash of an entity's code without its name. Empty for a module, which has no source of its own."""
        fingerprint = self._index.fingerprint(entity_id)
        return fingerprint.shape if fingerprint else ""

    def sight(self, entity: Entity) -> Sighting:
        """What it takes to recognise an entity later."""
        shape = self.shape(entity.id)
        others = {other.id for other in self._lookalikes(entity.id, entity.type, shape)} - {entity.id}
        # A rival is known by its id, or after a rename of its own by its code.
        rivals = {*others, *map(self.shape, others)} - {shape}
        return Sighting(entity.id, shape, _pack(self._sketch(entity)), _pack(set(map(_hash, rivals))))

    def twins(self, entity_id: str, shape: str | None) -> list[str]:
        """The other entities with this code, those with the most similar ids first."""
        others = [entity.id for entity in self._index.with_shape(shape)] if shape else []
        others.sort(key=lambda id: _id_overlap(entity_id, id), reverse=True)
        return [id for id in others if id != entity_id][:MAX_TWINS]

    def locate(self, note: Note, trail: list[Sighting]) -> Match | None:
        """Where a note's entity is now, given its sightings, newest first. None when it is gone."""
        present = {id: entity for id in {seen.entity_id for seen in trail} if (entity := self._index.get(id))}
        original = present.get(note.entity_id)
        if original and len(present) == 1:
            return Match(original)
        # Other code may have one of its ids, as on another branch. If several fit, the first one wins.
        oldest_first = trail[::-1]
        for seen in sorted(oldest_first, key=lambda seen: seen.entity_id != note.entity_id):
            if (entity := present.get(seen.entity_id)) and (
                self.shape(entity.id) == seen.shape
                or self._is_edit_of(seen.entity_id, _unpack(seen.sketch), entity)
            ):
                return Match(entity)
        if original:
            return Match(original)
        for seen in trail:
            if match := self._successor(note, seen, trail):
                return match
        rewritten = [present[seen.entity_id] for seen in trail if seen.entity_id in present]
        return next(map(Match, self._without_rivals(rewritten, trail)), None)

    def _successor(self, note: Note, seen: Sighting, trail: list[Sighting]) -> Match | None:
        """The one new entity that has the code of a vanished one, or most of it."""
        sketch, own_rivals = _unpack(seen.sketch), _unpack(seen.rivals)
        new = [
            entity
            for entity in self._lookalikes(seen.entity_id, note.entity_type, seen.shape)
            if _hash(entity.id) not in own_rivals and entity.id not in note.twins
        ]
        copies = [entity for entity in new if seen.shape and self.shape(entity.id) == seen.shape]
        copies = self._without_rivals(copies, trail)
        rivals = {rival for each in trail for rival in _unpack(each.rivals)}
        edits = [
            entity
            for entity in new
            if self.shape(entity.id) != seen.shape or not seen.shape
            if rivals.isdisjoint([_hash(entity.id), _hash(self.shape(entity.id))])
            and self._is_edit_of(seen.entity_id, sketch, entity)
        ]
        is_plain = len(sketch) < PAIRS_TO_KNOW_A_COPY  # then the id must be similar too
        found = [each for each in copies if not is_plain or any(_id_overlap(seen.entity_id, each.id)[:3])]
        found = found or edits
        overlaps = [_id_overlap(seen.entity_id, entity.id) for entity in found]
        if not found or overlaps.count(max(overlaps)) > 1:
            return None
        best = found[overlaps.index(max(overlaps))]
        name = ids.name_of(seen.entity_id)  # what has the id itself has been ruled out already
        namesakes = [each for each in new if ids.name_of(each.id) == name and each.id != seen.entity_id]
        is_alone = len({*copies, *edits, *namesakes}) == 1
        return Match(best, self._may_be_a_twin(note, seen, best, is_alone=is_alone))

    def _without_rivals(self, entities: list[Entity], trail: list[Sighting]) -> list[Entity]:
        """Without those that were once seen beside the note's entity, with the code that they have now."""
        for seen in trail if entities else ():
            rivals = _unpack(seen.rivals)
            codes = rivals | {_hash(seen.shape)}
            entities = [
                each
                for each in entities
                if _hash(each.id) not in rivals or _hash(self.shape(each.id)) not in codes
            ]
        return entities

    def _may_be_a_twin(self, note: Note, seen: Sighting, successor: Entity, *, is_alone: bool) -> bool:
        """Whether a successor could be another entity with the same code. `is_alone`: no other fits."""
        if note.rivals is None and not seen.sketch:
            return True  # it was imported without its rivals
        name = ids.name_of(successor.id)
        missing = [ids.name_of(id) for id in note.twins if not self._index.get(id)]
        if name == ids.name_of(seen.entity_id):
            # A twin of the same name has moved or gone. If all are still there, they moved together.
            copies = self._index.with_shape(self.shape(successor.id))
            return name in missing and len(copies) <= len(note.twins)
        neighbour = ids.join(ids.path_of(seen.entity_id), ids.qualified_name_of(successor.id))
        return bool(missing) or not is_alone or _hash(neighbour) in _unpack(seen.rivals)

    def _is_edit_of(self, old_id: str, old: set[int], entity: Entity) -> bool:
        same_name = ids.name_of(entity.id) == ids.name_of(old_id)
        if len(old) < (1 if same_name else PAIRS_TO_KNOW_AN_EDIT):
            return False
        new = self._sketch(entity)
        sample = sorted(old | new)[:SKETCH_SIZE]
        kept = len(old.intersection(new, sample)) / len(sample)
        return kept >= (KEPT_UNDER_SAME_NAME if same_name else KEPT_UNDER_NEW_NAME)

    def _lookalikes(self, entity_id: str, type: EntityType, shape: str) -> list[Entity]:
        """The entities with the same code, the same name or the same holder."""
        index = self._index
        if ids.is_package(entity_id):
            return [module for module in index.entities("module") if module.path]
        if not shape:
            return []
        found = index.with_shape(shape) + index.named(ids.name_of(entity_id))
        if ids.is_definition(entity_id):
            found += self._held_by(ids.holder_of(entity_id))
        else:
            found += [
                file for file in index.entities("file") if ids.holder_of(file.id) == ids.holder_of(entity_id)
            ]
        return [entity for entity in dict.fromkeys(found) if entity.type == type]

    def _sketch(self, entity: Entity) -> set[int]:
        """The smallest hashes of its pairs of words: a sample that similar texts have in common."""
        text = self._outline(entity.id) if ids.is_package(entity.id) else self._source_of(entity) or ""
        words = [word for word in re.findall(r"\w+", text) if word != entity.name]
        return set(sorted({_hash(" ".join(pair)) for pair in pairwise(words)})[:SKETCH_SIZE])

    def _outline(self, package_id: str) -> str:
        """A text in place of a package's source: its files' names and their definitions' signatures."""
        parts = [part for file in self._held_by(package_id) for part in (file, *self._held_by(file.id))]
        return " ".join(part.signature or part.name for part in parts)

    def _held_by(self, entity_id: str) -> list[Entity]:
        held = self._index.relations(entity_id, "in", "depends_on")
        return list(filter(None, (self._index.get(relation.from_id) for relation in held)))


def _id_overlap(old_id: str, new_id: str) -> tuple[int, ...]:
    """Which parts two ids share, the most significant first, as a key for sorting."""
    (old_path, old_name), (new_path, new_name) = ids.split(old_id), ids.split(new_id)
    folders = zip(reversed(old_path.split("/")), reversed(new_path.split("/")), strict=False)
    return (
        bool(old_name) and old_name == new_name,
        ids.holder_of(old_id) == ids.holder_of(new_id),
        ids.name_of(old_id) == ids.name_of(new_id),
        old_path == new_path,
        sum(old == new for old, new in folders),
    )


def _hash(text: str) -> int:
    return zlib.crc32(text.encode())


def _pack(hashes: Iterable[int]) -> bytes:
    return b"".join(value.to_bytes(HASH_BYTES) for value in sorted(hashes))


def _unpack(data: bytes) -> set[int]:
    return {int.from_bytes(data[at : at + HASH_BYTES]) for at in range(0, len(data), HASH_BYTES)}
