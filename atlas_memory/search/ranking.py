"""Putting candidates in order. Every weight of the ranking is here; `benchmarks.search` measures them."""

import math
from collections.abc import Iterable, Mapping, Sequence

from atlas_memory.model import ids
from atlas_memory.model.kinds import ENTITY_KINDS
from atlas_memory.search.lexicon import STOP_WORDS, SUPPORTING_TERMS
from atlas_memory.search.query import Query, dotted_parts
from atlas_memory.storage.keywords import SUPPORTING, Candidate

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
PRIVATE = 0.85
PER_OWNER = 0.85  # for each class or function around a definition
PER_LOG_REFERENCE = 0.09
PER_LOG_LINE = 0.06  # what does the work comes before what forwards to it
PER_LOG_USE = 0.04
MOST_USE = 20
MOST_LINES = 200

# With vectors, keyword score and similarity are each measured in standard deviations, and then added.
KEYWORDS_BESIDE_MEANING = 0.65
STANDING_IN_DEVIATIONS = 4.5  # what a factor of e in standing is worth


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
    least = min(similarities.values(), default=0.0)
    meanings = _deviations([similarities.get(candidate.digest, least) for candidate in candidates])
    relevances = _deviations([_relevance(query, each, notes.get(each.id, "")) for each in candidates])
    # A vector knows nothing of notes, so it has no vote against an entity whose notes fit the query.
    scores = [
        (max(meaning, relevance) if hybrid and candidate.id in notes else meaning)
        + (KEYWORDS_BESIDE_MEANING * relevance if hybrid else 0)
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
    named = f" {query.whole_name} ".removesuffix("* ")

    def place(pair: tuple[Candidate, float]) -> tuple[tuple[int, ...], float]:
        candidate, score = pair
        if not query.name or not candidate.name_terms.startswith(named):
            return (), score
        fit = qualifier_fit(query.name, candidate.id)
        return (fit, candidate.type == query.type, candidate.name == query.name[-1]), score

    by_id = sorted(zip(candidates, scores, strict=True), key=lambda pair: pair[0].id)
    return [candidate for candidate, _ in sorted(by_id, key=place, reverse=True)]


def _relevance(query: Query, candidate: Candidate, note: str) -> float:
    name, summary, text = candidate.name_terms, candidate.summary_terms, candidate.text_terms
    in_summary = IN_SUMMARY * _brevity(summary, USUAL_SUMMARY)
    in_text = IN_TEXT * _brevity(text, USUAL_TEXT)
    score = covered = named = 0.0
    for rarity, forms, loose_forms in query.terms:
        in_name = _worth(loose_forms, name)
        best = max(
            IN_NAME * in_name,
            in_summary * _worth(loose_forms, summary),
            IN_SCOPE * _worth(forms, candidate.scope_terms),
            in_text * _worth(forms, text),
            IN_NOTE * _worth(forms, note) if note else 0.0,
        )
        if best:
            score += rarity * best
            covered += rarity
            named += in_name
    if named:
        name_words = sum(term not in STOP_WORDS for term in name.split()[1:])
        score *= 1 + WHOLE_NAME * named / max(name_words, named)
    return score * math.pow(covered, COVERAGE)


def _worth(forms: list[tuple[str, float]], field: str) -> float:
    for form, worth in forms:
        if form in field:
            return worth
    return 0.0


def _brevity(field: str, usual: int) -> float:
    return 1.0 if len(field) <= usual else math.sqrt(usual / len(field))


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


def _deviations(values: Sequence[float]) -> list[float]:
    mean = sum(values) / max(len(values), 1)
    spread = math.sqrt(sum((value - mean) ** 2 for value in values) / max(len(values), 1))
    return [(value - mean) / spread if spread else 0.0 for value in values]
