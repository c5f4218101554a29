"""Forgetting: notes that nobody reads are archived, and memory is held to a budget."""

from dataclasses import dataclass

from atlas_memory.config import Settings
from atlas_memory.memory.memory import Memory
from atlas_memory.memory.use import DAY
from atlas_memory.storage.memory import Note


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
    places = {note.id: place.entity_id for note, place in memory.placement.view().notes}
    oldest = memory.now() - settings.forgetting_max_age_days * DAY

    # One transaction, so that a note which someone pins or edits meanwhile is judged as it then is.
    with store.reading() if dry_run else store.writing():
        live = [note for note in store.notes() if not note.archived and note.id in places]
        expired = {note.id: note for note in live if note.touched_at < oldest and not note.pinned}
        remaining: dict[str, list[Note]] = {}
        for note in live:
            if note.id not in expired:
                remaining.setdefault(places[note.id], []).append(note)
        forgotten = _over_budget(memory, remaining, settings.forgetting_budget_keep_top_n)
        evicted = {note.id: note for entity_id in forgotten for note in remaining.get(entity_id, ())}
        if not dry_run:
            if archived := expired | evicted:
                store.save_notes(note._replace(archived=True) for note in archived.values())
            if forgotten:
                store.delete_weights(forgotten)
            if traces := memory.traces.outdated(oldest):
                store.delete_traces(traces)
    return ForgetReport(tuple(expired), tuple(forgotten), tuple(evicted))


def _over_budget(memory: Memory, notes: dict[str, list[Note]], budget: int) -> list[str]:
    """The remembered entities to let go, the lightest first. One with a pinned note is never among them."""
    weights, now = memory.store.weights(), memory.now()
    remembered = weights.keys() | notes.keys()
    if len(remembered) <= budget:
        return []

    def worth(entity_id: str) -> tuple[float, bool, bool, int, str]:
        weight = weights.get(entity_id)
        times = [note.touched_at for note in notes.get(entity_id, ())] + [weight.used_at if weight else 0]
        exists = memory.index.get(entity_id) is not None
        return (
            memory.use.faded(weight, now) if weight else 0,
            entity_id in notes,
            exists,
            max(times),
            entity_id,
        )

    unpinned = [id for id in remembered if not any(note.pinned for note in notes.get(id, ()))]
    return sorted(unpinned, key=worth)[: len(remembered) - budget]
