"""Handing a model's proposal to the user: a cell below the running one, or a diff to approve."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs
from IPython.core.interactiveshell import InteractiveShell
from IPython.display import display

from dirt_kernel import markup
from dirt_kernel.errors import DirtError
from dirt_kernel.notebook.assistant.edits import Edit
from dirt_kernel.notebook.progress import can_redraw
from dirt_kernel.views import Listing, Message

_in_this_kernel: set[str] = set()


def insert_once(code: str, request: str, cell_id: str | None, *, again: bool = False) -> None:
    """Run All would otherwise add a copy each time. Another `request` from the same cell inserts anew."""
    key = _digest(f"{cell_id} {request}")
    # This machine knows of it after a restart, and the saved output tells whoever gets the notebook.
    marker = platformdirs.user_cache_path("dirt") / "inserted" / _digest(f"{Path.cwd()} {key}")
    is_known = key in _in_this_kernel or (cell_id and marker.exists()) or _is_saved(key)
    if is_known and can_redraw() and not again:
        text = "This cell has proposed its code before, so none is inserted. `--again` inserts it."
    else:
        text = "The code is in a new cell below. It has not been run."
        InteractiveShell.instance().set_next_input(code)
        _in_this_kernel.add(key)
        with suppress(OSError):
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch()
    bundle = {"text/plain": text, "text/html": markup.line(text, markup.MUTED)}
    display(bundle, raw=True, metadata={"dirt": {"proposal": key}})


def offer_edit(edit: Edit, project: Path, confirm: Callable[[str], bool | None] | None) -> None:
    """Show the diff, and apply it if the user agrees. Without `confirm`, as in a replay, it is only shown."""
    name = edit.path.relative_to(project).as_posix()
    display(Listing(visible(edit.diff(name))))
    if not (confirm and confirm(f"Apply this to {name}, and reload it?")):
        display(Message(f"{name} is unchanged."))
        return
    edit.apply()
    try:
        edit.reload()
    except Exception as error:  # from the module's own code
        raise DirtError(f"{name} is changed, but reloading it raised {error!r}.") from None
    display(Message(f"{name} is changed and reloaded. Run the cell that failed again."))


def visible(code: str) -> str:
    """With escapes for the characters that could hide part of it from whoever approves it."""
    return "".join(each if each.isprintable() or each in "\n\t" else ascii(each)[1:-1] for each in code)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]


def _is_saved(key: str) -> bool:
    with suppress(OSError):
        return key.encode() in Path(os.environ.get("JPY_SESSION_NAME", "")).read_bytes()
    return False
