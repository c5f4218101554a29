"""The toy server, refusing every protocol before 2026-07-28. Takes the toy server's arguments."""

import sys

from mcp import MCPError
from mcp.server.mcpserver import Context
from mcp_types import UNSUPPORTED_PROTOCOL_VERSION
from toy_server import build

server = build()


async def refuse_handshake(context, call_next):
    if context.method == "initialize":
        raise MCPError(
            UNSUPPORTED_PROTOCOL_VERSION, "too old", {"supported": ["2026-07-28"], "requested": ""}
        )
    return await call_next(context)


@server.tool()
async def grow(ctx: Context) -> str:
    server.add_tool(lambda: "here", name="grown")
    await ctx.notify_tools_changed()
    await ctx.log("info", "grew a tool")
    return ctx.request_context.protocol_version


server.middleware.append(refuse_handshake)
if sys.argv[1:]:
    server.run(sys.argv[1], host="127.0.0.1", port=int(sys.argv[2]))
else:
    server.run()
