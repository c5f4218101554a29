"""The relations that are given only when asked for, and the calls that could not be placed.

Their targets need not be entities: an attribute of instances, a library's function. There are more of
them than of all other relations, so each row holds all that one file has for one target.
"""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from atlas_memory.languages.base import Links, Site
from atlas_memory.model import Relation, RelationType, ids

FLOWS: tuple[RelationType, ...] = ("reads", "writes")
_HAS_FLOWS = "(" + " OR ".join(f"""instr(data, ',"{type}",')""" for type in FLOWS) + ")"
SCHEMA = f"""
CREATE TABLE refs (
    file INTEGER NOT NULL,  -- the key of its entity
    target TEXT NOT NULL,
    data TEXT NOT NULL,  -- JSON: for each, the qualified name of its source, its type, confidence and sites
    PRIMARY KEY (file, target)
) WITHOUT ROWID;
CREATE INDEX refs_by_target ON refs (target);
CREATE INDEX refs_with_flows ON refs (file) WHERE {_HAS_FLOWS};
"""
UNPLACED = "?"  # starts the target of the calls of a name that could not be placed
_SELECT = "SELECT id, target, data FROM refs JOIN entities ON key = file"
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def save(connection: sqlite3.Connection, file: int, links: Links) -> None:
    """Make these the references of a file, writing only the rows that differ."""
    rows: defaultdict[str, list[Any]] = defaultdict(list)
    for (start, target, type), (confidence, sites) in links.references.items():
        rows[target].append((ids.qualified_name_of(start), type, confidence, sites))
    wanted = {(file, target, _encode(sorted(row))) for target, row in rows.items()}
    wanted |= {(file, UNPLACED + name, _encode(sites)) for name, sites in links.unplaced.items()}
    stored = set(connection.execute("SELECT * FROM refs WHERE file = ?", (file,)))
    connection.executemany(
        "DELETE FROM refs WHERE file = ? AND target = ?", [row[:2] for row in stored - wanted]
    )
    connection.executemany("INSERT INTO refs VALUES (?, ?, ?)", sorted(wanted - stored))


def to(connection: sqlite3.Connection, target: str) -> list[Relation]:
    return list(_relations(connection.execute(f"{_SELECT} WHERE target = ?", (target,))))


def to_any_starting(connection: sqlite3.Connection, start: str) -> list[Relation]:
    rows = connection.execute(f"{_SELECT} WHERE target >= ?1 AND target < ?1 || char(1114111)", (start,))
    return list(_relations(rows))


def starting_at(connection: sqlite3.Connection, id: str) -> list[Relation]:
    rows = connection.execute(f"{_SELECT} WHERE id = ?", (ids.path_of(id),))
    return [relation for relation in _relations(rows) if relation.from_id == id]


def flows(connection: sqlite3.Connection) -> list[Relation]:
    """All reads and writes of files."""
    rows = connection.execute(f"{_SELECT} WHERE {_HAS_FLOWS} ORDER BY file")
    found = (relation for relation in _relations(rows) if relation.type in FLOWS)
    return sorted(found, key=lambda each: (each.from_id, each.to_id, each.type))


def everything(connection: sqlite3.Connection) -> Iterator[tuple[str, str, RelationType]]:
    """From, to and type."""
    for path, target, data in connection.execute(_SELECT):
        if not target.startswith(UNPLACED):
            yield from ((ids.join(path, name), target, type) for name, type, _, _ in json.loads(data))


def unplaced(connection: sqlite3.Connection, name: str) -> list[tuple[str, Site]]:
    """Where something of this name is called that could not be placed: the path and the site."""
    rows = connection.execute(f"{_SELECT} WHERE target = ? ORDER BY id", (UNPLACED + name,))
    return [(path, (cell, line)) for path, _, data in rows for cell, line in json.loads(data)]


def targets_ending(connection: sqlite3.Connection, ending: str) -> list[str]:
    query = f"""SELECT DISTINCT target FROM refs
                WHERE substr(target, -length(?1)) = ?1 AND NOT {_HAS_FLOWS} ORDER BY target"""
    return [target for (target,) in connection.execute(query, (ending,))]


def outside_targets(connection: sqlite3.Connection) -> list[str]:
    """Those that are no definition of the project, such as a library's functions."""
    query = "SELECT DISTINCT target FROM refs WHERE target >= 'A' AND NOT instr(target, ?)"
    return [target for (target,) in connection.execute(query, (ids.SEPARATOR,))]


def exists(connection: sqlite3.Connection, target: str) -> bool:
    return connection.execute("SELECT 1 FROM refs WHERE target = ?", (target,)).fetchone() is not None


def _relations(rows: Iterable[tuple[str, str, str]]) -> Iterator[Relation]:
    for path, target, data in rows:
        if not target.startswith(UNPLACED):
            for name, type, confidence, sites in json.loads(data):
                yield Relation.at(ids.join(path, name), target, type, confidence, sites)
