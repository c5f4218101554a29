"""Watch a running interpreter for calls between a project's definitions, and for the files that they open.

This file is also copied into the processes of a traced command, as their `sitecustomize`. So it uses the
standard library alone, imports little of it, and runs on Python 3.8 and newer.
"""
# ruff: noqa: PTH100, PTH113, PTH122, PTH123

from __future__ import annotations

import os
import sys
from _signal import NSIG, getsignal  # type: ignore[import-not-found]
from _thread import get_ident

# Bound before a test suite mocks them.
from os import O_APPEND, O_CREAT, O_RDWR, O_TRUNC, O_WRONLY, close, fsdecode, getpid, write
from os import open as open_descriptor
from os.path import abspath, isfile, normcase, realpath, splitext
from types import CodeType, FrameType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Place = tuple[str, str, int]  # of running code: path in the project, qualified name, first line
    Report = Callable[[Place, Place, int, bool, str], None]

MAX_FILES = 200  # for one line of code, which may be a data loader's
_NO_DATA = (".py", ".pyc", ".pyi", ".so", ".pyd", ".nbi", ".nbc", ".lock", ".calls")
_IS_FUNCTION = 0x1  # CO_OPTIMIZED: not the body of a module or class
_CAN_RESUME = 0x20 | 0x80 | 0x200  # CO_GENERATOR, CO_COROUTINE, CO_ASYNC_GENERATOR
_START = b"\x97\x00"  # Python 3.11's RESUME 0, which opens a function
_TOOL_IDS = (3, 4, 2)  # sys.monitoring's two unassigned ids, then that of profilers
_INSTALLED = {"site-packages", "dist-packages"}
_CACHES = (".", "__pycache__")  # how the names of their folders start
# What these run, the code above them did not call: imports, and the callbacks of `weakref.finalize`.
_NOT_CALLERS = ("importlib._bootstrap>", "importlib._bootstrap_external>", f"{os.sep}weakref.py")


class Hook:
    """Reports each distinct call once, between `start` and `stop`.

    A report has the caller, the callee, the caller's line, whether outside frames lay between them, and
    "calls". For a file, the callee is its path alone, and the last is "reads" or "writes".
    """

    def __init__(self, root: str, package: str | None, report: Report) -> None:
        self._roots = _spellings_of_folder(root)
        # An environment may lie in the project, with its standard library and its programs.
        self._environments = tuple(
            folder
            for prefix in (sys.prefix, sys.base_prefix)
            for folder in map(normcase, _spellings_of_folder(prefix))
            if not any(normcase(root).startswith(folder) for root in self._roots)
        )
        folder = (package or "").replace(".", "/")
        self._within = (f"{folder}/", f"{folder}.py") if package else ("",)
        self._report = report
        self._paths: dict[str, str] = {}  # a code object's file name -> path in the project, or ""
        self._old_names: dict[str, dict[tuple[int, str], str]] = {}
        self._seen: set[tuple[str, int, str, int, bool]] = set()
        self._files: dict[
            tuple[CodeType, int], set[tuple[str, str]]
        ] = {}  # by the code and line that opened them
        self._active = False

    def start(self) -> None:
        self._watch_calls()
        if not _file_watchers:
            sys.addaudithook(_on_audit)
        _file_watchers[:] = [*filter(None, _file_watchers), self]

    def stop(self) -> None:
        _file_watchers[_file_watchers.index(self)] = None
        self._unwatch_calls()

    def record_file(self, name: str, type: str, frame: FrameType) -> None:
        """A file that is about to be read or written, by the code of a frame or for that above it."""
        if name.endswith(_NO_DATA) or not (caller := self._project_frame(frame)):
            return
        line = caller.f_lineno or caller.f_code.co_firstlineno
        seen = self._files.setdefault((caller.f_code, line), set())
        if len(seen) < MAX_FILES and (path := self._in_project(name)) and (path, type) not in seen:
            is_cache = any(part.startswith(_CACHES) or part.endswith("-info") for part in path.split("/"))
            if not is_cache and (type == "writes" or isfile(name)):
                seen.add((path, type))
                self._report(self._place(caller.f_code), (path, "", 0), line, caller is not frame, type)

    if sys.version_info >= (3, 12):

        def _watch_calls(self) -> None:
            monitoring = sys.monitoring
            free = [tool for tool in _TOOL_IDS if monitoring.get_tool(tool) is None]
            if not free:
                raise RuntimeError("other tracers hold every sys.monitoring slot")
            self._tool = free[0]
            monitoring.use_tool_id(self._tool, "atlas")
            monitoring.register_callback(self._tool, monitoring.events.PY_START, self._on_start)
            monitoring.restart_events()  # an earlier hook silenced the code outside its own project
            monitoring.set_events(self._tool, monitoring.events.PY_START)

        def _unwatch_calls(self) -> None:
            sys.monitoring.set_events(self._tool, 0)
            sys.monitoring.register_callback(self._tool, sys.monitoring.events.PY_START, None)
            sys.monitoring.free_tool_id(self._tool)

        def _on_start(self, code: CodeType, _offset: int) -> object:
            if not self._is_definition(code):
                return sys.monitoring.DISABLE
            self._record(sys._getframe(1))
            return None

    else:

        def _watch_calls(self) -> None:
            import threading

            self._previous = sys.getprofile(), vars(threading)["_profile_hook"]
            self._active = True
            threading.setprofile(self._on_event)
            sys.setprofile(self._on_event)

        def _unwatch_calls(self) -> None:
            import threading

            self._active = False
            sys.setprofile(self._previous[0] if callable(self._previous[0]) else None)
            threading.setprofile(self._previous[1])

        def _on_event(self, frame: FrameType, event: str, _argument: object) -> None:
            if event != "call":
                return
            if not self._active:  # a thread that outlived the trace
                if sys.getprofile() == self._on_event:
                    sys.setprofile(None)
            elif self._paths.get(frame.f_code.co_filename) == "":  # most calls, so it is kept short
                return
            elif self._is_definition(frame.f_code) and not _is_resuming(frame):
                self._record(frame)

    def _is_definition(self, code: CodeType) -> bool:
        """To run a lambda, a comprehension or an import is not to call the definition around it."""
        return bool(self._path(code) and code.co_flags & _IS_FUNCTION and code.co_name[0] != "<")

    def _record(self, frame: FrameType) -> None:
        caller = self._project_frame(frame.f_back)
        if caller is None:
            return
        callee, line = frame.f_code, caller.f_lineno or caller.f_code.co_firstlineno
        through = caller is not frame.f_back
        key = (caller.f_code.co_filename, line, callee.co_filename, callee.co_firstlineno, through)
        if key not in self._seen:
            self._seen.add(key)
            if not (through and _interrupts(callee)):
                self._report(self._place(caller.f_code), self._place(callee), line, through, "calls")

    def _project_frame(self, above: FrameType | None) -> FrameType | None:
        """The nearest frame of the project from this one up, unless an import or a finalizer lies between."""
        while above is not None:
            code = above.f_code
            if self._path(code):
                return above
            if code.co_name == "__del__" or code.co_filename.endswith(_NOT_CALLERS):
                break
            above = above.f_back
        return None

    def _path(self, code: CodeType) -> str:
        path = self._paths.get(code.co_filename)
        if path is None:
            path = self._paths[code.co_filename] = self._locate(code.co_filename)
        return path

    def _locate(self, filename: str) -> str:
        try:
            is_source = filename.endswith(".py") or (not splitext(filename)[1] and isfile(filename))
            return self._in_project(filename, self._within) if is_source else ""
        except (OSError, ValueError):  # whatever the name, the traced program must not notice
            return ""

    def _in_project(self, filename: str, within: tuple[str, ...] = ("",)) -> str:
        for file in (abspath(filename), realpath(filename)):
            for root in self._roots:
                path = file[len(root) :].replace(os.sep, "/")
                if (
                    normcase(file).startswith(normcase(root))
                    and path.startswith(within)
                    and _INSTALLED.isdisjoint(path.split("/"))
                    and not normcase(file).startswith(self._environments)
                ):
                    return path
        return ""

    def _place(self, code: CodeType) -> Place:
        qualified = getattr(code, "co_qualname", None) or self._old_qualified_name(code)
        name = ".".join(part for part in qualified.split(".") if not part.startswith("<"))
        return self._path(code), name, code.co_firstlineno

    def _old_qualified_name(self, code: CodeType) -> str:
        """Before Python 3.11 a code object does not know what encloses it, but its file does."""
        if code.co_filename not in self._old_names:
            names = self._old_names[code.co_filename] = {}
            try:
                with open(self._roots[0] + self._path(code), "rb") as file:
                    pending = [
                        (compile(file.read(), code.co_filename, "exec", dont_inherit=True), "<module>")
                    ]
            except (OSError, SyntaxError, ValueError):
                pending = []
            for outer, name in pending:
                names[outer.co_firstlineno, outer.co_name] = name
                pending += [(c, f"{name}.{c.co_name}") for c in outer.co_consts if isinstance(c, CodeType)]
        return self._old_names[code.co_filename].get((code.co_firstlineno, code.co_name), code.co_name)


# An audit hook cannot be removed, so one serves every Hook. A Hook that has stopped leaves None.
_file_watchers: list[Hook | None] = []


def _on_audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("open", "os.rename") or not any(_file_watchers):
        return
    name, flags = (arguments[0], arguments[2]) if event == "open" else (arguments[1], O_WRONLY)
    types = ["writes"] if flags & (O_WRONLY | O_RDWR) else ["reads"]
    if flags & O_RDWR and not flags & (O_TRUNC | O_CREAT):
        types.append("reads")
    try:
        for hook in filter(None, _file_watchers):
            for type in types:
                hook.record_file(fsdecode(name), type, sys._getframe(1))
    except (OSError, TypeError, ValueError):  # such as a descriptor in place of a name
        pass


def _spellings_of_folder(folder: str) -> tuple[str, str]:
    return abspath(folder).rstrip(os.sep) + os.sep, realpath(folder).rstrip(os.sep) + os.sep


def _interrupts(code: CodeType) -> bool:
    """Whether it is a finalizer or a signal handler, which run on top of whatever is running."""
    handlers = (getattr(getsignal(number), "__code__", None) for number in range(1, NSIG))
    return code.co_name == "__del__" or code in handlers


def _is_resuming(frame: FrameType) -> bool:
    """A profile function hears "call" each time that a generator or coroutine wakes."""
    offset = frame.f_lasti
    if not frame.f_code.co_flags & _CAN_RESUME or offset < 0:
        return False
    return sys.version_info < (3, 11) or frame.f_code.co_code[offset : offset + 2] != _START


def trace_this_process(root: str, package: str | None, folder: str) -> None:
    """Log to `folder`, which holds this file as `sitecustomize.py`, until the process ends."""

    def log(*call: object) -> None:
        # Written at once, since forked workers and killed processes run no exit handlers.
        # Each thread has its own file, since on Windows two that append can overwrite each other.
        file = f"{folder}/{getpid()}-{get_ident()}.calls"
        try:
            descriptor = open_descriptor(file, O_WRONLY | O_CREAT | O_APPEND, 0o600)
            write(descriptor, f"{call!a}\n".encode())
            close(descriptor)
        except OSError:  # a daemon has outlived the trace
            pass

    Hook(root, package, log).start()
    # Hand over to the environment's own sitecustomize, which this one hides.
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    this_module = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ModuleNotFoundError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this_module)
