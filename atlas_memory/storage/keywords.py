"""The full-text index of entities, and the passage of each that is embedded."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from atlas_memory.model import EntityType

SUPPORTING = "=="  # a term in the scope of tests, examples and the like
MOST_REFERENCES = 50  # counting stops here
BM25 = "bm25(keywords, 8, 2, 4, 1)"  # only picks the candidates, which search/ranking.py then orders

# Terms arrive split and stemmed, so the cheapest tokenizer will do. `=` starts a whole name.
SCHEMA = """
CREATE VIRTUAL TABLE keywords USING fts5(name, scope, summary, text, tokenize = "ascii tokenchars '='");
CREATE VIRTUAL TABLE vocabulary USING fts5vocab(keywords, row);
CREATE TABLE passages (key INTEGER PRIMARY KEY, digest INTEGER NOT NULL, text TEXT NOT NULL);
CREATE INDEX passages_by_digest ON passages (digest);
"""


class Candidate(NamedTuple):
    """What ranking knows of an entity. Each field of terms has a space at both ends."""

    key: int
    id: str
    name: str
    type: EntityType
    external: bool = False
    lines: int = 0
    references: int = 0
    digest: int = 0
    name_terms: str = " "
    scope_terms: str = " "
    summary_terms: str = " "
    text_terms: str = " "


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


def matching(
    connection: sqlite3.Connection, terms: Iterable[str], type: EntityType | None, *, supporting: bool
) -> list[int]:
    """Keys of the supporting code, or else of the rest, with any of the terms, best first.

    A term that ends in `*` is a prefix.
    """
    expression = f'({_any(terms)}) {"AND" if supporting else "NOT"} "{SUPPORTING}"'
    of_type = "AND (SELECT type FROM entities WHERE key = keywords.rowid) = :type" if type else ""
    query = f"SELECT rowid FROM keywords WHERE keywords MATCH :expression {of_type} ORDER BY {BM25}"
    return [key for (key,) in connection.execute(query, {"expression": expression, "type": type})]


def namesakes(connection: sqlite3.Connection, whole_name: str, type: EntityType | None) -> dict[int, str]:
    """The id of each entity that has this whole name, by key."""
    query = """SELECT key, id FROM keywords JOIN entities ON key = keywords.rowid
        WHERE keywords MATCH ? AND type = coalesce(?, type)"""
    return dict(connection.execute(query, (_any([whole_name]), type)))


def keys_of(connection: sqlite3.Connection, ids: Iterable[str]) -> dict[str, int]:
    query = "SELECT id, key FROM entities WHERE id IN (SELECT value FROM json_each(?))"
    return dict(connection.execute(query, (json.dumps(list(ids)),)))


def candidates(connection: sqlite3.Connection, keys: Iterable[int]) -> list[Candidate]:
    query = """
        SELECT key, id, entities.name, type, path IS NULL, coalesce(line_end - line_start + 1, 0),
            (SELECT count(*) FROM (
                SELECT 1 FROM relations WHERE to_key = key AND relations.type != 'depends_on' LIMIT ?
            )),
            passages.digest, ' ' || keywords.name || ' ', ' ' || scope || ' ', ' ' || summary || ' ',
            ' ' || keywords.text || ' '
        FROM entities CROSS JOIN passages USING (key) CROSS JOIN keywords ON keywords.rowid = key
        WHERE key IN (SELECT value FROM json_each(?))
    """
    return list(map(Candidate._make, connection.execute(query, (MOST_REFERENCES, json.dumps(list(keys))))))


def size(connection: sqlite3.Connection) -> int:
    return int(connection.execute("SELECT count(*) FROM passages").fetchone()[0])


def frequency(connection: sqlite3.Connection, term: str) -> int:
    """How many entities have a term, or a prefix that ends in `*`."""
    query = "SELECT count(*) FROM keywords WHERE keywords MATCH ?"
    return int(connection.execute(query, (_any([term]),)).fetchone()[0])


def terms_starting(connection: sqlite3.Connection, prefix: str) -> list[str]:
    query = "SELECT term FROM vocabulary WHERE term >= ? AND term <= ?"
    return [term for (term,) in connection.execute(query, (prefix, f"{prefix}\U0010ffff"))]


def _any(terms: Iterable[str]) -> str:
    """Terms hold no quotation marks, so quoting them keeps FTS5's operators out."""
    return " OR ".join(f'"{term[:-1]}"*' if term.endswith("*") else f'"{term}"' for term in terms) or '""'


def _digest(passage: str) -> int:
    return int.from_bytes(hashlib.blake2b(passage.encode(), digest_size=8).digest(), signed=True)
