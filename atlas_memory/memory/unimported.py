"""Finding the notes exports that lie in a project, as in a fresh clone, and hold notes that memory lacks."""

import os
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from atlas_memory.errors import AtlasError
from atlas_memory.memory import exchange
from atlas_memory.storage.memory import MemoryStore

# The search must stay quick beside folders of data.
MAX_DEPTH = 2
MAX_FOLDERS = 100
MAX_ENTRIES = 300  # of a folder below the top
SEARCH_SECONDS = 10  # for which a search is trusted, unless the top folder changes
HEAD_BYTES, LINE_BYTES = 200, 100_000


class UnimportedExports:
    def __init__(self, store: MemoryStore, project: Path) -> None:
        self._store = store
        self._project = project
        self._searched: tuple[object, list[Path]] = (None, [])
        self._read: dict[Path, tuple[object, list[str]]] = {}

    def hints(self) -> list[str]:
        hints = []
        for path in self._exports():
            with suppress(OSError, AtlasError):
                if count := len(self._store.never_held(self._note_ids(path))):
                    notes = "1 note that was" if count == 1 else f"{count:,} notes that were"
                    hints.append(
                        f"{path} holds {notes} never imported. "
                        "Use `atlas notes import FILE`, or `%atlas import-notes FILE`."
                    )
        return hints

    def _exports(self) -> list[Path]:
        with suppress(OSError):
            state = self._project.stat().st_mtime_ns, time.monotonic() // SEARCH_SECONDS
            if state != self._searched[0]:
                self._searched = state, sorted(filter(_starts_like_an_export, _jsonl_files(self._project)))
        return self._searched[1]

    def _note_ids(self, path: Path) -> list[str]:
        status = path.stat()
        stamp = status.st_mtime_ns, status.st_size
        if path not in self._read or self._read[path][0] != stamp:
            self._read[path] = stamp, []  # a file that cannot be read is not tried again
            self._read[path] = stamp, [note.id for note in exchange.read(path, now=0)]
        return self._read[path][1]


def _jsonl_files(project: Path) -> Iterator[Path]:
    """Those near the top, breadth first."""
    waiting = deque([(str(project), 0)])
    for _ in range(MAX_FOLDERS):
        if not waiting:
            return
        folder, depth = waiting.popleft()
        with suppress(OSError), os.scandir(folder) as listing:
            entries = list(islice(listing, MAX_ENTRIES if depth else None))
            if depth and any(entry.name in (".git", "HEAD", "pyvenv.cfg") for entry in entries):
                continue  # another checkout, git's own folder or an environment
            for entry in entries:
                if entry.name.endswith(".jsonl") and entry.is_file():
                    yield Path(entry.path)
                elif depth < MAX_DEPTH and entry.is_dir(follow_symlinks=False):
                    waiting.append((entry.path, depth + 1))


def _starts_like_an_export(path: Path) -> bool:
    """A data set can have the same fields, so its name or Atlas's own first line must say so too."""
    try:
        with path.open("rb") as file:
            if b'{"entity_id": ' not in (head := file.read(HEAD_BYTES)):
                return False
            return "note" in path.name.lower() or b'"pinned": ' in head + file.readline(LINE_BYTES)
    except OSError:
        return False
