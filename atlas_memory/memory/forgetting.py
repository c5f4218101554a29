"""Forgetting: notes that nobody reads are archived, and memory is held to a budget."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

from atlas_memory.config import Settings
from atlas_memory.errors import AtlasError
from atlas_memory.memory.memory import Memory
from atlas_memory.memory.use import DAY
from atlas_memory.storage.memory import Note, Weight

FIRST_RUN_SECONDS = 30  # early, for most servers do not live as long as a period


@dataclass(frozen=True, slots=True)
class ForgetReport:
    """What one run forgot, or would forget."""

    expired: tuple[str, ...] = ()  # notes archived for their age
    forgotten: tuple[str, ...] = ()  # entities over the budget
    evicted: tuple[str, ...] = ()  # notes archived with those entities


def forget(memory: Memory, settings: Settings, *, dry_run: bool) -> ForgetReport:
    store = memory.store
    memory.use.flush()
    if not store.path.exists():
        return ForgetReport()
    view = memory.placement.view()
    places = {note.id: place.entity_id for note, place in view.notes}
    oldest = memory.now() - settings.forgetting_max_age_days * DAY

    # One transaction, so that a note which someone pins or edits meanwhile is judged as it then is.
    with store.reading() if dry_run else store.writing():
        live = [note for note in store.notes() if not note.archived and note.id in places]
        expired = {note.id: note for note in live if note.touched_at < oldest and not note.pinned}
        remaining: dict[str, list[Note]] = {}
        for note in live:
            if note.id not in expired:
                remaining.setdefault(places[note.id], []).append(note)
        weights: dict[str, dict[str, Weight]] = {}  # an entity's, under each id that it has had
        for id, weight in store.weights().items():
            moved = id in view.by_former_id and memory.index.get(id) is None
            weights.setdefault(view.by_former_id[id].entity_id if moved else id, {})[id] = weight
        forgotten = _over_budget(memory, remaining, weights, settings.forgetting_budget_keep_top_n)
        evicted = {note.id: note for entity_id in forgotten for note in remaining.get(entity_id, ())}
        if not dry_run:
            if archived := expired | evicted:
                store.save_notes(note._replace(archived=True) for note in archived.values())
            if forgotten:
                store.delete_weights([id for entity_id in forgotten for id in weights.get(entity_id, ())])
            if traces := memory.traces.outdated(oldest):
                store.delete_traces(traces)
    return ForgetReport(tuple(expired), tuple(forgotten), tuple(evicted))


def forget_on_timer(run: Callable[[], object], minutes: float, *, until: threading.Event) -> None:
    period = min(minutes * 60, threading.TIMEOUT_MAX)

    def repeat() -> None:
        wait = min(period, FIRST_RUN_SECONDS)
        while not until.wait(wait):
            wait = period
            try:
                run()
            except AtlasError as error:
                import logging

                logging.getLogger(__name__).warning("Forgetting is put off. %s", error)

    threading.Thread(target=repeat, name="atlas-forgetting", daemon=True).start()


def _over_budget(
    memory: Memory, notes: dict[str, list[Note]], weights: dict[str, dict[str, Weight]], budget: int
) -> list[str]:
    """The entities to forget, the lowest weight first. One with a pinned note is never among them."""
    now = memory.now()
    remembered = weights.keys() | notes.keys()
    if len(remembered) <= budget:
        return []

    def worth(entity_id: str) -> tuple[float, bool, bool, int, str]:
        own = weights.get(entity_id, {}).values()
        times = [note.touched_at for note in notes.get(entity_id, ())] + [weight.used_at for weight in own]
        exists = memory.index.get(entity_id) is not None
        weight = sum(memory.use.faded(each, now) for each in own)
        return weight, entity_id in notes, exists, max(times), entity_id

    unpinned = [id for id in remembered if not any(note.pinned for note in notes.get(id, ()))]
    return sorted(unpinned, key=worth)[: len(remembered) - budget]
