"""The text of any of a project's files, indexed or not, as an answer may show it: without its secrets."""

import json
import re
from contextlib import suppress
from pathlib import Path

from atlas_memory.languages import is_notebook
from atlas_memory.languages.python.source import MAX_NOTEBOOK_BYTES
from atlas_memory.languages.secrets import is_private, masked

Cells = dict[int | None, str]  # a notebook's by their numbers; any other file is the one cell None


class TooLargeError(Exception):
    pass


def read_unmasked(root: Path, path: str, max_bytes: int) -> Cells:
    """Nothing for a file that is private, binary or unreadable. Raises TooLargeError."""
    file = root / path
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        if is_private(path) or not file.is_file():
            return {}
        if is_notebook(path) and file.stat().st_size <= MAX_NOTEBOOK_BYTES:
            cells = json.loads(file.read_bytes())["cells"]
            return {number: _cell_text(cell["source"]) for number, cell in enumerate(cells, 1)}
        with file.open(encoding="utf-8-sig", errors="replace") as opened:
            if "\0" in (start := opened.read(1024)):
                return {}
            if file.stat().st_size > max_bytes:
                raise TooLargeError
            return {None: start + opened.read()}
    return {}


def read_lines(root: Path, path: str, max_bytes: int, *, mask: bool = True) -> dict[int | None, list[str]]:
    """The lines of each cell. What is only analysed, and never shown, need not wait for its `mask`."""
    with suppress(TooLargeError):
        cells = read_unmasked(root, path, max_bytes).items()
        return {
            cell: (masked(path, text) if mask else text).removesuffix("\n").split("\n")
            for cell, text in cells
        }
    return {}


def _cell_text(source: str | list[str]) -> str:
    return re.sub(r"\r\n?", "\n", "".join(source)).encode(errors="replace").decode()
