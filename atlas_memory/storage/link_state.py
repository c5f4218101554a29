"""Storage for linking: the facts of each file, and each language's state."""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from functools import partial

from atlas_memory.languages.base import DamagedError, Stored

SCHEMA = """
CREATE TABLE facts (path TEXT PRIMARY KEY, language TEXT NOT NULL, data BLOB NOT NULL);
CREATE INDEX facts_by_language ON facts (language, path);
CREATE TABLE link_state (language TEXT, key TEXT, data BLOB NOT NULL, PRIMARY KEY (language, key));
"""
COMPRESSION = 1  # State is mostly ids, which even the quickest level packs well.


def paths(connection: sqlite3.Connection, language: str) -> frozenset[str]:
    """The files that have facts."""
    return frozenset(
        path for (path,) in connection.execute("SELECT path FROM facts WHERE language = ?", (language,))
    )


def facts(connection: sqlite3.Connection, language: str, paths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    query = "SELECT path, data FROM facts WHERE +language = ? AND path IN (SELECT value FROM json_each(?))"
    return connection.execute(query, (language, json.dumps(list(paths))))


def stored(connection: sqlite3.Connection, language: str) -> Stored:
    return Stored(
        lambda path: dict(facts(connection, language, [path])).get(path), partial(_read, connection, language)
    )


def _read(connection: sqlite3.Connection, language: str, key: str) -> bytes | None:
    query = "SELECT data FROM link_state WHERE language = ? AND key = ?"
    row = connection.execute(query, (language, key)).fetchone()
    try:
        return zlib.decompress(row[0]) if row else None
    except zlib.error as error:
        raise DamagedError from error


def write(connection: sqlite3.Connection, language: str, key: str, data: bytes) -> None:
    row = language, key, zlib.compress(data, COMPRESSION)
    connection.execute("REPLACE INTO link_state VALUES (?, ?, ?)", row)


def clear(connection: sqlite3.Connection, language: str) -> None:
    connection.execute("DELETE FROM link_state WHERE language = ?", (language,))
