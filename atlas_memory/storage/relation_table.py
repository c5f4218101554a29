"""All relations at once, for a reader that would otherwise ask for them entity by entity."""

import sqlite3
from collections.abc import Iterator

from atlas_memory.model import Confidence, RelationType
from atlas_memory.storage.index import RELATION_COLUMNS, RELATIONS

# The ids at its ends, its type, its confidence, its line, its cell and its further sites.
Row = tuple[str, str, RelationType, Confidence, int | None, int | None, str | None]


def size(connection: sqlite3.Connection) -> tuple[int, int]:
    """How many relations there are, and how many bytes the ids of all entities take."""
    query = "SELECT (SELECT count(*) FROM relations), total(length(CAST(id AS BLOB))) FROM entities"
    relations, id_bytes = connection.execute(query).fetchone()
    return relations, int(id_bytes)


def entity_ids(connection: sqlite3.Connection) -> list[str]:
    return [id for (id,) in connection.execute("SELECT id FROM entities")]


def rows(connection: sqlite3.Connection) -> Iterator[Row]:
    """In the order in which `Index.relations` lists them."""
    query = f"SELECT {RELATION_COLUMNS}, relations.cell, more_sites FROM {RELATIONS} ORDER BY 3, 1, 6, 5, 2"
    return connection.execute(query)
