"""Writing a file atomically."""

import errno
import os
import stat
from contextlib import suppress
from pathlib import Path


def write_atomically(path: Path, data: bytes) -> None:
    """Replace a file's content, so that a crash or a full disk leaves the old one. Raises OSError.

    The file keeps its mode, and a link stays a link.
    """
    if path.exists() and not path.is_file():
        path.write_bytes(data)  # a device or a pipe, which must not be replaced by a file
        return
    target = Path(os.path.realpath(path))
    if os.path.lexists(target) and not os.access(target, os.W_OK):  # a rename would ignore the protection
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    draft = target.with_name(f".{os.urandom(6).hex()}.draft")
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
