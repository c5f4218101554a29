"""The parts of a project's memory, wired to one file and one index."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TypeVar

from atlas_memory.config import Settings
from atlas_memory.errors import StorageError
from atlas_memory.memory import legacy
from atlas_memory.memory.following import Follower
from atlas_memory.memory.placement import Placement, View
from atlas_memory.memory.traces import Observed, Traces
from atlas_memory.memory.use import Use
from atlas_memory.model import Clock, Entity
from atlas_memory.storage.index import Index
from atlas_memory.storage.memory import MemoryStore
from atlas_memory.storage.memory_legacy import LegacyData

Value = TypeVar("Value")

_NO_NOTES, _NO_TRACES = View([]), Observed()
_NO_WEIGHTS: Mapping[str, float] = {}


class Memory:
    """Questions about code need no notes. The methods here let them be answered when memory.db fails."""

    def __init__(
        self, settings: Settings, index: Index, source_of: Callable[[Entity], str | None], clock: Clock
    ) -> None:
        self.index = index
        self.root = settings.source_root
        self.problem: str | None = None  # why the last such question was answered without memory.db
        self._clock = clock
        self.store = MemoryStore(settings.memory_db_path, self._adopt)
        self.follower = Follower(index, source_of)
        self.placement = Placement(self.store, index, self.follower, self.root)
        self.use = Use(self.store, settings.forgetting_max_inactive_days, clock)
        self.traces = Traces(self.store, index)
        for path in legacy.databases(settings):
            with suppress(StorageError):  # the next start tries again
                legacy.copy_notes(path, self.store, self.root, self.now())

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
            value = read()
        except StorageError as error:
            self.problem = str(error)
            return nothing
        self.problem = None
        return value

    def _adopt(self, data: LegacyData) -> None:
        self.store.save_notes(legacy.convert(data, self.root, self.now()))
