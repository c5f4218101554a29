"""The parts of a project's memory, wired to one file and one index."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from typing import TypeVar

from atlas_memory.config import Settings
from atlas_memory.errors import StorageError
from atlas_memory.memory import git, legacy, subfolders
from atlas_memory.memory.code_matching import CodeMatcher
from atlas_memory.memory.copies import Copies
from atlas_memory.memory.placement import Placement, View
from atlas_memory.memory.traces import Observed, Traces
from atlas_memory.memory.unimported import UnimportedExports
from atlas_memory.memory.use import Use
from atlas_memory.model import Clock, Entity
from atlas_memory.storage.index import Index
from atlas_memory.storage.memory import MemoryStore
from atlas_memory.storage.memory_legacy import LegacyData

Value = TypeVar("Value")

_NO_NOTES, _NO_TRACES = View([]), Observed()
_NO_WEIGHTS: Mapping[str, float] = {}


class Memory:
    """A project's notes, weights and traces.

    When memory.db fails, the readers here give nothing, so that questions about code are still answered.
    """

    def __init__(
        self, settings: Settings, index: Index, source_of: Callable[[Entity], str | None], clock: Clock
    ) -> None:
        self.index = index
        self.root = settings.source_root
        self._failed: set[Callable[[], object]] = set()
        self._clock = clock
        self.store = MemoryStore(settings.memory_db_path, self._adopt)
        self.matcher = CodeMatcher(index, source_of)
        self.placement = Placement(self.store, index, self.matcher, self.root)
        self.use = Use(self.store, settings.forgetting_max_inactive_days, clock)
        self.traces = Traces(self.store, index)
        self.author: Callable[[], str | None] = cache(lambda: git.user_name(settings.project_root))
        self._copies = Copies(self.store, index, self.root) if settings.keeps_copies else None
        self._exports = None if settings.atlas_package else UnimportedExports(self.store, self.root)
        # A failure in either loop is tried again at the next start.
        for path in legacy.databases(settings):
            self.sync()
            with suppress(StorageError):
                legacy.copy_notes(path, self.store, self.root, self.now())
        for folder in subfolders.with_notes(self.root) if settings.keeps_copies else ():
            self.sync()
            with suppress(StorageError):
                subfolders.copy_notes(folder, self.store, self.root)

    def sync(self) -> None:
        """Take in what other worktrees wrote, and restore whichever copy of memory.db is missing."""
        if self._copies:
            self._copies.check()

    def hints(self) -> list[str]:
        """What a list of notes should add: that an export in the project holds more."""
        return self._exports.hints() if self._exports else []

    def copy_problems(self) -> list[str]:
        return self._copies.problems if self._copies else []

    def problem(self) -> str | None:
        """Why questions are being answered without memory.db, if they still are."""
        for read in list(self._failed):
            try:
                read()
            except StorageError as error:
                return str(error)
            self._failed.discard(read)
        return None

    def now(self) -> int:
        return int(self._clock())

    def view(self) -> View:
        return self._or_else(self.placement.view, _NO_NOTES)

    def notes_by_entity(self) -> Mapping[str, str]:
        return self.view().texts

    def weights(self) -> Mapping[str, float]:
        return self._or_else(self.use.weights, _NO_WEIGHTS)

    def observed(self) -> Observed:
        return self._or_else(self.traces.current, _NO_TRACES)

    def close(self) -> None:
        self.use.flush()
        self.store.close()

    def _or_else(self, read: Callable[[], Value], nothing: Value) -> Value:
        try:
            return read()
        except StorageError:
            self._failed.add(read)
            return nothing

    def _adopt(self, data: LegacyData) -> None:
        self.store.save_notes(legacy.convert(data, self.root, self.now()))
