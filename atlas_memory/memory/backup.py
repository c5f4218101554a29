"""The backup of memory.db in the user's data folder, and matching a backup to its project.

A backup is named for the path and the inode of the project's folder, so that a move leaves one of the two.
An unrelated project can come to have either, so a JSON file beside the backup samples the project's files.
"""

import json
import os
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from atlas_memory.config import backup_folder, path_hash
from atlas_memory.shared.files import write_atomically
from atlas_memory.storage.index import Index
from atlas_memory.storage.memory import MemoryStore

VERSION = 1
FILES_SAMPLED = 32


class Backup:
    def __init__(self, project: Path, index: Index) -> None:
        self._project = project
        self._index = index
        self._by_path, self._by_inode = f"{path_hash(project)}-", f"-{project.stat().st_ino}.db"
        self.path = backup_folder() / f"{self._by_path}{self._by_inode[1:]}"

    def find(self, store: MemoryStore) -> list[Path]:
        """This project's backups. Another project's that has our name is given a new one."""
        folder, found = self.path.parent, []
        for name in os.listdir(folder) if folder.is_dir() else ():  # noqa: PTH208 - no Path for each
            if name.endswith(".db") and (name.startswith(self._by_path) or name.endswith(self._by_inode)):
                if self._is_ours(folder / name, store):
                    found.append(folder / name)
                elif name == self.path.name:
                    self._set_aside()
        return found

    def describe_project(self) -> None:
        """Write the sample of files by which the backup is known, unless it is current."""
        generation = self._index.generation
        if _description(self.path).get("generation") == generation:
            return
        files = [file.id for file in self._index.entities("file") if (file.line_end or 2) > 1]
        files = files[:: len(files) // FILES_SAMPLED + 1]
        # Such as a README, which edits leave alone. Hidden files would outlast `rm -r *`.
        others = list(
            islice((path.name for path in self._project.glob("[!.]*") if path.is_file()), FILES_SAMPLED)
        )
        description = {
            "version": VERSION,
            "project": str(self._project),
            "generation": generation,
            "digests": {path: self._digest(path) for path in files},
            "stamps": {path: stamp for path in files + others if (stamp := self._stamp(path))},
        }
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(self.path.with_suffix(".json"), json.dumps(description).encode())

    def remove_others(self, backups: list[Path]) -> None:
        """Delete backups from before a move, once ours holds their notes."""
        for path in set(backups) - {self.path}:
            path.unlink(missing_ok=True)
            path.with_suffix(".json").unlink(missing_ok=True)

    def _is_ours(self, path: Path, store: MemoryStore) -> bool:
        description = _description(path)
        digests, stamps = description.get("digests", {}), description.get("stamps", {})
        if any(map(self._digest, digests)) and any(self._stamp(file) == stamps[file] for file in stamps):
            return True  # the very same files, wherever their folder is now
        if not path.name.startswith(self._by_path):
            return False
        with closing(MemoryStore(path)) as backup:
            if store.contains(backup.head()) or (store.head() and backup.contains(store.head())):
                return True
        # A new clone in the old place has mostly the same code.
        return 2 * sum(self._digest(file) == digest for file, digest in digests.items()) > len(digests)

    def _set_aside(self) -> None:
        """It keeps the path's part of its name, since its project may be cloned here again."""
        aside = self.path.with_stem(f"{self._by_path}x{os.urandom(4).hex()}")
        with suppress(FileNotFoundError):
            self.path.with_suffix(".json").rename(aside.with_suffix(".json"))
        self.path.rename(aside)

    def _digest(self, file: str) -> str | None:
        fingerprint = self._index.fingerprint(file)
        return fingerprint.digest if fingerprint else None

    def _stamp(self, file: str) -> list[int] | None:
        """What a file keeps when its folder is moved, and no copy of it has."""
        try:
            status = (self._project / file).lstat()
        except OSError:
            return None
        return [status.st_ino, status.st_ctime_ns, status.st_mtime_ns, status.st_size]


def _description(backup: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(backup.with_suffix(".json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
