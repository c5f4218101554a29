"""An indexer on its own, and all that an index holds in a form that can be compared."""

import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from atlas_memory.indexing.indexer import Indexer
from atlas_memory.storage.index import Index

TABLES = {
    "files": "SELECT path, status, problem, unresolved FROM files",
    "entities": """
        SELECT id, type, entities.name, path, signature, docstring, line_start, line_end, cell,
            entities.digest, shape, keywords.*, passages.text
        FROM entities JOIN keywords ON keywords.rowid = key JOIN passages USING (key)
    """,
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
        return tables | {"relations": set(index.all_relations())}


def fresh_contents(root):
    with (
        tempfile.TemporaryDirectory() as scratch,
        opened(root, Path(scratch, "index.db")) as (index, indexer),
    ):
        indexer.refresh()
        return contents(index)
