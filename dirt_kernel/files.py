"""Writing a file so that a crash or a full disk leaves either the old text or the new."""

import os
from pathlib import Path

from atlas_memory.shared.files import write_atomically
from dirt_kernel.errors import DirtError


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 atomically, with newlines as given. A file keeps its mode, and a link stays a link."""
    write_bytes(path, text.encode(errors="backslashreplace"))


def write_bytes(path: Path, data: bytes) -> None:
    path = path.expanduser()
    try:
        Path(os.path.realpath(path)).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, data)
    except OSError as error:
        raise DirtError(f"Cannot write {path}: {error.strerror}.") from None
