"""One connection to a server: opening its transport, agreeing on a protocol, and holding the session."""

import logging
from collections.abc import Callable

import anyio
import httpx2
from mcp import MCPError
from mcp.client import Transport

from dirt_kernel.config import ServerConfig
from dirt_kernel.servers.failures import describe, describe_status, innermost
from dirt_kernel.servers.launcher import Launcher
from dirt_kernel.servers.log import ServerLog
from dirt_kernel.servers.oauth import LoginRequiredError
from dirt_kernel.servers.remote import http_transport
from dirt_kernel.servers.session import Session
from dirt_kernel.servers.state import ConnectionState
from dirt_kernel.servers.stdio import stdio_transport

START_TIMEOUT_SECONDS = 60.0
_SESSION_OVER = {400, 401, 403, 410}  # HTTP statuses. The SDK itself reports a session's 404

# Each transport and mode is tried only if the server refused the last. The handshake comes first, because
# the probe for the newest protocol stalls some old servers and kills others.
_ATTEMPTS = {
    "stdio": [("stdio", "legacy"), ("stdio", "auto")],
    "http": [("http", "legacy"), ("http", "auto"), ("sse", "legacy")],
    "sse": [("sse", "legacy")],
}

# What the SDK logs is reported here in other words. Unhandled, it would print tracebacks into a cell.
for _name in ("mcp.client", "mcp.shared", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


class Connection(ConnectionState):
    """One run of a server, from its start to its end. A restart makes a new one."""

    def __init__(
        self, config: ServerConfig, launcher: Launcher, log: ServerLog, on_change: Callable[[], None]
    ) -> None:
        super().__init__(config, log, on_change)
        self.session: Session | None = None  # None until the server has started
        self._launcher = launcher
        self._refusal: str | None = None  # the first HTTP error status of the start

    async def run(self, delay: float) -> None:
        """The task that owns the session. It never raises: a failure becomes `.error`."""
        try:
            with self._scope:
                await anyio.sleep(delay)
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(self._limit_start)
                    await self._negotiate()
        except Exception as error:
            if isinstance(innermost(error), LoginRequiredError):
                self.fail(describe(error), needs_login=True)
            else:
                self.fail(self._refusal or describe(error))
        finally:
            if self._cause:
                self.log.note("dirt", f"the server {self._cause}")
            self.settled.set()
            self.ended.set()
            self.on_change()

    async def _limit_start(self) -> None:
        timeout = self.config.start_timeout or START_TIMEOUT_SECONDS
        with anyio.move_on_after(timeout):
            await self.settled.wait()
            return
        self.fail(f'did not answer within {timeout:g} s (its "start_timeout")')

    async def _negotiate(self) -> None:
        refusals: list[Exception] = []
        for kind, mode in _ATTEMPTS[self.config.type]:
            session = Session(self, self._transport(kind), mode, self._launcher.project)
            shook_hands = False
            try:
                async with session.client:
                    shook_hands, self._refusal = True, None
                    await session.discover_tools()
                    self.session, self.has_started, self._refusal = session, True, None
                    self.settled.set()
                    self.on_change()
                    await session.follow_tools()
                    await anyio.sleep_forever()
            except Exception as error:
                if shook_hands or isinstance(innermost(error), LoginRequiredError):
                    raise
                refusals.append(error)
                if not isinstance(innermost(error), MCPError):
                    break
        raise refusals[0]

    def _transport(self, kind: str) -> Transport:
        if kind == "stdio":
            return stdio_transport(self.config, self._launcher, self.log, self.fail)

        def on_refusal(response: httpx2.Response) -> None:
            status = describe_status(response)
            if kind == "sse":  # the SDK would leave the request waiting
                self.fail(status)
            elif self.session is None:
                self._refusal = self._refusal or status
            elif response.status_code in _SESSION_OVER and not self.session.is_modern:
                self.fail(status)
            else:
                self.log.note("dirt", f"the server {status}")

        return http_transport(self.config, self.log, sse=kind == "sse", on_refusal=on_refusal)
