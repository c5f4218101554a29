"""The routes under /mcp."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from anyio import to_thread
from fastapi import APIRouter

from dirt_kernel.errors import UnknownNameError
from dirt_kernel.rest.shapes import (
    CallRequest,
    CallResult,
    Outcome,
    Outcomes,
    Overview,
    ServerNames,
    ServerRequest,
    ServerSettings,
)
from dirt_kernel.servers.results import ServerStatus, Tool
from dirt_kernel.workbench import Workbench


def server_routes(bench: Workbench) -> APIRouter:
    router = APIRouter(prefix="/mcp")

    def running() -> list[str]:
        return [status.name for status in bench.servers() if status.state == "running"]

    @router.get("/servers")
    async def list_servers() -> ServerNames:
        return ServerNames(configured=list(bench.configs), active=running())

    @router.get("/status")
    async def status() -> Overview:
        """Each server's state and last error, and the problems found in the settings."""
        return Overview(servers=list(bench.servers()), problems=list(bench.problems))

    @router.post("/servers/start", response_model_exclude_none=True)
    async def start_server(request: ServerRequest) -> Outcome:
        return await _outcome(bench.start_async, request.server_name, should_run=True)

    @router.post("/servers/stop", response_model_exclude_none=True)
    async def stop_server(request: ServerRequest) -> Outcome:
        return await _outcome(bench.stop_async, request.server_name, should_run=False)

    @router.post("/servers/start_all")
    async def start_all_servers() -> Outcomes:
        return Outcomes(results={s.name: s.state == "running" for s in await bench.start_async()})

    @router.post("/servers/stop_all")
    async def stop_all_servers() -> Outcomes:
        return Outcomes(results={s.name: s.state != "running" for s in await bench.stop_async()})

    @router.post("/servers/reload")
    async def reload_settings() -> Overview:
        """Read the settings again, after an edit or `dirt trust`."""
        await to_thread.run_sync(bench.load_config)
        return await status()

    @router.get("/servers/{server_name:path}/config", response_model=ServerSettings)
    async def server_config(server_name: str) -> dict[str, Any]:
        """`tools` are those discovered when the server runs, and otherwise those configured."""
        if server_name not in bench.configs:
            raise UnknownNameError.among("server", server_name, bench.configs)
        settings = bench.configs[server_name].masked()
        if server_name in running():
            settings["tools"] = [tool.name for tool in await bench.list_tools_async(server_name)]
        return settings | {"tools": settings["tools"] or []}

    @router.get("/tools")
    async def list_tools(server_name: str | None = None) -> list[Tool]:
        return list(await bench.list_tools_async(server_name))

    @router.post("/tools/call", response_model=CallResult)
    async def call_tool(request: CallRequest) -> dict[str, Any]:
        """A tool that ran and failed is a 200 with `isError`."""
        result = await bench.call_async(request.server_name, request.tool_name, request.arguments)
        return result.to_wire()

    return router


async def _outcome(
    action: Callable[[str], Awaitable[Sequence[ServerStatus]]], name: str, *, should_run: bool
) -> Outcome:
    try:
        [status] = await action(name)
    except UnknownNameError as error:
        return Outcome(success=False, server=name, error=str(error))
    if (status.state == "running") == should_run:
        return Outcome(success=True, server=name)
    return Outcome(success=False, server=name, error=status.error or f"{name} is {status.state}.")
