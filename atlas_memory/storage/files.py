"""Writing whole files, such as exports, so that no failure and no slip of the hand destroys one."""

import errno
import os
import stat
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from atlas_memory.errors import SettingsError, StorageError


def write_export(path: Path, data: bytes, objection: Callable[[Path], str | None], *, force: bool) -> None:
    """Write atomically. Unless forced, `objection` is asked why a file with content must not be replaced."""
    try:
        if not force and path.is_file() and path.stat().st_size and (reason := objection(path)):
            raise SettingsError(f"{path} {reason}. To replace it anyway, give --force (force=True).")
        write_atomically(path, data)
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}.") from error


def write_atomically(path: Path, data: bytes) -> None:
    """A crash or a full disk leaves the old content. The file keeps its mode, and a link stays a link."""
    if path.exists() and not path.is_file():
        path.write_bytes(data)  # a device or a pipe
        return
    target = Path(os.path.realpath(path))
    if target.exists() and not os.access(target, os.W_OK):  # a rename would ignore the protection
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    draft = target.with_name(f".atlas-{os.urandom(6).hex()}.draft")
    try:
        with draft.open("xb") as file:
            with suppress(OSError):  # the file is new, or the drive has no modes
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
