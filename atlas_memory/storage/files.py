"""Writing an export, which replaces a file with other content only when forced."""

from collections.abc import Callable
from pathlib import Path

from atlas_memory.errors import SettingsError, StorageError
from atlas_memory.shared.files import write_atomically


def write_export(path: Path, data: bytes, objection: Callable[[Path], str | None], *, force: bool) -> None:
    """Write atomically. Unless forced, `objection` is asked why a file with content must not be replaced."""
    try:
        if not force and path.is_file() and path.stat().st_size and (reason := objection(path)):
            raise SettingsError(f"{path} {reason}. To replace it anyway, give --force (force=True).")
        write_atomically(path, data)
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}.") from error
