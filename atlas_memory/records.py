"""Entities, relations and notes as the JSON objects that the tools and scripts are given."""

from typing import Any

from atlas_memory.model import Entity, Observation, Relation

Record = dict[str, Any]

MAX_DOCSTRING_CHARACTERS = 200
MAX_SIGNATURE_CHARACTERS = 400


def entity_record(entity: Entity) -> Record:
    """With the first paragraph of its docstring: the rest is in its source."""
    summary = " ".join((entity.docstring or "").strip().partition("\n\n")[0].split())
    return _present(
        id=entity.id,
        name=entity.name,
        path=entity.path,
        type=entity.type,
        signature=shorten(entity.signature or "", MAX_SIGNATURE_CHARACTERS) or None,
        docstring=shorten(summary, MAX_DOCSTRING_CHARACTERS) or None,
        line_start=entity.line_start,
        line_end=entity.line_end,
        cell=entity.cell,
        source=entity.source,
        gone=entity.gone or None,
    )


def relation_record(relation: Relation) -> Record:
    return _present(
        id=relation.id,
        from_id=relation.from_id,
        to_id=relation.to_id,
        type=relation.type,
        confidence=relation.confidence,
        line=relation.line,
        cell=relation.cell,
    )


def note_record(note: Observation) -> Record:
    return {
        "id": note.id,
        "entity_id": note.entity_id,
        "content": note.content,
        "source": note.source,
        "created_at": note.created_at,
        "access_count": note.access_count,
        "stale": note.stale,
    }


def shorten(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def _present(**fields: object) -> Record:
    return {name: value for name, value in fields.items() if value is not None}
