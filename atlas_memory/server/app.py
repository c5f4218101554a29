"""The tools on the MCP SDK, and serving them on standard input and output."""

from importlib.metadata import version
from typing import Any

import anyio
import anyio.to_thread
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from atlas_memory.atlas import Atlas
from atlas_memory.errors import AtlasError
from atlas_memory.queries.rows import shorten
from atlas_memory.server import tools
from atlas_memory.server.answers import MAX_REMARK_CHARACTERS
from atlas_memory.server.definitions import INSTRUCTIONS, TOOLS

HOLD_SECONDS = 10  # how long a call waits for indexing; well within the minute after which clients give up


def build_server(atlas: Atlas) -> Server[Any]:
    async def list_tools(_: ServerRequestContext[Any], __: object) -> types.ListToolsResult:
        reads = types.ToolAnnotations(read_only_hint=True)
        adds = types.ToolAnnotations(destructive_hint=False)
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=name,
                    description=tool.description,
                    input_schema=tool.schema,
                    annotations=reads if tool.read_only else adds,
                )
                for name, tool in TOOLS.items()
            ]
        )

    async def call_tool(
        _: ServerRequestContext[Any], request: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            blocks = await anyio.to_thread.run_sync(
                tools.call, atlas, request.name, request.arguments or {}, abandon_on_cancel=True
            )
        except AtlasError as error:
            return _result([shorten(str(error), MAX_REMARK_CHARACTERS)], is_error=True)
        return _result(blocks, is_error=False)

    return Server(
        "atlas-memory",
        version=version("dirt-workbench"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def serve_stdio(atlas: Atlas) -> None:
    server = build_server(atlas)

    async def serve() -> None:
        async with stdio_server() as (read, write):
            # Only now do child processes inherit neither end of the protocol.
            atlas.run_in_background(HOLD_SECONDS)
            await server.run(read, write, server.create_initialization_options())

    anyio.run(serve)


def _result(blocks: list[str], *, is_error: bool) -> types.CallToolResult:
    # A script or a file name can hold half a character, which UTF-8 cannot.
    texts = [block.encode(errors="replace").decode() for block in blocks]
    return types.CallToolResult(content=[types.TextContent(text=text) for text in texts], is_error=is_error)
