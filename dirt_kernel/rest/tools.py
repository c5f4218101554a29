"""A route for each tool, `POST /tools/SERVER/TOOL`, and the OpenAPI documents that describe them.

Tools come and go while the service runs. So one handler serves all, and documents are made on request.
"""

import re
from collections.abc import Callable
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Body, HTTPException, Response
from pydantic_core import from_json, to_json

from dirt_kernel.chat.tools.schemas import self_contained
from dirt_kernel.errors import ArgumentError, UnknownNameError
from dirt_kernel.rest.bodies import Problem
from dirt_kernel.servers import content
from dirt_kernel.servers.results import Tool, ToolResult
from dirt_kernel.views import brief
from dirt_kernel.workbench import Workbench

Document = dict[str, Any]


def tool_routes(bench: Workbench, fixed_document: Callable[[], Document]) -> APIRouter:
    """The routes under /tools, and /openapi.json.

    `fixed_document` gives the OpenAPI document of the service's other routes.
    """
    router = APIRouter(include_in_schema=False)

    def may_run(server: str, tool: str) -> bool:
        """Whether a tool may be called here. These routes are for models, and cannot ask for approval."""
        return server in bench.configs and bench.configs[server].approval(tool) not in ("ask", "never")

    async def paths(server: str | None, path_of: Callable[[Tool], str]) -> Document:
        schemes = fixed_document()["components"].get("securitySchemes", {})
        security: Document = {"security": [{name: []} for name in schemes]} if schemes else {}
        tools = [tool for tool in await bench.list_tools_async(server) if may_run(tool.server, tool.name)]
        operations = zip(tools, _operation_ids(tools, fixed_document()), strict=True)
        return {path_of(tool): {"post": _operation(tool, name) | security} for tool, name in operations}

    def tools_document(title: str, base: str, paths: Document) -> Document:
        fixed = fixed_document()
        return fixed | {
            "info": fixed["info"] | {"title": title},
            "servers": [{"url": base}],
            "paths": paths,
            "components": {"securitySchemes": fixed["components"].get("securitySchemes", {})},
        }

    @router.get("/openapi.json")
    async def whole_document() -> Response:
        tools = await paths(None, lambda tool: _path("tools", tool.server, tool.name))
        return _json(fixed_document() | {"paths": fixed_document()["paths"] | tools})

    @router.get("/tools/openapi.json")
    async def document_of_all_tools() -> Response:
        tools = await paths(None, lambda tool: _path(tool.server, tool.name))
        return _json(tools_document("Dirt's tools", "/tools", tools))

    @router.get("/tools/{server:path}/openapi.json")
    async def document_of_a_server(server: str) -> Response:
        tools = await paths(server, lambda tool: _path(tool.name))
        return _json(tools_document(server, _path("tools", server), tools))

    @router.post("/tools/{path:path}")
    async def call(path: str, arguments: Annotated[dict[str, Any] | None, Body()] = None) -> Response:
        # Either name may hold a slash, so the path is split after the longest server name that fits.
        server = max((name for name in bench.configs if path.startswith(f"{name}/")), key=len, default=None)
        if server is None:
            raise UnknownNameError.among("server", path.partition("/")[0], bench.configs)
        tool = path.removeprefix(f"{server}/")
        if not may_run(server, tool):
            raise HTTPException(403, f'The "approve" setting of {server!r} keeps {tool!r} off this route.')
        result = await bench.call_async(server, tool, arguments)
        if result.is_error:
            raise ArgumentError(result.text or "The tool reported an error.")
        return _json(_plain_value(result))

    return router


def _path(*names: str) -> str:
    return "".join(f"/{quote(name, safe='')}" for name in names)


def _operation_ids(tools: list[Tool], fixed: Document) -> list[str]:
    """Distinct names that suit a generated function and a model's tool."""
    taken = {operation["operationId"] for path in fixed["paths"].values() for operation in path.values()}
    names = []
    for tool in tools:
        name = stem = re.sub(r"\W", "_", f"{tool.server}_{tool.name}", flags=re.ASCII)[-60:]
        while name in taken:
            name = f"{stem}_{len(taken)}" if name == stem else f"{name}_"
        taken.add(name)
        names.append(name)
    return names


def _operation(tool: Tool, operation_id: str) -> Document:
    def as_json(schema: Document) -> Document:
        return {"content": {"application/json": {"schema": schema}}}

    # A tool's `$ref` counts from its own schema, and would dangle within the document.
    schema = self_contained(tool.input_schema)
    return {
        "operationId": operation_id,
        "tags": [tool.server],
        "summary": brief(tool.description) or tool.name,
        "description": tool.description,
        "requestBody": {"required": bool(schema.get("required")), **as_json(schema)},
        "responses": {
            "200": {"description": "The tool's result", **as_json({})},
            "default": {"description": "The call or the tool failed", **as_json(Problem.model_json_schema())},
        },
    }


def _plain_value(result: ToolResult) -> Any:
    """The result without MCP's envelope: its structured content, else its one block, else a list of them."""
    if result.structured is not None:
        return result.structured
    values = [*map(_block_value, result.content)]
    return values[0] if len(values) == 1 else values


def _block_value(block: content.Block) -> Any:
    if found := content.media(block):
        return "data:{};base64,{}".format(*found)
    text = content.as_text(block)
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError:
        return text


def _json(value: Any) -> Response:
    return Response(to_json(value, inf_nan_mode="null"), media_type="application/json")
