"""One configured server across its restarts: when it may start, and how soon after a failure."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import anyio
from anyio.abc import TaskGroup

from dirt_kernel.config import ServerConfig
from dirt_kernel.config.masking import in_variables
from dirt_kernel.errors import ServerError
from dirt_kernel.servers.launcher import Launcher, inherited_variables
from dirt_kernel.servers.log import ServerLog
from dirt_kernel.servers.results import ServerStatus, State

if TYPE_CHECKING:
    from dirt_kernel.servers.connection import Connection
    from dirt_kernel.servers.session import Session

# Seconds between one start and the next, by how many connections in a row ended without answering a call.
BACK_OFF_SECONDS = (0.0, 0.0, 1.0, 2.0, 4.0, 8.0)


class Supervisor:
    """Starts, restarts and stops one server, and gives its status."""

    def __init__(
        self, config: ServerConfig, launcher: Launcher, on_change: Callable[[], None], log: ServerLog
    ) -> None:
        self.config = config
        self.log = log
        log.secrets |= config.secrets()
        self._summary = config.summary
        self._launcher = launcher
        self._on_change = on_change
        self._connection: Connection | None = None
        self._failures = 0
        self._started_at = 0.0
        self._retired = False

    @property
    def failed_to_start(self) -> bool:
        return bool(self._connection and self._connection.error and not self._connection.session)

    def status(self) -> ServerStatus:
        connection, name = self._connection, self.config.name
        if connection and not connection.is_over:
            if connection.session is None:
                return ServerStatus(name, "starting", summary=self._summary)
            return ServerStatus(name, "running", len(connection.session.tools), summary=self._summary)
        if obstacle := self._obstacle():
            state, reason = obstacle
            return ServerStatus(name, state, None, None if state == "disabled" else reason, self._summary)
        error = connection.error if connection else None
        failure: State = "unauthorized" if connection and connection.needs_login else "failed"
        return ServerStatus(name, failure if error else "stopped", None, error, self._summary)

    def _obstacle(self) -> tuple[State, str] | None:
        """The state and the reason, if the server is untrusted, disabled or not installed."""
        config = self.config
        if not config.trusted:
            return "untrusted", (
                f"Server {config.name!r} from {config.source} is not trusted yet. It asks for: "
                f"{self._summary}. To allow it, run `%mcp trust` or `dirt trust`."
            )
        if config.disabled:
            return "disabled", f'Server {config.name!r} is "disabled" in {config.source}.'
        if config.type == "stdio" and not self._launcher.locate(config):
            return "missing", self.log.hide(self._launcher.not_installed(config))
        return None

    async def connect(self, tasks: TaskGroup, *, at_once: bool = False) -> "Session":
        """The running session, started if need be. Raises ServerError."""
        while (connection := self._connection) and connection.is_over and not connection.ended.is_set():
            await connection.ended.wait()  # two connections never overlap: they may share files or a port
        if connection is None or connection.is_over:
            connection = self._start(tasks, at_once)
        if connection.session is None:
            await connection.settled.wait()
        if connection.session is None:
            raise ServerError(connection.explain_end())
        return connection.session

    def _start(self, tasks: TaskGroup, at_once: bool) -> "Connection":
        if self._retired:
            raise ServerError(f"Server {self.config.name!r} was stopped or given new settings. Try again.")
        if obstacle := self._obstacle():
            raise ServerError(obstacle[1])
        from dirt_kernel.servers.connection import Connection  # imports the SDK

        self.log.secrets |= self.config.secrets() | in_variables(inherited_variables())  # as they are now
        last = self._connection
        if at_once or last is None or last.error is None:
            self._failures = 0
        else:
            self._failures = 1 if last.session and last.session.has_answered else self._failures + 1
        pause = BACK_OFF_SECONDS[min(self._failures, len(BACK_OFF_SECONDS) - 1)]
        if self._failures:
            self.log.note("dirt", f"restarting, with a back-off of {pause:g} s")
        now = anyio.current_time()
        self._started_at = max(now, self._started_at + pause) if pause else now
        self._connection = Connection(self.config, self._launcher, self.log, self._on_change)
        tasks.start_soon(self._connection.run, self._started_at - now)
        self._on_change()
        return self._connection

    async def stop(self) -> None:
        if connection := self._connection:
            connection.close()
            await connection.ended.wait()
            if self._connection is connection:
                self._connection = None
                self._on_change()

    async def retire(self) -> None:
        """Stops for good, so that a caller who was waiting cannot start it again behind the pool's back."""
        self._retired = True
        await self.stop()
