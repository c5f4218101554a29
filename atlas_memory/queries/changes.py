"""Which entities a git range changes, or the uncommitted edits."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from atlas_memory.config import STATE_FOLDER, Settings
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


def changes(settings: Settings, git_range: str | None) -> Changed:
    """`A..B` and `A...B` are as for `git diff`. A single revision is compared with the files as they are."""
    root = settings.source_root
    old, new = _ends(root, git_range)
    listed = run_git(
        root, "diff", "--name-only", "-z", "--no-renames", "--relative", old, *filter(None, [new]), "--"
    )
    if new is None:
        listed += run_git(root, "ls-files", "-z", "--others", "--exclude-standard")
    paths = sorted({os.fsdecode(path) for path in listed.split(b"\0") if path})
    paths = [path for path in paths if not (is_private(path) or path.startswith(STATE_FOLDER))]
    if (count := sum(1 for path in paths if language_of(path))) > MAX_FILES:
        raise SettingsError(f"{count:,} files changed, and the limit is {MAX_FILES:,}. Give a shorter range.")
    found = Changed([], [], [])
    for path in paths:
        before, after = (_entities(settings, path, revision) for revision in (old, new))
        if not before and not after:  # data, which code may read
            found.edited.append(path)
        found.removed.extend(id for id in before if id not in after)
        for id, is_inert in _differences(before, after):
            (found.inert if is_inert else found.edited).append(id)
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


def _differences(before: dict[str, Described], after: dict[str, Described]) -> Iterator[tuple[str, bool]]:
    """Each entity whose own lines differ, and whether running it cannot tell."""
    imported: set[str] = set()
    edited = set()
    for id, now in after.items():
        if id in before and before[id].digest == now.digest:
            continue
        old, new = (_own_lines(id, side) for side in (before, after))
        if id in before and old == new:
            continue
        is_inert = False
        if now.entity.type == "file" and conventions.is_python(id):
            prose = {
                line.strip()
                for side in (before, after)
                if id in side
                for line in (side[id].entity.docstring or "").split("\n")
            }
            lines = [
                [line for line in side if line.strip("\"'") not in prose and line[0] != "#"]
                for side in (old, new)
            ]
            imports = [{line for line in side if conventions.is_import(line)} for side in lines]
            imported = set(re.findall(r"\w+", " ".join(imports[0] ^ imports[1])))
            code = [[line for line in side if not conventions.is_import(line)] for side in lines]
            is_inert = code[0] == code[1] and not id.endswith(conventions.PACKAGE_FILE)
        edited.add(id)
        yield id, is_inert
    # A name that is now imported from elsewhere changes what uses it.
    imported -= {"from", "import", "as"}
    for id in after.keys() - edited if imported else ():
        if ids.is_definition(id) and not imported.isdisjoint(
            re.findall(r"(?<![\w.])\w+", after[id].own_source)
        ):
            yield id, False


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
