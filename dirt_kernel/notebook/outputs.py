"""What each cell printed, displayed and raised. IPython keeps only its source and its result."""

import base64
import re
import sys
import traceback
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.core.interactiveshell import ExecutionInfo, ExecutionResult, InteractiveShell

from dirt_kernel.chat.context.descriptions import MAX_CHARS, MAX_FILE_CHARS, Description, describe, summary
from dirt_kernel.chat.context.descriptions.secrets import masked
from dirt_kernel.chat.context.descriptions.text import cut
from dirt_kernel.errors import UnknownNameError

MOST_CELLS = 500
MOST_DISPLAYS = 6  # the last of a cell
MOST_IMAGE_BYTES = 20 * 1024**2  # in all; the oldest give way
PRINTED_CHARS = 1500  # from the start, and as many from the end
FRAMES = 4

_ESCAPE = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
_OVERWRITTEN = re.compile(r"^[^\n]*\r(?=[^\n])", re.MULTILINE)  # as by a progress bar


@dataclass
class Outputs:
    """The outputs of one run of a cell."""

    source: str = ""
    displayed: dict[object, Description] = field(default_factory=dict)  # by display id
    result: str = ""  # a summary, for when IPython has dropped the value
    error: str = ""
    _start: str = ""
    _end: deque[str] = field(default_factory=lambda: deque(maxlen=PRINTED_CHARS))
    _length: int = 0
    _formatted: Any = None  # the object whose data is published next

    def write(self, text: str) -> None:
        room = PRINTED_CHARS - len(self._start)
        self._length += len(text)
        self._start += text[:room]
        self._end.extend(text[max(room, len(text) - PRINTED_CHARS) :])

    @property
    def printed(self) -> str:
        left_out = self._length - len(self._start) - len(self._end)
        gap = f"\n[{left_out:,} characters left out]\n" if left_out else ""
        text = _ESCAPE.sub("", self._start + gap + "".join(self._end.copy()))
        return _OVERWRITTEN.sub("", text).replace("\r", "").strip("\n")

    def display(self, shown: Description, display_id: object) -> None:
        self.displayed[display_id or object()] = shown
        if len(self.displayed) > MOST_DISPLAYS:
            del self.displayed[next(iter(self.displayed))]

    def formatting(self, value: Any, *_: Any, **__: Any) -> None:
        self._formatted = value

    def publish(self, data: dict[str, Any], *_: Any, transient: Any = None, **__: Any) -> None:
        value, self._formatted = self._formatted, None
        images = [(kind, _base64(data[kind])) for kind in ("image/png", "image/jpeg") if kind in data][:1]
        if type(value).__module__ == "matplotlib.figure":  # described now, since it is closed next
            figure = describe(value, draw=not images)
            shown = Description(figure, images or figure.images)
        elif images:
            shown = Description("an image", images)
        else:
            text = data.get("text/markdown") or data.get("text/latex") or data.get("text/plain", "")
            shown = Description(f"this:\n{cut(text, MAX_CHARS)}")
        self.display(shown, (transient or {}).get("display_id"))


_kept: dict[int, Outputs] = {}  # by the number in the cell's prompt


def watch(shell: InteractiveShell) -> Callable[[], None]:
    """Keep the outputs of each cell from now on. Gives the function that ends this."""
    watcher, undo = _Watcher(shell), ExitStack()
    undo.callback(_kept.clear)
    undo.callback(watcher.taps.close)
    for event, hook in (("pre_run_cell", watcher.began), ("post_run_cell", watcher.ended)):
        shell.events.register(event, hook)
        undo.callback(shell.events.unregister, event, hook)
    return undo.close


def sources() -> dict[int, str]:
    """Each cell that has run or is running, as it was typed, by its number."""
    shell: Any = get_ipython()
    history = shell.history_manager.input_hist_raw[1:] if shell else []
    if len(history) < max(_kept, default=0):  # `%reset` has emptied it, and the prompts count on
        return {number: kept.source for number, kept in _kept.items()}
    return dict(enumerate(history, 1))


def results() -> dict[int, Any]:
    """IPython's `Out`."""
    shell: Any = get_ipython()
    return dict(shell.history_manager.output_hist) if shell else {}


def last_plot() -> int | None:
    """The number of the last cell that showed an image."""
    shown = (number for number, kept in _kept.items() for each in kept.displayed.values() if each.images)
    return max(shown, default=None)


def describe_source(number: int) -> Description:
    return Description(cut(masked(f"this cell:\n{sources()[_known(number)]}"), MAX_FILE_CHARS))


def describe_outputs(number: int) -> Description:
    number = _known(number)
    outputs, values = _kept.get(number, Outputs()), results()
    result = describe(values[number]) if number in values else Description(outputs.result)
    told = [
        *([f"It raised:\n{outputs.error}"] if outputs.error else []),
        *([f"It returned {result}"] if result else []),
        *([f"It printed:\n{outputs.printed}"] if outputs.printed else []),
        *(f"It displayed {shown}" for shown in outputs.displayed.values()),
    ]
    if number not in _kept:
        told.append("What it printed or displayed was not kept.")
    text = "\n".join([f"the output of cell {number}.", *(told or ["It had none."])])
    # A figure that a cell returns is displayed too.
    images = [image for shown in outputs.displayed.values() for image in shown.images] or result.images
    return Description(cut(masked(text), MAX_FILE_CHARS), images)


def _known(number: int) -> int:
    """A cell's number. -1 is the last that has ended."""
    cells = sources()
    found = number if number >= 0 else max(_kept, default=len(cells) - 1) + 1 + number
    if found not in cells:
        hint = f"The cells so far are 1 to {len(cells)}." if cells else "None has."
        raise UnknownNameError(f"No cell {number} has run in this kernel. {hint}")
    return found


class _Watcher:
    """Listens in on the streams and the display while a cell runs."""

    def __init__(self, shell: InteractiveShell) -> None:
        self._shell = shell
        self.taps = ExitStack()
        self._running: ExecutionInfo | None = None
        self._outputs = Outputs()

    def began(self, info: ExecutionInfo) -> None:
        if not info.store_history:  # such as a cell within a cell, which has no number
            return
        self.taps.close()
        self._running, self._outputs = info, Outputs(info.raw_cell or "")
        self.taps.callback(tap(sys.stdout, "write", self._outputs.write))
        self.taps.callback(tap(sys.stderr, "write", self._outputs.write))
        self.taps.callback(tap(self._shell.display_formatter, "format", self._outputs.formatting))
        self.taps.callback(tap(self._shell.display_pub, "publish", self._outputs.publish))

    def ended(self, outcome: ExecutionResult | None) -> None:
        if not outcome or outcome.info is not self._running:
            return
        self.taps.close()
        outputs, self._running = self._outputs, None
        outputs.formatting(None)  # so that no result is kept alive
        if error := outcome.error_before_exec or outcome.error_in_exec:
            outputs.error = traceback_text(error)
        if outcome.result is not None:
            outputs.result = summary(outcome.result)
        _kept[outcome.execution_count or 0] = outputs
        _trim()


def tap(owner: Any, name: str, listener: Callable[..., None]) -> Callable[[], None]:
    """Tell a listener of each call of a method. Gives the function that ends this."""
    original, was_own = getattr(owner, name), name in vars(owner)

    def tapped(*arguments: Any, **keywords: Any) -> Any:
        with suppress(Exception):  # the user's cell must not fail for our sake
            listener(*arguments, **keywords)
        return original(*arguments, **keywords)

    def untap() -> None:
        if vars(owner).get(name) is not tapped:  # another has wrapped it since
            return
        if was_own:
            setattr(owner, name, original)
        else:
            delattr(owner, name)

    setattr(owner, name, tapped)
    return untap


def _base64(data: str | bytes) -> str:
    return base64.b64encode(data).decode() if isinstance(data, bytes) else "".join(data.split())


def traceback_text(error: BaseException) -> str:
    """The innermost frames as text, which keeps none of their variables alive."""
    frames = traceback.extract_tb(error.__traceback__, limit=-FRAMES)
    own = [frame for frame in frames if "IPython" not in frame.filename]
    message = "".join(traceback.format_exception_only(error)).strip()
    return "".join(
        [*(cut(line, MAX_CHARS // FRAMES) for line in traceback.format_list(own)), cut(message, MAX_CHARS)]
    )


def _trim() -> None:
    if len(_kept) > MOST_CELLS:
        del _kept[next(iter(_kept))]
    size = 0
    for outputs in reversed(_kept.values()):
        for shown in reversed(outputs.displayed.values()):
            size += sum(len(data) for _, data in shown.images)
            if size > MOST_IMAGE_BYTES:
                shown.images = []
