"""Phrases that a query shares with an entity's source, be it as words in a row or as one identifier."""

import math
import sqlite3
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from atlas_memory.search.postings import Floats
from atlas_memory.storage import keywords

Pair = tuple[str, str]  # of terms that follow each other


def shared(connection: sqlite3.Connection, pairs: set[Pair], keys: Sequence[int]) -> list[set[Pair]]:
    """For each key, which of these pairs its source has."""
    texts = keywords.texts(connection, keys)
    return [pairs.intersection(pairwise(texts.get(key, "").split())) for key in keys]


def scores(found: Sequence[set[Pair]]) -> Floats:
    """A pair counts the less, the more entities have it."""
    frequency = Counter(pair for pairs in found for pair in pairs)
    return np.log1p(
        [math.fsum(frequency[pair] ** -0.5 for pair in pairs) for pairs in found], dtype=np.float64
    )
