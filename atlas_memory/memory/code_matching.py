"""Finding an entity again after it was edited, renamed or moved.

The answer depends only on past sightings and on this checkout's index, and no note is ever moved.
So a switch of branch and back loses nothing, and teammates on different branches can share a file.
"""

import re
import zlib
from collections.abc import Callable, Iterable
from itertools import pairwise

from atlas_memory.model import Entity, EntityType, ids
from atlas_memory.storage.index import Index
from atlas_memory.storage.memory import Sighting

SKETCH_SIZE = 64  # pairs of words sampled from an entity's source
HASH_BYTES = 4
# Below these many pairs, code is too plain to be told from other code by its text alone.
PAIRS_TO_KNOW_A_COPY = 3
PAIRS_TO_KNOW_AN_EDIT = 8
# The share of pairs that edited code must keep.
KEPT_UNDER_SAME_NAME = 0.3
KEPT_UNDER_NEW_NAME = 0.5


class CodeMatcher:
    def __init__(self, index: Index, source_of: Callable[[Entity], str | None]) -> None:
        self._index = index
        self._source_of = source_of

    def shape(self, entity_id: str) -> str:
        """Empty for a module, which has no source of its own."""
        fingerprint = self._index.fingerprint(entity_id)
        return fingerprint.shape if fingerprint else ""

    def sight(self, entity: Entity) -> Sighting:
        shape = self.shape(entity.id)
        others = {other.id for other in self._lookalikes(entity.id, entity.type, shape)}
        # A rival is known by its id, or after a rename of its own by its code.
        rivals = {*others, *map(self.shape, others)} - {entity.id, shape}
        return Sighting(entity.id, shape, _pack(self._sketch(entity)), _pack(set(map(_hash, rivals))))

    def locate(self, trail: list[Sighting], type: EntityType) -> Entity | None:
        """Where an entity is now, given its sightings, newest first. None when it is gone."""
        present = {id: entity for id in {seen.entity_id for seen in trail} if (entity := self._index.get(id))}
        if len(present) > 1:
            # The original is back, as after an undo or a merge, unless other code has taken its id.
            for seen in reversed(trail):
                if (entity := present.get(seen.entity_id)) and (
                    self.shape(entity.id) == seen.shape
                    or self._is_edit_of(seen.entity_id, _unpack(seen.sketch), entity)
                ):
                    return entity
        if present:
            return next(present[seen.entity_id] for seen in trail if seen.entity_id in present)
        rivals = {rival for seen in trail for rival in _unpack(seen.rivals)}  # they get new ids too
        return next(filter(None, (self._successor(seen, type, rivals) for seen in trail)), None)

    def _successor(self, seen: Sighting, type: EntityType, rivals: set[int]) -> Entity | None:
        """The one newcomer that has the code of a vanished entity, or most of it."""
        sketch = _unpack(seen.sketch)
        lookalikes = self._lookalikes(seen.entity_id, type, seen.shape)
        newcomers = [entity for entity in lookalikes if _hash(entity.id) not in rivals]
        copies = [entity for entity in newcomers if seen.shape and self.shape(entity.id) == seen.shape]
        if copies and len(sketch) < PAIRS_TO_KNOW_A_COPY:
            copies = [entity for entity in copies if any(_id_overlap(seen.entity_id, entity.id)[:3])]
        found = copies or [
            entity
            for entity in newcomers
            if _hash(self.shape(entity.id)) not in rivals and self._is_edit_of(seen.entity_id, sketch, entity)
        ]
        overlaps = [_id_overlap(seen.entity_id, entity.id) for entity in found]
        closest = [
            entity for entity, overlap in zip(found, overlaps, strict=True) if overlap == max(overlaps)
        ]
        return closest[0] if len(closest) == 1 else None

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
        """What stands for a package's source: the names of its files, and the heads of what they define."""
        parts = [part for file in self._held_by(package_id) for part in (file, *self._held_by(file.id))]
        return " ".join(part.signature or part.name for part in parts)

    def _held_by(self, entity_id: str) -> list[Entity]:
        held = self._index.relations(entity_id, "in", "depends_on")
        return list(filter(None, (self._index.get(relation.from_id) for relation in held)))


def _id_overlap(old_id: str, new_id: str) -> tuple[int, ...]:
    """How much of an id was kept, the most telling part first."""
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
