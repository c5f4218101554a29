"""Entities by the files in which they lie."""

import json
import sqlite3
from collections.abc import Iterable

from atlas_memory.model import Entity
from atlas_memory.storage.index import ENTITY_COLUMNS


def entities_in(connection: sqlite3.Connection, path: str) -> list[Entity]:
    """In the order of the source, each before what it holds."""
    query = f"SELECT {ENTITY_COLUMNS} FROM entities WHERE path = ? ORDER BY cell, line_start, -line_end, id"
    return [Entity(*row) for row in connection.execute(query, (path,))]


def keys_in(connection: sqlite3.Connection, paths: Iterable[str]) -> list[int]:
    query = "SELECT key FROM entities WHERE path IN (SELECT value FROM json_each(?))"
    return [key for (key,) in connection.execute(query, (json.dumps(list(paths)),))]


def paths(connection: sqlite3.Connection) -> list[str]:
    return [path for (path,) in connection.execute("SELECT path FROM files WHERE status != 'skipped'")]
