"""Middleware that checks the Host, Origin and token, bounds the body, and cancels on a hang-up."""

import asyncio
from collections.abc import Iterable
from urllib.parse import urlsplit

import anyio
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from atlas_memory.shared.addresses import is_loopback
from atlas_memory.shared.serving import has_token

MAX_BODY_BYTES = 8 * 2**20


class AccessGuard:
    """Middleware that refuses web pages and, when there are tokens, requests without one.

    A page in the user's browser can reach loopback. Its `Origin` gives it away, and so does its
    `Host` when it has pointed its own domain at this address.

    Atlas leaves these two headers to the MCP SDK. That takes fixed lists, so it can accept neither the
    address that a request arrived at nor an `Origin` for being equal to the `Host`.
    """

    def __init__(self, app: ASGIApp, hosts: Iterable[str], tokens: Iterable[str]) -> None:
        self._app = app
        self._hosts = {host.lower() for host in hosts}
        self._tokens = list(tokens)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._refusal(scope) or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not self._is_ours(host, arrived_at=scope["server"][0]):
            return _refuse(403, f"Host {host!r} is not this service. See `dirt serve --allow-host`.")
        origin = headers.get("origin")
        if origin is not None and origin not in (f"http://{host}", f"https://{host}"):
            return _refuse(403, f"Pages from {origin!r} may not call this service.")
        if self._tokens and not has_token(headers.get("authorization", ""), self._tokens):
            detail = "Send the service's DIRT_TOKEN as `Authorization: Bearer TOKEN`."
            return _refuse(401, detail, {"WWW-Authenticate": "Bearer"})
        return None

    def _is_ours(self, host: str, arrived_at: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        return is_loopback(name) or name == arrived_at or name in self._hosts


class RequestGuard:
    """Middleware that reads a body of bounded size, and cancels the route if its client hangs up."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = MutableHeaders(scope=scope)
        size = int(headers.get("content-length", 0))
        body = bytearray()
        more = True
        while more and size <= MAX_BODY_BYTES:
            message = await receive()
            if message["type"] == "http.disconnect":
                return
            body += message["body"]
            size, more = max(size, len(body)), message["more_body"]
        if size > MAX_BODY_BYTES:
            await _refuse(413, f"The body is larger than {MAX_BODY_BYTES:,} bytes.")(scope, receive, send)
            return
        # Every body here is JSON, though `curl -d` calls it a form. AccessGuard keeps real forms out.
        headers["content-type"] = "application/json"
        await self._run_until_shutdown(scope, bytes(body), receive, send)

    async def _run_until_shutdown(self, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
        has_begun = False

        async def respond(message: Message) -> None:
            nonlocal has_begun
            has_begun = True
            await send(message)

        try:
            await self._run_until_hang_up(scope, body, receive, respond)
        except asyncio.CancelledError:  # how uvicorn ends a request at shutdown, and then logs as a crash
            if not has_begun:
                await _refuse(503, "The service was stopped before it could answer.")(scope, receive, send)

    async def _run_until_hang_up(self, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
        async def read_body() -> Message:
            return {"type": "http.request", "body": body}

        async with anyio.create_task_group() as tasks:

            async def cancel_on_hang_up() -> None:
                await receive()  # after the body, the one message left is the disconnect
                tasks.cancel_scope.cancel()

            tasks.start_soon(cancel_on_hang_up)
            await self._app(scope, read_body, send)
            tasks.cancel_scope.cancel()


def _refuse(status: int, detail: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": detail}, status, headers)
