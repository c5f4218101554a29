"""Git helpers: the repository around a project, the user's name, and running a command."""

import os
from pathlib import Path
from typing import NamedTuple

from atlas_memory.config import is_too_broad
from atlas_memory.errors import SettingsError

GIT_SECONDS = 20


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
    try:
        return run_git(project, "config", "user.name").decode(errors="replace").strip() or None
    except SettingsError:
        return None


def run_git(project: Path, *arguments: str) -> bytes:
    """What a git command prints. Raises SettingsError, with git's reason."""
    import shutil
    import subprocess

    program = shutil.which("git")
    # Windows looks in the working directory first, where a cloned project could have put a git.exe.
    if program is None or not Path(program).is_absolute():
        raise SettingsError("git is not installed.")
    try:
        done = subprocess.run(
            [program, "--no-optional-locks", "-c", "core.fsmonitor=false", *arguments],
            cwd=project,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=GIT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SettingsError(f"git failed: {error}.") from error
    if done.returncode:
        raise SettingsError(f"git failed: {done.stderr.decode(errors='replace').strip():.200}")
    return done.stdout


def _line(file: Path) -> str:
    return os.fsdecode(file.read_bytes()).strip()
