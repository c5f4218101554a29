"""Writing a file so that a crash or a full disk leaves either the old text or the new."""

import errno
import os
import shutil
from contextlib import suppress
from pathlib import Path

from dirt_kernel.errors import DirtError


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 atomically, with newlines as given. A file keeps its mode, and a link stays a link."""
    path = path.expanduser()
    data = text.encode(errors="backslashreplace")
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)  # a device or a pipe, which must not be replaced by a file
        else:
            _replace(Path(os.path.realpath(path)), data)
    except OSError as error:
        raise DirtError(f"Cannot write {path}: {error.strerror}.") from None


def _replace(path: Path, data: bytes) -> None:
    exists = os.path.lexists(path)
    if exists and not os.access(path, os.W_OK):  # a rename would pass over the protection
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".dirt-{os.urandom(6).hex()}.draft")
    try:
        with draft.open("xb") as file:
            if exists:
                with suppress(OSError):  # some mounted drives have no modes
                    shutil.copymode(path, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
