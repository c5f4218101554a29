"""A form for one tool, made from its schema."""

import time
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import traitlets

from dirt_kernel import markup
from dirt_kernel.errors import ServerError, UnknownNameError
from dirt_kernel.notebook.lines import call_line
from dirt_kernel.notebook.widgets.elicitation import ElicitationQueue
from dirt_kernel.notebook.widgets.fields import Form
from dirt_kernel.notebook.widgets.live import LiveWidget
from dirt_kernel.servers.results import ProgressUpdate, Tool, ToolResult
from dirt_kernel.workbench import Workbench

_HERE = Path(__file__).parent
_REDRAW_SECONDS = 0.2
_PROGRESS_SECONDS = 0.05  # Jupyter drops messages that come faster than 1,000 a second


class ToolForm(LiveWidget, script=_HERE / "form.js", styles=_HERE / "form.css"):
    """A tool's form. `arguments`, `result` and `line` belong to the last call that gave a result."""

    _tool: Any = traitlets.Dict().tag(sync=True)
    _running = traitlets.Bool().tag(sync=True)
    _progress: Any = traitlets.Dict().tag(sync=True)
    _question = traitlets.Any().tag(sync=True)
    _outcome = traitlets.Any().tag(sync=True)

    def __init__(self, bench: Workbench, server: str, tool: str) -> None:
        if server not in bench.configs:
            raise UnknownNameError.among("server", server, bench.configs)
        self.arguments: dict[str, Any] | None = None
        self.result: ToolResult | None = None
        self._server, self._name = server, tool
        self._form = Form({})
        self._call: Future[None] | None = None
        self._next_progress = 0.0
        self._elicitations = ElicitationQueue(self._show_question)
        super().__init__(bench, _REDRAW_SECONDS, _tool={"server": server, "name": tool})
        self._on_load()

    @property
    def line(self) -> str | None:
        """The `%mcp call` line that repeats the call."""
        return None if self.arguments is None else call_line(self._server, self._name, self.arguments)

    async def _load(self) -> None:
        self._show_tool(await self._bench.list_tools_async(self._server))

    def _subscribe(self, subscriptions: ExitStack) -> None:
        subscriptions.callback(self._bench.watch_servers(self._changed))

    async def _redraw(self) -> None:
        """Follow the schema of a server that has restarted, or has changed its tools."""
        if any(status.name == self._server and status.state == "running" for status in self._bench.servers()):
            with suppress(ServerError):  # a call would report it
                self._show_tool(await self._bench._pool.tools(self._server))  # no step of a recording

    def _show_tool(self, offered: list[Tool]) -> None:
        tools, shown = {tool.name: tool for tool in offered}, {"server": self._server, "name": self._name}
        if (tool := tools.get(self._name)) is None:
            self._tool = shown
            self._report(UnknownNameError.among("tool", self._name, tools))
            return
        self._form = Form(tool.input_schema)
        facts = {"description": tool.description, "read_only": tool.read_only}
        if (drawn := shown | facts | {"root": self._form.root.to_json()}) != self._tool:
            self._tool, self._problem = drawn, ""

    async def _submit(self, entered: Any) -> None:
        arguments, faults = await self._form.read_async(entered)
        self.send({"faults": faults})
        if faults:
            return
        with self.hold_sync():
            self._running, self._progress, self._problem, self._outcome = True, {}, "", None
        started = time.perf_counter()
        try:
            result = await self._bench.call_async(
                self._server,
                self._name,
                arguments,
                on_progress=self._show_progress,
                on_elicit=self._elicitations.ask,
            )
        finally:
            self._running = False
        self.arguments, self.result = arguments, result
        self._outcome = {
            "html": result._repr_html_(),
            "failed": result.is_error,
            "line": self.line,
            "seconds": time.perf_counter() - started,
        }
        self._refresh_static()

    async def _show_progress(self, update: ProgressUpdate) -> None:
        if (now := time.monotonic()) >= self._next_progress:
            self._progress, self._next_progress = asdict(update), now + _PROGRESS_SECONDS

    def _show_question(self) -> None:
        self._question = self._elicitations.shown

    def _static_html(self) -> str:
        problem = markup.line(self._problem, markup.ALARM) if self._problem else ""
        if self.result is None:
            return problem or markup.line(f"A form for the tool {self._name} of {self._server}.")
        return markup.code(self.line or "") + self.result._repr_html_() + problem

    def _on_load(self) -> None:
        self._problem = ""
        self._start(self._load())

    def _on_submit(self, entered: Any) -> None:
        if self._call is None or self._call.done():
            self._call = self._start(self._submit(entered))

    def _on_cancel(self) -> None:
        if self._call:
            self._call.cancel()

    def _on_reply(self, question: str, entered: dict[str, Any] | None) -> None:
        self._start(self._elicitations.reply(question, entered))
