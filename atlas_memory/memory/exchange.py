"""Notes as JSON lines, for git.

Each line stands alone and carries the format's version, so files can be merged, joined and sorted.
Nothing that merely reading changes is written, and the order is fixed, so a diff shows real changes.
"""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, get_args

from atlas_memory.errors import SettingsError, StorageError
from atlas_memory.memory.placement import PlacedNote
from atlas_memory.model import EntityType, NoteSource, ids
from atlas_memory.storage.memory import Note

VERSION = 1
LATEST_TIME = 2**40
_CONFLICT_MARKS = ("<<<<<<<", "=======", ">>>>>>>", "|||||||")
_FIELDS: dict[str, tuple[type, str]] = {
    **dict.fromkeys(("entity_id", "content", "id", "source", "type", "shape"), (str, "text")),
    **dict.fromkeys(("created_at", "updated_at"), (int, "whole Unix seconds")),
    **dict.fromkeys(("pinned", "archived"), (bool, "true or false")),
}


def write(path: Path, notes: Iterable[PlacedNote]) -> None:
    ordered = sorted(
        notes, key=lambda placed: (placed.place.entity_id, placed.note.created_at, placed.note.id)
    )
    text = "".join(json.dumps(_record(placed), ensure_ascii=False) + "\n" for placed in ordered)
    # The last export survives a full disk.
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(text.encode())
        draft.replace(path)
    except OSError as error:
        if draft.exists():
            draft.unlink()
        raise StorageError(f"Cannot write {path}: {error.strerror}.") from error


def read(path: Path, now: int) -> list[Note]:
    """Every note in the file, or an error that names the first bad line."""
    try:
        data = path.read_bytes()
        text = data.decode(json.detect_encoding(data))
    except OSError as error:
        raise StorageError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise SettingsError(f"{path} is not Unicode text. Save it as UTF-8.") from error
    notes = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                notes.append(_note(line.removeprefix("\ufeff"), now))  # joined files keep their marks
        except (ValueError, RecursionError) as error:
            raise SettingsError(f"{path}, line {number}: {error}. Nothing was imported.") from error
    return notes


def _record(placed: PlacedNote) -> dict[str, object]:
    note, place = placed
    return {
        "entity_id": place.entity_id,
        "content": note.content,
        "source": note.source,
        "pinned": bool(note.pinned),
        "archived": bool(note.archived),
        "id": note.id,
        "created_at": note.created_at,
        "updated_at": note.updated_at,
        "type": note.entity_type,
        "shape": place.shape if note.shape is None else note.shape,
        "version": VERSION,
    }


def _note(line: str, now: int) -> Note:
    record = _parse(line)
    entity_id, content = record["entity_id"], record["content"]
    source, created_at = record.get("source", "user"), record.get("created_at", now)
    return Note(
        # A line that was typed without an id must get the same one at each import.
        id=record.get("id") or hashlib.sha256(f"{entity_id}\n{content}".encode()).hexdigest()[:12],
        entity_id=entity_id,
        entity_type=record.get("type", "function" if ids.is_definition(entity_id) else "file"),
        shape=record.get("shape"),
        content=content,
        source=source,
        created_at=created_at,
        updated_at=record.get("updated_at", record.get("created_at", 0)),
        touched_at=now,
        pinned=record.get("pinned", source == "user"),
        archived=record.get("archived", False),
    )


def _parse(line: str) -> dict[str, Any]:
    if line.startswith(_CONFLICT_MARKS):
        raise ValueError("this marks a merge conflict; delete the marks and keep the lines of both sides")
    try:
        parsed = json.loads(line)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"each line must be one whole JSON object ({error.msg}, column {error.colno})"
        ) from None
    if not isinstance(parsed, dict):
        raise ValueError("each line must be one JSON object")
    record = {name: value for name, value in parsed.items() if value is not None}
    if (version := record.get("version", VERSION)) != VERSION:
        advice = "upgrade Atlas" if isinstance(version, int) else "version must be a whole number"
        raise ValueError(f"its format is {version!r}, and this Atlas reads {VERSION}; {advice}")
    for name, (kind, meaning) in _FIELDS.items():
        value: Any = record.get(name, kind())
        if type(value) is not kind or (isinstance(value, int) and not 0 <= value < LATEST_TIME):
            raise ValueError(f"{name} must be {meaning}")
        str(value).encode()  # JSON can hold half a character, which the database cannot
    for name in ("entity_id", "content"):
        if not record.get(name, "").strip():
            raise ValueError(f"{name} is missing")
    for name, choices in (("source", get_args(NoteSource)), ("type", get_args(EntityType))):
        if record.get(name, choices[0]) not in choices:
            raise ValueError(f"{name} must be one of {', '.join(choices)}")
    return record
