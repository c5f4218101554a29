"""Taking over the notes of the stand-alone Atlas Memory server."""

import hashlib
from collections import Counter
from pathlib import Path, PurePosixPath
from typing import cast, get_args

from atlas_memory.config import Settings
from atlas_memory.languages import SUFFIXES
from atlas_memory.model import Entity, EntityType, NoteSource, ids
from atlas_memory.storage import memory_legacy
from atlas_memory.storage.index import Index
from atlas_memory.storage.memory import MemoryStore, Note
from atlas_memory.storage.memory_legacy import LegacyData, LegacyNote

DATABASE = Path("data", "memory.db")


def databases(settings: Settings) -> list[Path]:
    """The stand-alone server's databases that may hold this project's notes."""
    paths = dict.fromkeys((folder / DATABASE).resolve() for folder in (settings.project_root, Path.cwd()))
    found = [path for path in paths if path != settings.memory_db_path and path.is_file()]
    return [] if settings.atlas_package else found


def copy_notes(path: Path, store: MemoryStore, root: Path, now: int) -> None:
    """Copy this project's notes, once: a note that is purged later must not come back."""
    inside = path.is_relative_to(root)
    mark = f"copied {path.relative_to(root) if inside else path}"
    if store.is_marked(mark) or not (data := memory_legacy.read_file(path)):
        return
    notes = convert(data, root, now, may_have_moved=inside)
    ours = [note for note in notes if not _is_absolute(note.entity_id)]
    # A note whose file is unknown is taken for ours only when nothing points to another project.
    if not inside or any(map(_is_absolute, _paths(data, root, may_have_moved=True).values())):
        ours = [note for note in ours if note.entity_id != note.legacy_id]
    if ours:
        with store.writing():
            store.save_notes([note for note in ours if not store.note(note.id)])
            store.mark(mark)


def convert(data: LegacyData, root: Path, now: int, *, may_have_moved: bool = True) -> list[Note]:
    """Every note, on an id made of a path and a bare name. Another project's paths stay absolute."""
    paths = _paths(data, root, may_have_moved=may_have_moved)
    by_hash = {_path_hash(path): path for path in paths}
    return [_note(row, paths.get(row.path or by_hash.get(row.entity_id[:8], "")), now) for row in data.notes]


def locate(note: Note, index: Index, root: Path) -> Entity | None:
    """The entity that a converted note means. Of several with its bare name, that nearest to its line."""
    path, name = ids.split(note.entity_id)
    path = _relative(path, root)
    if not name:
        return index.get(path)
    namesakes = [entity for entity in index.named(name) if entity.path == path and entity.type != "module"]
    if not namesakes and name == PurePosixPath(path).stem:
        return index.get(path)
    line = note.legacy_line or 0
    return min(namesakes, key=lambda entity: abs((entity.line_start or 0) - line), default=None)


def resolve(old_id: str, index: Index, root: Path) -> Entity | None:
    """The entity that the stand-alone server would give this id, if there is just one."""
    prefix, name = ids.split(old_id)
    found = [
        entity
        for suffix in ("", *SUFFIXES)
        for entity in index.named(name + suffix)
        if entity.path and prefix in (_path_hash(str(root / entity.path)), _path_hash(entity.path))
    ]
    return found[0] if len(found) == 1 else None


def _note(row: LegacyNote, path: str | None, now: int) -> Note:
    name = row.name or ids.qualified_name_of(row.entity_id)
    entity_id = row.entity_id if path is None else path if row.type == "file" else ids.join(path, name)
    return Note(
        id=row.id,
        entity_id=entity_id,
        entity_type=cast(EntityType, row.type if row.type in get_args(EntityType) else "function"),
        shape=None,
        content=row.content,
        source=cast(NoteSource, row.source if row.source in get_args(NoteSource) else "agent"),
        created_at=row.created_at,
        updated_at=row.created_at,
        touched_at=now,
        pinned=row.source == "user",
        access_count=row.access_count,
        legacy_id=row.entity_id,
        legacy_line=row.line,
    )


def _paths(data: LegacyData, root: Path, *, may_have_moved: bool) -> dict[str, str]:
    """Each of the stand-alone server's paths, mapped to its path in this project."""
    paths = {path: _relative(path, root) for path in data.paths}
    if may_have_moved and all(map(_is_absolute, paths.values())):
        paths |= _before_the_move(list(paths), root)
    return paths


def _relative(path: str, root: Path) -> str:
    """The path from the project's root, or the whole path of a file outside the project."""
    file = (root / path).resolve()
    return (file.relative_to(root) if file.is_relative_to(root) else file).as_posix()


def _before_the_move(paths: list[str], root: Path) -> dict[str, str]:
    """For a project that was moved: each old absolute path, mapped to its path from the root."""
    pairs = [(folder, Path(path).relative_to(folder)) for path in paths for folder in Path(path).parents]
    found = Counter(folder for folder, rest in pairs if (root / rest).is_file())
    for former, count in found.most_common(1):
        moved = {str(former / rest): rest.as_posix() for folder, rest in pairs if folder == former}
        if count * 2 > len(moved) and not former.exists():
            return moved
    return {}


def _is_absolute(entity_id: str) -> bool:
    return Path(entity_id).is_absolute()


def _path_hash(path: str) -> str:
    return hashlib.md5(path.encode(), usedforsecurity=False).hexdigest()[:8]
