"""Merging two versions of a note, field by field.

The place, the pin and the archiving each take their later change. A text replaces only one that it was
edited from. When both sides edited, the later text stays in the note and the other becomes a second note.
"""

import hashlib
from collections.abc import Iterable, Mapping

from atlas_memory.storage.memory import Note

ID_DIGITS = 12


def text_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def derived_id(*parts: str) -> str:
    """An id for a note that has none, which is the same wherever it is made."""
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:ID_DIGITS]


def union(*groups: Iterable[str | None], without: str | None = None) -> tuple[str, ...]:
    return tuple(sorted({each for group in groups for each in group if each and each != without}))


def merge_all(stored: Mapping[str, Note], incoming: Iterable[Note]) -> dict[str, Note]:
    """The incoming notes as they are to be stored, with any second notes that they give rise to."""
    merged: dict[str, Note] = {}
    for theirs in incoming:
        ours = merged.get(theirs.id) or stored.get(theirs.id)
        merged[theirs.id], second = merge(ours, theirs) if ours else (theirs, None)
        if second and second.id not in stored:
            merged.setdefault(second.id, second)
    return merged


def merge(ours: Note, theirs: Note) -> tuple[Note, Note | None]:
    """The merged note, and a second one for the other text if both sides edited."""
    note = ours._replace(
        updated_at=max(ours.updated_at, theirs.updated_at),
        touched_at=max(ours.touched_at, theirs.touched_at),
        access_count=max(ours.access_count, theirs.access_count),
    )
    if theirs.moved_at > ours.moved_at:
        note = _taking(note, theirs, "moved_at", "entity_id", "entity_type", "twins", "rivals")
    elif theirs.moved_at == ours.moved_at:
        note = note._replace(twins=union(ours.twins, theirs.twins, without=ours.entity_id))
    if theirs.pinned_at >= ours.pinned_at:  # on a tie they differ only if someone edited the export
        note = _taking(note, theirs, "pinned_at", "pinned")
    if theirs.archived_at > ours.archived_at:
        note = _taking(note, theirs, "archived_at", "archived")
    elif theirs.archived_at == ours.archived_at:
        # Forgetting sets no time, so that what one teammate no longer reads does not vanish for all.
        note = note._replace(archived=ours.archived and theirs.archived)
    return _with_merged_text(note, ours, theirs)


def _with_merged_text(note: Note, ours: Note, theirs: Note) -> tuple[Note, Note | None]:
    earlier_texts = union(ours.earlier_texts, theirs.earlier_texts)
    if ours.content == theirs.content:
        shape = (theirs.updated_at > ours.updated_at and theirs.shape) or ours.shape or theirs.shape
        return note._replace(
            source=theirs.source if theirs.edited_at >= ours.edited_at else ours.source,
            author=ours.author or theirs.author,
            edited_at=max(ours.edited_at, theirs.edited_at),
            earlier_texts=earlier_texts,
            shape=shape,
            other_shapes=union(ours.shapes, theirs.shapes, without=shape),
        ), None

    # Format 1 kept no earlier texts. There, a text that was never edited is known to be the first.
    ours_is_old = text_hash(ours.content) in theirs.earlier_texts or not ours.edited_at
    theirs_is_old = text_hash(theirs.content) in ours.earlier_texts or not (
        theirs.edited_at or ours.earlier_texts
    )
    both_edited = not (ours_is_old or theirs_is_old)
    if both_edited:
        theirs_wins = (theirs.edited_at, theirs.content) > (ours.edited_at, ours.content)
    elif ours_is_old and theirs_is_old:  # an edit was undone
        theirs_wins = theirs.edited_at >= ours.edited_at
    else:
        theirs_wins = ours_is_old
    kept, other = (theirs, ours) if theirs_wins else (ours, theirs)

    second = _with_text(note, other)._replace(id=derived_id(note.id, other.content)) if both_edited else None
    earlier_texts = union(earlier_texts, [text_hash(other.content)])
    return _with_text(note, kept)._replace(earlier_texts=earlier_texts), second


def _with_text(note: Note, version: Note) -> Note:
    """A text comes with its author, and with the code that it describes if that is known."""
    note = _taking(note, version, "content", "source", "author", "edited_at", "earlier_texts")
    return _taking(note, version, "shape", "other_shapes") if version.shape is not None else note


def _taking(note: Note, source: Note, *fields: str) -> Note:
    return note._replace(**{field: getattr(source, field) for field in fields})
