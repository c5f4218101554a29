"""Turning files into records, in worker processes when there are many.

The workers are plain subprocesses. `multiprocessing` would either fork a kernel that has threads, or run
the user's unguarded script again.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Generator, Sequence
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path
from typing import IO, cast

from atlas_memory.errors import AtlasError
from atlas_memory.languages import language_of
from atlas_memory.languages.base import UnreadableError
from atlas_memory.model import ids
from atlas_memory.search.terms import document
from atlas_memory.storage.index_writer import FileRecord

FILES_PER_WORKER = 30  # fewer do not repay its start
MAX_WORKERS = 8  # one process stores all that they read
PIPE_BYTES = 1024 * 1024  # lets a worker run ahead while another's file is awaited


def read_file(root: Path, path: str, max_bytes: int) -> FileRecord:
    if ids.SEPARATOR in path:
        return FileRecord(path, f"the path holds `{ids.SEPARATOR}`, which in an id ends the path")
    language = language_of(path)
    assert language
    try:
        found = language.extract(path, language.read(root / path, max_bytes))
    except UnreadableError as error:
        return FileRecord(path, str(error))
    rows, documents = [], []
    for entity, digest, shape, own_source in found.entities:
        place = (entity.line_start, entity.line_end, entity.cell)
        rows.append(
            (
                entity.id,
                entity.type,
                entity.name,
                path,
                entity.signature,
                entity.docstring,
                *place,
                digest,
                shape,
            )
        )
        documents.append(document(entity, own_source))
    return FileRecord(path, found.problem, found.facts, rows, documents)


def read_files(
    root: Path, paths: Sequence[str], max_bytes: int, workers: int | None
) -> Generator[FileRecord]:
    """The record of each path, in order. Closing the iterator ends the workers."""
    count = min(workers or MAX_WORKERS, _allowed_cores(), len(paths) // FILES_PER_WORKER)
    if count < 2:
        yield from (read_file(root, path, max_bytes) for path in paths)
        return
    with ExitStack() as stack:
        processes = [_start(stack) for _ in range(count)]
        try:
            for number, process in enumerate(processes):
                with cast(IO[bytes], process.stdin) as job:
                    pickle.dump((root, paths[number::count], max_bytes), job)
            for process in islice(cycle(processes), len(paths)):
                yield pickle.load(cast(IO[bytes], process.stdout))
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            raise AtlasError(
                f"An indexing worker ended with code {process.wait()}. Try again, or set ATLAS_WORKERS=1."
            ) from None


def _allowed_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _start(stack: ExitStack) -> "subprocess.Popen[bytes]":
    # -P: a project's own `random.py` must not be imported for the standard one.
    command = [sys.executable, "-P", "-m", __name__]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, pipesize=PIPE_BYTES)
    stack.enter_context(process)
    stack.callback(process.kill)
    return process


def _work() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what an interrupt ends.
    gc.set_threshold(50_000)
    try:
        root, paths, max_bytes = pickle.load(sys.stdin.buffer)
        # Under PYTHONUNBUFFERED, `sys.stdout.buffer` drops the rest of a write that Ctrl-Z cuts short.
        with open(sys.stdout.fileno(), "wb", closefd=False) as records:
            for path in paths:
                pickle.dump(read_file(root, path, max_bytes), records)
    except (EOFError, BrokenPipeError):
        os._exit(1)  # The parent is gone, and a normal exit would try the pipe again.


if __name__ == "__main__":
    _work()
