"""The watchdog, which ends every process that a server started. Windows has a job object instead.

A server's processes are found in two ways, since each can be escaped: by their process group, and by
a mark in their environment. The pool ends them on a stop. In case the pool's own process is killed,
this file also runs as a program, once for the whole pool, and does the same when its parent is gone.
"""

import os
import signal
import sys
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from threading import Event, Thread
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import psutil

MARK_VARIABLE = "DIRT_SUPERVISED"
POLL_SECONDS = 0.02
_TERMINATE_SECONDS = 2.0
_KILL_SECONDS = 3.0  # only a process that is stuck in the kernel outlasts this
_PARENT_POLL_SECONDS = 0.5


def describe_exit(code: int) -> str:
    if code >= 0:
        return f"exited with code {code}"
    names = {member.value: member.name for member in signal.Signals}
    return f"was killed by {names.get(-code, f'signal {-code}')}"


def end_processes(mark: str, groups: Collection[int]) -> Iterator[None]:
    """Terminates, then kills, the groups and every process whose mark starts with `mark`.

    Yields whenever its caller should sleep for POLL_SECONDS, so that it serves with or without a loop.
    """
    import psutil

    kill_at = time.monotonic() + _TERMINATE_SECONDS
    # Looking again once all are gone finds the children that were born meanwhile.
    while (processes := _find(mark, groups)) and time.monotonic() < kill_at + _KILL_SECONDS:
        polite = time.monotonic() < kill_at
        for process in processes:
            with suppress(psutil.Error):
                process.terminate() if polite else process.kill()
        deadline = kill_at if polite else kill_at + _KILL_SECONDS
        while any(map(_is_alive, processes)) and time.monotonic() < deadline:
            yield


def _find(mark: str, groups: Collection[int]) -> "list[psutil.Process]":
    import psutil

    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError, SystemError):  # the last from `environ` in psutil 7.2.2 on macOS
            process = psutil.Process(pid)
            in_group = sys.platform != "win32" and os.getpgid(pid) in groups
            if in_group or process.environ().get(MARK_VARIABLE, "").startswith(mark):
                found.append(process)
    return [process for process in found if _is_alive(process)]


def _is_alive(process: "psutil.Process") -> bool:
    import psutil

    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _watch(parent: int, mark: str) -> None:
    """The watchdog's main loop: waits until the parent is gone, and then ends its servers.

    Each line of input lists the process groups that are in use now.
    """
    groups: list[int] = []
    input_ended = Event()

    def read() -> None:
        with open(0, "rb", closefd=False) as lines:
            for line in lines:
                groups[:] = map(int, line.split())
        input_ended.set()

    Thread(target=read, daemon=True).start()
    # A forked child of the parent keeps the pipe open, so the end of input alone is not enough.
    while not input_ended.wait(_PARENT_POLL_SECONDS) and os.getppid() == parent:
        pass
    for _ in end_processes(mark, groups):
        time.sleep(POLL_SECONDS)


if __name__ == "__main__":
    _watch(int(sys.argv[1]), sys.argv[2])
