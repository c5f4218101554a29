"""Finding entities by their notes. Notes live outside the index, and may outlive their code."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from atlas_memory.model import Entity, EntityType, ids
from atlas_memory.search.postings import TEXT, Postings
from atlas_memory.search.query import Query
from atlas_memory.search.terms import document
from atlas_memory.search.words import terms
from atlas_memory.storage.keywords import Candidate, pack


@dataclass(frozen=True)
class NoteIndex:
    """A document for each entity that has notes: its name and scope, with the notes as its text."""

    postings: Postings = field(default_factory=Postings)
    keys: dict[str, int] = field(default_factory=dict)  # in those postings, by entity id
    _notes: Mapping[str, str] = field(default_factory=dict)
    _documents: dict[tuple[str, str], tuple[str, ...]] = field(default_factory=dict)

    def updated(self, notes: Mapping[str, str]) -> "NoteIndex":
        """Terms are worked out again only where the text has changed."""
        if notes is self._notes:
            return self
        documents = {
            (id, text): self._documents.get((id, text)) or (*_name_and_scope(id), "", terms(text))
            for id, text in sorted(notes.items())
        }
        block = pack([(key, 0, fields) for key, fields in enumerate(documents.values())])
        keys = {id: key for key, (id, _) in enumerate(documents)}
        return NoteIndex(Postings().with_blocks([block]), keys, notes, documents)

    def matching(self, query: Query, limit: int) -> list[str]:
        """The ids of the entities whose notes fit the query best."""
        if not self.keys:
            return []
        forms = [form for form in query.forms if not form.loose]
        hits = self.postings.find([form.lookup for form in forms])
        term_of = np.array([form.term for form in forms], np.int64)
        pairs = np.unique((term_of[hits.lookup] * len(self.keys) + hits.key)[hits.field == TEXT])
        term, key = np.divmod(pairs, len(self.keys))
        scores = np.bincount(key, np.array(query.rarities)[term])
        noted = list(self.keys)
        return [noted[key] for key in np.argsort(scores, kind="stable")[::-1][:limit] if scores[key]]


def gone_candidate(id: str) -> Candidate:
    """Its key is 0, which no entity in the index has."""
    entity, (name, scope) = gone_entity(id), _name_and_scope(id)
    return Candidate(0, id, entity.name, entity.type, name_terms=name, scope_terms=scope)


def gone_entity(id: str) -> Entity:
    """What an id alone tells of an entity that is no longer in the code. The type follows from its case."""
    path, dotted_name = ids.split(id)
    if not dotted_name:
        return Entity(id, path.rpartition("/")[2], path, "file", gone=True)
    name = dotted_name.rpartition(".")[2]
    type: EntityType = "variable" if name.isupper() else "class" if name[:1].isupper() else "function"
    return Entity(id, name, path, type, gone=True)


def _name_and_scope(id: str) -> tuple[str, ...]:
    return document(gone_entity(id), "")[:2]
