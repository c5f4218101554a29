"""Listing one folder, and classifying its entries for discovery."""

import errno
import os
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from atlas_memory import platforms
from atlas_memory.indexing.ignore import Rule, is_ignored
from atlas_memory.indexing.outputs import MOST_FILES, RUN_MARKS
from atlas_memory.indexing.stamps import Stamp
from atlas_memory.languages import PYTHON, SETTINGS_FILES, language_of
from atlas_memory.languages.secrets import is_private

_SIDE_FILES = (".~", "._", ".#")  # Jupyter's copy during a save, macOS metadata, an Emacs lock
IGNORE_FILES = (".gitignore", ".atlasignore")  # the later one has the last word
ENVIRONMENT_MARKS = frozenset({"pyvenv.cfg", "conda-meta"})
_MARKS = SETTINGS_FILES | ENVIRONMENT_MARKS | {".git", *IGNORE_FILES}
_NEVER_SOURCE = frozenset(
    {".atlas", ".git", ".hg", ".svn", ".ipynb_checkpoints", ".virtual_documents"}
    | {"__pycache__", "__pypackages__", "node_modules", "site-packages", "pyvenv.cfg"}
)
MAX_SCRIPTS = 200  # A folder with more files that lack a suffix holds data, and none of them is opened.


@dataclass(slots=True)
class Entries:
    """The entries of one folder that matter to us, as paths from the root."""

    python: list[str] = field(default_factory=list)
    scripts: list[str] = field(default_factory=list)  # with no suffix
    folders: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)  # to folders
    others: dict[str, list[str]] = field(default_factory=dict)  # the files of other languages, by suffix

    def without_ignored(self, rules: tuple[Rule, ...]) -> "Entries":
        """Of `others`, which may be a great many, a suffix stays whole if its first file does."""
        others = {
            suffix: paths
            if _is_wanted(rules, paths[0])
            else [each for each in paths[:MOST_FILES] if _is_wanted(rules, each)]
            for suffix, paths in self.others.items()
        }
        return Entries(
            [path for path in self.python if not is_ignored(rules, path, folder=False)],
            [path for path in self.scripts if _is_wanted(rules, path)],
            [path for path in self.folders if not is_ignored(rules, path, folder=True)],
            [path for path in self.links if not is_ignored(rules, path, folder=True)],
            {suffix: paths for suffix, paths in others.items() if paths},
        )


@dataclass(slots=True)
class Listing:
    place: str  # the absolute path
    folder: str
    stamp: Stamp | None  # None: listed within a tick of a change, so not to be trusted again
    entries: Entries
    marks: set[str]
    has_run_mark: bool
    rules: tuple[Rule, ...] | None = None  # those by which all that follows was chosen
    kept: Entries = field(default_factory=Entries)
    wanted: dict[str, list[str]] = field(default_factory=dict)  # `kept.others` file by file, once needed
    everything: tuple[set[str], list[str]] | None = None  # the last answer of `all_files`, after its argument
    unwatched: dict[str, bool] = field(default_factory=dict)  # output folders below: whether each has Python

    def obey(self, rules: tuple[Rule, ...]) -> None:
        if rules != self.rules:
            self.rules, self.kept = rules, self.entries.without_ignored(rules)
            self.wanted, self.everything, self.unwatched = {}, None, {}

    def others(self, suffix: str) -> list[str]:
        if suffix not in self.wanted:
            self.wanted[suffix] = [path for path in self.kept.others[suffix] if _is_wanted(self.rules, path)]
        return self.wanted[suffix]

    def all_files(self, left_out: set[str]) -> list[str]:
        """Its files of any kind, but for those with these suffixes. Only text search needs them."""
        if not self.everything or self.everything[0] != left_out:
            names, ends = [], tuple(left_out)
            with suppress(OSError), os.scandir(self.place) as found:
                names = [each.name for each in found if not each.name.endswith(ends) and _is_file(each)]
            paths = (
                join(self.folder, name)
                for name in names
                if name != ".git" and not name.startswith(_SIDE_FILES)
            )
            kept = [path for path in paths if printable(path) == path and _is_wanted(self.rules, path)]
            self.everything = left_out, kept
        return self.everything[1]


def read_folder(place: str, folder: str, stamp: Stamp | None) -> Listing:
    """Raises OSError."""
    entries, marks, has_run_mark = Entries(), set(), False
    with os.scandir(place) as found:
        for entry in found:
            name = entry.name
            if name in _MARKS:
                marks.add(name)
            has_run_mark = has_run_mark or name.startswith(RUN_MARKS)
            if name in _NEVER_SOURCE:
                continue
            if entry.is_dir(follow_symlinks=False):
                kind = entries.links if platforms.is_junction(entry) else entries.folders
                kind.append(join(folder, name))
            elif (language := language_of(name)) and not name.startswith(_SIDE_FILES):
                suffix = name[max(name.rfind("."), 0) :]
                kind = entries.python if language is PYTHON else entries.others.setdefault(suffix, [])
                kind.append(join(folder, name))
            elif entry.is_symlink() and _leads_to_folder_or_loops(entry):
                entries.links.append(join(folder, name))
            elif "." not in name and entry.is_file():
                entries.scripts.append(join(folder, name))
    if len(entries.scripts) > MAX_SCRIPTS:
        entries.scripts = []
    for paths in entries.others.values():
        paths.sort()
    return Listing(place, folder, stamp, entries, marks, has_run_mark)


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


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def printable(path: str) -> str:
    """The path with any undecodable bytes spelt out, since neither SQLite nor JSON can hold them."""
    return path.encode(errors=sys.getfilesystemencodeerrors()).decode(errors="backslashreplace")
