"""Answers from the index and the memory as they stand. `Atlas` brings them up to date first."""

import re
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from atlas_memory.config import Settings
from atlas_memory.errors import EntityLookupError
from atlas_memory.garbage import collection_paused
from atlas_memory.indexing.discovery import file_stamp
from atlas_memory.languages import language_of, language_of_file
from atlas_memory.languages.base import UnreadableError
from atlas_memory.languages.python.conventions import is_python
from atlas_memory.memory import entity_names, lookup
from atlas_memory.memory.memory import Memory
from atlas_memory.memory.traces import Observed
from atlas_memory.model import (
    Clock,
    Direction,
    Entity,
    Relation,
    RelationType,
    ids,
)
from atlas_memory.model.arguments import check_choice, check_count
from atlas_memory.model.kinds import RELATION_KINDS
from atlas_memory.queries import lineage, mentions, references
from atlas_memory.queries.bindings import calls_into_native
from atlas_memory.queries.file_text import read_lines
from atlas_memory.queries.graph import CodeGraph, build_graph
from atlas_memory.storage import places
from atlas_memory.storage.index import Index, RelationRow
from atlas_memory.storage.index_writer import stored_files
from atlas_memory.storage.references import FLOWS

if TYPE_CHECKING:
    from atlas_memory.queries.usage import Usage
    from atlas_memory.search.searcher import Searcher


class Queries:
    def __init__(self, settings: Settings, index: Index, clock: Clock) -> None:
        self.index = index
        self.memory = Memory(settings, index, self.source_of, clock)
        self.find: Callable[[str], Entity] = partial(lookup.find, self.memory)
        self.settings = settings
        self._searcher: Searcher | None = None
        self._lock = threading.Lock()
        self._stamps: tuple[int | None, dict[str, str]] = (None, {})  # and their generation
        self._added: tuple[object, Observed] = (None, Observed())

    @property
    def searcher(self) -> "Searcher":
        with self._lock:
            if self._searcher is None:
                from atlas_memory.search.searcher import Searcher

                self._searcher = Searcher(self.index, self.settings, self.memory)
            return self._searcher

    def source_of(self, entity: Entity) -> str | None:
        if entity.type == "module" or not (entity.path and entity.line_start and entity.line_end):
            return None
        language = language_of_file(self.settings.source_root / entity.path)
        if not language or self.has_changed(entity.path):  # its lines may now be another symbol's
            return None
        try:
            source = language.read(self.settings.source_root / entity.path, self.settings.max_file_bytes)
        except UnreadableError:
            return None
        return source.excerpt(entity.cell, entity.line_start, entity.line_end)

    def lines(self, path: str, *, mask: bool = True) -> dict[int | None, list[str]]:
        """Of any file, by cell."""
        return read_lines(self.settings.source_root, path, self.settings.max_file_bytes, mask=mask)

    def is_written(self, name: str) -> bool:
        """Whether any indexed file holds this as a whole word."""
        word = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
        cells = (
            lines
            for path in self.searcher.files_with(name)
            for lines in self.lines(path, mask=False).values()
        )
        return any(name in line and word.search(line) for lines in cells for line in lines)

    def in_file(self, path: str) -> list[Entity]:
        with self.index.reading() as connection:
            return places.entities_in(connection, path)

    def usage(self) -> "Usage":
        from atlas_memory.queries.usage import Usage

        return Usage(self.index, self.added().relations, partial(self.lines, mask=False))

    def has_changed(self, path: str) -> bool:
        """Whether a file differs from what was indexed."""
        with self.index.reading() as connection:
            if (generation := self.index.generation) != self._stamps[0]:
                self._stamps = generation, stored_files(connection)
        indexed = self._stamps[1].get(path, "").partition("/")[0]  # a notebook's has the size limit too
        return indexed != file_stamp(self.settings.source_root / path)

    def subject(self, id_or_name: str) -> Entity:
        """Like `find`, but it may also be what only relations lead to: an attribute, a library's function."""
        try:
            return self.find(id_or_name)
        except EntityLookupError:
            name = entity_names.normalized(id_or_name.strip(), self.settings.source_root)
            if found := references.target(self.index, name, self.memory.observed().relations):
                return found
            raise

    def with_source(self, entity: Entity) -> Entity:
        return replace(entity, source=self.source_of(entity))

    def relations(
        self,
        entity_id: str,
        direction: Direction,
        type: RelationType | None = None,
        depth: int = 1,
        *,
        observed: Observed | None = None,
        across: bool = False,
    ) -> list[Relation]:
        """The relations within `depth` steps of an entity, the nearest first.

        `across` adds those on request that lead out of Python, to data or another language. They are all
        that a setting, a section or a job has, so such an entity always gets them.
        """
        check_choice("direction", direction, Direction)
        check_choice("relation_type", type, RelationType, optional=True)
        check_count("depth", depth, 1)
        observed = observed or self.added()
        on_request = type is not None and RELATION_KINDS[type].on_request
        found: dict[str, Relation] = {}
        reached, frontier = {entity_id}, [entity_id]
        with self.index.reading():
            while frontier and depth:
                step: list[Relation] = []
                for id in frontier:
                    read = self.index.relations(id, direction, type)
                    wants_all = on_request or (id == entity_id and not read and not self.index.get(id))
                    wants_across = across or (id == entity_id and _is_foreign(id))
                    if wants_all or wants_across:
                        more = references.relations(self.index, id, direction, type)
                        read += more if wants_all else filter(_leads_across, more)
                    step += [
                        each
                        for each in observed.merge(read, id, direction)
                        if type in (None, each.type)
                        and (wants_all or wants_across or not RELATION_KINDS[each.type].on_request)
                    ]
                found |= {relation.id: relation for relation in step}
                ends = dict.fromkeys(end for relation in step for end in (relation.from_id, relation.to_id))
                frontier, depth = [id for id in ends if id not in reached], depth - 1
                reached.update(frontier)
        return list(found.values())

    def added(self) -> Observed:
        """The relations that the index does not hold: those that were traced, and calls into native code."""
        key = (self.index.generation, traced := self.memory.observed())
        if key != self._added[0]:
            native = calls_into_native(self.index)
            self._added = key, Observed([*native, *traced.relations]) if native else traced
        return self._added[1]

    @collection_paused()
    def graph(self) -> CodeGraph:
        with self.index.reading():
            entities, rows = self.index.entities(), self.index.all_relations()
            joined = [*mentions.everything(self.index), *lineage.flows(self.index), *self.added().relations]
        certain = {row[:3] for row in rows if row[3] == "resolved"} if joined else set()
        rows += [row for row in map(_row, joined) if row[:3] not in certain]
        known = {entity.id for entity in entities}
        data = dict.fromkeys(each.to_id for each in joined if each.type in FLOWS and each.to_id not in known)
        return build_graph([*entities, *map(lineage.entity, data)], rows)

    def neighbourhood(self, entity: Entity, depth: int) -> CodeGraph:
        """The entities within `depth` steps, with every relation among them."""
        check_count("depth", depth)
        near = self.relations(entity.id, "both", depth=depth, across=True) if depth else []
        ends = dict.fromkeys([entity.id, *(end for each in near for end in (each.from_id, each.to_id))])
        entities = [self.index.get(id) or (entity if id == entity.id else lineage.entity(id)) for id in ends]
        among = (relation for id in ends for relation in self.relations(id, "out", across=True))
        return build_graph(entities, map(_row, among))

    def close(self) -> None:
        if self._searcher:
            self._searcher.close()
        self.memory.close()


def _is_foreign(id: str) -> bool:
    """Whether it is in a file of another language than Python."""
    return language_of(path := ids.path_of(id)) is not None and not is_python(path)


def _leads_across(relation: Relation) -> bool:
    ends = relation.from_id, relation.to_id
    return relation.type in FLOWS or (relation.type == "uses" and any(map(_is_foreign, ends)))


def _row(relation: Relation) -> RelationRow:
    return relation.from_id, relation.to_id, relation.type, relation.confidence, relation.line
