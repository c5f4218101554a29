"""Find a project's source files, cheaply enough to do it before every answer.

A folder's listing is remembered under the folder's stamp, which changes when an entry is added, removed
or renamed. So a repeat scan looks only at folders, source files and ignore files, however many other
files lie beside them. Of a great many folders of outputs with no Python, it looks only at their parent.
"""

import errno
import os
import stat
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from atlas_memory import platforms
from atlas_memory.indexing.checkouts import exclude_file, is_linked_worktree
from atlas_memory.indexing.ignore import Rule, is_ignored, parse_rules
from atlas_memory.indexing.outputs import REASON, RUN_MARKS, Folder, Outputs, find_outputs
from atlas_memory.indexing.stamps import Stamp, Watchlist, spelled, stamp_of, unsettled_seconds
from atlas_memory.languages import PYTHON, SETTINGS_FILES, language_of, language_of_file
from atlas_memory.languages.secrets import is_private

_SIDE_FILES = (".~", "._", ".#")  # Jupyter's copy during a save, macOS metadata, an Emacs lock
_IGNORE_FILES = (".gitignore", ".atlasignore")  # the later one has the last word
_ENVIRONMENT_MARKS = frozenset({"pyvenv.cfg", "conda-meta"})
_MARKS = SETTINGS_FILES | _ENVIRONMENT_MARKS | {".git", *_IGNORE_FILES}
_NEVER_SOURCE = frozenset(
    {".atlas", ".git", ".hg", ".svn", ".ipynb_checkpoints", ".virtual_documents"}
    | {"__pycache__", "__pypackages__", "node_modules", "site-packages", "pyvenv.cfg"}
)
MAX_SCRIPTS = 200  # A folder with more files that lack a suffix holds data, and none of them is opened.
MAX_WATCHED_OUTPUTS = 500  # folders below one


@dataclass(frozen=True, slots=True)
class Scan:
    """What is on disk. Paths are POSIX paths from the root, and "" is the root itself."""

    files: dict[str, str]  # path -> a stamp that changes with the file
    skipped: dict[str, str]  # path -> why
    settings: dict[str, bytes]  # the content of each file that configures a language


@dataclass(slots=True)
class _Entries:
    """The entries of one folder that matter to us, as paths from the root."""

    python: list[str] = field(default_factory=list)
    scripts: list[str] = field(default_factory=list)  # with no suffix
    folders: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)  # to folders
    others: dict[str, list[str]] = field(default_factory=dict)  # the files of other languages, by suffix

    def without_ignored(self, rules: tuple[Rule, ...]) -> "_Entries":
        """Of `others`, which may be a great many, a suffix stays whole if any of its files does."""
        return _Entries(
            [path for path in self.python if not is_ignored(rules, path, folder=False)],
            [path for path in self.scripts if _is_wanted(rules, path)],
            [path for path in self.folders if not is_ignored(rules, path, folder=True)],
            [path for path in self.links if not is_ignored(rules, path, folder=True)],
            {
                end: paths
                for end, paths in self.others.items()
                if any(_is_wanted(rules, each) for each in paths)
            },
        )


@dataclass(slots=True)
class _Listing:
    stamp: Stamp | None  # None: listed within a tick of a change, so not to be trusted again
    entries: _Entries
    marks: set[str]
    has_run_mark: bool
    rules: tuple[Rule, ...] | None = None  # those by which all that follows was chosen
    kept: _Entries = field(default_factory=_Entries)
    wanted: dict[str, list[str]] = field(default_factory=dict)  # `kept.others` file by file, once needed
    everything: tuple[set[str], list[str]] | None = None  # its files, and first the suffixes that are not
    unwatched: dict[str, bool] = field(default_factory=dict)  # output folders below: whether each has Python

    def obey(self, rules: tuple[Rule, ...]) -> None:
        if rules != self.rules:
            self.rules, self.kept = rules, self.entries.without_ignored(rules)
            self.wanted, self.everything, self.unwatched = {}, None, {}

    def others(self, suffix: str) -> list[str]:
        if suffix not in self.wanted:
            self.wanted[suffix] = [path for path in self.kept.others[suffix] if _is_wanted(self.rules, path)]
        return self.wanted[suffix]


class Discovery:
    """The source files under `root`. For one thread at a time.

    With `package`, `root` is the folder that it is installed in, and ignore files do not count.
    """

    def __init__(self, root: Path, max_bytes: int, package: str | None = None) -> None:
        self._root = str(root.absolute())
        self._dates_folders = platforms.dates_folders(root.absolute())
        self._max_bytes = max_bytes
        self._package = package
        self._listings: dict[str, _Listing] = {}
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
                left_out = self._outputs.suffixes.get(folder, set())
                if not listing.everything or listing.everything[0] != left_out:
                    paths = self._files_in(folder, tuple(left_out))
                    listing.everything = left_out, [path for path in paths if _is_wanted(listing.rules, path)]
                found.update(listing.everything[1])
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

        listings: dict[str, _Listing] = {}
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
                for path in (_join(folder, name) for name in listing.marks & SETTINGS_FILES):
                    settings[_printable(path)] = self._read_settings(path)
                listing.obey(rules)
                known |= listing.unwatched
                node = Folder(folder, listing.kept.others, bool(listing.kept.python), listing.has_run_mark)
                parent.children.append(node)
                pending += [(node, child, rules) for child in listing.kept.folders]

        self._listings = listings
        self._outputs = find_outputs(tree.children[0], set(known)) if tree.children else Outputs()
        files = self._stamp_sources(sorted(self._sources(skipped)), skipped)
        return Scan(files, {_printable(path): why for path, why in sorted(skipped.items())}, settings)

    def _enter(self, folder: str, skipped: dict[str, str]) -> _Listing | None:
        try:
            listing = self._list(folder)
        except OSError as error:
            skipped[folder or "."] = f"the folder cannot be read: {error.strerror}"
            return None
        if folder and listing.marks & _ENVIRONMENT_MARKS:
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

    def _files_in(self, folder: str, left_out: tuple[str, ...]) -> list[str]:
        with suppress(OSError), os.scandir(self._absolute(folder)) as found:
            names = [each.name for each in found if not each.name.endswith(left_out) and _is_file(each)]
            paths = (
                _join(folder, name) for name in names if name != ".git" and not name.startswith(_SIDE_FILES)
            )
            return [path for path in paths if _printable(path) == path]
        return []

    def _absolute(self, path: str) -> str:
        return f"{self._root}{os.sep}{path}" if path else self._root

    def _list(self, folder: str) -> _Listing:
        stamp = self._watched.add_settled(self._absolute(folder), reliable=self._dates_folders)
        known = self._listings.get(folder)
        if known and stamp is not None and known.stamp == stamp:
            return known
        entries, marks, has_run_mark = _Entries(), set(), False
        with os.scandir(self._absolute(folder)) as found:
            for entry in found:
                name = entry.name
                if name in _MARKS:
                    marks.add(name)
                has_run_mark = has_run_mark or name.startswith(RUN_MARKS)
                if name in _NEVER_SOURCE:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    kind = entries.links if platforms.is_junction(entry) else entries.folders
                    kind.append(_join(folder, name))
                elif (language := language_of(name)) and not name.startswith(_SIDE_FILES):
                    suffix = name[max(name.rfind("."), 0) :]
                    kind = entries.python if language is PYTHON else entries.others.setdefault(suffix, [])
                    kind.append(_join(folder, name))
                elif entry.is_symlink() and _leads_to_folder_or_loops(entry):
                    entries.links.append(_join(folder, name))
                elif "." not in name and entry.is_file():
                    entries.scripts.append(_join(folder, name))
        if len(entries.scripts) > MAX_SCRIPTS:
            entries.scripts = []
        for paths in entries.others.values():
            paths.sort()
        return _Listing(stamp, entries, marks, has_run_mark)

    def _is_twin(self, folder: str) -> bool:
        with suppress(OSError):  # reading its rules will report it
            return is_linked_worktree(Path(self._absolute(folder)), self._read)
        return False

    def _read_rules(self, folder: str, marks: set[str], skipped: dict[str, str]) -> tuple[Rule, ...]:
        """The rules that start at this folder, the weakest first."""
        rules: tuple[Rule, ...] = ()
        place = Path(self._absolute(folder))
        for name in filter(marks.__contains__, (".git", *_IGNORE_FILES)):
            path = _join(folder, name)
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
            elif _printable(path) != path:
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


def _is_wanted(rules: tuple[Rule, ...] | None, path: str) -> bool:
    return not (is_ignored(rules or (), path, folder=False) or is_private(path))


def _is_file(entry: os.DirEntry[str]) -> bool:
    """A link counts as what it leads to, which may be private."""
    try:
        return entry.is_file() and not (entry.is_symlink() and is_private(Path(entry).resolve().name))
    except OSError:
        return False


def _leads_to_folder_or_loops(link: os.DirEntry[str]) -> bool:
    try:
        return link.is_dir()
    except OSError as error:
        return error.errno == errno.ELOOP


def _join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def _printable(path: str) -> str:
    """The path with any undecodable bytes spelt out, since neither SQLite nor JSON can hold them."""
    return path.encode(errors=sys.getfilesystemencodeerrors()).decode(errors="backslashreplace")
