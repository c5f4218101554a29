"""The graph under test, and a baseline for it."""

import re
import tempfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from atlas_memory.indexing.indexer import Indexer
from atlas_memory.storage.index import Index
from benchmarks.calls.outline import Outline, names_in, spelling

MAX_FILE_BYTES = 1000 * 1024
_LABEL = re.compile(r"(?<=[:.]_)\[.*?\](?=\.|$)")  # as in Atlas's `a.py::_[ndarray]`


def call_edges(outline: Outline) -> set[tuple[str, str]]:
    """The `resolved` and `inferred` calls in a fresh index of the package, by the outline's ids."""
    root, package = outline.root, outline.package
    with tempfile.TemporaryDirectory() as scratch, closing(Index(Path(scratch, "index.db"))) as index:
        with closing(Indexer(index, root, package=package, max_bytes=MAX_FILE_BYTES)) as indexer:
            indexer.refresh()
        renamed = {
            entity.id: outline.identify(_LABEL.sub("", entity.id), entity.line_end)
            for entity in (*index.entities("function"), *index.entities("class"))
        }
        return {
            (renamed.get(caller, caller), renamed.get(callee, callee))
            for caller, callee, kind, *_ in index.all_relations()
            if kind == "calls"
        }


def same_name_edges(outline: Outline) -> set[tuple[str, str]]:
    """What a user of grep would find: each called name, linked to every function and class of that name."""
    namesakes = defaultdict(set)
    for entity in outline.defined_at.values():
        namesakes[names_in(entity)[-1]].add(entity)
    return {
        (caller, callee)
        for caller, calls in outline.calls.items()
        for name in {spelling(call.func) for call in calls}
        for callee in namesakes[name]
    }
