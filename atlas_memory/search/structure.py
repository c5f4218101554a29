"""The graph as arrays by key, over which a score can spread."""

import sqlite3
from collections import defaultdict

import numpy as np

from atlas_memory.languages import dotted_parts
from atlas_memory.model.kinds import ENTITY_KINDS, EntityType, RelationType
from atlas_memory.search.postings import Floats, Integers, Mask, Postings
from atlas_memory.storage import structure


class Structure:
    """Of one generation of the index, which has these postings. Key 0 is no entity, and stands for none."""

    def __init__(self, connection: sqlite3.Connection, code: Postings) -> None:
        self.code, self.generation, size = code, structure.generation(connection), len(code.lengths)
        self.ids: dict[int, str] = {}
        self.named: defaultdict[str, list[int]] = defaultdict(list)  # definitions, by name
        self.files_named: defaultdict[str, list[int]] = defaultdict(list)  # by their modules' last names
        self.lines: Floats = np.ones(size)
        self._types = np.full(size, -1)
        self.file: Integers = np.zeros(size, np.int64)
        rows = list(structure.entities(connection))
        files = {id: key for key, id, _, type, _, _ in rows if type == "file"}
        for key, id, name, type, _, _ in rows:
            self.ids[key] = id
            if type == "file":
                self.files_named[module_parts(id)[-1]].append(key)
            elif type != "module":
                self.named[name].append(key)
        keys, numbers = list(self.ids), {type: number for number, type in enumerate(ENTITY_KINDS)}
        self._types[keys] = [numbers[row[3]] for row in rows]
        self.file[keys] = [files.get(row[4] or "", 0) for row in rows]
        self.lines[keys] = [row[5] for row in rows]

        self._callers, self._callees = _edges(connection, "calls")
        holder, (members, holders) = np.zeros(size, np.int64), _edges(connection, "depends_on")
        holder[members] = holders
        self.outermost: Integers = np.arange(size)  # for a nested function, the function around it
        while (is_nested := self.is_a("function")[holder[self.outermost]]).any():
            self.outermost = np.where(is_nested, holder[self.outermost], self.outermost)

    def to_callees(self, scores: Floats) -> Floats:
        """What each entity gets of its callers' scores. Many calls at either end make each count less."""
        leaving, arriving = (np.bincount(keys)[keys] for keys in (self._callers, self._callees))
        shares = scores[self._callers] / np.sqrt(leaving * arriving)
        return np.bincount(self._callees, shares, len(scores)).astype(np.float64)

    def is_a(self, type: EntityType) -> Mask:
        found: Mask = np.equal(self._types, list(ENTITY_KINDS).index(type))
        return found

    def file_at(self, parts: list[str]) -> int | None:
        """The one file whose module ends most like these parts of a path or a dotted name."""
        parts = [part for part in parts if part != "__init__"]
        fits = defaultdict(list)
        for key in self.files_named.get(parts[-1], ()) if parts else ():
            own = module_parts(self.ids[key])
            pairs = zip(reversed(own), reversed(parts), strict=False)
            shared = next((count for count, (a, b) in enumerate(pairs) if a != b), None)
            # One must end in the other: `numpy/core/base.py` is not `pandas/core/base.py`.
            if shared is None or (own[0] == "src" and shared == len(own) - 1):
                fits[min(len(own), len(parts))].append(key)
        return best[0] if fits and len(best := fits[max(fits)]) == 1 else None


def _edges(connection: sqlite3.Connection, type: RelationType) -> Integers:
    """Two rows: the keys at which they start, and those at which they end."""
    return np.array(structure.edges(connection, type), np.int64).reshape(-1, 2).T


def module_parts(path: str) -> list[str]:
    return [part for part in dotted_parts(path) if part != "__init__"] or [path]
