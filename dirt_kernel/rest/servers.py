"""The routes under /mcp: the servers, their logins, and what they offer."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from anyio import to_thread
from fastapi import APIRouter

from dirt_kernel.errors import UnknownNameError
from dirt_kernel.rest.bodies import (
    CallRequest,
    CallResult,
    FinishLoginRequest,
    Log,
    Login,
    Logout,
    Outcome,
    Outcomes,
    Overview,
    PromptRequest,
    ReadRequest,
    ServerNames,
    ServerRequest,
    ServerSettings,
)
from dirt_kernel.servers.results import Prompt, Resource, ServerStatus, Tool
from dirt_kernel.workbench import Workbench


def server_routes(bench: Workbench) -> APIRouter:
    router = APIRouter(prefix="/mcp")
    for add_routes in (_add_lifecycle_routes, _add_login_routes, _add_content_routes):
        add_routes(router, bench)
    return router


def _add_lifecycle_routes(router: APIRouter, bench: Workbench) -> None:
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

    @router.post("/servers/restart", response_model_exclude_none=True)
    async def restart_server(request: ServerRequest) -> Outcome:
        return await _outcome(bench.restart_async, request.server_name, should_run=True)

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

    @router.get("/servers/{server_name:path}/logs")
    async def server_logs(server_name: str) -> Log:
        """The end of the server's stderr and log messages."""
        return Log(text=bench.logs(server_name))


def _add_login_routes(router: APIRouter, bench: Workbench) -> None:
    @router.post("/servers/login")
    async def login(request: ServerRequest) -> Login:
        """Begin an OAuth login. The server starts when the browser comes back."""
        return Login(url=await bench.login_async(request.server_name))

    @router.post("/servers/finish_login")
    async def finish_login(request: FinishLoginRequest) -> ServerStatus:
        """Wait until the login is done. A browser on another machine cannot come back: send its address."""
        return await bench.finish_login_async(request.server_name, request.address)

    @router.post("/servers/logout")
    async def logout(request: ServerRequest) -> Logout:
        """Stop the server and delete its tokens."""
        return Logout(revoked=await bench.logout_async(request.server_name))


def _add_content_routes(router: APIRouter, bench: Workbench) -> None:
    @router.get("/tools")
    async def list_tools(server_name: str | None = None) -> list[Tool]:
        return list(await bench.list_tools_async(server_name))

    @router.post("/tools/call", response_model=CallResult)
    async def call_tool(request: CallRequest) -> dict[str, Any]:
        """A tool that ran and failed is a 200 with `isError`."""
        result = await bench.call_async(request.server_name, request.tool_name, request.arguments)
        return result.to_wire()

    @router.get("/resources")
    async def list_resources(server_name: str | None = None) -> list[Resource]:
        return list(await bench.resources_async(server_name))

    @router.post("/resources/read", response_model=CallResult)
    async def read_resource(request: ReadRequest) -> dict[str, Any]:
        return (await bench.read_async(request.server_name, request.uri)).to_wire()

    @router.get("/prompts")
    async def list_prompts(server_name: str | None = None) -> list[Prompt]:
        return list(await bench.prompts_async(server_name))

    @router.post("/prompts/get", response_model=CallResult)
    async def get_prompt(request: PromptRequest) -> dict[str, Any]:
        """The messages, with their roles, are in `structuredContent`."""
        result = await bench.prompt_async(request.server_name, request.prompt_name, request.arguments)
        return result.to_wire()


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
