"""One login in a browser. It ends when the browser comes back, or when its last address is pasted."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from urllib.parse import parse_qs, urlsplit

import anyio
from anyio.abc import Listener, SocketAttribute, SocketStream, TaskGroup
from anyio.streams.buffered import BufferedByteReceiveStream

from dirt_kernel import network
from dirt_kernel.config import ServerConfig
from dirt_kernel.errors import ArgumentError, ServerError
from dirt_kernel.servers.failures import describe_oauth, innermost, one_line
from dirt_kernel.servers.log import ServerLog
from dirt_kernel.servers.oauth import LOGIN_PORT, OAuthClient

LOGIN_SECONDS = 15 * 60
_MAX_REQUEST_BYTES = 64 * 1024
_THANKS = b"HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\n\r\nYou can close this tab and return to Dirt."
_NOT_FOUND = b"HTTP/1.0 404 Not Found\r\n\r\n"


class BrowserLogin:
    """An OAuth login in progress, with a listener on loopback for the browser's return."""

    def __init__(
        self, config: ServerConfig, log: ServerLog, on_success: Callable[[], Awaitable[object]]
    ) -> None:
        self._config, self._log, self._on_success = config, log, on_success
        self._url = self._state = self._address = ""
        self._failure: str | None = "it was cancelled"
        self._scope = anyio.CancelScope()
        self._began, self._returned, self._ended = anyio.Event(), anyio.Event(), anyio.Event()

    async def begin(self, tasks: TaskGroup) -> str:
        """The address for the user to open. The login then waits in `tasks`."""
        tasks.start_soon(self._run)
        await self._began.wait()
        if not self._url:
            await self.finish()
        return self._url

    async def finish(self, address: str | None = None) -> None:
        """Waits for the outcome. A wrong address raises ArgumentError, and the login goes on waiting."""
        if address is not None and not self._ended.is_set() and not self._take(address):
            raise ArgumentError(
                "That is not the address that this login ended on. Log in first, then copy all of the "
                "browser's address, even if the page does not load. It contains `code=`."
            )
        await self._ended.wait()
        if self._failure:
            raise ServerError(f"The login to {self._config.name!r} failed: {self._failure}.")

    async def cancel(self) -> None:
        self._scope.cancel()
        await self._ended.wait()

    async def _run(self) -> None:
        try:
            with self._scope:
                await self._authorize()
                await self._on_success()
                self._failure = None
        except Exception as error:
            self._failure = one_line(self._log.hide(describe_oauth(innermost(error))))
        finally:
            self._began.set()
            self._ended.set()

    async def _authorize(self) -> None:
        client = OAuthClient(self._config)
        async with self._listening() as redirect_uri:
            challenge = await client.last_challenge()
            request = await client.auth.start_authorization(challenge, redirect_uri=redirect_uri)
            self._url, self._state = request.url, request.state
            self._began.set()
            with anyio.move_on_after(LOGIN_SECONDS):
                await self._returned.wait()
        if not self._address:
            raise ServerError(f"nobody finished it within {LOGIN_SECONDS // 60} minutes")
        await client.finish(self._address)

    @asynccontextmanager
    async def _listening(self) -> AsyncIterator[str]:
        """Gives the redirect URI, and listens there if it can. Where it cannot, pasting still works."""
        configured = self._config.oauth.get("redirect_uri", "")
        if (listener := await _listen(configured)) is None:
            yield configured
            return
        # Where any authorisation server may answer, each needs a path of its own (RFC 9700, 4.4.2.2).
        path = "callback" if self._config.oauth.get("client_id") else "{issuer_hash}/callback"
        async with listener, anyio.create_task_group() as tasks:
            tasks.start_soon(listener.serve, self._answer_browser)
            yield configured or f"http://127.0.0.1:{listener.extra(SocketAttribute.local_port)}/{path}"
            tasks.cancel_scope.cancel()

    async def _answer_browser(self, stream: SocketStream) -> None:
        with suppress(Exception):  # whatever else connects here must not end the login
            async with stream:
                head = await BufferedByteReceiveStream(stream).receive_until(b"\r\n\r\n", _MAX_REQUEST_BYTES)
                address = "http://localhost" + head.split()[1].decode()
                await stream.send(_THANKS if self._is_final(address) else _NOT_FOUND)
            self._take(address)

    def _take(self, address: str) -> bool:
        address = "".join(address.split()).strip("\"'<>")  # a terminal may have wrapped it
        if is_final := self._is_final(address):
            self._address = address if "://" in address.partition("?")[0] else f"http://{address}"
            self._returned.set()
        return is_final

    def _is_final(self, address: str) -> bool:
        query = parse_qs(address.partition("?")[2].partition("#")[0])
        return query.get("state") == [self._state] and bool(query.keys() & {"code", "error"})


async def _listen(redirect_uri: str) -> Listener[SocketStream] | None:
    """A listener at the redirect URI if that is on loopback and free, or with none given, at any port."""
    parts = urlsplit(redirect_uri or f"http://127.0.0.1:{LOGIN_PORT}")
    if parts.scheme == "http" and parts.port and network.is_loopback(parts.hostname or ""):
        for port in [parts.port] if redirect_uri else [parts.port, 0]:
            with suppress(OSError):
                return await anyio.create_tcp_listener(local_host=parts.hostname, local_port=port)
    return None
