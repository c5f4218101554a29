"""Detecting changes to files and folders: by stamps of their status, and quickly by inotify."""

import errno
import os
import time
from contextlib import suppress
from typing import TypeAlias

from atlas_memory.platforms import Notifier, changed_ns

# Two writes within one tick of a file system's clock leave the same timestamp.
_SECOND_NS = 1_000_000_000
_FINE_TICK_NS = 20_000_000
_COARSE_TICK_NS = 2 * _SECOND_NS  # FAT; HFS+ and some network mounts tick once a second

# Modification time, change time (which `cp -p` and rsync cannot set back), size, mode, device and inode.
Status: TypeAlias = tuple[int, int, int, int, int, int]
Stamp: TypeAlias = Status | int  # or an errno


class Watchlist:
    """Absolute paths, each with the stamp that it had when it was added.

    Where the system reports changes, a check looks only at the paths that it cannot vouch for, such as
    links and those on a network folder. After any report, and on other systems, it looks at all of them.
    """

    def __init__(self) -> None:
        self._stamps: dict[str, Stamp | None] = {}  # None: unknown, so it counts as changed
        self._notifier: Notifier | None = None
        self._watches: dict[tuple[str, Stamp | None], int] = {}
        self._unwatched: dict[str, Stamp | None] | None = None  # None until the watches match the stamps

    def add(self, path: str) -> Stamp:
        stamp = self._stamps[path] = stamp_of(path)
        return stamp

    def add_settled(self, path: str, *, reliable: bool = True) -> Stamp | None:
        """Like `add`, but a stamp that one more write might leave as it is counts as unknown."""
        if unsettled_seconds(self.add(path)) or not reliable:
            self._stamps[path] = None
        return self._stamps[path]

    def discard(self, path: str) -> None:
        self._stamps.pop(path, None)

    def clear(self) -> None:
        self._stamps, self._unwatched = {}, None

    def close(self) -> None:
        self._notifier = None

    def has_changed(self) -> bool:
        """Once this is true, clear the list and fill it again."""
        notifier = self._notifier
        if notifier is None or notifier.is_spent():
            notifier = self._notifier = None
            self._watches, self._unwatched = {}, None
            with suppress(OSError):
                notifier = self._notifier = Notifier()
        suspects = self._stamps
        if notifier and self._unwatched is None:
            # Watches come first, so that a change is either seen below or reported later.
            self._unwatched = self._watch(notifier)
            notifier.has_news()
        elif notifier and self._unwatched is not None and not notifier.has_news():
            suspects = self._unwatched
        return list(map(stamp_of, suspects)) != list(suspects.values())

    def _watch(self, notifier: Notifier) -> dict[str, Stamp | None]:
        """Watch what can be watched, and give the rest."""
        before, self._watches, rest = self._watches, {}, {}
        for path, stamp in self._stamps.items():
            number = None
            # Nothing tells a path that a folder above it has moved, so that folder must be on the list.
            is_held = os.path.dirname(path) in self._stamps  # noqa: PTH120 - thousands of calls
            if is_held and isinstance(stamp, tuple) and len(self._watches) < notifier.capacity:
                number = before.get((path, stamp)) or notifier.watch(path, mode=stamp[3], device=stamp[4])
            if number is None:
                rest[path] = stamp
            else:
                self._watches[path, stamp] = number
        for number in set(before.values()) - set(self._watches.values()):
            notifier.unwatch(number)
        return rest


def stamp_of(path: str) -> Stamp:
    try:
        found = os.stat(path)  # noqa: PTH116 - the hot loop, where pathlib doubles the cost
    except OSError as error:
        return error.errno or errno.EIO
    except ValueError:  # no path at all, as a damaged `.git` file may give
        return errno.EINVAL
    return found.st_mtime_ns, changed_ns(found), found.st_size, found.st_mode, found.st_dev, found.st_ino


def spelled(status: Status) -> str:
    """The part of a stamp that is stored. Devices and inodes may be numbered anew at each mount."""
    return f"{status[0]:x}-{status[1]:x}-{status[2]:x}"


def unsettled_seconds(stamp: Stamp) -> float:
    """For how much longer a write could leave this stamp unchanged."""
    if isinstance(stamp, int):
        return 0
    tick = _FINE_TICK_NS if stamp[1] % _SECOND_NS else _COARSE_TICK_NS
    now = time.time_ns()
    return max(tick - (now - moment) if abs(now - moment) < tick else 0 for moment in stamp[:2]) / _SECOND_NS
