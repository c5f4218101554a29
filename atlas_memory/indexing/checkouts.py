"""Reading a checkout's `.git`: a folder, or in a worktree or a submodule a file that names one."""

from collections.abc import Callable
from pathlib import Path

Read = Callable[[Path], bytes]  # gives nothing for what is not a file


def exclude_file(checkout: Path, read: Read) -> Path:
    """The repository's own ignore file, which all its worktrees share."""
    folder = _git_folder(checkout, read)
    return folder / _path(read(folder / "commondir")) / "info" / "exclude"


def is_linked_worktree(checkout: Path, read: Read) -> bool:
    """Whether `git worktree add` made it, even if its repository has since been moved or deleted."""
    folder = _git_folder(checkout, read)
    return bool(read(folder / "commondir")) or (folder.parent.name == "worktrees" and not folder.exists())


def _git_folder(checkout: Path, read: Read) -> Path:
    return checkout / (_path(read(checkout / ".git").removeprefix(b"gitdir:")) or ".git")


def _path(line: bytes) -> str:
    return line.strip().decode(errors="surrogateescape")
