"""What every widget shares: its scripts and styles, messages from the browser, and a static copy."""

import uuid
from pathlib import Path
from typing import Any

import anywidget
import traitlets
from IPython.core.getipython import get_ipython
from IPython.display import display

from dirt_kernel import markup
from dirt_kernel.notebook.widgets import assets

_STATIC_NOTE = (
    "This is a static copy. Run the cell for the live widget. If that shows none, JupyterLab runs in "
    "another environment than the kernel: run `pip install anywidget` there and restart it."
)
# Above the static copy, JupyterLab would say "model not found" in a notebook that is opened again.
_HIDE_LOST_WIDGET = ".jp-OutputArea-child:has(+ * .%s):not(:has(.dirt)) { display: none; }"


class _WithFiles(traitlets.MetaHasTraits):
    """Reads the files that a class names. Older traitlets pass no keywords on to `__init_subclass__`."""

    def __new__(cls, name: str, bases: tuple[type, ...], members: dict[str, Any], **files: Path) -> Any:
        if files:  # anywidget subclasses once more for each instance, with none
            members["_esm"] = assets.script(files["script"])
            members["_css"] = assets.styles(files["styles"])
        return super().__new__(cls, name, bases, members)

    def __init__(cls, name: str, bases: tuple[type, ...], members: dict[str, Any], **_: Path) -> None:
        super().__init__(name, bases, members)


class DirtWidget(anywidget.AnyWidget, metaclass=_WithFiles):
    """A subclass names its files, as in `class Chat(DirtWidget, script=HERE / "chat.js", styles=...)`.

    The script's default export is `widget(render)`, from dom.js. When it calls `send("stop", {...})`,
    the method `_on_stop(**values)` runs on a kernel thread, where it must not wait for anything slow.
    """

    _static_id = traitlets.Unicode().tag(sync=True)
    _static_copy = traitlets.Unicode().tag(sync=True)
    _origin = traitlets.Unicode().tag(sync=True)  # the cell to run again when the kernel is gone

    def __init__(self, **state: Any) -> None:
        super().__init__(_static_id=f"dirt-static-{uuid.uuid4().hex}", _origin=_running_cell(), **state)
        self._displayed = False
        self.on_msg(self._dispatch)

    def _static_html(self) -> str:
        """What a reader sees where widgets do not run. It has inline styles only, as in `markup`."""
        raise NotImplementedError

    def _refresh_static(self) -> None:
        """Bring the static copy up to date, from any thread. Call it when work ends, not for each step."""
        if self._displayed:
            self._display_static(update=True)

    def _display_static(self, *, update: bool) -> None:
        id, note = self._static_id, markup.line(_STATIC_NOTE, f"{markup.MUTED};font-size:85%")
        html = f'<div class="{id}"><style>{_HIDE_LOST_WIDGET % id}</style>{note}{self._static_html()}</div>'
        display({"text/html": html}, raw=True, metadata={"dirt_static": id}, display_id=id, update=update)
        self._static_copy = html  # for dom.js, as a reloaded page no longer knows the display's id

    def _ipython_display_(self) -> None:
        # Two outputs, since JupyterLab shows an error, not the next best format, for a widget that it
        # cannot draw. The live widget hides the second one.
        data, metadata = self._repr_mimebundle_() or ({}, {})
        display(data, metadata=metadata, raw=True)
        self._display_static(update=False)
        self._displayed = True

    def _dispatch(self, _widget: object, message: dict[str, Any], _buffers: object) -> None:
        getattr(self, f"_on_{message['action']}")(**message["values"])

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"


def _running_cell() -> str:
    """The cell by its number, and by its last magic or else its first line."""
    shell = get_ipython()
    cells = shell.history_manager.input_hist_raw if shell and shell.history_manager else []
    if not cells or not (lines := cells[-1].strip().splitlines()):
        return "its cell"
    line = next((line for line in reversed(lines) if "%mcp " in line or "%atlas " in line), lines[0])
    return f"cell [{len(cells) - 1}], `{line.strip():.80}`,"
