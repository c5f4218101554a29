"""Putting candidates in order. Every weight of the ranking is here; `benchmarks.search` measures them."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from atlas_memory.model import ids
from atlas_memory.model.kinds import ENTITY_KINDS
from atlas_memory.search.lexicon import STOP_WORDS, SUPPORTING_TERMS
from atlas_memory.search.postings import (
    FIELDS,
    NAME,
    SCOPE,
    SUMMARY,
    TEXT,
    Floats,
    Hits,
    Integers,
    Mask,
    Postings,
)
from atlas_memory.search.query import Query, dotted_parts
from atlas_memory.storage.keywords import SUPPORTING, Candidate

# BM25 only picks the candidates, which the weights below it then order.
BM25_FIELDS = {NAME: 8.0, SCOPE: 2.0, SUMMARY: 4.0, TEXT: 1.0}
BM25_SATURATION = 1.2  # k1
BM25_LENGTH = 0.75  # b
LEAST_RARITY = 1e-6  # of a term that most documents have

# What a term is worth in each field. Only its best field counts.
IN_NAME = 1.0
IN_SUMMARY = 1.0
IN_NOTE = 1.0
IN_SCOPE = 0.7
IN_TEXT = 0.55
USUAL_SUMMARY = 80  # characters of terms. A match in a longer field is worth less
USUAL_TEXT = 400
COVERAGE = 0.5  # the power of how much of the query is matched at all
WHOLE_NAME = 0.15  # the gain when the query accounts for every word of the name

# An entity's standing, whatever the query, multiplies its score. So does the weight of its kind.
EXTERNAL = 0.6
SUPPORTING_CODE = 0.5
PRIVATE = 0.9
PER_OWNER = 0.86  # for each class or function around a definition
PER_LOG_REFERENCE = 0.09
PER_LOG_LINE = 0.06  # what does the work comes before what forwards to it
PER_LOG_USE = 0.04
MOST_USE = 20
MOST_LINES = 200

# With vectors, keyword score and similarity are each measured in standard deviations, and then added.
KEYWORDS_BESIDE_MEANING = 0.53
PHRASES_BESIDE_MEANING = 1.6
OWNER_BESIDE_MEANING = 0.2
STANDING_IN_DEVIATIONS = 4.4  # what a factor of e in standing is worth

NOTE = len(FIELDS)  # a field that only ranking has


def by_bm25(query: Query, code: Postings, allowed: Mask) -> Integers:
    """The allowed keys that match at all, best first. Ties are in the same order in every index."""
    hits = code.find(query.lookups)
    if not len(hits.key):
        return hits.key
    # One entry for each lookup in each document. Hits come in sorted runs, which a stable sort merges.
    pairs = hits.lookup * len(code.lengths) + hits.key
    order = np.argsort(pairs, kind="stable")
    is_first = np.diff(pairs[order], prepend=-1) > 0
    firsts = order[np.flatnonzero(is_first)]
    lookup, key = hits.lookup[firsts], hits.key[firsts]
    weights = np.array([BM25_FIELDS[field] for field in FIELDS])[hits.field[order]]
    count = np.bincount(is_first.cumsum(), weights)[1:]

    frequency = np.bincount(lookup)
    rarity = np.maximum(np.log((code.size - frequency + 0.5) / (frequency + 0.5)), LEAST_RARITY)
    length = code.lengths / (code.lengths.sum() / code.size)
    saturated = count / (count + (BM25_SATURATION * (1 - BM25_LENGTH + BM25_LENGTH * length))[key])
    scores = np.bincount(key, rarity[lookup] * saturated, len(code.lengths))
    keys = np.flatnonzero(allowed & (scores > 0))
    return keys[np.lexsort((code.digests[keys], -scores[keys]))]


def relevances(
    query: Query,
    candidates: Sequence[Candidate],
    code: Postings,
    notes: Postings,
    note_keys: Mapping[str, int],
) -> Floats:
    """How well each candidate's words fit the query. `note_keys` has its key in `notes`, by id."""
    rarity, worth = _worths(query, candidates, code, notes, note_keys)
    weight = np.empty((len(candidates), NOTE + 1))
    weight[:, NAME] = IN_NAME
    weight[:, SCOPE] = IN_SCOPE
    weight[:, SUMMARY] = IN_SUMMARY * _brevity([each.summary_length for each in candidates], USUAL_SUMMARY)
    weight[:, TEXT] = IN_TEXT * _brevity([each.text_length for each in candidates], USUAL_TEXT)
    weight[:, NOTE] = IN_NOTE
    best = (worth * weight.T[:, None]).max(axis=0)  # by term and candidate

    score = (rarity[:, None] * best).sum(axis=0)
    covered = (rarity[:, None] * (best > 0)).sum(axis=0)
    named = worth[NAME].sum(axis=0)
    name_words = [sum(term not in STOP_WORDS for term in each.name_terms.split()[1:]) for each in candidates]
    share_of_name = np.divide(named, np.maximum(name_words, named), out=np.zeros_like(named), where=named > 0)
    relevance: Floats = score * (1 + WHOLE_NAME * share_of_name) * covered**COVERAGE
    return relevance


def by_keyword(
    query: Query, candidates: Sequence[Candidate], relevance: Floats, use: Mapping[str, float]
) -> list[Candidate]:
    """`use` holds each entity's weight, by id."""
    return _ordered(query, candidates, relevance * _standings(query, candidates, use))


def meanings(own: Floats, of_owners: Floats) -> Floats:
    """From each candidate's similarity to the query, and that of the class or function around it."""
    return _deviations(own) + OWNER_BESIDE_MEANING * _deviations(of_owners)


def with_words(
    meaning: Floats,
    candidates: Sequence[Candidate],
    relevance: Floats,
    phrases: Floats,
    noted: Collection[str],
) -> Floats:
    relevance = _deviations(relevance)
    # A vector knows nothing of notes, so it has no vote against an entity whose notes fit the query.
    meaning = np.where([each.id in noted for each in candidates], np.maximum(meaning, relevance), meaning)
    return meaning + KEYWORDS_BESIDE_MEANING * relevance + PHRASES_BESIDE_MEANING * phrases


def by_meaning(
    query: Query, candidates: Sequence[Candidate], scores: Floats, use: Mapping[str, float]
) -> list[Candidate]:
    standings = STANDING_IN_DEVIATIONS * np.log(_standings(query, candidates, use))
    return _ordered(query, candidates, scores + standings)


def qualifier_fit(name: Sequence[str], id: str) -> int:
    """How well the `Flask` of `Flask.wsgi_app` fits an id: 2 if it is the owner, 1 if it is on the way."""
    if len(name) == 1:
        return 0
    wanted = [part.casefold() for part in name[:-1]]
    actual = dotted_parts(id.casefold())[:-1]
    return 2 if actual[-len(wanted) :] == wanted else int(set(wanted) <= set(actual))


def _ordered(query: Query, candidates: Sequence[Candidate], scores: Floats) -> list[Candidate]:
    named = f"{query.whole_name} ".removesuffix("* ")

    def place(pair: tuple[Candidate, float]) -> tuple[tuple[int, ...], float]:
        candidate, score = pair
        if not query.name or not candidate.name_terms.startswith(named):
            return (), score
        fit = qualifier_fit(query.name, candidate.id)
        return (fit, candidate.type == query.type, candidate.name == query.name[-1]), score

    by_id = sorted(zip(candidates, scores.tolist(), strict=True), key=lambda pair: pair[0].id)
    return [candidate for candidate, _ in sorted(by_id, key=place, reverse=True)]


def _worths(
    query: Query,
    candidates: Sequence[Candidate],
    code: Postings,
    notes: Postings,
    note_keys: Mapping[str, int],
) -> tuple[Floats, Floats]:
    """For the terms that any candidate has: their rarities, and by field, term and candidate their worth."""
    in_code = _hits(query, code, {each.key: place for place, each in enumerate(candidates) if each.key})
    in_notes = _hits(
        query,
        notes,
        {note_keys[each.id]: place for place, each in enumerate(candidates) if each.id in note_keys},
    )
    in_notes.field[in_notes.field == TEXT] = NOTE
    form, candidate, field = map(np.concatenate, zip(in_code, in_notes, strict=True))

    loose = np.array([each.loose for each in query.forms], np.bool_)[form]
    value = np.array([each.worth for each in query.forms])[form]
    value[loose & (field != NAME) & (field != SUMMARY)] = 0
    terms, term = np.unique(
        np.array([each.term for each in query.forms], np.int64)[form], return_inverse=True
    )
    worth = np.zeros((NOTE + 1, len(terms), len(candidates)))
    np.maximum.at(worth, (field, term, candidate), value)
    return np.array(query.rarities)[terms], worth


def _hits(query: Query, postings: Postings, places: Mapping[int, int]) -> Hits:
    """Where the query's forms occur in these keys, with each key replaced by its place."""
    place = np.full(len(postings.lengths), -1)
    place[list(places)] = list(places.values())
    hits = postings.find([form.lookup for form in query.forms] if places else [], among=place >= 0)
    return hits._replace(key=place[hits.key])


def _brevity(lengths: Sequence[int], usual: int) -> Floats:
    return np.sqrt(usual / np.maximum(lengths, usual), dtype=np.float64)


def _standings(query: Query, candidates: Iterable[Candidate], use: Mapping[str, float]) -> list[float]:
    wants_support = any(lookup.rstrip("*") in SUPPORTING_TERMS for lookup in query.lookups)
    return [
        ENTITY_KINDS[candidate.type].search_weight
        * (EXTERNAL if candidate.external else 1)
        * (SUPPORTING_CODE if SUPPORTING in candidate.scope_terms and not wants_support else 1)
        * (PRIVATE if candidate.name.startswith("_") else 1)
        * PER_OWNER ** ids.qualified_name_of(candidate.id).count(".")
        * (1 + PER_LOG_REFERENCE * math.log1p(candidate.references))
        * (1 + PER_LOG_LINE * math.log1p(min(candidate.lines, MOST_LINES)))
        * (1 + PER_LOG_USE * math.log1p(min(use.get(candidate.id, 0), MOST_USE)))
        for candidate in candidates
    ]


def _deviations(values: Floats) -> Floats:
    spread = values.std() if len(values) else 0
    return (values - values.mean()) / spread if spread else np.zeros_like(values)
