"""Read a module or a notebook as one text of Python."""

import json
import re
from importlib.util import decode_source
from itertools import accumulate
from pathlib import Path
from typing import Any

from atlas_memory.languages.base import Source, UnreadableError, over_limit
from atlas_memory.languages.python.ipython import plain_python
from atlas_memory.languages.secrets import masked, masked_python

MAX_NOTEBOOK_BYTES = 100 * 1024 * 1024  # the whole file, outputs included

_INLINE_IMAGE = re.compile(r"(?<=;base64,)[\w+/=]+")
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
        return Source(masked_python(decode_source(content.replace(b"\r\n", b"\n").replace(b"\r", b"\n"))))
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise UnreadableError(f"the file is not UTF-8 or in an encoding that it declares: {error}") from error


def _read_notebook(content: bytes, max_bytes: int) -> Source:
    try:
        code, markdown = _cells(content)
    except (ValueError, RecursionError) as error:
        raise UnreadableError(f"the notebook is not valid JSON: {error}") from error
    except (AttributeError, KeyError, TypeError) as error:
        raise UnreadableError("the notebook does not have the structure of nbformat 4") from error

    written = Source.of_cells(code)
    if len(written.text.encode()) > max_bytes:
        raise UnreadableError(f"the notebook's code is {over_limit(max_bytes)}")
    texts = {number: _INLINE_IMAGE.sub("", text) for number, text in markdown.items() if text.strip()}
    sizes = accumulate(map(len, texts.values()))
    kept = (number for number, size in zip(texts, sizes, strict=True) if size <= max_bytes)
    prose = tuple((number, masked("cell.md", texts[number])) for number in kept)
    return Source(
        "".join(f"{plain_python(text)}\n" for text in code.values()), written.cells, written.text, prose
    )


def _cells(content: bytes) -> tuple[dict[int, str], dict[int, str]]:
    """The texts of the code cells and of the Markdown cells, by their places."""
    notebook = json.loads(content)
    if notebook["nbformat"] != 4:
        raise UnreadableError("the notebook is not in nbformat 4; open it in Jupyter and save it")
    language = _language(notebook.get("metadata") or {})
    if not _PYTHON.search(language):
        raise UnreadableError(f"the notebook is in {_clean(language)}, not Python")
    code, markdown = {}, {}
    for number, cell in enumerate(notebook["cells"], 1):
        if cell["cell_type"] == "code":
            code[number] = masked_python(_clean("".join(cell["source"])))
        elif cell["cell_type"] == "markdown":
            markdown[number] = _clean("".join(cell.get("source") or ""))
    return code, markdown


def _language(metadata: dict[str, Any]) -> str:
    """What a notebook says that it is written in. Users name their kernels freely, so that counts last."""
    kernel, info = metadata.get("kernelspec") or {}, metadata.get("language_info") or {}
    other = _OTHER_KERNELS.match(kernel.get("name") or "")
    return str(kernel.get("language") or info.get("name") or (other and other.lastgroup) or "python")


def _clean(text: str) -> str:
    """JSON can hold half a surrogate pair, which UTF-8 cannot."""
    return re.sub(r"\r\n?", "\n", text).encode(errors="replace").decode()
