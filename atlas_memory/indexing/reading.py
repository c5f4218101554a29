"""Turning files into the records that are stored, on every core when there are many."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path

from atlas_memory import platforms
from atlas_memory.indexing import workers
from atlas_memory.languages import language_of_file
from atlas_memory.languages.base import UnreadableError
from atlas_memory.model import ids
from atlas_memory.search.terms import document
from atlas_memory.storage.index_writer import FileRecord

FILES_PER_WORKER = 30  # fewer do not repay its start
MAX_WORKERS = 8  # one process stores all that they read


def read_files(
    root: Path, paths: Sequence[str], max_bytes: int, most_workers: int | None
) -> Generator[FileRecord]:
    """The record of each path, in order. Closing the iterator ends the workers."""
    count = min(most_workers or MAX_WORKERS, platforms.allowed_cores(), len(paths) // FILES_PER_WORKER)
    if count < 2:
        yield from _read_each(paths, root, max_bytes)
        return
    with ExitStack() as stack:
        shares = [
            stack.enter_context(workers.in_worker(_read_each, root, max_bytes, feed=paths[number::count]))
            for number in range(count)
        ]
        yield from map(next, islice(cycle(shares), len(paths)))


def _read_each(paths: Sequence[str], root: Path, max_bytes: int) -> Iterator[FileRecord]:
    return (_read(root, path, max_bytes) for path in paths)


def _read(root: Path, path: str, max_bytes: int) -> FileRecord:
    if ids.SEPARATOR in path:
        return FileRecord(path, f"the path holds `{ids.SEPARATOR}`, which in an id ends the path")
    if not (language := language_of_file(root / path)):
        return FileRecord(path, "the script has lost its `#!` line")
    try:
        found = language.extract(path, language.read(root / path, max_bytes))
    except UnreadableError as error:
        return FileRecord(path, str(error))
    rows, documents = [], []
    for entity, digest, shape, own_source in found.entities:
        head = (entity.id, entity.type, entity.name, path, entity.signature, entity.docstring)
        rows.append((*head, entity.line_start, entity.line_end, entity.cell, digest, shape))
        documents.append(document(entity, own_source))
    return FileRecord(path, found.problem, language.name, found.facts, rows, documents)
