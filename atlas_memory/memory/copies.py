"""Keeping copies of memory.db in step, so that notes survive `git clean` and reach every worktree.

Atlas reads and writes `.atlas/memory.db`, which moves and is copied with the folder. It keeps these
equal to it:

- one in git's own folder, which `git clean` spares and all worktrees share;
- in a linked worktree, the main worktree's `.atlas/memory.db`;
- a backup outside the project, for when both `.atlas` and `.git` are deleted.

Each file lists its latest revisions. As in git, a file that is only behind is fast-forwarded, and two that
have diverged are merged. So any of them may be deleted, or come back, at any time.
"""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from atlas_memory.config import MEMORY_FILE, REPOSITORY_MARK, STATE_FOLDER
from atlas_memory.errors import StorageError
from atlas_memory.memory.backup import Backup
from atlas_memory.memory.git import find_repository
from atlas_memory.memory.merging import merge_all
from atlas_memory.storage.index import Index
from atlas_memory.storage.memory import MemoryStore, notes_in
from atlas_memory.storage.memory_revisions import Commit

TICK_NS = 50_000_000  # a file this young may be written again and keep its time


class Copies:
    def __init__(self, store: MemoryStore, index: Index, project: Path) -> None:
        self._store = store
        self._index = index
        self._project = project
        self._backup: Path | None = None
        self._checked: object = None
        self._syncing = False
        self.problems: list[str] = []  # of the last sync
        store.on_commit = self._repeat

    def check(self) -> None:
        """Sync if another process may have changed a file. Cheap enough to run before each answer."""
        with self._store.lock, suppress(StorageError):
            stamps = {path: _stamp(path) for path in self._in_repository()}
            state = stamps, _stamp(self._store.path)[:1], self._index.generation, self._index.complete
            if state != self._checked:
                is_settled = all(abs(time.time_ns() - stamp[1]) > TICK_NS for stamp in stamps.values())
                self._sync()
                self._checked = state if is_settled else None

    def _repeat(self, commit: Commit) -> None:
        """Make a write to every copy too, at a cost that does not grow with the file."""
        if self._syncing:
            return
        with suppress(StorageError):
            is_repeated = all(_replay(commit, path) for path in self._in_repository())
            if is_repeated and self._backup and _replay(commit, self._backup):
                return
        self._sync()

    def _sync(self) -> None:
        self._syncing, self._backup, self.problems = True, None, []
        try:
            paths = self._in_repository()
            for path in paths:
                with self._attempt():
                    self._pull(path)
            with self._attempt():
                self._sync_backup()
            for path in paths:
                with self._attempt():
                    self._push(path)
            if self._store.path.exists() and (self._project / ".git").exists():
                with suppress(OSError):
                    (self._project / STATE_FOLDER / REPOSITORY_MARK).touch(exist_ok=False)
        finally:
            self._syncing = False

    def _sync_backup(self) -> None:
        if not self._index.complete:  # it takes the code to tell whose a backup is
            return
        repository = find_repository(self._project)
        backup = Backup((repository and repository.main_project) or self._project, self._index)
        found = backup.find(self._store)
        for path in found:
            self._pull(path)
        if self._store.has_held_notes():
            backup.describe_project()
            if self._push(backup.path):
                backup.remove_others(found)
                self._backup = backup.path

    def _in_repository(self) -> list[Path]:
        if not (repository := find_repository(self._project)):
            return []
        paths = [repository.git_folder / "atlas" / repository.subfolder / MEMORY_FILE]
        if (main := repository.main_project) and main != self._project:
            paths.append(main / STATE_FOLDER / MEMORY_FILE)
        return paths

    def _pull(self, path: Path) -> None:
        store = self._store
        with closing(MemoryStore(path)) as copy:
            if store.contains(copy.head()):
                return
            theirs = copy.snapshot()
        with store.writing():
            if theirs.contains(store.head()):
                store.replace_with(theirs)
            elif not store.contains(theirs.head):
                store.save_notes(merge_all(store.notes_by_id(), notes_in(theirs)).values())
                store.add_from(theirs)

    def _push(self, path: Path) -> bool:
        """False if the copy has changed since the pull. Whoever changed it syncs next."""
        with closing(MemoryStore(path)) as copy:
            if copy.head() == self._store.head():
                return True
            ours = self._store.snapshot()
            with copy.writing():
                if is_behind := ours.contains(copy.head()):
                    copy.replace_with(ours)
        return is_behind

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        """A copy that fails must keep nobody from the notes, nor from the other copies."""
        try:
            yield
        except (StorageError, OSError) as error:
            if (problem := f"A copy of the notes is not up to date. {error}") not in self.problems:
                self.problems.append(problem)


def _replay(commit: Commit, path: Path) -> bool:
    with closing(MemoryStore(path)) as copy:
        return path.exists() and copy.replay(commit)


def _stamp(path: Path) -> tuple[int, int, int]:
    try:
        status = path.stat()
    except OSError:
        return 0, 0, 0
    return status.st_ino, status.st_mtime_ns, status.st_size
