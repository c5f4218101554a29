"""Links that open a file at a line, or a notebook at a cell, in JupyterLab.

They are ordinary links, relative to the running notebook. JupyterLab follows those in a cell's output
itself, and dom.js hands it those in a widget.
"""

import json
import os
import re
from contextlib import suppress
from functools import cache, lru_cache
from html import escape
from pathlib import Path
from urllib.parse import quote

from atlas_memory.config import Settings
from atlas_memory.errors import AtlasError
from atlas_memory.model import ids
from dirt_kernel import markup
from dirt_kernel.config import ATLAS_SERVER
from dirt_kernel.workbench import get_workbench


def code_link(text: str, file: Path, line: int | None = None, cell: int | None = None) -> str:
    """The text, which `markup` shows as a link if JupyterLab can open the file."""
    href = code_href(file, line, cell)
    html = f'<a class="dirt-code-link" href="{escape(href or "")}">{escape(text)}</a>'
    return markup.HtmlText.of(text, html) if href else text


def cited_links(places: dict[str, str]) -> str:
    """The line that lists the code that an answer names, from `Checked.places`."""
    root, links = _chat_source_root(), []
    for id, place in places.items():
        path, name = ids.split(id)
        numbers = [int(number) for number in re.findall(r"\d+", place.removeprefix(path))]
        text = f"{name} ({place})" if name else place
        links.append(code_link(text, root / path, *numbers[:-3:-1]) if root else text)  # line, then cell
    return markup.joined(" ", ["In the code:", markup.joined(", ", links)])


def _chat_source_root() -> Path | None:
    """The folder at which the ids of the chat's Atlas server start."""
    if _served_folders() and (server := (bench := get_workbench()).configs.get(ATLAS_SERVER)):
        project, package = server.env.get("PROJECT_ROOT", bench.project), server.env.get("ATLAS_PACKAGE")
        with suppress(AtlasError):
            return Settings(project_root=project, atlas_package=package).source_root
    return None


def code_href(file: Path, line: int | None = None, cell: int | None = None) -> str | None:
    """Lines and cells count from 1. None outside JupyterLab, and for a file that it does not serve."""
    for steps, folder in enumerate(_served_folders()):
        if file.is_relative_to(folder):
            path = file.relative_to(folder)
            if any(part.startswith(".") for part in path.parts) or not os.path.isfile(file):  # noqa: PTH113
                return None
            return (
                f"{'../' * steps or './'}{quote(os.fsencode(path.as_posix()))}{_fragment(file, line, cell)}"
            )
    return None


def _fragment(file: Path, line: int | None, cell: int | None) -> str:
    if not cell:
        return f"#line={line - 1}" if line else ""  # as in RFC 5147, from 0
    with suppress(OSError, ValueError, LookupError, TypeError):  # before format 4.5, cells have no ids
        return f"#cell-id={quote(_cell_ids(file, file.stat().st_mtime_ns)[cell - 1])}"
    return ""


@lru_cache(maxsize=64)
def _cell_ids(notebook: Path, _version: int) -> list[str]:
    return [cell["id"] for cell in json.loads(notebook.read_bytes())["cells"]]


@cache
def _served_folders() -> list[Path]:
    """The notebook's folder and those above it, up to the root of the server that started this kernel."""
    if not (notebook := os.environ.get("JPY_SESSION_NAME")):
        return []
    import psutil
    from jupyter_core.paths import jupyter_runtime_dir

    for process in psutil.Process().parents():
        with suppress(OSError, ValueError):
            root = json.loads(Path(jupyter_runtime_dir(), f"jpserver-{process.pid}.json").read_bytes())[
                "root_dir"
            ]
            return [folder.resolve() for folder in Path(notebook).parents if folder.is_relative_to(root)]
    return []
