"""Gathering a query's candidates from each source, and ranking the best of them."""

import sqlite3
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

import numpy as np

from atlas_memory.model import Entity, EntityType, ids
from atlas_memory.search import phrases, ranking, reports
from atlas_memory.search.clues import is_long, meaningful_terms, read_clues
from atlas_memory.search.notes import NoteIndex, gone_candidate, gone_entity
from atlas_memory.search.postings import Floats, Mask, Postings
from atlas_memory.search.query import Query, parse
from atlas_memory.search.semantic import Neighbours
from atlas_memory.search.structure import Structure
from atlas_memory.storage import keywords, places, structure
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
        self._structure: Structure | None = None

    def postings(self, connection: sqlite3.Connection) -> Postings:
        code = self._code = self._code.updated(connection)
        return code

    def structure(self, connection: sqlite3.Connection, code: Postings) -> Structure:
        if (known := self._structure) is None or known.generation != structure.generation(connection):
            known = self._structure = Structure(connection, code)
        return known

    def fits(self, connection: sqlite3.Connection, text: str, found: Sequence[str]) -> list[float]:
        """For each id, about the share of a question that its words account for."""
        code = self.postings(connection)
        query = parse(code, text)
        candidates = {each.id: each for each in _candidates(connection, [], found)}
        relevances = ranking.relevances(query, [candidates[id] for id in found], code, Postings(), {})
        whole = sum(query.rarities) ** (1 + ranking.COVERAGE) or 1
        return [each / whole for each in relevances.tolist()]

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
        code = self.postings(connection)
        note_index = self._notes = self._notes.updated(notes)
        allowed = code.having(f"{OF_TYPE}{type}") if type else code.lengths > 0
        if paths is not None:
            allowed &= np.isin(np.arange(len(allowed)), places.keys_in(connection, paths))
        if is_long(text) and (neighbours is None or hybrid):
            graph = self.structure(connection, code)
            return list(reports.rank(connection, read_clues(text), graph, allowed, neighbours, notes))

        query = parse(code, text)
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
            meanings = _meanings(connection, code, neighbours, candidates)
            if hybrid:
                pairs = set(pairwise(meaningful_terms(text)))
                in_phrases = phrases.scores(
                    phrases.shared(connection, pairs, [each.key for each in candidates])
                )
                meanings = ranking.with_words(meanings, candidates, relevances, in_phrases, noted)
            ranked = ranking.by_meaning(query, candidates, meanings, use)
        ordered: list[int | Entity] = [each.key or gone_entity(each.id) for each in ranked]
        for found, size in sources:
            ordered += found[size:]
        return list(dict.fromkeys(ordered))


def _candidates(connection: sqlite3.Connection, pool: list[int], noted: Sequence[str]) -> list[Candidate]:
    living = keywords.keys_of(connection, noted)
    gone = [gone_candidate(id) for id in noted if id not in living]
    return keywords.candidates(connection, [*pool, *living.values()]) + gone


def _meanings(
    connection: sqlite3.Connection, code: Postings, neighbours: Neighbours, candidates: Sequence[Candidate]
) -> Floats:
    """How near each candidate is to the query, and its class too. Code that is gone has no vector."""
    holders = [ids.holder_of(each.id) if "." in ids.qualified_name_of(each.id) else "" for each in candidates]
    keys = keywords.keys_of(connection, holders)
    own = [each.digest for each in candidates]
    around = [
        int(code.digests[keys[id]]) if id in keys else digest for id, digest in zip(holders, own, strict=True)
    ]
    similarities = neighbours.similarities(connection, list({*own, *around}))
    least = min(similarities.values(), default=0.0)
    return ranking.meanings(
        *(np.array([similarities.get(each, least) for each in row]) for row in (own, around))
    )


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
