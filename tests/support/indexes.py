"""An indexer on its own, and all that an index holds in a form that can be compared."""

import tempfile
from collections import Counter
from contextlib import closing, contextmanager
from pathlib import Path

from atlas_memory.indexing.indexer import Indexer
from atlas_memory.search.postings import Postings
from atlas_memory.storage.index import Index

TABLES = {
    "files": "SELECT path, status, problem, unresolved FROM files",
    "entities": """
        SELECT id, type, entities.name, path, signature, docstring, line_start, line_end, cell,
            entities.digest, shape, keywords.name, scope, summary, keywords.text, passages.text
        FROM entities JOIN keywords USING (key) JOIN passages USING (key)
    """,
    "references": "SELECT id, target, data FROM refs JOIN entities ON key = file",
    "sites": "SELECT id, relations.cell, more_sites FROM relations JOIN entities ON key = from_key",
    "counts": """
        SELECT (SELECT count(*) FROM entities), (SELECT count(*) FROM relations),
            (SELECT count(*) FROM keywords), (SELECT count(*) FROM passages), (SELECT count(*) FROM facts)
    """,
}


@contextmanager
def opened(root, path, max_bytes=1_024_000, workers=1):
    with (
        closing(Index(path)) as index,
        closing(Indexer(index, root, max_bytes=max_bytes, workers=workers)) as it,
    ):
        yield index, it


def contents(index):
    with index.reading() as connection:
        tables = {name: set(connection.execute(query)) for name, query in TABLES.items()}
        return tables | {"relations": set(index.all_relations()), "postings": postings(connection)}


def postings(connection):
    """How often each term is in each field of each entity, as a new process would read it."""
    stored, ids = Postings().updated(connection), dict(connection.execute("SELECT key, id FROM entities"))
    terms = stored.terms_starting("")
    hits = zip(*(column.tolist() for column in stored.find(terms)), strict=True)
    return set(Counter((terms[place], ids[key], field) for place, key, field in hits).items())


def fresh_contents(root):
    with (
        tempfile.TemporaryDirectory() as scratch,
        opened(root, Path(scratch, "index.db")) as (index, indexer),
    ):
        indexer.refresh()
        return contents(index)
