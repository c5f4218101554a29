"""All that matches a query, in order: candidates are gathered from each source, and the best are ranked."""

import sqlite3
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from atlas_memory.model import Entity, EntityType, ids
from atlas_memory.search import ranking
from atlas_memory.search.notes import NoteIndex, gone_candidate, gone_entity
from atlas_memory.search.postings import Mask, Postings
from atlas_memory.search.query import Query, parse
from atlas_memory.search.semantic import Neighbours
from atlas_memory.storage import keywords, places
from atlas_memory.storage.keywords import OF_TYPE, SUPPORTING, Candidate


class Matcher:
    """It keeps the postings of code and of notes from one query to the next. Any thread may use it."""

    # How many candidates from each source are ranked. The other matches follow them in their own order.
    KEYWORD_POOL = 100
    SUPPORTING_POOL = 30  # apart, so that tests cannot crowd out the code that they test
    NAMESAKE_POOL = 100
    NOTE_POOL = 50
    MEANING_POOL = 100

    def __init__(self) -> None:
        self._code = Postings()
        self._notes = NoteIndex()

    def matches(
        self,
        connection: sqlite3.Connection,
        text: str,
        type: EntityType | None,
        paths: Collection[str] | None,
        notes: Mapping[str, str],
        use: Mapping[str, float],
        neighbours: Neighbours | None,
        *,
        hybrid: bool,
    ) -> list[int | Entity]:
        """The key of each match, or the entity if only its notes are left. `notes` and `use` are by id."""
        code = self._code = self._code.updated(connection)
        note_index = self._notes = self._notes.updated(notes)
        query = parse(code, text)
        allowed = code.having(f"{OF_TYPE}{type}") if type else code.lengths > 0
        if paths is not None:
            allowed &= np.isin(np.arange(len(allowed)), places.keys_in(connection, paths))

        sources = [(_namesakes(connection, code, query, allowed), self.NAMESAKE_POOL)]
        noted: list[str] = []
        if neighbours is None or hybrid:
            keys = ranking.by_bm25(query, code, allowed)
            supports = code.having(SUPPORTING)[keys]
            sources += [
                (keys[~supports].tolist(), self.KEYWORD_POOL),
                (keys[supports].tolist(), self.SUPPORTING_POOL),
            ]
            noted = note_index.matching(query, self.NOTE_POOL)
            noted = [id for id in noted if paths is None or ids.path_of(id) in paths]
        if neighbours is not None:
            nearest = (
                neighbours.keys(connection)
                if paths is None
                else _nearest(connection, code, neighbours, allowed)
            )
            sources.append((nearest, self.MEANING_POOL))

        pool = [key for found, size in sources for key in found[:size]]
        candidates = [each for each in _candidates(connection, pool, noted) if type in (None, each.type)]
        note_keys = {id: note_index.keys[id] for id in noted}
        relevances = ranking.relevances(query, candidates, code, note_index.postings, note_keys)
        if neighbours is None:
            ranked = ranking.by_keyword(query, candidates, relevances, use)
        else:
            similarities = neighbours.similarities(connection, [each.digest for each in candidates])
            ranked = ranking.by_meaning(
                query, candidates, relevances, use, similarities, noted, hybrid=hybrid
            )
        ordered: list[int | Entity] = [each.key or gone_entity(each.id) for each in ranked]
        for found, size in sources:
            ordered += found[size:]
        return list(dict.fromkeys(ordered))


def _candidates(connection: sqlite3.Connection, pool: list[int], noted: Sequence[str]) -> list[Candidate]:
    living = keywords.keys_of(connection, noted)
    gone = [gone_candidate(id) for id in noted if id not in living]
    return keywords.candidates(connection, [*pool, *living.values()]) + gone


def _nearest(
    connection: sqlite3.Connection, code: Postings, neighbours: Neighbours, allowed: Mask
) -> list[int]:
    """Among a few files, whose entities the nearest of the whole project may all miss."""
    digests = {key: int(code.digests[key]) for key in np.flatnonzero(allowed).tolist()}
    similarities = neighbours.similarities(connection, list(digests.values()))
    return sorted(digests, key=lambda key: -similarities.get(digests[key], -1))


def _namesakes(connection: sqlite3.Connection, code: Postings, query: Query, allowed: Mask) -> list[int]:
    """Keys of what has the name that the query spells out, those with the right owner first."""
    if not query.name:
        return []
    named = keywords.ids_of(connection, np.flatnonzero(code.having(query.whole_name) & allowed).tolist())
    return sorted(
        named,
        key=lambda key: (-ranking.qualifier_fit(query.name, named[key]), named[key].count("."), named[key]),
    )
