"""The graph under test."""

import tempfile
from contextlib import closing
from pathlib import Path

from atlas_memory.indexing.indexer import Indexer
from atlas_memory.storage.index import Index

MAX_FILE_BYTES = 1000 * 1024


def call_edges(root: Path, package: str) -> set[tuple[str, str]]:
    """The `resolved` and `inferred` calls in a fresh index of a package that is installed in `root`."""
    with tempfile.TemporaryDirectory() as scratch, closing(Index(Path(scratch, "index.db"))) as index:
        with closing(Indexer(index, root, package=package, max_bytes=MAX_FILE_BYTES)) as indexer:
            indexer.refresh()
        return {(caller, callee) for caller, callee, kind, *_ in index.all_relations() if kind == "calls"}
