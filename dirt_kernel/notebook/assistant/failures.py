"""The last cell that failed. It is kept as text, so that no frame holds on to a large object."""

import inspect
import sys
import traceback
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent
from types import FrameType

from IPython.core.error import UsageError
from IPython.core.interactiveshell import ExecutionResult

from dirt_kernel.chat.context.descriptions import summary
from dirt_kernel.chat.context.descriptions.text import cut
from dirt_kernel.notebook.assistant.namespace import is_users_file

MOST_FRAMES = 4  # of the user's own code: the cell's, and the innermost
MOST_LOCALS = 8
MOST_SOURCE_LINES = 60
MESSAGE_CHARS = 700


@dataclass(frozen=True)
class Frame:
    """A frame in a cell, or with a `path` in a file that is no library's."""

    path: Path | None
    module: str
    name: str  # qualified, or "<module>"
    line_number: int
    line: str
    source: str  # of a function, or of the part of a long one around the line
    variables: dict[str, str]


@dataclass(frozen=True)
class Failure:
    code: str
    cell_id: str | None
    number: int | None
    kind: str
    message: str
    frames: list[Frame]  # the outermost first
    library: str  # the function that the user's code called, if the error came from within it


_last: list[Failure] = []


def last() -> Failure | None:
    return _last[0] if _last else None


def forget() -> None:
    _last.clear()


def note(outcome: ExecutionResult | None) -> None:
    """Keep a cell's failure, or forget it when the same cell succeeds."""
    if not (outcome and outcome.info and outcome.info.store_history):
        return
    error, cell_id = outcome.error_before_exec or outcome.error_in_exec, outcome.info.cell_id
    if isinstance(error, Exception) and not isinstance(error, UsageError):
        frames, library = _frames(error)
        kind, code = type(error).__name__, outcome.info.raw_cell or ""
        _last[:] = [Failure(code, cell_id, outcome.execution_count, kind, _message(error), frames, library)]
    elif not error and cell_id and _last and _last[0].cell_id == cell_id:
        forget()


def _message(error: BaseException) -> str:
    message = cut("".join(traceback.format_exception_only(error)).strip(), MESSAGE_CHARS)
    cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    if cause and str(cause) not in message:
        message += (
            f"\nIt followed {cut(traceback.format_exception_only(cause)[-1].strip(), MESSAGE_CHARS // 2)}"
        )
    return message


def _frames(error: BaseException) -> tuple[list[Frame], str]:
    own: list[tuple[FrameType, int]] = []
    library = ""
    for frame, line_number in traceback.walk_tb(error.__traceback__):
        if _is_in_cell(frame) or (own and is_users_file(frame.f_code.co_filename)):
            own.append((frame, line_number))
            library = ""
        elif own and not library:
            library = f"{frame.f_globals.get('__name__', '').partition('.')[0]}'s {frame.f_code.co_qualname}"
    distinct = list({(frame.f_code, line): (frame, line) for frame, line in own}.values())  # in a recursion
    return [_frame(*each) for each in distinct[:1] + distinct[1:][1 - MOST_FRAMES :]], library


def _is_in_cell(frame: FrameType) -> bool:
    return frame.f_globals is vars(sys.modules["__main__"])


def _frame(frame: FrameType, line_number: int) -> Frame:
    code, source, variables = frame.f_code, "", {}
    path = None if _is_in_cell(frame) else Path(code.co_filename).resolve()
    line = traceback.FrameSummary(code.co_filename, line_number, "").line or ""
    if path or not code.co_name.startswith("<"):
        with suppress(OSError):
            lines, first = inspect.getsourcelines(frame)
            start = max(0, min(line_number - first - MOST_SOURCE_LINES // 2, len(lines) - MOST_SOURCE_LINES))
            source = dedent("".join(lines[start : start + MOST_SOURCE_LINES])).rstrip()
    if frame.f_locals is not frame.f_globals:
        names = sorted(frame.f_locals, key=lambda name: name not in line)[:MOST_LOCALS]
        variables = {name: summary(frame.f_locals[name], name) for name in names if name.isidentifier()}
    module = frame.f_globals.get("__name__", "")
    return Frame(path, module, code.co_qualname, line_number, line, source, variables)
