"""The tools on the MCP SDK, and serving them on standard input and output."""

import json
from importlib.metadata import version
from typing import Any

import anyio
import anyio.to_thread
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from atlas_memory.atlas import Atlas
from atlas_memory.errors import AtlasError
from atlas_memory.queries.rows import shorten
from atlas_memory.server import resources, tools
from atlas_memory.server.answers import MAX_REMARK_CHARACTERS
from atlas_memory.server.definitions import INSTRUCTIONS, TOOLS

FOR_MODEL = "dirt/for-model"  # in the first block's metadata: the answer in the format text
JSON = "application/json"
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
            blocks, for_model = await anyio.to_thread.run_sync(
                tools.answer, atlas, request.name, request.arguments or {}, abandon_on_cancel=True
            )
        except AtlasError as error:
            return _result([shorten(str(error), MAX_REMARK_CHARACTERS)], is_error=True)
        return _result(blocks, for_model)

    async def list_resources(_: ServerRequestContext[Any], __: object) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=[])

    async def list_templates(_: ServerRequestContext[Any], __: object) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(
            resource_templates=[
                types.ResourceTemplate(name=name, uri_template=uri, description=description, mime_type=JSON)
                for name, (uri, description) in resources.TEMPLATES.items()
            ]
        )

    async def read_resource(
        _: ServerRequestContext[Any], request: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        try:
            found = await anyio.to_thread.run_sync(resources.read, atlas, request.uri, abandon_on_cancel=True)
        except AtlasError as error:
            raise MCPError(types.INVALID_PARAMS, str(error)) from None
        address = request.uri.partition("?")[0]
        return types.ReadResourceResult(
            contents=[types.TextResourceContents(uri=address, text=json.dumps(found), mime_type=JSON)]
        )

    return Server(
        "atlas-memory",
        version=version("dirt-workbench"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_list_resource_templates=list_templates,
        on_read_resource=read_resource,
    )


def serve_stdio(atlas: Atlas) -> None:
    server = build_server(atlas)

    async def serve() -> None:
        async with stdio_server() as (read, write):
            # Only now do child processes inherit neither end of the protocol.
            atlas.run_in_background(HOLD_SECONDS)
            await server.run(read, write, server.create_initialization_options())

    anyio.run(serve)


def _result(blocks: list[str], for_model: str = "", *, is_error: bool = False) -> types.CallToolResult:
    # A script or a file name can hold half a character, which UTF-8 cannot.
    for_model, *texts = (text.encode(errors="replace").decode() for text in (for_model, *blocks))
    content = [types.TextContent(text=text) for text in texts]
    content[0].meta = {FOR_MODEL: for_model} if for_model else None
    return types.CallToolResult(content=list(content), is_error=is_error)
