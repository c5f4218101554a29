"""Serving over Streamable HTTP or SSE, behind a check of the Host, the Origin and the token."""

import socket
import sys
from typing import Any, Literal

import uvicorn
from mcp.server import Server
from mcp.server.sse import SseServerTransport
from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from atlas_memory.atlas import Atlas
from atlas_memory.errors import SettingsError
from atlas_memory.server.app import HOLD_SECONDS, build_server
from atlas_memory.shared.addresses import is_loopback
from atlas_memory.shared.serving import has_token, listen

PATHS = {"http": "/mcp", "sse": "/sse"}
SHUTDOWN_SECONDS = 2  # open event streams never end by themselves
_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")


def serve_http(atlas: Atlas, transport: Literal["http", "sse"], host: str) -> None:
    token, local = atlas.settings.atlas_token, is_loopback(host)
    if not (local or token):
        raise SettingsError(f"Serving on {host} would let anyone read this code. Set ATLAS_TOKEN first.")
    server = build_server(atlas)
    # The guard in front makes the SDK's checks for both transports.
    unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    app = (
        server.streamable_http_app(transport_security=unchecked) if transport == "http" else _sse_app(server)
    )
    name = f"[{host}]" if ":" in host else host
    config = uvicorn.Config(
        Guard(app, token, name if local else None),
        log_level="warning",
        ws="none",
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    with _listen(host, atlas.settings.server_port) as listener:
        print(f"Atlas serves http://{name}:{listener.getsockname()[1]}{PATHS[transport]}", file=sys.stderr)
        atlas.run_in_background(HOLD_SECONDS)
        uvicorn.Server(config).run([listener])


class Guard:
    """Middleware that refuses web pages, by the SDK's checks, and requests without the token.

    On loopback the Host header must be a loopback name, which defeats DNS rebinding. Elsewhere the
    server cannot know its names, and the token, which a page cannot know, does that job.
    """

    def __init__(self, app: ASGIApp, token: str | None, loopback_name: str | None) -> None:
        self._app = app
        self._token = token
        names = {*_LOOPBACK_NAMES, loopback_name or "localhost"}
        hosts = [name + port for name in names for port in ("", ":*")]
        self._headers = TransportSecurityMiddleware(
            TransportSecuritySettings(
                validate_host=loopback_name is not None,
                allowed_hosts=hosts,
                allowed_origins=[f"http://{host}" for host in hosts],
            )
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = await self._refusal(Request(scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    async def _refusal(self, request: Request) -> Response | None:
        if refusal := await self._headers.validate_request(request):
            return refusal
        if self._token and not has_token(request.headers.get("authorization", ""), [self._token]):
            advice = "Send the server's ATLAS_TOKEN as the header `Authorization: Bearer TOKEN`."
            return PlainTextResponse(advice, 401, {"WWW-Authenticate": "Bearer"})
        return None


def _sse_app(server: Server[Any]) -> Starlette:
    transport = SseServerTransport("/messages/")

    class Events:
        """A class, since Starlette would expect a function to return a response."""

        async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
            async with transport.connect_sse(scope, receive, send) as (read, write):
                await server.run(read, write, server.create_initialization_options())

    events = Route(PATHS["sse"], Events(), methods=["GET"])
    return Starlette(routes=[events, Mount("/messages/", transport.handle_post_message)])


def _listen(host: str, port: int) -> socket.socket:
    try:
        return listen(host, port)
    except OSError as error:
        raise SettingsError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Change SERVER_PORT or --host."
        ) from error
