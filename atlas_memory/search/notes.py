"""Finding entities by their notes. Notes live outside the index, and may outlive their code."""

import heapq
from collections.abc import Mapping

from atlas_memory.model import Entity, EntityType, ids
from atlas_memory.search.query import Query
from atlas_memory.search.terms import document
from atlas_memory.search.words import terms
from atlas_memory.storage.keywords import Candidate


class NoteIndex:
    """The terms of each entity's notes, worked out again only where the text has changed."""

    def __init__(self) -> None:
        self._known: tuple[Mapping[str, str], dict[str, str]] = ({}, {})

    def matching(self, query: Query, notes: Mapping[str, str], limit: int) -> dict[str, str]:
        """The spaced terms of the notes that fit the query best, by entity id."""
        texts, spaced = self._known
        if notes is not texts:
            spaced = {
                id: spaced[id] if texts.get(id) == text else f" {terms(text)} " for id, text in notes.items()
            }
            self._known = notes, spaced
        scores: dict[str, float] = {}
        for term in query.terms:
            for id in {id for form, _ in term.forms for id, note in spaced.items() if form in note}:
                scores[id] = scores.get(id, 0) + term.rarity
        return {id: spaced[id] for id in heapq.nlargest(limit, scores, key=lambda id: (scores[id], id))}


def gone_entity(id: str) -> Entity:
    """What an id alone tells of an entity that is no longer in the code. The type follows from its case."""
    path, dotted_name = ids.split(id)
    if not dotted_name:
        return Entity(id, path.rpartition("/")[2], path, "file", gone=True)
    name = dotted_name.rpartition(".")[2]
    type: EntityType = "variable" if name.isupper() else "class" if name[:1].isupper() else "function"
    return Entity(id, name, path, type, gone=True)


def gone_candidate(id: str) -> Candidate:
    """Its key is 0, which no entity in the index has."""
    entity = gone_entity(id)
    name, scope, *_ = document(entity, "")
    return Candidate(0, id, entity.name, entity.type, name_terms=f" {name} ", scope_terms=f" {scope} ")
