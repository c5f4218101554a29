"""What a connected server offers: every page of its tools, resources and prompts."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, TypeVar

import mcp_types as types
from mcp import Client, MCPError

from dirt_kernel.config import ServerConfig
from dirt_kernel.errors import ServerError
from dirt_kernel.servers.results import Prompt, Resource, Tool

_MOST_PAGES = 1000

Page = TypeVar("Page", bound=types.PaginatedResult)


async def _pages(fetch: Callable[..., Awaitable[Page]]) -> AsyncIterator[Page]:
    """Every page of a list. By the specification, an empty cursor leads to a page too.

    Some servers mean "no more" by it, and then refuse it or start over. So a page may come twice.
    """
    cursor: str | None = None
    seen: set[str] = set()
    for _ in range(_MOST_PAGES):
        try:
            page = await fetch(cursor=cursor)
        except MCPError as error:
            if error.code == types.METHOD_NOT_FOUND or cursor == "":
                return
            raise
        yield page
        cursor = page.next_cursor
        if cursor is None or cursor in seen:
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
        if config.offers(tool.name)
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
    return list({resource.uri: resource for resource in plain + templates}.values())


async def list_prompts(client: Client, server: str) -> list[Prompt]:
    if client.server_capabilities.prompts is None:
        return []
    prompts = {
        found.name: Prompt(
            server, found.name, found.description or "", [*map(_argument, found.arguments or ())]
        )
        async for page in _pages(client.list_prompts)
        for found in page.prompts
    }
    return list(prompts.values())


def _argument(argument: types.PromptArgument) -> dict[str, Any]:
    return {
        "name": argument.name,
        "description": argument.description or "",
        "required": bool(argument.required),
    }
