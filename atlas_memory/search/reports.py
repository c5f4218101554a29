"""Ranking for a long query, such as a bug report: which code would its fix change?

Each signal gives every entity a number, mostly from 0 to 1, and the score is their weighted sum.
`python -m benchmarks.bug_reports --fit` finds the weights.
"""

import sqlite3
from collections import Counter
from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from atlas_memory.languages import dotted_parts
from atlas_memory.search import phrases
from atlas_memory.search.clues import Clues, meaningful_terms
from atlas_memory.search.postings import NAME, SCOPE, Floats, Hits, Integers, Mask, Postings
from atlas_memory.search.semantic import Neighbours
from atlas_memory.search.structure import Structure
from atlas_memory.storage import keywords
from atlas_memory.storage.keywords import SUPPORTING

POOL = 200  # the best by the other signals, whose phrases and vectors are then compared
FIELD_WEIGHTS = (3.0, 0.5, 1.0, 1.0)  # name, scope, summary, text
SATURATION, LENGTH = 1.2, 0.75  # BM25's k1 and b
QUERY_SATURATION = 4.0  # k3

# By keyword alone, and with vectors.
WEIGHTS = {
    "words": (4.1, 3.8),  # BM25 of the whole report
    "title": (2.2, 1.1),  # BM25 of its title
    "name": (0.6, 0.0),  # BM25 in the name alone
    "scope": (2.2, 1.8),  # in the path and class alone
    "file title": (2.4, 2.1),  # the title against the whole file
    "named": (0.6, 0.8),  # written as code
    "named in title": (1.5, 1.0),
    "named with owner": (2.8, 2.7),  # as in `QuerySet.filter`
    "frame": (0.5, 0.6),  # in a traceback
    "path": (1.7, 1.8),  # its file is given
    "named in file": (0.3, 0.3),
    "called by named": (0.8, 0.6),
    "called by best": (1.9, 1.6),  # by the best matches in words
    "function": (5.1, 4.6),
    "nested": (-6.5, -5.9),  # the function around it stands for it
    "lines": (0.7, 0.8),  # the logarithm of its length
    "terms": (-0.6, -0.6),  # the same in terms, which offsets long docstrings
    "supporting": (-2.5, -2.7),  # tests, docs and the like
    "phrases": (0.7, 0.6),
    "message": (1.6, 2.0),  # phrases of an error message
    "meaning": (0.0, 6.7),  # the cosine of the vectors
    "note": (2.0, 2.0),  # set by hand: the reports have no notes
}

Signals = dict[str, Floats]


def rank(
    connection: sqlite3.Connection,
    clues: Clues,
    graph: Structure,
    allowed: Mask,
    neighbours: Neighbours | None,
    notes: Mapping[str, str],
) -> list[int]:
    """The allowed keys that match at all, best first."""
    keys, signals = pooled(connection, clues, graph, allowed, neighbours, notes)
    order = np.argsort(-_score(signals, hybrid=neighbours is not None), kind="stable")
    return [*keys[order].tolist(), *keys[POOL:].tolist()]


def pooled(
    connection: sqlite3.Connection,
    clues: Clues,
    graph: Structure,
    allowed: Mask,
    neighbours: Neighbours | None,
    notes: Mapping[str, str],
) -> tuple[Integers, Signals]:
    """The keys in a first order, and all signals for those at its start."""
    code, wide = graph.code, wide_signals(clues, graph)
    wide["note"] = _noted(connection, clues, code, notes)
    keys = np.flatnonzero(allowed & (wide["words"] + wide["note"] + wide["called by named"] > 0))
    keys = keys[np.lexsort((code.digests[keys], -_score(wide, hybrid=False)[keys]))]
    signals = {name: values[keys[:POOL]] for name, values in wide.items()}
    return keys, signals | close_signals(connection, clues, code, keys[:POOL], neighbours)


def wide_signals(clues: Clues, graph: Structure) -> Signals:
    """Those that arrays give for all entities at once."""
    code, terms = graph.code, list(clues.terms)
    hits, size = code.find(terms), len(code.lengths)
    counts = np.array([clues.terms[term] for term in terms], np.float64)
    weights = np.stack([counts / (counts + QUERY_SATURATION), [term in clues.title_terms for term in terms]])

    def in_field(field: int) -> Floats:
        own = Hits(*(column[hits.field == field] for column in hits))
        return _bm25(own, weights[:1], np.arange(size), np.ones(size, np.int64))[0]

    words, title = _bm25(hits, weights, graph.outermost, code.lengths)
    [file_title] = _bm25(hits, weights[1:], graph.file, code.lengths)
    named, in_title, qualified = _named(clues, graph)
    frames, paths = _places(clues, graph)
    supporting, is_function = code.having(SUPPORTING), graph.is_a("function")
    pointed_at = ~supporting * (named + in_title + qualified + frames)
    return {
        "words": words,
        "title": title,
        "name": in_field(NAME),
        "scope": in_field(SCOPE),
        "file title": file_title,
        "named": named,
        "named in title": in_title,
        "named with owner": qualified,
        "frame": frames,
        "path": paths[graph.file],
        "named in file": np.log1p(np.bincount(graph.file, pointed_at, size))[graph.file],
        "called by named": np.sqrt(graph.to_callees(pointed_at)),
        "called by best": np.sqrt(graph.to_callees(~supporting * ((words + title) / 2) ** 4)),
        "function": 1.0 * is_function,
        "nested": 1.0 * (graph.outermost != np.arange(size)),
        "lines": np.log(graph.lines) * is_function,
        "terms": np.log1p(code.lengths) * is_function,
        "supporting": 1.0 * supporting,
    }


def close_signals(
    connection: sqlite3.Connection,
    clues: Clues,
    code: Postings,
    pool: Integers,
    neighbours: Neighbours | None,
) -> Signals:
    """Those that take a look at each entity, for the keys of the pool."""
    shared = phrases.shared(connection, clues.pairs, pool.tolist())
    signals = {
        "phrases": phrases.scores(shared),
        "message": phrases.scores([pairs & clues.message_pairs for pairs in shared]),
    }
    if neighbours:
        digests = code.digests[pool].tolist()
        similarities = neighbours.similarities(connection, digests)
        signals["meaning"] = np.array([similarities.get(digest, 0.0) for digest in digests])
    return signals


def _score(signals: Mapping[str, Floats], *, hybrid: bool) -> Floats:
    total: Floats = np.sum([WEIGHTS[name][hybrid] * values for name, values in signals.items()], axis=0)
    return total


def _bm25(hits: Hits, weights: Floats, group: Integers, lengths: Integers) -> list[Floats]:
    """For each row of term weights, the score of each key's group over the best. Group 0 is none."""
    size = len(group)
    pairs, place = np.unique(hits.lookup * size + group[hits.key], return_inverse=True)
    count = np.bincount(place, np.array(FIELD_WEIGHTS)[hits.field])
    term, document = np.divmod(pairs, size)
    length = np.bincount(group, lengths, size)
    length[0] = 0
    documents = int(np.count_nonzero(length)) or 1
    frequency = np.bincount(term)
    rarity = np.log1p(np.maximum(documents - frequency + 0.5, 0) / (frequency + 0.5))
    norm = SATURATION * (1 - LENGTH + LENGTH * length * documents / (float(length.sum()) or 1))
    each = rarity[term] * count / (count + norm[document]) * (document > 0)
    scores = (np.bincount(document, each * row[term], size) for row in weights)
    return [row[group] / (row.max() or 1) for row in scores]


def _named(clues: Clues, graph: Structure) -> tuple[Floats, Floats, Floats]:
    """The definitions that are written as code, that the title spells, and that come with their owners.

    Namesakes share a mention.
    """
    named, in_title, qualified = np.zeros((3, len(graph.file)))
    times = Counter[str]()
    for parts, count in clues.names.items():
        times.update(dict.fromkeys(parts, count))
        for owner, name in pairwise(parts):
            qualified[
                [
                    key
                    for key in graph.named.get(name, ())
                    if dotted_parts(graph.ids[key])[-2:] == [owner, name]
                ]
            ] = 1
    for name, count in times.items():
        if keys := graph.named.get(name):
            named[keys] = len(keys) ** -0.5 * count / (count + 1)
    for word in clues.title_words:
        if keys := graph.named.get(word):
            in_title[keys] = len(keys) ** -0.5 * (0.5 if word.isalpha() and word.islower() else 1)
    return named, in_title, qualified


def _noted(connection: sqlite3.Connection, clues: Clues, code: Postings, notes: Mapping[str, str]) -> Floats:
    """The share of the phrases in an entity's notes that the report has too."""
    shares = np.zeros(len(code.lengths))
    for id, key in keywords.keys_of(connection, notes).items():
        pairs = set(pairwise(meaningful_terms(notes[id])))
        shares[key] = len(pairs & clues.pairs) / (len(pairs) + 1)
    return np.sqrt(shares)


def _places(clues: Clues, graph: Structure) -> tuple[Floats, Floats]:
    """The functions in a traceback, the innermost most, and the files whose paths are given."""
    frames, paths = np.zeros((2, len(graph.file)))
    files = {path: file for path in clues.paths if (file := graph.file_at(dotted_parts(path)))}
    paths[list(files.values())] = len(files) ** -0.5 if files else 0
    own = [(files[path], name) for path, name in clues.frames if path in files]
    for depth, (file, name) in reversed(list(enumerate(own))):
        keys = [key for key in graph.named.get(name, ()) if graph.file[key] == file]
        frames[graph.outermost[keys]] = 1 / (1 + depth)
    return frames, paths
