"""Notes as JSON lines, for git.

Each line stands alone and carries the format's version, so files can be merged, joined and sorted.
Nothing that merely reading changes is written, and the order is fixed, so a diff shows real changes.
The fields after `version` are optional, and readers that do not know them ignore them.
"""

import json
from base64 import b64decode, b64encode
from collections.abc import Iterable
from pathlib import Path
from typing import Any, get_args

from atlas_memory.errors import SettingsError, StorageError
from atlas_memory.memory.code_matching import HASH_BYTES
from atlas_memory.memory.merging import derived_id, text_hash, union
from atlas_memory.model import EntityType, NoteSource, ids
from atlas_memory.storage.memory import Note

VERSION = 1
LATEST_TIME = 2**40
MAX_RIVALS = 400  # more would make a line too long to read in a diff
_CONFLICT_MARKS = ("<<<<<<<", "=======", ">>>>>>>", "|||||||")
_TIMES = ("edited_at", "moved_at", "pinned_at", "archived_at")
_LISTS = ("earlier_texts", "other_shapes", "twins")
_FIELDS: dict[str, tuple[type, str]] = {
    **dict.fromkeys(("entity_id", "content", "id", "source", "type", "shape"), (str, "text")),
    **dict.fromkeys(("author", "text_hash", "rivals"), (str, "text")),
    **dict.fromkeys(("created_at", "updated_at", *_TIMES), (int, "whole Unix seconds")),
    **dict.fromkeys(("pinned", "archived"), (bool, "true or false")),
    **dict.fromkeys(_LISTS, (list, "a list of texts")),
}


def encode(notes: Iterable[Note]) -> bytes:
    ordered = sorted(notes, key=lambda note: (note.entity_id, note.created_at, note.id))
    return "".join(json.dumps(_record(note), ensure_ascii=False) + "\n" for note in ordered).encode()


def is_export(path: Path) -> bool:
    """Whether a file starts like an export. This spares reading a large data set whole."""
    with path.open("rb") as file:
        head = file.read(100_000)
    text = head.decode(json.detect_encoding(head), errors="replace")
    return not text.strip() or (text.lstrip().startswith(("{", *_CONFLICT_MARKS)) and '"entity_id"' in text)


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


def _record(note: Note) -> dict[str, object]:
    has_few_rivals = note.rivals is not None and len(note.rivals) <= MAX_RIVALS * HASH_BYTES
    return {
        "entity_id": note.entity_id,
        "content": note.content,
        "source": note.source,
        "pinned": bool(note.pinned),
        "archived": bool(note.archived),
        "id": note.id,
        "created_at": note.created_at,
        "updated_at": note.updated_at,
        "type": note.entity_type,
        "shape": note.shape,
        "version": VERSION,
        **{name: value for name in ("author", *_TIMES, *_LISTS) if (value := getattr(note, name))},
        "text_hash": text_hash(note.content),
        **({"rivals": b64encode(note.rivals or b"").decode()} if has_few_rivals else {}),
    }


def _note(line: str, now: int) -> Note:
    record = _parse(line)
    entity_id, content = record["entity_id"], record["content"]
    source, updated_at = record.get("source", "user"), record.get("updated_at", record.get("created_at", 0))
    note = Note(
        id=record.get("id") or derived_id(entity_id, content),
        entity_id=entity_id,
        entity_type=record.get("type", "function" if ids.is_definition(entity_id) else "file"),
        shape=record.get("shape"),
        content=content,
        source=source,
        created_at=record.get("created_at", now),
        updated_at=updated_at,
        touched_at=now,
        pinned=record.get("pinned", source == "user"),
        archived=record.get("archived", False),
        author=record.get("author"),
        rivals=_rivals(record["rivals"]) if "rivals" in record else None,
        earlier_texts=union(record.get("earlier_texts", ())),
        other_shapes=union(record.get("other_shapes", ())),
        twins=union(record.get("twins", ()), without=entity_id),
    )._replace(**{name: record.get(name, 0) for name in _TIMES})
    if "text_hash" not in record:  # the line does not say which of its fields changed
        changed = updated_at if updated_at > record.get("created_at", 0) else 0
        return note._replace(edited_at=changed, pinned_at=changed, archived_at=changed)
    if record["text_hash"] != text_hash(content):  # someone edited the text in the file
        earlier_texts = union(note.earlier_texts, [record["text_hash"]])
        return note._replace(earlier_texts=earlier_texts, edited_at=updated_at + 1, updated_at=updated_at + 1)
    return note


def _rivals(text: str) -> bytes:
    try:
        return b64decode(text, validate=True)
    except ValueError:
        raise ValueError("rivals must be as Atlas wrote it, or left out") from None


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
        if isinstance(value, list) and not all(isinstance(item, str) for item in value):
            raise ValueError(f"{name} must be {meaning}")
        json.dumps(value, ensure_ascii=False).encode()  # JSON can hold half a character; the database cannot
    for name in ("entity_id", "content"):
        if not record.get(name, "").strip():
            raise ValueError(f"{name} is missing")
    for name, choices in (("source", get_args(NoteSource)), ("type", get_args(EntityType))):
        if record.get(name, choices[0]) not in choices:
            raise ValueError(f"{name} must be one of {', '.join(choices)}")
    return record
