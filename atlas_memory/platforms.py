"""All that Atlas does differently on Linux, macOS and Windows."""

import errno
import os
import select
import shutil
import stat
import sys
import unicodedata
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

_JUNCTION = 0xA0000003  # IO_REPARSE_TAG_MOUNT_POINT


def is_junction(entry: os.DirEntry[str]) -> bool:
    """Whether this is Windows's other kind of link to a folder, which passes for a plain folder."""
    if sys.platform == "win32":
        return entry.stat(follow_symlinks=False).st_reparse_tag == _JUNCTION
    return False


def changed_ns(status: os.stat_result) -> int:
    """When a file last changed. On Windows, `st_ctime` is when it was made."""
    return status.st_mtime_ns if sys.platform == "win32" else status.st_ctime_ns


def dates_folders(root: Path) -> bool:
    """Whether a folder's time changes with its entries. Windows leaves it as it is on FAT and exFAT."""
    if sys.platform == "win32":
        import psutil

        drives = psutil.disk_partitions(all=True)
        return not any("FAT" in drive.fstype and root.is_relative_to(drive.mountpoint) for drive in drives)
    return True


def as_git_compares(name: str) -> bytes:
    """A path or a pattern, as git's defaults compare it: on macOS and Windows, case does not count."""
    if sys.platform == "darwin":
        name = unicodedata.normalize("NFC", name)
    spelling = name.encode(errors=sys.getfilesystemencodeerrors())
    return spelling.lower() if sys.platform in ("darwin", "win32") else spelling


def find_program(name: str) -> str | None:
    """A program on the PATH. On Windows, `which` would try the project's own folder first."""
    if sys.platform == "win32":
        files = (
            Path(folder, name + end) for folder in os.get_exec_path() for end in (".exe", ".cmd", ".bat")
        )
        return next((str(file) for file in files if file.is_absolute() and os.access(file, os.F_OK)), None)
    return shutil.which(name)


def allowed_cores() -> int:
    """Those that this process may use, which in a cluster job are fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def is_closed_pipe(error: OSError) -> bool:
    """Whether the reader has left, as in `atlas search "" | head`. Windows reports that as EINVAL."""
    on_windows = sys.platform == "win32" and error.errno == errno.EINVAL and error.filename is None
    return isinstance(error, BrokenPipeError) or on_windows


def least_environment() -> dict[str, str]:
    """The variables without which a program cannot start."""
    needed = ["SYSTEMROOT"] if sys.platform == "win32" else []
    return {name: os.environ[name] for name in needed if name in os.environ}


def limit_growth(pid: int, more_bytes: int) -> None:
    """Have the system refuse a process more memory than this, and write no core file. Only Linux can."""
    if sys.platform == "linux":
        import psutil

        with suppress(psutil.Error):  # it has ended already, or its limit is lower
            process = psutil.Process(pid)
            # Counted from here, since Node 24 reserves 512 MB that it does not touch.
            limit = process.memory_info().data + more_bytes
            process.rlimit(psutil.RLIMIT_CORE, (0, 0))
            process.rlimit(psutil.RLIMIT_DATA, (limit, limit))


def watchdog_command(pid: int) -> list[str]:
    """A command that kills a process once its own input ends.

    Dirt's watchdog, which finds whole trees of processes, takes a Python and psutil to start. This one is
    started for every script, and has one process to kill.
    """
    if sys.platform == "win32":
        return [sys.executable, "-I", "-S", "-c", f"import os; os.read(0, 1); os.kill({pid}, 9)"]
    return ["/bin/sh", "-c", f"read -r _; kill -KILL {pid}"]


class Notifier:
    """Linux's inotify, which has queued its report of a change by the time that the change returns.

    macOS and Windows report some time later, so a question could overtake the report of an edit.
    Its descriptors are closed when it is dropped.
    """

    _FOLDER_EVENTS = 0xFC4  # IN_ATTRIB, IN_MOVE, IN_CREATE, IN_DELETE, IN_DELETE_SELF, IN_MOVE_SELF
    _FILE_EVENTS = 0xC0E  # IN_MODIFY, IN_ATTRIB, IN_CLOSE_WRITE, IN_DELETE_SELF, IN_MOVE_SELF
    # What only this machine writes to, by `statfs`: ext, XFS, Btrfs, ZFS, F2FS, tmpfs and overlayfs.
    _LOCAL = (0xEF53, 0x58465342, 0x9123683E, 0x2FC12FC1, 0xF2F52010, 0x01021994, 0x794C7630)
    _MOST_READS = 16  # so that a busy writer cannot keep us reading
    _SHARE = 4  # a user's watches are limited, and their editor needs some: take one in four at most

    def __init__(self) -> None:
        """Raises OSError where there is no inotify, or the user has too many."""
        import ctypes

        self._process = os.getpid()
        self.capacity = int(Path("/proc/sys/fs/inotify/max_user_watches").read_bytes()) // self._SHARE
        self._libc = ctypes.CDLL(None)
        self._status = (ctypes.c_ulong * 32)()  # room for a `struct statfs`, which starts with the type
        self._is_local: dict[int, bool] = {}  # by device
        self._events: int
        self._poll_mounts: Callable[[int], object]
        if sys.platform == "linux":
            self._events = self._owned(self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))
            mounts = select.poll()
            mounts.register(self._owned(os.open("/proc/self/mounts", os.O_RDONLY)), select.POLLPRI)
            self._poll_mounts = mounts.poll
        else:
            raise OSError("Only Linux has inotify.")

    def watch(self, path: str, mode: int, device: int) -> int | None:
        """The number of a new watch, or None if a change to this path might go unreported."""
        name = os.fsencode(path)
        if device not in self._is_local:
            failed = self._libc.statfs(name, self._status)
            self._is_local[device] = not failed and self._status[0] in self._LOCAL
        if not self._is_local[device] or os.path.islink(path):  # noqa: PTH114 - thousands of calls
            return None
        # A file has a watch of its own, since its folder's misses a write through a hard link.
        events = self._FOLDER_EVENTS if stat.S_ISDIR(mode) else self._FILE_EVENTS
        number: int = self._libc.inotify_add_watch(self._events, name, events)
        return number if number >= 0 else None

    def unwatch(self, number: int) -> None:
        self._libc.inotify_rm_watch(self._events, number)

    def has_news(self) -> bool:
        """Whether anything was reported since the last call. A queue that overflowed counts too."""
        news = False
        with suppress(BlockingIOError):
            for _ in range(self._MOST_READS):  # what is left over is news again next time
                news = bool(os.read(self._events, 1 << 16))
        return news

    def is_spent(self) -> bool:
        """Whether to drop it. A fork would take its parent's reports, and a mount hides or ends watches."""
        return self._process != os.getpid() or bool(self._poll_mounts(0))

    def _owned(self, descriptor: int) -> int:
        if descriptor < 0:
            raise OSError("No more inotify instances are allowed.")
        weakref.finalize(self, os.close, descriptor)
        return descriptor
