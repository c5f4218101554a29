"""The server panel: every server's state and stderr, the tools on offer, and the recent calls."""

import asyncio
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import traitlets

from dirt_kernel.chat.tools.schemas import self_contained, signature
from dirt_kernel.config import ServerConfig
from dirt_kernel.config.tokens import TokenFile
from dirt_kernel.errors import ConfigError, ServerError
from dirt_kernel.notebook.lines import tool_line
from dirt_kernel.notebook.widgets.live import LiveWidget
from dirt_kernel.notebook.widgets.transcript import preview
from dirt_kernel.servers.results import CallRecord, Tool
from dirt_kernel.workbench import Workbench

_HERE = Path(__file__).parent
_REDRAW_SECONDS = 0.2
_FILE_CHECK_SECONDS = 1.0
_LOG_CHARACTERS_SHOWN = 10_000
_CALLS_SHOWN = 50


class ServerPanel(LiveWidget, script=_HERE / "panel.js", styles=_HERE / "panel.css"):
    """The server panel. Opening it starts no server."""

    _servers: Any = traitlets.List().tag(sync=True)
    _logs: Any = traitlets.Dict().tag(sync=True)
    _tools: Any = traitlets.List().tag(sync=True)
    _calls: Any = traitlets.List().tag(sync=True)
    _config_problems: Any = traitlets.List().tag(sync=True)
    _edited_files: Any = traitlets.List().tag(sync=True)
    _logins: Any = traitlets.Dict().tag(sync=True)  # by server: the address of a login that is waiting

    def __init__(self, bench: Workbench) -> None:
        self._listed: list[Tool] = []
        self._login_jobs: dict[str, Future[None]] = {}
        super().__init__(bench, _REDRAW_SECONDS)
        self._start(self._watch_files())

    def _subscribe(self, subscriptions: ExitStack) -> None:
        subscriptions.callback(self._bench.watch_servers(self._changed))

    async def _redraw(self) -> None:
        bench, before = self._bench, self._servers
        calls = sorted(bench.recent_calls(), key=lambda call: call.started, reverse=True)
        with self.hold_sync():
            self._servers = [
                asdict(status) | {"logged_in": _is_logged_in(bench.configs.get(status.name))}
                for status in bench.servers()
            ]
            self._logs = {name: str(bench.logs(name))[-_LOG_CHARACTERS_SHOWN:] for name in bench.configs}
            self._calls = [_call_row(call) for call in calls[:_CALLS_SHOWN]]
            self._config_problems = list(bench.problems)
        if _running(self._servers) - _running(before):  # whatever failed may have been mended elsewhere
            self._problem = ""
        if self._servers != before:
            self._refresh_static()
        if (tools := await self._running_tools()) != self._listed:
            self._listed, self._tools = tools, [_tool_row(tool) for tool in tools]

    async def _watch_files(self) -> None:
        while True:
            if self._views != 0:
                self._edited_files = [file.name for file in self._bench.edited_files]
            await asyncio.sleep(_FILE_CHECK_SECONDS)

    async def _reload(self) -> None:
        await asyncio.to_thread(self._bench.load_config)
        self._edited_files = []

    async def _login(self, name: str) -> None:
        url = await self._bench.login_async(name)
        if url:
            self._logins = self._logins | {name: url}
        try:
            await self._bench.finish_login_async(name)
        finally:
            self._logins = {other: link for other, link in self._logins.items() if link != url}

    async def _paste(self, name: str, address: str) -> None:
        with suppress(ServerError):  # which `_login` reports
            await self._bench.finish_login_async(name, address)

    async def _running_tools(self) -> list[Tool]:
        tools: list[Tool] = []
        if self._bench.replaying:  # a step that no cell asked for would upset the replay
            return tools
        for name in list(self._bench.configs):
            # Looked up afresh for each, since listing the tools of a server that just stopped would start it.
            if any(status.name == name and status.state == "running" for status in self._bench.servers()):
                with suppress(ServerError):  # its row will say what happened
                    tools += await self._bench.list_tools_async(name)
        return tools

    def _static_html(self) -> str:
        return self._bench.servers()._repr_html_()

    def _on_order(self, order: str, names: list[str]) -> None:
        bench = self._bench
        orders = {"start": bench.start_async, "stop": bench.stop_async, "restart": bench.restart_async}
        self._problem = ""
        self._start(orders[order](*names))

    def _on_login(self, name: str) -> None:
        self._problem = ""
        if name not in self._login_jobs or self._login_jobs[name].done():  # or it is a double click
            self._login_jobs[name] = self._start(self._login(name))

    def _on_paste(self, name: str, address: str) -> None:
        self._problem = ""
        self._start(self._paste(name, address))

    def _on_cancel_login(self, name: str) -> None:
        if job := self._login_jobs.get(name):
            job.cancel()

    def _on_logout(self, name: str) -> None:
        self._problem = ""
        self._start(self._bench.logout_async(name))

    def _on_reload(self) -> None:
        self._problem = ""
        self._start(self._reload())


def _running(rows: list[dict[str, Any]]) -> set[str]:
    return {row["name"] for row in rows if row["state"] == "running"}


def _is_logged_in(config: ServerConfig | None) -> bool:
    with suppress(ConfigError):  # which the server's row shows
        return bool(config and config.uses_oauth and TokenFile(str(config.url)).has_tokens)
    return False


def _tool_row(tool: Tool) -> dict[str, str]:
    return {
        "server": tool.server,
        "name": tool.name,
        "description": tool.description,
        "signature": signature(tool.name, self_contained(tool.input_schema)),
        "line": tool_line("form", tool.server, tool.name),
    }


def _call_row(call: CallRecord) -> dict[str, Any]:
    facts = {name: value for name, value in vars(call).items() if name != "arguments"}
    return facts | {"preview": preview(call.arguments)}
