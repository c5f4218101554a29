"""Keeping the notebook's folder out of Dirt's own imports.

IPython searches the working directory before the installed packages. A project's `ollama.py` would run in
place of that library, and its `brotli.py` as soon as an HTTP client looked for that optional one.
"""

import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

_OURS = ("dirt_kernel", "atlas_memory")
_WORKING_DIRECTORY = ""  # as `sys.path` has it


class _InstalledFirst:
    """An import finder. It steps in only where Dirt, or a library that it uses, would get a local module."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        if path is not None or name in _OURS or not _is_local(name) or not _dirt_is_importing():
            return None
        if spec := PathFinder.find_spec(name, [entry for entry in sys.path if not _is_here(entry)]):
            return spec
        if not any(map(_is_here, sys.path)):
            return None
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)


def guard() -> None:
    """Make Dirt's imports skip the working directory, until `unguard`."""
    if _InstalledFirst not in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _InstalledFirst)


def unguard() -> None:
    if _InstalledFirst in sys.meta_path:
        sys.meta_path.remove(_InstalledFirst)


def as_user(function: Callable[[], T]) -> T:
    """Call a function whose imports are the user's, and so search the working directory."""
    result: T = eval("function()", {"__name__": "__main__", "function": function})
    return result


def _is_here(entry: str) -> bool:
    """Whether an entry of `sys.path` is the working directory, which older kernels list in full."""
    with suppress(OSError):
        return Path(entry).samefile(Path()) and not str(entry).endswith("-packages")
    return False


def _is_local(name: str) -> bool:
    """Whether the working directory has a module or package of this name. A plain folder is neither."""
    spec = PathFinder.find_spec(name, [_WORKING_DIRECTORY])
    return spec is not None and spec.origin is not None


def _dirt_is_importing() -> bool:
    """Whether Dirt's code is nearer on the stack than the user's, which Dirt may be calling as a tool."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        module = str(frame.f_globals.get("__name__"))
        package = module.partition(".")[0]
        if package in _OURS and module != __name__:
            return True
        if package == "__main__" or (package not in _OURS and _was_loaded_from_here(package)):
            return False
    return False


def _was_loaded_from_here(package: str) -> bool:
    local = PathFinder.find_spec(package, [_WORKING_DIRECTORY])
    return local is not None and local.origin == getattr(sys.modules.get(package), "__file__", None)
