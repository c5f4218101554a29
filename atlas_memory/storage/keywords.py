"""The full-text index of entities, and the passage of each that is embedded."""

import hashlib
import sqlite3
from collections.abc import Iterable

# Terms arrive split and stemmed, so the cheapest tokenizer will do. `=` starts a whole name.
SCHEMA = """
CREATE VIRTUAL TABLE keywords USING fts5(name, scope, summary, text, tokenize = "ascii tokenchars '='");
CREATE VIRTUAL TABLE vocabulary USING fts5vocab(keywords, row);
CREATE TABLE passages (key INTEGER PRIMARY KEY, digest INTEGER NOT NULL, text TEXT NOT NULL);
CREATE INDEX passages_by_digest ON passages (digest);
"""


def insert(connection: sqlite3.Connection, rows: Iterable[tuple[int, tuple[str, ...]]]) -> None:
    """Add the document of each entity key."""
    documents = list(rows)
    connection.executemany(
        "INSERT INTO keywords (rowid, name, scope, summary, text) VALUES (?, ?, ?, ?, ?)",
        ((key, *document[:-1]) for key, document in documents),
    )
    connection.executemany(
        "INSERT INTO passages VALUES (?, ?, ?)",
        ((key, _digest(document[-1]), document[-1]) for key, document in documents),
    )


def delete(connection: sqlite3.Connection, keys: Iterable[int]) -> None:
    rows = [(key,) for key in keys]
    connection.executemany("DELETE FROM keywords WHERE rowid = ?", rows)
    connection.executemany("DELETE FROM passages WHERE key = ?", rows)


def _digest(passage: str) -> int:
    return int.from_bytes(hashlib.blake2b(passage.encode(), digest_size=8).digest(), signed=True)
