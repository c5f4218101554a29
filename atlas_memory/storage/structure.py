"""The shape of the whole graph by key, for ranking with arrays."""

import sqlite3
from collections.abc import Iterator

from atlas_memory.model import EntityType, RelationType


def generation(connection: sqlite3.Connection) -> int:
    return int(connection.execute("SELECT value FROM state WHERE name = 'generation'").fetchone()[0])


def entities(connection: sqlite3.Connection) -> Iterator[tuple[int, str, str, EntityType, str | None, int]]:
    """Key, id, name, type, path and number of lines."""
    query = "SELECT key, id, name, type, path, coalesce(line_end - line_start + 1, 1) FROM entities"
    return connection.execute(query)


def edges(connection: sqlite3.Connection, type: RelationType) -> list[tuple[int, int]]:
    return connection.execute("SELECT from_key, to_key FROM relations WHERE type = ?", (type,)).fetchall()
