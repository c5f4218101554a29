"""Reading a query: the terms that it asks for, and the name that it spells out, if any."""

import difflib
import math
import re
import sqlite3
import unicodedata
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from atlas_memory.languages import SUFFIX_PATTERN, language_of
from atlas_memory.model import EntityType
from atlas_memory.search.lexicon import ASKING_WORDS, STOP_WORDS, SYNONYMS, TYPE_WORDS
from atlas_memory.search.words import UNSPACED, parts, stem, whole_name, word_terms, words
from atlas_memory.storage import keywords

MAX_TERMS = 32
SHORTEST_PREFIX = 3
SHORTEST_TYPO = 5
TYPO_LIKENESS = 0.8
MOST_WORDS_BESIDE_A_NAME = 3

# What another form of a term is worth, where the term itself is worth 1.
LONGER_WORD = 0.6  # auth: authenticate
ABBREVIATION = 0.6  # environment: env
SYNONYM = 0.6  # remove: delete
TYPO = 0.9  # exeption: exception

_TOKEN = re.compile(r"\w+(?:(?:[./\\]|::?)\w+)*")
_SUFFIX = re.compile(rf"{SUFFIX_PATTERN}\b")


class Term(NamedTuple):
    rarity: float
    forms: list[tuple[str, float]]  # best first: text to look for among spaced terms, and its worth
    loose_forms: list[tuple[str, float]]  # with abbreviations and synonyms, for names and summaries


@dataclass(frozen=True)
class Query:
    terms: list[Term]
    lookups: list[str]  # what the full-text index is asked for
    name: list[str]  # a dotted name that the query spells out, such as [Flask, wsgi_app]
    type: EntityType | None  # what the query calls it
    whole_name: str  # the term for that name. It ends in `*` if it is only how names start


def parse(connection: sqlite3.Connection, text: str) -> Query:
    typed = words(text)
    meaningful = [word for word in typed if word.casefold() not in STOP_WORDS] or typed
    stems = list(dict.fromkeys(term for word in meaningful for term in _query_terms(word)))[:MAX_TERMS]
    compounds = _compounds(connection, typed[:MAX_TERMS])
    size = keywords.size(connection)
    terms, lookups = [], []
    for term in stems:
        is_prefix = len(term) >= SHORTEST_PREFIX or (len(term) == 1 and bool(UNSPACED.match(term)))
        lookup = f"{term}*" if is_prefix else term
        forms = [(f" {term} ", 1.0), *((f" {whole} ", 1.0) for whole in compounds.get(term, ()))]
        if is_prefix:
            forms.append((f" {term}", LONGER_WORD))
        frequency = keywords.frequency(connection, term) or keywords.frequency(connection, lookup)
        if not frequency and (meant := _corrected(connection, term)):
            forms.insert(1, (f" {meant} ", TYPO))
            lookups.append(meant)
            frequency = keywords.frequency(connection, meant)
        loose = [(f" {term[:end]} ", ABBREVIATION) for end in range(SHORTEST_PREFIX, len(term) - 1)]
        loose += [(f" {other} ", SYNONYM) for other in SYNONYMS.get(term, ())]
        terms.append(Term(math.log(1 + (size + 1) / (frequency + 1)), forms, forms + loose))
        lookups += [lookup, *compounds.get(term, ())]
    name, type = _spelled_name(connection, text)
    whole = whole_name(name[-1]) if name else ""
    if name and "_" in name[-1].strip("_") and not keywords.frequency(connection, whole):
        whole += "*"  # half typed, as `bulk_cr` is
    return Query(terms, list(dict.fromkeys(lookups)), name, type, whole)


def dotted_parts(text: str) -> list[str]:
    """`flask/app.py::Flask` and `flask.app.Flask` both give [flask, app, Flask]."""
    return words(_SUFFIX.sub("", text))


def _query_terms(word: str) -> list[str]:
    terms = word_terms(word).split()
    # In a document the last character of a run stands alone. In a query its pair has said it all.
    return [
        term
        for before, term in pairwise(["", *terms])
        if not (len(term) == 1 and before.endswith(term) and UNSPACED.match(term))
    ]


def _compounds(connection: sqlite3.Connection, typed: list[str]) -> dict[str, list[str]]:
    """Neighbours that the code writes as one word, such as `time zone` and `log in`, under each half."""
    found: dict[str, list[str]] = {}
    for first, second in pairwise(part for word in typed for part in parts(word)):
        whole = stem(first + second)
        if len(first) > 2 and len(second) > 1 and keywords.frequency(connection, whole):
            for half in (first, second):
                found.setdefault(stem(half), []).append(whole)
    return found


def _corrected(connection: sqlite3.Connection, term: str) -> str | None:
    if len(term) < SHORTEST_TYPO:
        return None
    alike = difflib.get_close_matches(term, keywords.terms_starting(connection, term[:2]), 1, TYPO_LIKENESS)
    return next(iter(alike), None)


def _spelled_name(connection: sqlite3.Connection, text: str) -> tuple[list[str], EntityType | None]:
    """The name in `wsgi_app`, `wsgi app`, `Flask.wsgi_app method` or `where is wsgi_app defined`."""
    tokens = _TOKEN.findall(unicodedata.normalize("NFKC", text))
    plain = [token for token in tokens if token.casefold() not in STOP_WORDS] or tokens
    asked = [token for token in plain if token.casefold() not in ASKING_WORDS] or plain[-1:]
    subjects = [token for token in asked if token.casefold() not in TYPE_WORDS] or asked[:1]
    snake_case = [token for token in subjects if "_" in token]

    run_together = "_".join(tokens)
    if len(tokens) > 1 and not snake_case and keywords.frequency(connection, whole_name(run_together)):
        return [run_together], None
    if len(subjects) == 1:
        subject = subjects[0]
    elif len(snake_case) == 1 and len(subjects) <= 1 + MOST_WORDS_BESIDE_A_NAME:
        subject = snake_case[0]
    else:
        return [], None
    if language_of(subject):
        return dotted_parts(subject), "file"
    types = (TYPE_WORDS.get(token.casefold()) for token in tokens if token != subject)
    return dotted_parts(subject), next(filter(None, types), None)
