"""Find a project's source files, cheaply enough to do it before every answer.

A folder's listing is remembered under the folder's stamp, which changes when an entry is added, removed
or renamed. So a repeat scan is one `stat` for each folder, source file and ignore file, however many
other files lie beside them.
"""

import errno
import os
import stat
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from atlas_memory.indexing.ignore import Rule, is_ignored, parse_rules
from atlas_memory.languages import language_of

_SIDE_FILES = (".~", "._", ".#")  # Jupyter's copy during a save, macOS metadata, an Emacs lock
_IGNORE_FILES = (".gitignore", ".atlasignore")  # the later one has the last word
_PROJECT_FILES = frozenset({"pyproject.toml", "setup.py", "setup.cfg"})
_ENVIRONMENT_MARKS = frozenset({"pyvenv.cfg", "conda-meta"})
_MARKS = _PROJECT_FILES | _ENVIRONMENT_MARKS | set(_IGNORE_FILES)
_NEVER_SOURCE = frozenset(
    {".atlas", ".git", ".hg", ".svn", ".ipynb_checkpoints", ".virtual_documents"}
    | {"__pycache__", "__pypackages__", "node_modules", "site-packages"}
)

# Two writes within one tick of a file system's clock leave the same timestamp.
_SECOND_NS = 1_000_000_000
_FINE_TICK_NS = 20_000_000
_COARSE_TICK_NS = 2 * _SECOND_NS  # FAT; HFS+ and some network mounts tick once a second

# Modification time, change time (which `cp -p` and rsync cannot set back), size and mode; or an errno.
_Stamp: TypeAlias = tuple[int, int, int, int] | int


@dataclass(frozen=True, slots=True)
class Scan:
    """What is on disk. Paths are POSIX paths from the root, and "" is the root itself."""

    files: dict[str, str]  # path -> a stamp that changes with the file
    skipped: dict[str, str]  # path -> why
    projects: frozenset[str]  # folders that hold a pyproject.toml, setup.py or setup.cfg


@dataclass(slots=True)
class _Entries:
    """The entries of one folder that matter to us, as paths from the root."""

    sources: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)  # to folders

    def without_ignored(self, rules: tuple[Rule, ...]) -> "_Entries":
        return _Entries(
            [path for path in self.sources if not is_ignored(rules, path, folder=False)],
            [path for path in self.folders if not is_ignored(rules, path, folder=True)],
            [path for path in self.links if not is_ignored(rules, path, folder=True)],
        )


@dataclass(slots=True)
class _Listing:
    stamp: _Stamp | None  # None: listed within a tick of a change, so not to be trusted again
    entries: _Entries
    marks: set[str]
    rules: tuple[Rule, ...] | None = None  # those by which `kept` was chosen
    kept: _Entries = field(default_factory=_Entries)


class Discovery:
    """The source files under `root`. For one thread at a time.

    With `package`, `root` is the folder that it is installed in, and ignore files do not count.
    """

    def __init__(self, root: Path, max_bytes: int, package: str | None = None) -> None:
        self._root = f"{root.absolute()}{os.sep}"
        self._max_bytes = max_bytes
        self._package = package
        self._listings: dict[str, _Listing] = {}
        self._rules: dict[str, tuple[bytes, tuple[Rule, ...]]] = {}
        self._watched: dict[str, _Stamp | None] = {}  # by absolute path: all that `_last` depends on
        self._last: Scan | None = None

    def scan(self) -> Scan:
        """The same object as last time, if nothing on disk has changed."""
        if self._last is None or list(map(_stamp, self._watched)) != list(self._watched.values()):
            self._last = None  # an interrupted walk must not pass for a finished one
            self._last = self._walk()
        return self._last

    def _walk(self) -> Scan:
        self._watched = {}
        listings: dict[str, _Listing] = {}
        skipped: dict[str, str] = {}
        sources: list[str] = []
        pending: list[tuple[str, tuple[Rule, ...]]] = [("", ())]
        if self._package:
            folder = self._package.replace(".", "/")
            is_module = not isinstance(self._watch(f"{folder}.py"), int)
            sources, pending = ([f"{folder}.py"], []) if is_module else ([], [(folder, ())])

        while pending:
            folder, rules = pending.pop()
            try:
                listing = self._list(folder)
            except OSError as error:
                skipped[folder or "."] = f"the folder cannot be read: {error.strerror}"
                continue
            if folder and listing.marks & _ENVIRONMENT_MARKS:
                continue
            listings[folder] = listing
            for name in _IGNORE_FILES:
                if name in listing.marks and not self._package:
                    rules += self._read_rules(_join(folder, name), skipped)
            if rules != listing.rules:
                listing.kept, listing.rules = listing.entries.without_ignored(rules), rules
            sources += listing.kept.sources
            pending += [(child, rules) for child in listing.kept.folders]
            skipped |= {link: self._link_problem(link) for link in listing.kept.links}

        self._listings = listings
        files = self._stamp_sources(sorted(sources), skipped)
        projects = frozenset(_printable(path) for path in listings if listings[path].marks & _PROJECT_FILES)
        return Scan(files, {_printable(path): why for path, why in sorted(skipped.items())}, projects)

    def _watch(self, path: str) -> _Stamp:
        stamp = self._watched[self._root + path] = _stamp(self._root + path)
        return stamp

    def _watch_settled(self, path: str) -> _Stamp | None:
        """Like `_watch`, but a stamp that one more write might leave as it is counts as unknown."""
        stamp = self._watch(path)
        if _unsettled_ns(stamp):
            self._watched[self._root + path] = None
            return None
        return stamp

    def _list(self, folder: str) -> _Listing:
        stamp = self._watch_settled(folder)
        known = self._listings.get(folder)
        if known and stamp is not None and known.stamp == stamp:
            return known
        entries, marks = _Entries(), set()
        with os.scandir(self._root + folder) as found:
            for entry in found:
                name = entry.name
                if name in _MARKS:
                    marks.add(name)
                if name in _NEVER_SOURCE:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    entries.folders.append(_join(folder, name))
                elif language_of(name) and not name.startswith(_SIDE_FILES):
                    entries.sources.append(_join(folder, name))
                elif entry.is_symlink() and _leads_to_folder_or_loops(entry):
                    entries.links.append(_join(folder, name))
        return _Listing(stamp, entries, marks)

    def _read_rules(self, path: str, skipped: dict[str, str]) -> tuple[Rule, ...]:
        self._watch_settled(path)
        file = Path(self._root + path)
        try:
            content = file.read_bytes() if file.is_file() else b""
        except OSError as error:
            skipped[path] = f"the file cannot be read: {error.strerror}"
            return ()
        if path not in self._rules or self._rules[path][0] != content:
            self._rules[path] = content, parse_rules(content, depth=path.count("/"))
        return self._rules[path][1]

    def _link_problem(self, path: str) -> str:
        link = Path(self._root + path)
        if _stamp(str(link)) == errno.ELOOP or link.parent.resolve().is_relative_to(link.resolve()):
            return "a symlink loop"
        return "a link to a folder, which is not followed"

    def _stamp_sources(self, paths: list[str], skipped: dict[str, str]) -> dict[str, str]:
        files = {}
        wait_ns = 0
        for path in paths:
            stamp = self._watch(path)
            if stamp == errno.ELOOP:
                skipped[path] = "a symlink loop"
            elif isinstance(stamp, int):
                skipped[path] = f"the file cannot be read: {os.strerror(stamp)}"
            elif not stat.S_ISREG(stamp[3]):
                skipped[path] = "not a regular file"
            elif _printable(path) != path:
                skipped[path] = "the path is not valid UTF-8"
            elif (language := language_of(path)) and (
                problem := language.size_problem(path, stamp[2], self._max_bytes)
            ):
                skipped[path] = problem
            else:
                files[path] = _spelled(stamp)
                wait_ns = max(wait_ns, _unsettled_ns(stamp))
        # The caller reads these files next. Once the tick of their last write is over, no further write
        # can hide behind the same stamp.
        time.sleep(wait_ns / _SECOND_NS)
        return files


def file_stamp(file: Path) -> str | None:
    """What a scan would now hold for this file, or None if it cannot be reached."""
    stamp = _stamp(str(file))
    return None if isinstance(stamp, int) else _spelled(stamp)


def _spelled(stamp: tuple[int, int, int, int]) -> str:
    return f"{stamp[0]:x}-{stamp[1]:x}-{stamp[2]:x}"


def _stamp(path: str) -> _Stamp:
    try:
        status = os.stat(path)  # noqa: PTH116 - the hot loop, where pathlib doubles the cost
    except OSError as error:
        return error.errno or errno.EIO
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_mode


def _unsettled_ns(stamp: _Stamp) -> int:
    """For how much longer a write could leave this stamp unchanged."""
    if isinstance(stamp, int):
        return 0
    tick = _FINE_TICK_NS if stamp[1] % _SECOND_NS else _COARSE_TICK_NS
    now = time.time_ns()
    return max(tick - (now - moment) if abs(now - moment) < tick else 0 for moment in stamp[:2])


def _leads_to_folder_or_loops(link: os.DirEntry[str]) -> bool:
    try:
        return link.is_dir()
    except OSError as error:
        return error.errno == errno.ELOOP


def _join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def _printable(path: str) -> str:
    """The path with any undecodable bytes spelt out, since neither SQLite nor JSON can hold them."""
    return path.encode(errors="surrogateescape").decode(errors="backslashreplace")
