"""What a connected server offers: every page of its tools, resources and prompts."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, TypeVar

import mcp_types as types
from mcp import Client, MCPError
from mcp.client import ClientSession, MCPMessage, SendNext
from mcp_types.methods import validate_server_result
from pydantic import ValidationError

from dirt_kernel.config import ServerConfig
from dirt_kernel.errors import ServerError
from dirt_kernel.servers.log import ServerLog
from dirt_kernel.servers.results import Prompt, Resource, Tool

_MOST_PAGES = 1000

Page = TypeVar("Page", bound=types.PaginatedResult)


async def _pages(fetch: Callable[..., Awaitable[Page]]) -> AsyncIterator[Page]:
    cursor: str | None = None
    seen: set[str] = set()
    for _ in range(_MOST_PAGES):
        try:
            page = await fetch(cursor=cursor)
        except MCPError as error:
            if error.code == types.METHOD_NOT_FOUND:
                return
            raise
        yield page
        cursor = page.next_cursor
        if not cursor or cursor in seen:
            return
        seen.add(cursor)
    raise ServerError(f"its list goes on past {_MOST_PAGES} pages")


async def list_tools(client: Client, config: ServerConfig) -> dict[str, Tool]:
    offers = client.server_capabilities
    # A server that declares nothing at all is asked anyway: many simple ones forget to.
    if offers.tools is None and (offers.resources or offers.prompts):
        return {}
    return {
        tool.name: Tool(
            config.name,
            tool.name,
            tool.description or "",
            tool.input_schema,
            read_only=bool(tool.annotations and tool.annotations.read_only_hint),
        )
        async for page in _pages(client.list_tools)
        for tool in page.tools
        if not config.tools or tool.name in config.tools
    }


async def list_resources(client: Client, server: str) -> list[Resource]:
    if client.server_capabilities.resources is None:
        return []
    plain = [
        Resource(server, found.uri, found.name, found.description or "", found.mime_type)
        async for page in _pages(client.list_resources)
        for found in page.resources
    ]
    templates = [
        Resource(server, found.uri_template, found.name, found.description or "", found.mime_type, True)
        async for page in _pages(client.list_resource_templates)
        for found in page.resource_templates
    ]
    return plain + templates


async def list_prompts(client: Client, server: str) -> list[Prompt]:
    if client.server_capabilities.prompts is None:
        return []
    return [
        Prompt(server, found.name, found.description or "", [*map(_argument, found.arguments or ())])
        async for page in _pages(client.list_prompts)
        for found in page.prompts
    ]


def _argument(argument: types.PromptArgument) -> dict[str, Any]:
    return {
        "name": argument.name,
        "description": argument.description or "",
        "required": bool(argument.required),
    }


class SpareGoodTools:
    """SDK middleware. The SDK rejects a whole list for one malformed tool; this mends or drops that one."""

    def __init__(self, log: ServerLog) -> None:
        self._log = log

    async def __call__(self, message: MCPMessage[ClientSession], call_next: SendNext, /) -> dict[str, Any]:
        page = await call_next(message)
        if message.method != "tools/list" or not isinstance(page.get("tools"), list):
            return page
        version = str(message.context.protocol_version)
        page = {key: value for key, value in page.items() if value is not None}
        return page | {
            "tools": [*filter(None, (self._usable(tool, page, version) for tool in page["tools"]))]
        }

    def _usable(self, tool: Any, page: dict[str, Any], version: str) -> Any:
        for candidate in (tool, _essentials(tool)):
            try:
                validate_server_result("tools/list", version, page | {"tools": [candidate]})
                return candidate
            except ValidationError as error:
                fault = error.errors()[0]
        name = tool.get("name") if isinstance(tool, dict) else None
        where = ".".join(map(str, fault["loc"][2:]))
        self._log.note("dirt", f"left out the malformed tool {name!r}: {where}: {fault['msg']}")
        return None


def _essentials(tool: Any) -> Any:
    if not isinstance(tool, dict):
        return tool
    schema = tool.get("inputSchema") or {}
    return {
        "name": tool.get("name"),
        "description": str(tool.get("description") or ""),
        "inputSchema": {"type": "object"} | schema if isinstance(schema, dict) else schema,
    }
