"""Pausing garbage collection while a large graph is built."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

MANY_OBJECTS = 50_000


@contextmanager
def collection_paused() -> Iterator[None]:
    """For work that makes very many objects and no garbage cycles, so looking for those only costs time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if gc.get_count()[0] > MANY_OBJECTS:
            # This moves them to the oldest generation, sparing a walk over them for each younger one.
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()
