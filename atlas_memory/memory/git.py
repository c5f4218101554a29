"""What memory needs to know of git: the repository around a project, and the user's name."""

import os
from pathlib import Path
from typing import NamedTuple

from atlas_memory.config import is_too_broad

GIT_SECONDS = 5


class Repository(NamedTuple):
    git_folder: Path  # the one that all worktrees share
    subfolder: Path  # the project's path within a worktree

    @property
    def main_project(self) -> Path | None:
        """The project's folder in the main worktree. A bare repository has none."""
        folder = self.git_folder.parent / self.subfolder
        return folder if self.git_folder.name == ".git" and folder.is_dir() else None


def find_repository(project: Path) -> Repository | None:
    """Read from the files, since this runs before each answer and starting git takes too long."""
    try:
        top = next((folder for folder in (project, *project.parents) if (folder / ".git").exists()), None)
        # Neither a repository of dotfiles nor another user's is this project's.
        if top is None or is_too_broad(top) or top.stat().st_uid != project.stat().st_uid:
            return None
        folder = top / ".git"
        if folder.is_file():  # in a linked worktree or a submodule
            folder = (top / _line(folder).removeprefix("gitdir: ")).resolve()
        if (folder / "commondir").is_file():
            folder = (folder / _line(folder / "commondir")).resolve()
        return Repository(folder, project.relative_to(top)) if (folder / "HEAD").is_file() else None
    except (OSError, ValueError):
        return None


def user_name(project: Path) -> str | None:
    """git's `user.name` in this project. None if it is unset, or git is not installed."""
    import shutil
    import subprocess

    program = shutil.which("git")
    # Windows looks in the working directory first, where a cloned project could have put a git.exe.
    if program is None or not Path(program).is_absolute():
        return None
    try:
        done = subprocess.run(
            [program, "config", "user.name"],
            cwd=project,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=GIT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return done.stdout.decode(errors="replace").strip() or None


def _line(file: Path) -> str:
    return os.fsdecode(file.read_bytes()).strip()
