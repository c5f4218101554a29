"""The graph, read lazily from the index one entity at a time, without networkx."""

from collections import Counter
from functools import cache, cached_property
from typing import Literal

from atlas_memory.model import Entity, Relation, ids
from atlas_memory.queries import lineage, references
from atlas_memory.queries.lookups import Queries
from atlas_memory.storage.references import FLOWS

Side = Literal["in", "out"]


class Neighbours:
    """Entities and their relations. It caches them, so make a new one when the index changes."""

    def __init__(self, queries: Queries) -> None:
        self._queries = queries
        self._added = queries.added()
        self._get = cache(queries.index.get)
        self._around = cache(self._read)

    def __contains__(self, id: object) -> bool:
        return isinstance(id, str) and bool(self._get(id) or self._is_data(id))

    def entity(self, id: str) -> Entity:
        """What the index does not hold is a data file."""
        return self._get(id) or lineage.entity(id)

    def relations(self, id: str, side: Side) -> list[tuple[str, Relation]]:
        """Those of every type, each after the entity at its other end."""
        return self._around(id, side)

    def user_count(self, id: str) -> int:
        return self._user_counts[id]

    @cached_property
    def all_ids(self) -> list[str]:
        return list(dict.fromkeys([*(entity.id for entity in self._queries.index.entities()), *self._data]))

    def _read(self, id: str, side: Side) -> list[tuple[str, Relation]]:
        found = self._queries.relations(id, side, observed=self._added)
        found += references.relations(self._queries.index, id, side, None)
        found += [each for each in self._traced_flows if id == (each.to_id if side == "in" else each.from_id)]
        unique = {each.id: each for each in reversed(found)}.values()  # of two alike, the first counts
        pairs = [(each.from_id if side == "in" else each.to_id, each) for each in reversed(unique)]
        return [(other, each) for other, each in pairs if each.type in FLOWS or self._get(other)]

    def _is_data(self, id: str) -> bool:
        return not ids.is_definition(id) and any(lineage.may_be_same(id, path) for path in self._data)

    @cached_property
    def _data(self) -> list[str]:
        return sorted({each.to_id for each in (*lineage.flows(self._queries.index), *self._traced_flows)})

    @cached_property
    def _traced_flows(self) -> list[Relation]:
        return [each for each in self._added.relations if each.type in FLOWS]

    @cached_property
    def _user_counts(self) -> Counter[str]:
        return Counter(row[1] for row in self._queries.index.all_relations() if row[2] != "depends_on")
