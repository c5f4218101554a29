"""Taking over the notes of a subfolder that counted as a project only for its mcp_config.json."""

from contextlib import closing
from pathlib import Path

from atlas_memory.config import CONFIG_FILE, MEMORY_FILE, STATE_FOLDER
from atlas_memory.memory.merging import merge_all
from atlas_memory.model import ids
from atlas_memory.storage.memory import MemoryStore, Note


def with_notes(project: Path) -> list[Path]:
    """Such folders between the working directory and the project's top."""
    start = Path.cwd().resolve()
    return [
        folder
        for folder in (start, *start.parents)
        if project in folder.parents
        and (folder / CONFIG_FILE).exists()
        and (folder / STATE_FOLDER / MEMORY_FILE).is_file()
    ]


def copy_notes(folder: Path, store: MemoryStore, project: Path) -> None:
    """Copy each revision once, so that a note which is purged later does not come back."""
    prefix = f"{folder.relative_to(project).as_posix()}/"
    with closing(MemoryStore(folder / STATE_FOLDER / MEMORY_FILE)) as theirs:
        mark = f"copied {prefix} at {theirs.head()}"
        if store.is_marked(mark):
            return
        notes = [_with_prefix(note, prefix) for note in reversed(theirs.notes())]
    with store.writing():
        store.save_notes(merge_all(store.notes_by_id(), notes).values())
        store.mark(mark)


def _with_prefix(note: Note, prefix: str) -> Note:
    if note.entity_type == "module" and not ids.is_package(note.entity_id):
        return note  # an outside module's id has no path
    twins = tuple(prefix + twin for twin in note.twins)
    return note._replace(entity_id=prefix + note.entity_id, twins=twins, rivals=None)
