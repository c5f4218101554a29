"""The project's entities and notes, for `@name`. They come from the Atlas that `%atlas` uses."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from atlas_memory.config import Settings
from atlas_memory.errors import AtlasError
from dirt_kernel.chat.context.descriptions import MAX_CHARS, MAX_FILE_CHARS, Description
from dirt_kernel.chat.context.descriptions.text import cut
from dirt_kernel.errors import DirtError, UnknownNameError
from dirt_kernel.notebook.references import name_of

if TYPE_CHECKING:
    from atlas_memory import Atlas
    from dirt_kernel.notebook.atlas_magic import AtlasMagic

MOST_FILES_UNASKED = 200  # a first index of more takes too long for what may be a typing error

_magics: "list[AtlasMagic]" = []


def use(magic: "AtlasMagic") -> Callable[[], None]:
    """Look entities up where this magic does. Gives the function that ends this."""
    _magics.append(magic)
    return lambda: _magics.remove(magic)


def project() -> Path | None:
    return _magics[-1]._current[0] if _magics else None


def describe_entity(name: str) -> Description:
    """An entity's notes and source. If there is none, the error's text is what Atlas has to add."""
    try:
        atlas = _indexed()
        entity = atlas.entity(name, include_source=True)
        place = f", from line {entity.line_start}" if entity.line_start else ""
        code = entity.source or entity.signature or entity.docstring
        parts = [f"the {entity.type} {entity.id} of this project{place}.", _notes(atlas, entity.id)]
    except AtlasError as error:
        raise UnknownNameError(str(error)) from None
    return Description("\n".join(filter(None, [*parts, code and f"Its code:\n{code}"])))


def notes_on(value: Any) -> str:
    """The notes on a file, or on a live function, class or module, if it is of the project."""
    with suppress(AtlasError, DirtError, TypeError, ValueError, OSError):
        file = (value if isinstance(value, Path) else Path(inspect.getfile(inspect.unwrap(value)))).resolve()
        if (root := project()) and file.is_relative_to(root) and "site-packages" not in file.parts:
            atlas = _indexed()
            return _notes(atlas, atlas.entity(str(file) if isinstance(value, Path) else name_of(value)).id)
    return ""


def names_starting(start: str) -> list[str]:
    """From the index as it stands, if there is one."""
    with suppress(AtlasError):
        for magic in _magics:
            root, package = magic._current
            settings: dict[str, Any] = {"project_root": root, "atlas_package": package}
            if Settings(**settings).index_path.exists():
                return magic._open(magic._current)._completions(start)
    return []


def _notes(atlas: "Atlas", entity: str) -> str:
    lines = [
        f"- On {note.entity_id}{' (the code has changed since)' * note.stale}: {cut(note.content, MAX_CHARS)}"
        for note in atlas.observations(entity, within=True)
    ]
    return cut("\n".join(["The notes on it:", *lines]), MAX_FILE_CHARS // 2) if lines else ""


def _indexed() -> "Atlas":
    if not _magics:
        raise UnknownNameError("")
    atlas = _magics[-1]._open(_magics[-1]._current)
    if atlas.settings.indexes_unasked and not atlas._index.complete:
        atlas.index(_give_up_if_long)
    return atlas


def _give_up_if_long(_stage: str, _done: int, total: int) -> None:
    if total > MOST_FILES_UNASKED:
        raise UnknownNameError("The project's code is not indexed yet: run `%atlas index`.")
