"""Every vector computed so far, by model and passage, so that no text is embedded twice.

A vector is stored as float32 values of unit length. A passage is known by the digest of its text.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress

from atlas_memory.model import EntityType

SPARE_VECTORS = 10_000  # of code that is gone, kept for when a branch comes back

SCHEMA = """
CREATE TABLE vectors (
    model TEXT NOT NULL, digest INTEGER NOT NULL, vector BLOB NOT NULL, UNIQUE (model, digest)
);
"""
_CACHED = "EXISTS (SELECT 1 FROM vectors WHERE model = ? AND vectors.digest = passages.digest)"


def progress(connection: sqlite3.Connection, model: str) -> tuple[int, int]:
    """How many distinct passages have a vector, and how many there are."""
    query = f"SELECT total({_CACHED}), count(*) FROM (SELECT DISTINCT digest FROM passages) passages"
    done, total = connection.execute(query, (model,)).fetchone()
    return int(done), total


def missing(connection: sqlite3.Connection, model: str) -> list[tuple[int, str]]:
    """Digest and text of each passage with no vector, by length, so that a batch needs little padding."""
    query = f"SELECT digest, text FROM passages WHERE NOT {_CACHED} GROUP BY digest ORDER BY length(text)"
    return connection.execute(query, (model,)).fetchall()


def current(connection: sqlite3.Connection, model: str) -> set[int]:
    """The digests of today's passages that have a vector."""
    query = f"SELECT digest FROM passages WHERE {_CACHED}"
    return {digest for (digest,) in connection.execute(query, (model,))}


def store(connection: sqlite3.Connection, model: str, vectors: Iterable[tuple[int, bytes]]) -> None:
    rows = ((model, digest, vector) for digest, vector in vectors)
    connection.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)


def copy(source: sqlite3.Connection, target: sqlite3.Connection) -> None:
    """Copy as many vectors as can be read from an index that may be damaged, or of another version."""
    target.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)", _readable(source))


def _readable(connection: sqlite3.Connection) -> Iterator[tuple[str, int, bytes]]:
    with suppress(sqlite3.DatabaseError):
        yield from connection.execute("SELECT model, digest, vector FROM vectors ORDER BY rowid")


def load(
    connection: sqlite3.Connection, model: str, digests: Iterable[int]
) -> dict[int, tuple[EntityType, bytes]]:
    """The type of entity and the vector for each digest that is still in use."""
    query = """
        SELECT passages.digest, type, vector FROM passages CROSS JOIN entities USING (key)
        CROSS JOIN vectors ON model = ? AND vectors.digest = passages.digest
        WHERE passages.digest IN (SELECT value FROM json_each(?))
    """
    rows = connection.execute(query, (model, json.dumps(list(digests))))
    return {digest: (type, vector) for digest, type, vector in rows}


def keys(connection: sqlite3.Connection, digests: Iterable[int]) -> list[int]:
    """The entities that have these passages, in the same order."""
    query = """SELECT passages.key FROM json_each(?) wanted CROSS JOIN passages ON digest = wanted.value
        ORDER BY wanted.key"""
    return [key for (key,) in connection.execute(query, (json.dumps(list(digests)),))]


def vector_bytes(connection: sqlite3.Connection, model: str) -> int | None:
    """The size of this model's vectors, if it has any."""
    row = connection.execute("SELECT length(vector) FROM vectors WHERE model = ?", (model,)).fetchone()
    return row[0] if row else None


def discard(connection: sqlite3.Connection, model: str) -> None:
    connection.execute("DELETE FROM vectors WHERE model = ?", (model,))


def prune(connection: sqlite3.Connection) -> None:
    """Drop the oldest vectors that no entity uses."""
    connection.execute(
        """DELETE FROM vectors WHERE rowid IN (
            SELECT rowid FROM vectors WHERE digest NOT IN (SELECT digest FROM passages)
            ORDER BY +rowid DESC LIMIT -1 OFFSET ?
        )""",
        (SPARE_VECTORS,),
    )
