"""Running a model's code among the user's variables, with its output taken for the model.

For a cell it runs on the kernel's thread. For the widget it runs on another, beside the user's cells.
"""

import ast
import ctypes
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

from dirt_kernel.chat.context.descriptions import Description, describe
from dirt_kernel.chat.context.descriptions.secrets import masked, secrets_in
from dirt_kernel.notebook.outputs import Outputs, tap, traceback_text
from dirt_kernel.servers.results import ToolResult

FILENAME = "<the model's code>"


class Runner:
    def __init__(self) -> None:
        self._worker: int | None = None

    def run(self, code: str) -> ToolResult:
        shell, outputs, value = InteractiveShell.instance(), Outputs(), None
        is_worker = threading.current_thread() is not threading.main_thread()
        with _diverted(shell, outputs):
            try:
                self._worker = threading.get_ident() if is_worker else None
                value = _evaluate(shell.transform_cell(code), shell.user_ns)
            except (Exception, SystemExit) as error:
                outputs.error = traceback_text(error.with_traceback(_from_the_code(error)))
            except KeyboardInterrupt:
                if not is_worker:
                    raise
            finally:
                self._worker = None
        told = [Description(outputs.printed), *outputs.displayed.values(), Description(outputs.error)]
        if value is not None:
            told.append(describe(value))
        secrets = secrets_in(shell.user_ns)
        result = as_result([Description(masked(each, secrets), each.images) for each in told if each])
        result.is_error = bool(outputs.error)
        return result

    def interrupt(self) -> None:
        """End a run on another thread, at its next line of Python. No signal reaches such a thread."""
        if worker := self._worker:
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(worker), ctypes.py_object(KeyboardInterrupt)
            )


def as_result(descriptions: Sequence[Description]) -> ToolResult:
    result = ToolResult.of_text("\n".join(descriptions))
    images = (image for each in descriptions for image in each.images)
    result.content += ({"type": "image", "mimeType": kind, "data": data} for kind, data in images)
    return result


def _evaluate(code: str, variables: dict[str, Any]) -> Any:
    """As a cell does, it gives the value of a last expression."""
    tree = ast.parse(code, FILENAME)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, FILENAME, "exec"), variables)
    return (
        eval(compile(ast.Expression(last.value), FILENAME, "eval"), variables)
        if isinstance(last, ast.Expr)
        else None
    )


def _from_the_code(error: BaseException) -> Any:
    link = error.__traceback__
    while link and link.tb_frame.f_code.co_filename != FILENAME:
        link = link.tb_next
    return link


class _ByThread:
    """Stands in for an object. One thread gets some members replaced, until `thread` is unset."""

    def __init__(self, original: Any, replaced: SimpleNamespace) -> None:
        self.original, self.replaced = original, replaced
        self.thread: int | None = threading.get_ident()

    def __getattr__(self, name: str) -> Any:
        is_replaced = threading.get_ident() == self.thread and hasattr(self.replaced, name)
        return getattr(self.replaced if is_replaced else self.original, name)


@contextmanager
def _diverted(shell: InteractiveShell, outputs: Outputs) -> Iterator[None]:
    """This thread's prints, displays and new figures go to `outputs`."""

    def write(text: str) -> int:
        outputs.write(text)
        return len(text)

    before = _open_figures()
    with ExitStack() as undo:
        undo.callback(tap(shell.display_formatter, "format", outputs.formatting))
        for owner, name, member in (
            (sys, "stdout", write),
            (sys, "stderr", write),
            (shell, "display_pub", outputs.publish),
        ):
            stand_in = _ByThread(getattr(owner, name), SimpleNamespace(**{member.__name__: member}))
            setattr(owner, name, stand_in)
            undo.callback(setattr, owner, name, stand_in.original)
            undo.callback(setattr, stand_in, "thread", None)  # a logger that was made meanwhile keeps it
        yield
    for number in sorted(_open_figures() - before):
        pyplot = sys.modules["matplotlib.pyplot"]
        outputs.display(describe(pyplot.figure(number)), None)
        pyplot.close(number)


def _open_figures() -> set[int]:
    pyplot = sys.modules.get("matplotlib.pyplot")
    return set(pyplot.get_fignums()) if pyplot else set()
