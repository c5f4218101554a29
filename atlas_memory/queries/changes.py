"""Which entities a git range changes, or the uncommitted edits."""

import os
import re
from collections.abc import Callable, Container
from contextlib import suppress
from itertools import filterfalse
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from atlas_memory.config import Settings
from atlas_memory.errors import SettingsError
from atlas_memory.languages import language_of, language_of_file
from atlas_memory.languages.base import Described, UnreadableError
from atlas_memory.languages.python import conventions
from atlas_memory.languages.secrets import is_private
from atlas_memory.memory.git import run_git
from atlas_memory.model import ids

MAX_FILES = 2_000
_RANGE = re.compile(r"(.*?)(\.\.\.?)(.*)")


class Changed(NamedTuple):
    edited: list[str]  # or added
    removed: list[str]
    inert: list[str]  # files in which only imports, comments or the docstring changed, beside those


def is_revision(root: Path, text: str) -> bool:
    ends = _RANGE.fullmatch(text)
    try:
        return all(_commit(root, end or "HEAD") for end in (ends.group(1, 3) if ends else [text]))
    except SettingsError:
        return False


def changes(
    settings: Settings, git_range: str | None, indexed: Container[str], is_read: Callable[[str], bool]
) -> Changed:
    """`A..B` and `A...B` are as for `git diff`. A single revision is compared with the files as they are."""
    root = settings.source_root
    old, new = _ends(root, git_range)
    listed = run_git(
        root, "diff", "--name-only", "-z", "--no-renames", "--relative", old, *filter(None, [new]), "--"
    )
    if new is None:
        listed += run_git(root, "ls-files", "-z", "--others", "--exclude-standard")
    paths = sorted({os.fsdecode(path) for path in listed.split(b"\0") if path})
    # What Atlas leaves out, such as a run's outputs, matters only if code reads it.
    sources = [
        path for path in paths if path in indexed or (language_of(path) and not (root / path).exists())
    ]
    if len(sources) > MAX_FILES:
        raise SettingsError(
            f"{len(sources):,} files changed, and the limit is {MAX_FILES:,}. Give a shorter range."
        )
    found = Changed([path for path in paths if path not in indexed and is_read(path)], [], [])
    for path in filterfalse(is_private, sources):
        before, after = (_entities(settings, path, revision) for revision in (old, new))
        found.removed.extend(id for id in before if id not in after)
        edited = [id for id in after if _differs(id, before, after)]
        if path in edited and conventions.is_python(path):
            (old_imports, old_code), (imports, code) = (_top_level(path, side) for side in (before, after))
            # A package's imports are its exports, whose users are not in this file.
            if old_code == code and (old_imports <= imports or not path.endswith(conventions.PACKAGE_FILE)):
                found.inert.append(edited.pop(edited.index(path)))
            edited += _users_of(old_imports ^ imports, after)
        found.edited.extend(edited)
    return found


def _ends(root: Path, git_range: str | None) -> tuple[str, str | None]:
    """Two commits. The second is None for the files as they are."""
    if git_range is None:
        run_git(root, "rev-parse", "--git-dir")
        with suppress(SettingsError):
            return _commit(root, "HEAD"), None
        return run_git(root, "hash-object", "-t", "tree", "--stdin").decode().strip(), None  # no commit yet
    if not (ends := _RANGE.fullmatch(git_range)):
        return _commit(root, git_range), None
    old, new = (_commit(root, end or "HEAD") for end in ends.group(1, 3))
    return run_git(root, "merge-base", old, new).decode().strip() if ends[2] == "..." else old, new


def _commit(root: Path, name: str) -> str:
    if not name.startswith("-") and name.isprintable():
        with suppress(SettingsError):
            return run_git(root, "rev-parse", "--verify", "--quiet", f"{name}^{{commit}}").decode().strip()
    raise SettingsError(f"git knows no commit {name!r:.80} here.")


def _entities(settings: Settings, path: str, revision: str | None) -> dict[str, Described]:
    """What a file holds at a revision, or now. Nothing if it is absent, unreadable or in no language."""
    file = settings.source_root / path
    with suppress(SettingsError, UnreadableError, OSError), TemporaryDirectory() as scratch:
        if not (language := language_of_file(file)):
            return {}
        if revision:
            file = Path(scratch, file.name)
            file.write_bytes(run_git(settings.source_root, "cat-file", "blob", f"{revision}:./{path}"))
        if not language.size_problem(path, file.stat().st_size, settings.max_file_bytes):
            found = language.extract(path, language.read(file, settings.max_file_bytes))
            return {each.entity.id: each for each in found.entities if each.digest}
    return {}


def _differs(id: str, before: dict[str, Described], after: dict[str, Described]) -> bool:
    if id not in before or before[id].digest == after[id].digest:
        return id not in before
    return _own_lines(id, before) != _own_lines(id, after)


def _top_level(path: str, file: dict[str, Described]) -> tuple[set[str], list[str]]:
    """The imports of a Python file, and the other lines that run at its top."""
    prose = {line.strip() for line in ((path in file and file[path].entity.docstring) or "").split("\n")}
    lines = [line for line in _own_lines(path, file) if line.strip("\"'") not in prose and line[0] != "#"]
    return set(filter(conventions.is_import, lines)), list(filterfalse(conventions.is_import, lines))


def _users_of(imports: set[str], file: dict[str, Described]) -> list[str]:
    """The definitions that spell a name of these imports, which may now mean something else."""
    names = set(re.findall(r"\w+", " ".join(imports))) - {"from", "import", "as"}
    spelled = {id: re.findall(r"(?<![\w.])\w+", each.own_source) for id, each in file.items()}
    return [id for id, words in spelled.items() if ids.is_definition(id) and names.intersection(words)]


def _own_lines(id: str, file: dict[str, Described]) -> list[str]:
    """Without blank lines, nor those of the variables that it defines, which are entities themselves."""
    if id not in file:
        return []
    is_function = file[id].entity.type == "function"
    variables = () if is_function else (each for each in file.values() if each.entity.type == "variable")
    theirs = {
        line.strip()
        for each in variables
        if ids.holder_of(each.entity.id) == id
        for line in each.own_source.split("\n")
    }
    lines = [line.rstrip() if is_function else line.strip() for line in file[id].own_source.split("\n")]
    return [line for line in lines if line and line not in theirs]
