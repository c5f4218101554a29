"""Running a large job in other processes.

The workers are plain subprocesses. `multiprocessing` would either fork a kernel that has threads, or run
the user's unguarded script again.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, TypeVar, cast

from atlas_memory.errors import AtlasError

PIPE_BYTES = 1024 * 1024  # lets a worker run ahead while another's result is awaited

Result = TypeVar("Result")


@contextmanager
def in_worker(
    job: Callable[..., Iterable[Result]], *arguments: object, feed: Iterable[object]
) -> Iterator[Iterator[Result]]:
    """What `job(list(feed), *arguments)` yields in a new process, which ends with the block."""
    # -P: a project's own `random.py` must not be imported for the standard one.
    command = [sys.executable, "-P", "-m", __name__]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, pipesize=PIPE_BYTES)
    inward, outward = cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)

    def results() -> Iterator[Result]:
        try:
            yield from _received(outward)
        except (EOFError, pickle.UnpicklingError):
            raise AtlasError(
                f"An indexing worker ended with code {process.wait()}. Try again, or set ATLAS_WORKERS=1."
            ) from None

    try:
        with suppress(OSError):  # It has ended, which reading its results will tell.
            pickle.dump((job, arguments), inward)
            _send(feed, inward)
        yield results()
    finally:
        process.kill()
        with suppress(OSError), process:
            pass


def _send(items: Iterable[object], pipe: IO[bytes]) -> None:
    for item in items:
        pickle.dump(item, pipe)
    pickle.dump(None, pipe)
    pipe.flush()


def _received(pipe: IO[bytes]) -> Iterator[Any]:
    while (item := pickle.load(pipe)) is not None:
        if isinstance(item, AtlasError):
            raise item
        yield item


def _work() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what an interrupt ends.
    gc.set_threshold(50_000)
    # Under PYTHONUNBUFFERED, `sys.stdout.buffer` drops the rest of a write that Ctrl-Z cuts short.
    with suppress(EOFError, OSError), open(sys.stdout.fileno(), "wb", closefd=False) as results:
        job, arguments = pickle.load(sys.stdin.buffer)
        feed = list(_received(sys.stdin.buffer))
        threading.Thread(target=_end_with_parent, daemon=True).start()
        try:
            _send(job(feed, *arguments), results)
        except AtlasError as error:
            _send([error], results)
    os._exit(0)  # A normal exit would free millions of objects one by one.


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    _work()
