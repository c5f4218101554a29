"""Find a project's source files, cheaply enough to do it before every answer.

A folder's listing is remembered under the folder's stamp, which changes when an entry is added, removed
or renamed. So a repeat scan looks only at folders, source files and ignore files, however many other
files lie beside them. Of a great many folders of outputs with no Python, it looks only at their parent.
"""

import errno
import os
import stat
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from atlas_memory import platforms
from atlas_memory.indexing.checkouts import exclude_file, is_linked_worktree
from atlas_memory.indexing.ignore import Rule, parse_rules
from atlas_memory.indexing.listings import (
    ENVIRONMENT_MARKS,
    IGNORE_FILES,
    Listing,
    join,
    printable,
    read_folder,
)
from atlas_memory.indexing.outputs import REASON, Folder, Outputs, find_outputs
from atlas_memory.indexing.stamps import Watchlist, spelled, stamp_of, unsettled_seconds
from atlas_memory.languages import PYTHON, SETTINGS_FILES, language_of, language_of_file

MAX_WATCHED_OUTPUTS = 500  # folders below one


@dataclass(frozen=True, slots=True)
class Scan:
    """What is on disk. Paths are POSIX paths from the root, and "" is the root itself."""

    files: dict[str, str]  # path -> a stamp that changes with the file
    skipped: dict[str, str]  # path -> why
    settings: dict[str, bytes]  # the content of each file that configures a language


class Discovery:
    """The source files under `root`. For one thread at a time.

    With `package`, `root` is the folder that it is installed in, and ignore files do not count.
    """

    def __init__(self, root: Path, max_bytes: int, package: str | None = None) -> None:
        self._root = str(root.absolute())
        self._dates_folders = platforms.dates_folders(root.absolute())
        self._max_bytes = max_bytes
        self._package = package
        self._listings: dict[str, Listing] = {}
        self._rules: dict[str, tuple[bytes, tuple[Rule, ...]]] = {}
        self._watched = Watchlist()  # all that `_last` depends on
        self._last: Scan | None = None
        self._outputs = Outputs()

    def scan(self) -> Scan:
        """The same object as last time, if nothing on disk has changed."""
        last, self._last = self._last, None  # an interrupted scan must not pass for a finished one
        if last is None or self._watched.has_changed():
            last = self._walk()
        self._last = last
        return last

    def all_files(self) -> list[str]:
        """The sorted paths of the files of any kind that are not ignored, private or outputs."""
        found = set(self.scan().files)
        for folder, listing in self._listings.items():
            if folder not in self._outputs.folders:
                found.update(listing.all_files(self._outputs.suffixes.get(folder, set())))
        return sorted(found)

    def close(self) -> None:
        """Give back the system's watches. Any thread may call it."""
        self._watched.close()

    def _walk(self) -> Scan:
        self._watched.clear()
        skipped: dict[str, str] = {}
        settings: dict[str, bytes] = {}
        top = self._package.replace(".", "/") if self._package else ""
        if top and not isinstance(self._watched.add(self._absolute(f"{top}.py")), int):
            return Scan(self._stamp_sources([f"{top}.py"], skipped), skipped, settings)

        listings: dict[str, Listing] = {}
        known: dict[str, bool] = {}
        tree = Folder("", {}, False, False)
        pending: list[tuple[Folder, str, tuple[Rule, ...]]] = [(tree, top, ())]
        while pending:
            parent, folder, rules = pending.pop()
            if not known.get(folder, True):
                parent.children.append(Folder(folder, {}, False, False))
            elif listing := self._enter(folder, skipped):
                listings[folder] = listing
                if listing.marks and not self._package:
                    rules += self._read_rules(folder, listing.marks, skipped)
                for path in (join(folder, name) for name in listing.marks & SETTINGS_FILES):
                    settings[printable(path)] = self._read_settings(path)
                listing.obey(rules)
                known |= listing.unwatched
                node = Folder(folder, listing.kept.others, bool(listing.kept.python), listing.has_run_mark)
                parent.children.append(node)
                pending += [(node, child, rules) for child in listing.kept.folders]

        self._listings = listings
        self._outputs = find_outputs(tree.children[0], set(known)) if tree.children else Outputs()
        files = self._stamp_sources(sorted(self._sources(skipped)), skipped)
        return Scan(files, {printable(path): why for path, why in sorted(skipped.items())}, settings)

    def _enter(self, folder: str, skipped: dict[str, str]) -> Listing | None:
        try:
            listing = self._list(folder)
        except OSError as error:
            skipped[folder or "."] = f"the folder cannot be read: {error.strerror}"
            return None
        if folder and listing.marks & ENVIRONMENT_MARKS:
            return None
        if folder and ".git" in listing.marks and self._is_twin(folder):
            skipped[folder] = "another git worktree, which is a project of its own"
            return None
        return listing

    def _sources(self, skipped: dict[str, str]) -> list[str]:
        sources, outputs = [], self._outputs
        with_python = set()
        for folder, listing in self._listings.items():
            kept = listing.kept
            if folder in outputs.folders:
                # MLflow keeps each number in a file with no suffix.
                scripts = () if "mlruns/" in folder else kept.scripts
                python = [each for each in scripts if language_of_file(Path(self._absolute(each))) is PYTHON]
                if python := python + kept.python:
                    with_python.add(folder)
                    sources += python
                continue
            sources += kept.python + kept.scripts
            for suffix in kept.others.keys() - outputs.suffixes.get(folder, ()):
                sources += listing.others(suffix)
            skipped |= {link: self._link_problem(link) for link in kept.links}
        for folder, runs in outputs.reported.items():
            skipped[folder or "."] = REASON
            self._stop_watching(folder, runs, with_python)
        return sources

    def _stop_watching(self, folder: str, runs: list[Folder], with_python: set[str]) -> None:
        """If the runs are many, those without Python are not looked into until `folder` itself changes."""
        runs = [child for run in runs for child in (run.children if run.path == folder else [run])]
        below = {run.path: [each.path for each in run.walk()] for run in runs}
        if sum(map(len, below.values())) > MAX_WATCHED_OUTPUTS:
            unwatched = {run: not with_python.isdisjoint(paths) for run, paths in below.items()}
            self._listings[folder].unwatched = unwatched
            for path in (path for run, paths in below.items() if not unwatched[run] for path in paths):
                self._watched.discard(self._absolute(path))

    def _absolute(self, path: str) -> str:
        return f"{self._root}{os.sep}{path}" if path else self._root

    def _list(self, folder: str) -> Listing:
        stamp = self._watched.add_settled(self._absolute(folder), reliable=self._dates_folders)
        known = self._listings.get(folder)
        if known and stamp is not None and known.stamp == stamp:
            return known
        return read_folder(self._absolute(folder), folder, stamp)

    def _is_twin(self, folder: str) -> bool:
        with suppress(OSError):  # reading its rules will report it
            return is_linked_worktree(Path(self._absolute(folder)), self._read)
        return False

    def _read_rules(self, folder: str, marks: set[str], skipped: dict[str, str]) -> tuple[Rule, ...]:
        """The rules that start at this folder, the weakest first."""
        rules: tuple[Rule, ...] = ()
        place = Path(self._absolute(folder))
        for name in filter(marks.__contains__, (".git", *IGNORE_FILES)):
            path = join(folder, name)
            try:
                content = self._read(exclude_file(place, self._read) if name == ".git" else place / name)
            except OSError as error:
                skipped[path] = f"the file cannot be read: {error.strerror}"
                continue
            if path not in self._rules or self._rules[path][0] != content:
                self._rules[path] = content, parse_rules(content, folder)
            rules += self._rules[path][1]
        return rules

    def _read(self, file: Path) -> bytes:
        """The content of a file on which the scan depends. Empty if there is no such file."""
        if file.is_dir():  # as `.git` mostly is, which every git command touches
            return b""
        self._watched.add_settled(str(file))
        return file.read_bytes() if file.is_file() else b""

    def _read_settings(self, path: str) -> bytes:
        file = Path(self._absolute(path))
        self._watched.add_settled(str(file))
        with suppress(OSError):
            if file.is_file() and file.stat().st_size <= self._max_bytes:
                return file.read_bytes()
        return b""

    def _link_problem(self, path: str) -> str:
        link = Path(self._absolute(path))
        if stamp_of(str(link)) == errno.ELOOP or link.parent.resolve().is_relative_to(link.resolve()):
            return "a symlink loop"
        return "a link to a folder, which is not followed"

    def _stamp_sources(self, paths: list[str], skipped: dict[str, str]) -> dict[str, str]:
        files = {}
        wait = 0.0
        for path in paths:
            stamp = self._watched.add(self._absolute(path))
            if not (language := language_of(path) or language_of_file(Path(self._absolute(path)))):
                wait = max(wait, unsettled_seconds(stamp))
            elif stamp == errno.ELOOP:
                skipped[path] = "a symlink loop"
            elif isinstance(stamp, int):
                skipped[path] = f"the file cannot be read: {os.strerror(stamp)}"
            elif not stat.S_ISREG(stamp[3]):
                skipped[path] = "not a regular file"
            elif not stamp[2] and language is not PYTHON and path.rpartition("/")[2] in SETTINGS_FILES:
                wait = max(wait, unsettled_seconds(stamp))  # It only marks a project.
            elif printable(path) != path:
                skipped[path] = "the path is not valid UTF-8"
            elif problem := language.size_problem(path, stamp[2], self._max_bytes):
                skipped[path] = problem
            else:
                files[path] = spelled(stamp)
                wait = max(wait, unsettled_seconds(stamp))
        # The caller reads these files next. Once the tick of their last write is over, no further write
        # can hide behind the same stamp.
        time.sleep(wait)
        return files


def file_stamp(file: Path) -> str | None:
    """What a scan would now hold for this file, or None if it cannot be reached."""
    stamp = stamp_of(str(file))
    return None if isinstance(stamp, int) else spelled(stamp)
