"""Read a module or a notebook as one text of Python."""

import json
import re
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from atlas_memory.languages.base import Source, UnreadableError, over_limit
from atlas_memory.languages.python.ipython import plain_python

MAX_NOTEBOOK_BYTES = 100 * 1024 * 1024  # the whole file, outputs included

_PYTHON = re.compile("python|pyspark", re.IGNORECASE)
_OTHER_KERNELS = re.compile(
    r"(?:(?P<R>ir|xr|ark|sparkr)|(?P<Julia>julia)|(?P<Scala>scala|spark|almond)|(?P<Bash>bash)|(?P<Cpp>xcpp)"
    r"|(?P<Octave>octave)|(?P<MATLAB>i?matlab)|(?P<Stata>stata)|(?P<Sage>sagemath))(?:kernel)?[-_.\d]*$"
)


def size_problem(name: str, size: int, max_bytes: int) -> str | None:
    """Why a file of this size is not worth opening, if it is not."""
    if not name.endswith(".ipynb"):
        return f"the file is {over_limit(max_bytes)}" if size > max_bytes else None
    if size > MAX_NOTEBOOK_BYTES:
        return f"the notebook is over {MAX_NOTEBOOK_BYTES // 1024**2} MB; clear its outputs"
    return None


def read_source(file: Path, max_bytes: int) -> Source:
    """Read a file, of which at most `max_bytes` may be code."""
    try:
        if problem := size_problem(file.name, file.stat().st_size, max_bytes):
            raise UnreadableError(problem)
        content = file.read_bytes()
    except OSError as error:
        raise UnreadableError(f"the file cannot be read: {error.strerror}") from error
    return _read_notebook(content, max_bytes) if file.name.endswith(".ipynb") else _read_module(content)


def _read_module(content: bytes) -> Source:
    if b"\0" in content:
        raise UnreadableError("the file is binary or UTF-16, which Python cannot run")
    try:
        return Source(decode_source(content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")))
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise UnreadableError(f"the file is not UTF-8 or in an encoding that it declares: {error}") from error


def _read_notebook(content: bytes, max_bytes: int) -> Source:
    try:
        code = _code_cells(content)
    except (ValueError, RecursionError) as error:
        raise UnreadableError(f"the notebook is not valid JSON: {error}") from error
    except (AttributeError, KeyError, TypeError) as error:
        raise UnreadableError("the notebook does not have the structure of nbformat 4") from error

    written = "".join(f"{text}\n" for text in code.values())
    if len(written.encode()) > max_bytes:
        raise UnreadableError(f"the notebook's code is {over_limit(max_bytes)}")
    cells, line = [], 1
    for number, text in code.items():
        cells.append((number, line))
        line += text.count("\n") + 1
    return Source("".join(f"{plain_python(text)}\n" for text in code.values()), tuple(cells), written)


def _code_cells(content: bytes) -> dict[int, str]:
    notebook = json.loads(content)
    if notebook["nbformat"] != 4:
        raise UnreadableError("the notebook is not in nbformat 4; open it in Jupyter and save it")
    language = _language(notebook.get("metadata") or {})
    if not _PYTHON.search(language):
        raise UnreadableError(f"the notebook is in {_clean(language)}, not Python")
    return {
        number: _clean("".join(cell["source"]))
        for number, cell in enumerate(notebook["cells"], 1)
        if cell["cell_type"] == "code"
    }


def _language(metadata: dict[str, Any]) -> str:
    """What a notebook says that it is written in. Users name their kernels freely, so that counts last."""
    kernel, info = metadata.get("kernelspec") or {}, metadata.get("language_info") or {}
    other = _OTHER_KERNELS.match(kernel.get("name") or "")
    return str(kernel.get("language") or info.get("name") or (other and other.lastgroup) or "python")


def _clean(text: str) -> str:
    """JSON can hold half a surrogate pair, which UTF-8 cannot."""
    return re.sub(r"\r\n?", "\n", text).encode(errors="replace").decode()
