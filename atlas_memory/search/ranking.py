"""Putting candidates in order. Every weight of the ranking is here; `benchmarks.search` measures them."""

import math
from collections.abc import Iterable, Mapping, Sequence

from atlas_memory.search.lexicon import STOP_WORDS, SUPPORTING_TERMS
from atlas_memory.search.query import Query, dotted_parts
from atlas_memory.search.words import whole_name
from atlas_memory.storage.keywords import SUPPORTING, Candidate

# What a term is worth in each field. Its best field counts in full, and the others by ALSO_ELSEWHERE.
IN_NAME = 1.0
IN_NOTE = 0.9
IN_SUMMARY = 0.8
IN_SCOPE = 0.6
IN_TEXT = 0.45
ALSO_ELSEWHERE = 0.25
WHOLE_NAME = 0.3  # the gain when the query accounts for every word of the name
USUAL_SUMMARY = 80  # characters of terms. A match in a longer field is worth less
USUAL_TEXT = 400

# An entity's standing, whatever the query, multiplies its score.
BY_TYPE = {"function": 1.0, "class": 1.0, "file": 0.8, "module": 0.8, "variable": 0.75}
EXTERNAL = 0.6
SUPPORTING_CODE = 0.6
PRIVATE = 0.9
PER_LOG_REFERENCE = 0.04
PER_LOG_USE = 0.04
MOST_USE = 20

# With vectors, keyword score and similarity are each measured in standard deviations, and then mixed.
MEANING_SHARE = 0.55
STANDING_IN_DEVIATIONS = 3.0  # what a factor of e in standing is worth


def by_keyword(
    query: Query, candidates: Sequence[Candidate], notes: Mapping[str, str], use: Mapping[str, float]
) -> list[Candidate]:
    """`notes` holds the spaced terms of each entity's notes, and `use` its weight, both by id."""
    standings = _standings(query, candidates, use)
    scores = [
        _relevance(query, candidate, notes.get(candidate.id, "")) * standing
        for candidate, standing in zip(candidates, standings, strict=True)
    ]
    return _ordered(query, candidates, scores)


def by_meaning(
    query: Query,
    candidates: Sequence[Candidate],
    notes: Mapping[str, str],
    use: Mapping[str, float],
    similarities: Mapping[int, float],
    *,
    hybrid: bool,
) -> list[Candidate]:
    """`similarities` is by passage digest. An entity whose code is gone has none."""
    share = MEANING_SHARE if hybrid else 1.0
    least = min(similarities.values(), default=0.0)
    meanings = _deviations([similarities.get(candidate.digest, least) for candidate in candidates])
    relevances = _deviations([_relevance(query, each, notes.get(each.id, "")) for each in candidates])
    # A vector knows nothing of notes, so it has no vote against an entity whose notes fit the query.
    scores = [
        share * (max(meaning, relevance) if hybrid and candidate.id in notes else meaning)
        + (1 - share) * relevance
        + STANDING_IN_DEVIATIONS * math.log(standing)
        for candidate, meaning, relevance, standing in zip(
            candidates, meanings, relevances, _standings(query, candidates, use), strict=True
        )
    ]
    return _ordered(query, candidates, scores)


def qualifier_fit(name: Sequence[str], id: str) -> int:
    """How well the `Flask` of `Flask.wsgi_app` fits an id: 2 if it is the owner, 1 if it is on the way."""
    if len(name) == 1:
        return 0
    wanted = [part.casefold() for part in name[:-1]]
    actual = dotted_parts(id.casefold())[:-1]
    return 2 if actual[-len(wanted) :] == wanted else int(set(wanted) <= set(actual))


def _ordered(query: Query, candidates: Sequence[Candidate], scores: Sequence[float]) -> list[Candidate]:
    named = f" {whole_name(query.name[-1])} " if query.name else None

    def place(pair: tuple[Candidate, float]) -> tuple[tuple[int, ...], float]:
        candidate, score = pair
        if named is None or not candidate.name_terms.startswith(named):
            return (), score
        fit = qualifier_fit(query.name, candidate.id)
        return (fit, candidate.type == query.type, candidate.name == query.name[-1]), score

    by_id = sorted(zip(candidates, scores, strict=True), key=lambda pair: pair[0].id)
    return [candidate for candidate, _ in sorted(by_id, key=place, reverse=True)]


def _relevance(query: Query, candidate: Candidate, note: str) -> float:
    name = candidate.name_terms
    fields = (
        (candidate.summary_terms, IN_SUMMARY * _brevity(candidate.summary_terms, USUAL_SUMMARY)),
        (candidate.scope_terms, IN_SCOPE),
        (candidate.text_terms, IN_TEXT * _brevity(candidate.text_terms, USUAL_TEXT)),
        *([(note, IN_NOTE)] if note else ()),
    )
    score = named = 0.0
    for rarity, forms, name_forms in query.terms:
        best = total = 0.0
        for form, worth in name_forms:
            if form in name:
                named += worth
                best = total = IN_NAME * worth
                break
        for field, weight in fields:
            for form, worth in forms:
                if form in field:
                    best = max(best, weight * worth)
                    total += weight * worth
                    break
        score += rarity * (best + ALSO_ELSEWHERE * (total - best))
    if named:
        name_words = sum(term not in STOP_WORDS for term in name.split()[1:])
        score *= 1 + WHOLE_NAME * named / max(name_words, named)
    return score


def _brevity(field: str, usual: int) -> float:
    return 1.0 if len(field) <= usual else math.pow(usual / len(field), 0.3)


def _standings(query: Query, candidates: Iterable[Candidate], use: Mapping[str, float]) -> list[float]:
    wants_support = any(lookup.rstrip("*") in SUPPORTING_TERMS for lookup in query.lookups)
    return [
        BY_TYPE[candidate.type]
        * (EXTERNAL if candidate.external else 1)
        * (SUPPORTING_CODE if SUPPORTING in candidate.scope_terms and not wants_support else 1)
        * (PRIVATE if candidate.name.startswith("_") else 1)
        * (1 + PER_LOG_REFERENCE * math.log1p(candidate.references))
        * (1 + PER_LOG_USE * math.log1p(min(use.get(candidate.id, 0), MOST_USE)))
        for candidate in candidates
    ]


def _deviations(values: Sequence[float]) -> list[float]:
    mean = sum(values) / max(len(values), 1)
    spread = math.sqrt(sum((value - mean) ** 2 for value in values) / max(len(values), 1))
    return [(value - mean) / spread if spread else 0.0 for value in values]
