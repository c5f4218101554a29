"""The terms of each entity, their postings, and the passage of each entity that is embedded.

Postings are packed into arrays, one row for each block of neighbouring keys. A change empties its block's
row, and `flush` packs it again from the terms, so no history is left in it. Writing needs no NumPy.
"""

import hashlib
import json
import sqlite3
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count
from typing import NamedTuple

from atlas_memory.model import EntityType

SUPPORTING = "=="  # a term in the scope of tests, examples and the like
OF_TYPE = "#"  # with the entity's type, a term in its scope
MOST_REFERENCES = 50  # counting stops here
KEYS_PER_BLOCK = 128  # an edit packs a whole block again, and a new process reads every block

SCHEMA = f"""
CREATE TABLE keywords (key INTEGER PRIMARY KEY, name TEXT, scope TEXT, summary TEXT, text TEXT);
CREATE TABLE postings (
    block INTEGER PRIMARY KEY,  -- of {KEYS_PER_BLOCK} keys
    version INTEGER NOT NULL DEFAULT (random()),  -- so that not even a rebuilt index repeats one
    terms TEXT, numbers BLOB, lengths BLOB, keys BLOB, digests BLOB  -- null until packed
);
CREATE INDEX postings_by_version ON postings (version);
CREATE INDEX postings_to_pack ON postings (block) WHERE terms IS NULL;
CREATE TABLE passages (key INTEGER PRIMARY KEY, digest INTEGER NOT NULL, text TEXT NOT NULL);
CREATE INDEX passages_by_digest ON passages (digest);
"""


class Block(NamedTuple):
    """The postings of some documents, in the order of the documents and their fields."""

    terms: str  # each once, separated by spaces
    numbers: bytes  # uint32 for each posting: which of those terms it is
    lengths: bytes  # uint32 for each field of each document: how many postings it has
    keys: bytes  # int64 for each document
    digests: bytes  # int64 for each document


class Candidate(NamedTuple):
    """What ranking knows of an entity, besides its postings."""

    key: int
    id: str
    name: str
    type: EntityType
    external: bool = False
    lines: int = 0
    references: int = 0
    digest: int = 0
    name_terms: str = ""
    scope_terms: str = ""
    summary_length: int = 0  # in characters of terms, with a space at each end
    text_length: int = 0


def insert(connection: sqlite3.Connection, rows: Iterable[tuple[int, tuple[str, ...]]]) -> None:
    """Add the document of each entity key."""
    documents = list(rows)
    connection.executemany(
        "INSERT INTO keywords VALUES (?, ?, ?, ?, ?)", ((key, *document[:-1]) for key, document in documents)
    )
    connection.executemany(
        "INSERT INTO passages VALUES (?, ?, ?)",
        ((key, _digest(document[-1]), document[-1]) for key, document in documents),
    )
    _empty_blocks(connection, (key for key, _ in documents))


def delete(connection: sqlite3.Connection, keys: Iterable[int]) -> None:
    rows = [(key,) for key in keys]
    connection.executemany("DELETE FROM keywords WHERE key = ?", rows)
    connection.executemany("DELETE FROM passages WHERE key = ?", rows)
    _empty_blocks(connection, (key for (key,) in rows))


def flush(connection: sqlite3.Connection) -> None:
    """Pack the blocks that have changed. Until then, each reader packs them for itself."""
    for (number,) in connection.execute("SELECT block FROM postings WHERE terms IS NULL").fetchall():
        if (packed := _pack_stored(connection, number)).keys:
            query = "UPDATE postings SET (terms, numbers, lengths, keys, digests) = (?, ?, ?, ?, ?)"
            connection.execute(f"{query} WHERE block = ?", (*packed, number))
        else:
            connection.execute("DELETE FROM postings WHERE block = ?", (number,))


def versions(connection: sqlite3.Connection) -> dict[int, int]:
    """For each block, a number that changes with it."""
    return dict(connection.execute("SELECT block, version FROM postings"))


def block(connection: sqlite3.Connection, number: int) -> Block:
    query = "SELECT terms, numbers, lengths, keys, digests FROM postings WHERE block = ? AND terms NOT NULL"
    row = connection.execute(query, (number,)).fetchone()
    return Block._make(row) if row else _pack_stored(connection, number)


def pack(documents: Sequence[tuple[int, int, Sequence[str]]]) -> Block:
    """Each document is a key, a digest, and the spaced terms of each field."""
    fields = [field.split() for _, _, document in documents for field in document]
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    postings = list(map(numbers.__getitem__, chain.from_iterable(fields)))
    return Block(
        " ".join(numbers),
        array("I", postings).tobytes(),
        array("I", map(len, fields)).tobytes(),
        array("q", [key for key, _, _ in documents]).tobytes(),
        array("q", [digest for _, digest, _ in documents]).tobytes(),
    )


def ids_of(connection: sqlite3.Connection, keys: Iterable[int]) -> dict[int, str]:
    query = "SELECT key, id FROM entities WHERE key IN (SELECT value FROM json_each(?))"
    return dict(connection.execute(query, (json.dumps(list(keys)),)))


def keys_of(connection: sqlite3.Connection, ids: Iterable[str]) -> dict[str, int]:
    query = "SELECT id, key FROM entities WHERE id IN (SELECT value FROM json_each(?))"
    return dict(connection.execute(query, (json.dumps(list(ids)),)))


def texts(connection: sqlite3.Connection, keys: Iterable[int]) -> dict[int, str]:
    """The terms of each entity's own source, in its order."""
    query = "SELECT key, text FROM keywords WHERE key IN (SELECT value FROM json_each(?))"
    return dict(connection.execute(query, (json.dumps(list(keys)),)))


def candidates(connection: sqlite3.Connection, keys: Iterable[int]) -> list[Candidate]:
    query = """
        SELECT key, id, entities.name, type, path IS NULL, coalesce(line_end - line_start + 1, 0),
            (SELECT count(*) FROM (
                SELECT 1 FROM relations WHERE to_key = key AND relations.type != 'depends_on' LIMIT ?
            )),
            passages.digest, keywords.name, scope, length(summary) + 2, length(keywords.text) + 2
        FROM entities CROSS JOIN passages USING (key) CROSS JOIN keywords USING (key)
        WHERE key IN (SELECT value FROM json_each(?))
    """
    return list(map(Candidate._make, connection.execute(query, (MOST_REFERENCES, json.dumps(list(keys))))))


def _empty_blocks(connection: sqlite3.Connection, keys: Iterable[int]) -> None:
    connection.executemany(
        "REPLACE INTO postings (block) VALUES (?)", {(key // KEYS_PER_BLOCK,) for key in keys}
    )


def _pack_stored(connection: sqlite3.Connection, number: int) -> Block:
    query = f"""
        SELECT key, passages.digest, keywords.name, scope || ' {OF_TYPE}' || type, summary, keywords.text
        FROM keywords CROSS JOIN passages USING (key) CROSS JOIN entities USING (key)
        WHERE key >= ? AND key < ?
    """
    rows = connection.execute(query, (number * KEYS_PER_BLOCK, (number + 1) * KEYS_PER_BLOCK))
    return pack([(row[0], row[1], row[2:]) for row in rows])


def _digest(passage: str) -> int:
    return int.from_bytes(hashlib.blake2b(passage.encode(), digest_size=8).digest(), signed=True)
