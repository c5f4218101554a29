"""Reading a query: the terms that it asks for, and the name that it spells out, if any."""

import difflib
import math
import re
import unicodedata
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from atlas_memory.languages import PYTHON, SUFFIX_PATTERN, language_of
from atlas_memory.model import EntityType
from atlas_memory.search.lexicon import ASKING_WORDS, SHORTHANDS, STOP_WORDS, SYNONYMS, TYPE_WORDS
from atlas_memory.search.postings import Postings
from atlas_memory.search.words import UNSPACED, parts, stem, whole_name, word_terms, words

SHORTEST_PREFIX = 3
SHORTEST_TYPO = 5
TYPO_LIKENESS = 0.8
MOST_TYPOS = 6  # correcting is slow, and a text with more unknown words is about other code
MOST_WORDS_BESIDE_A_NAME = 3

# What another form of a term is worth, where the term itself is worth 1.
LONGER_WORD = 0.6  # auth: authenticate
ABBREVIATION = 0.6  # environment: env
SYNONYM = 0.6  # remove: delete
TYPO = 0.9  # exeption: exception

_TOKEN = re.compile(r"\w+(?:(?:[./\\]|::?)\w+)*")
_SUFFIX = re.compile(rf"{SUFFIX_PATTERN}(?=:|$)")


class Form(NamedTuple):
    """One way in which a document can match a term of the query."""

    term: int  # its place in the query
    lookup: str
    worth: float
    loose: bool = False  # an abbreviation or a synonym, which counts only in names and summaries


@dataclass(frozen=True)
class Query:
    rarities: list[float]  # of each term
    forms: list[Form]
    lookups: list[str]  # by which candidates are gathered
    name: list[str]  # a dotted name that the query spells out, such as [Flask, wsgi_app]
    type: EntityType | None  # what the query calls it
    whole_name: str  # the term for that name. It ends in `*` if it is only how names start


def parse(postings: Postings, text: str) -> Query:
    typed = words(text)
    meaningful = [word for word in typed if word.casefold() not in STOP_WORDS] or typed
    stems = dict.fromkeys(term for word in dict.fromkeys(meaningful) for term in _query_terms(word))
    compounds = _compounds(postings, typed)
    rarities, forms, lookups, typos = [], [], [], 0
    for place, term in enumerate(stems):
        is_prefix = len(term) >= SHORTEST_PREFIX or (len(term) == 1 and bool(UNSPACED.match(term)))
        lookup = f"{term}*" if is_prefix else term
        wholes = sorted(compounds.get(term, ()))
        forms += [Form(place, each, 1.0) for each in (term, *wholes)]
        if is_prefix:
            forms.append(Form(place, lookup, LONGER_WORD))
        frequency = postings.frequency(term) or postings.frequency(lookup)
        if not frequency and len(term) >= SHORTEST_TYPO and (typos := typos + 1) <= MOST_TYPOS:
            for meant in difflib.get_close_matches(term, postings.terms_starting(term[:2]), 1, TYPO_LIKENESS):
                forms.append(Form(place, meant, TYPO))
                lookups.append(meant)
                frequency = postings.frequency(meant)
        starts = (term[:end] for end in range(SHORTEST_PREFIX, len(term) - 1))
        forms += [Form(place, start, ABBREVIATION, loose=True) for start in starts]
        forms += [Form(place, other, SYNONYM, loose=True) for other in SYNONYMS.get(term, ())]
        rarities.append(math.log(1 + (postings.size + 1) / (frequency + 1)))
        lookups += [lookup, *wholes]
    name, type = _spelled_name(postings, text)
    whole = whole_name(name[-1]) if name else ""
    if name and "_" in name[-1].strip("_") and not postings.frequency(whole):
        whole += "*"  # half typed, as `bulk_cr` is
    return Query(rarities, forms, list(dict.fromkeys(lookups)), name, type, whole)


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


def _compounds(postings: Postings, typed: list[str]) -> dict[str, set[str]]:
    """Neighbours that the code writes as one word, as `time zone` or `learning rate`, under each half."""
    found: dict[str, set[str]] = {}
    for first, second in pairwise(part for word in typed for part in parts(word)):
        wholes = [first + second] if len(first) > 2 and len(second) > 1 else []
        wholes += SHORTHANDS.get((first, second.removesuffix("s")), ())
        for whole in filter(postings.frequency, map(stem, wholes)):
            for half in (first, second):
                found.setdefault(stem(half), set()).add(whole)
    return found


def _spelled_name(postings: Postings, text: str) -> tuple[list[str], EntityType | None]:
    """The name in `wsgi_app`, `wsgi app`, `Flask.wsgi_app method` or `where is wsgi_app defined`."""
    tokens = _TOKEN.findall(unicodedata.normalize("NFKC", text))
    plain = [token for token in tokens if token.casefold() not in STOP_WORDS] or tokens
    asked = [token for token in plain if token.casefold() not in ASKING_WORDS] or plain[-1:]
    subjects = [token for token in asked if token.casefold() not in TYPE_WORDS] or asked[:1]
    snake_case = [token for token in subjects if "_" in token]

    run_together = "_".join(tokens)
    if len(tokens) > 1 and not snake_case and postings.frequency(whole_name(run_together)):
        return [run_together], None
    if len(subjects) == 1:
        subject = subjects[0]
    elif len(snake_case) == 1 and len(subjects) <= 1 + MOST_WORDS_BESIDE_A_NAME:
        subject = snake_case[0]
    else:
        return [], None
    if (language := language_of(subject)) is PYTHON:
        return dotted_parts(subject), "file"
    if language:
        folder, _, file = subject.replace("\\", "/").rpartition("/")
        is_file = postings.frequency(whole_name(file))  # `Response.json` is none
        return ([*words(folder), file], "file") if is_file else (words(subject), None)
    types = (TYPE_WORDS.get(token.casefold()) for token in tokens if token != subject)
    return dotted_parts(subject), next(filter(None, types), None)
