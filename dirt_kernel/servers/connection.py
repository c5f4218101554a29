"""One life of a server: from its start, through its session, to the reason that it ended."""

import logging
from collections.abc import Callable

import anyio
import httpx2
from mcp import MCPError
from mcp.client import Transport

from dirt_kernel.config import ServerConfig
from dirt_kernel.servers.failures import describe, describe_status, innermost, one_line
from dirt_kernel.servers.launcher import Launcher
from dirt_kernel.servers.log import ServerLog
from dirt_kernel.servers.remote import http_transport
from dirt_kernel.servers.session import Session
from dirt_kernel.servers.stdio import stdio_transport

START_TIMEOUT_SECONDS = 60.0
_UNEXPLAINED = "closed the connection"  # all that a request learns, often before the transport says why
_SESSION_OVER = {400, 401, 403, 410}  # HTTP statuses. The SDK itself reports a session's 404

# Each way is tried only if the server turned the last one down. The handshake comes first, because
# the probe for the newest protocol stalls some old servers and kills others.
_WAYS = {
    "stdio": [("stdio", "legacy"), ("stdio", "auto")],
    "http": [("http", "legacy"), ("http", "auto"), ("sse", "legacy")],
    "sse": [("sse", "legacy")],
}

# What the SDK logs is reported here in other words. Unhandled, it would print tracebacks into a cell.
for _name in ("mcp.client", "mcp.shared", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


class Connection:
    def __init__(
        self, config: ServerConfig, launcher: Launcher, log: ServerLog, on_change: Callable[[], None]
    ) -> None:
        self.config = config
        self.launcher = launcher
        self.log = log
        self.on_change = on_change
        self.session: Session | None = None  # None until the server has started
        self.settled = anyio.Event()  # it has started, or ended
        self.ended = anyio.Event()
        self._cause: str | None = None
        self._last_words = ""
        self._log_start = log.position
        self._life = anyio.CancelScope()
        self._refusal: str | None = None  # the first HTTP error status of the start

    @property
    def is_over(self) -> bool:
        return self._life.cancel_called or self.ended.is_set()

    @property
    def error(self) -> str | None:
        """Why it ended, unless it was stopped."""
        return self.obituary() if self._cause else None

    def obituary(self, consequence: str = "") -> str:
        when = "" if self.session else " did not start: it"
        log = self._last_words and f"Its log ends: {self._last_words}"
        return " ".join(
            filter(
                None, [f"Server {self.config.name!r}{when} {self._cause or 'was stopped'}.", consequence, log]
            )
        )

    async def run(self, delay: float) -> None:
        """The task that owns the session. It never raises: a failure becomes `.error`."""
        try:
            with self._life:
                await anyio.sleep(delay)
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(self._limit_start)
                    await self._negotiate()
        except Exception as error:
            self.lose(self._refusal or describe(error))
        finally:
            if self._cause:
                self.log.note("dirt", f"the server {self._cause}")
            self.settled.set()
            self.ended.set()
            self.on_change()

    def close(self) -> None:
        self._life.cancel()

    def lose(self, cause: str = _UNEXPLAINED) -> None:
        """Ends the connection as a failure. The first cause stands, since the others follow from it."""
        if not self.is_over or self._cause == _UNEXPLAINED:
            self._cause = one_line(self.log.hide(cause))
            self._last_words = self.log.tail(self._log_start) if self.config.command else ""
            self.close()

    async def _limit_start(self) -> None:
        timeout = self.config.start_timeout or START_TIMEOUT_SECONDS
        with anyio.move_on_after(timeout):
            await self.settled.wait()
            return
        self.lose(f'did not answer within {timeout:g} s (its "start_timeout")')

    async def _negotiate(self) -> None:
        refusals: list[Exception] = []
        for kind, mode in _WAYS[self.config.type]:
            session = Session(self, self._transport(kind), mode)
            shook_hands = False
            try:
                async with session.client:
                    shook_hands, self._refusal = True, None
                    await session.discover_tools()
                    self.session, self._refusal = session, None
                    self.settled.set()
                    self.on_change()
                    await session.follow_tools()
                    await anyio.sleep_forever()
            except Exception as error:
                if shook_hands:
                    raise
                refusals.append(error)
                if not isinstance(innermost(error), MCPError):
                    break
        raise refusals[0]

    def _transport(self, kind: str) -> Transport:
        if kind == "stdio":
            return stdio_transport(self.config, self.launcher, self.log, self.lose)

        def on_refusal(response: httpx2.Response) -> None:
            status = describe_status(response)
            if kind == "sse":  # the SDK would leave the request waiting
                self.lose(status)
            elif self.session is None:
                self._refusal = self._refusal or status
            elif response.status_code in _SESSION_OVER and not self.session.is_modern:
                self.lose(status)
            else:
                self.log.note("dirt", f"the server {status}")

        return http_transport(self.config, sse=kind == "sse", on_refusal=on_refusal)
