"""Which documents hold a term, and in which field: the stored postings as one sorted array in memory."""

import sqlite3
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, filterfalse
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from atlas_memory.storage import keywords

Integers: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]

FIELDS = NAME, SCOPE, SUMMARY, TEXT = range(4)

# A posting is one integer, so that it sorts by the number of its term, then by key, then by field.
_FIELD_BITS, _KEY_BITS = 2, 34
_TERM_SHIFT = _KEY_BITS + _FIELD_BITS


class Hits(NamedTuple):
    """One entry for each occurrence of what was looked up."""

    lookup: Integers  # its place among the lookups
    key: Integers
    field: Integers


def _zeros(size: int = 0) -> Integers:
    return np.zeros(size, np.int64)


@dataclass(frozen=True, eq=False)
class Postings:
    """Never changed, so that threads which read different states of the index can each hold their own.

    A lookup is a term, or a prefix that ends in `*`.
    """

    lengths: Integers = field(default_factory=_zeros)  # by key: how many terms. 0 if it is not in use
    digests: Integers = field(default_factory=_zeros)  # by key
    size: int = 0  # how many documents
    _postings: Integers = field(default_factory=_zeros)
    _numbers: dict[str, int] = field(default_factory=dict)  # with terms that no document has any more
    _alphabetical: list[str] = field(default_factory=list)
    _starts: Integers = field(default_factory=lambda: _zeros(1))  # by number: where its postings start
    _frequencies: Integers = field(default_factory=_zeros)  # by number
    _versions: dict[int, int] = field(default_factory=dict)

    def updated(self, connection: sqlite3.Connection) -> Self:
        """The postings as this connection sees them. Only the blocks that differ are read."""
        versions = keywords.versions(connection)
        if versions == self._versions:
            return self
        outdated = [number for number, version in self._versions.items() if versions.get(number) != version]
        dropped = np.isin(np.arange(len(self.lengths)) // keywords.KEYS_PER_BLOCK, outdated)
        fresh = [number for number, version in versions.items() if self._versions.get(number) != version]
        blocks = (keywords.block(connection, number) for number in fresh)
        return replace(self.with_blocks(blocks, dropped), _versions=versions)

    def with_blocks(self, blocks: Iterable[keywords.Block], dropped: Mask | None = None) -> Self:
        """These postings and those of the blocks, without those of the dropped keys."""
        numbers = self._numbers.copy()
        added, keys, digests = [_zeros()], [_zeros()], [_zeros()]
        for block in blocks:
            added.append(_unpack(block, numbers))
            keys.append(np.frombuffer(block.keys, np.int64))
            digests.append(np.frombuffer(block.digests, np.int64))
        kept = self._postings if dropped is None else self._postings[~dropped[_key(self._postings)]]
        postings = np.concatenate([kept, *added])
        postings[len(kept) :].sort()
        postings.sort(kind="stable")  # merges two sorted runs in one pass

        lengths = np.bincount(_key(postings), minlength=np.concatenate(keys).max(initial=0) + 1)
        by_key = np.resize(self.digests, len(lengths))
        by_key[np.concatenate(keys)] = np.concatenate(digests)
        starts = np.searchsorted(postings, np.arange(len(numbers) + 1, dtype=np.int64) << _TERM_SHIFT)
        repeats = postings[1:][np.diff(postings >> _FIELD_BITS) == 0]  # of a term within a document
        return replace(
            self,
            lengths=lengths,
            digests=by_key,
            size=int(np.count_nonzero(lengths)),
            _postings=postings,
            _numbers=numbers,
            _alphabetical=sorted([*self._alphabetical, *list(numbers)[len(self._numbers) :]]),
            _starts=starts,
            _frequencies=np.diff(starts) - np.bincount(repeats >> _TERM_SHIFT, minlength=len(numbers)),
        )

    def find(self, lookups: Sequence[str], among: Mask | None = None) -> Hits:
        """Every occurrence of the lookups, or only those in the keys that `among` marks."""
        matched = [self._numbers_of(lookup) for lookup in lookups]
        numbers = np.array([number for each in matched for number in each], np.int64)
        starts, ends = self._starts[numbers], self._starts[numbers + 1]
        runs = [self._postings[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
        postings = np.concatenate([_zeros(), *runs])
        places = np.arange(len(lookups), dtype=np.int64).repeat(list(map(len, matched)))  # of each run
        if among is None:
            places = places.repeat(ends - starts)
        else:
            wanted = np.flatnonzero(among[_key(postings)])
            postings, places = (
                postings[wanted],
                places[(ends - starts).cumsum().searchsorted(wanted, "right")],
            )
        return Hits(places, _key(postings), postings & ((1 << _FIELD_BITS) - 1))

    def having(self, lookup: str) -> Mask:
        """By key, whether a document matches."""
        found = np.zeros(len(self.lengths), np.bool_)
        found[self.find([lookup]).key] = True
        return found

    def having_all(self, lookups: Sequence[str]) -> list[int]:
        """The keys of the documents that match each of them. None for no lookup."""
        return np.flatnonzero(np.all([*map(self.having, lookups)], axis=0)).tolist() if lookups else []

    def frequency(self, lookup: str) -> int:
        """How many documents match."""
        numbers = self._numbers_of(lookup)
        if len(numbers) > 1:
            return int(np.count_nonzero(self.having(lookup)))
        return int(self._frequencies[numbers[0]]) if numbers else 0

    def terms_starting(self, prefix: str) -> list[str]:
        return [term for term in self._starting(prefix) if self._frequencies[self._numbers[term]]]

    def _numbers_of(self, lookup: str) -> list[int]:
        if lookup.endswith("*"):
            return list(map(self._numbers.__getitem__, self._starting(lookup[:-1])))
        return [self._numbers[lookup]] if lookup in self._numbers else []

    def _starting(self, prefix: str) -> list[str]:
        terms = self._alphabetical
        return terms[bisect_left(terms, prefix) : bisect_left(terms, f"{prefix}\U0010ffff")]


def _unpack(block: keywords.Block, numbers: dict[str, int]) -> Integers:
    """A block's postings. Its new terms are added to `numbers`."""
    terms = block.terms.split()
    numbers.update(zip(filterfalse(numbers.__contains__, terms), count(len(numbers))))
    renumbered = np.fromiter(map(numbers.__getitem__, terms), np.int64, len(terms))
    fields = np.frombuffer(block.keys, np.int64)[:, None] << _FIELD_BITS | np.array(FIELDS)
    places = fields.ravel().repeat(np.frombuffer(block.lengths, np.uint32))
    postings: Integers = renumbered[np.frombuffer(block.numbers, np.uint32)] << _TERM_SHIFT | places
    return postings


def _key(postings: Integers) -> Integers:
    keys = postings >> _FIELD_BITS
    keys &= (1 << _KEY_BITS) - 1  # in place, since the array can be large
    return keys
