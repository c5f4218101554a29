"""Counting uses: of entities, which gives them a weight in search and forgetting, and of notes.

Uses are counted in memory and written together a little later, so that no read waits for the disk.
"""

import atexit
import threading
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress

from atlas_memory.errors import StorageError
from atlas_memory.model import Clock
from atlas_memory.storage.memory import MemoryStore, Weight

DAY = 86_400
FLUSH_SECONDS = 5
REWEIGH_SECONDS = 3600  # how long weights that nobody changes are trusted not to have halved


class Use:
    def __init__(self, store: MemoryStore, idle_days: float, clock: Clock) -> None:
        self._store = store
        self._idle_seconds = idle_days * DAY
        self._clock = clock
        self._lock = threading.RLock()
        self._uses: Counter[str] = Counter()
        self._reads: Counter[str] = Counter()
        self._last_use = 0
        self._timer: threading.Timer | None = None
        self._weights: tuple[object, dict[str, float]] = (None, {})

    def record(self, entity_ids: Iterable[str] = (), note_ids: Iterable[str] = ()) -> None:
        with self._lock:
            now = int(self._clock())
            if now - self._last_use > FLUSH_SECONDS:  # as after a sleep: older uses must keep their time
                self.flush()
            self._uses.update(entity_ids)
            self._reads.update(note_ids)
            self._last_use = now
            if self._timer is None and (self._uses or self._reads):
                self._timer = threading.Timer(FLUSH_SECONDS, self.flush)
                self._timer.daemon = True
                self._timer.start()
                atexit.register(self.flush)

    def unwritten_reads(self, note_id: str) -> int:
        return self._reads[note_id]

    def flush(self) -> None:
        """Write what was counted. If the file refuses, the counts wait for the next time."""
        with self._lock, suppress(StorageError):
            if self._timer:
                self._timer.cancel()
                atexit.unregister(self.flush)
            self._timer = None
            if not (self._uses or self._reads):
                return
            now = self._last_use
            with self._store.writing():
                old = self._store.weights(list(self._uses))
                before = {id: self.faded(weight, now) for id, weight in old.items()}
                self._store.save_weights(
                    {id: Weight(before.get(id, 0) + n, now) for id, n in self._uses.items()}
                )
                if self._reads:
                    self._store.record_reads(self._reads, now)
            self._uses, self._reads = Counter(), Counter()

    def weights(self) -> Mapping[str, float]:
        """The weights as last written. The same object until they change."""
        now = self._clock()
        key = (self._store.revision("weights"), now // REWEIGH_SECONDS)
        if key != self._weights[0]:
            self._weights = key, {id: self.faded(weight, now) for id, weight in self._store.weights().items()}
        return self._weights[1]

    def faded(self, weight: Weight, now: float) -> float:
        """A weight as it is now: halved once for each whole idle period since its last use."""
        return float(weight.weight * 0.5 ** (max(now - weight.used_at, 0) // self._idle_seconds))
