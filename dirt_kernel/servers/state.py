"""The state of one connection to a server: whether it has started or ended, and why it ended."""

from collections.abc import Callable

import anyio

from dirt_kernel.config import ServerConfig
from dirt_kernel.servers.failures import one_line
from dirt_kernel.servers.log import ServerLog

_UNEXPLAINED = "closed the connection"  # all that a request learns, often before the transport says why


class ConnectionState:
    """The state that a Connection shares with its Session, since either may see it fail."""

    def __init__(self, config: ServerConfig, log: ServerLog, on_change: Callable[[], None]) -> None:
        self.config = config
        self.log = log
        self.on_change = on_change
        self.has_started = False
        self.needs_login = False
        self.settled = anyio.Event()  # it has started, or ended
        self.ended = anyio.Event()
        self._cause: str | None = None
        self._log_tail = ""
        self._log_start = log.position
        self._scope = anyio.CancelScope()

    @property
    def is_over(self) -> bool:
        return self._scope.cancel_called or self.ended.is_set()

    @property
    def error(self) -> str | None:
        """Why it ended, unless it was stopped."""
        return self.explain_end() if self._cause else None

    def explain_end(self, consequence: str = "") -> str:
        """The message for the user: the cause, what follows from it, and the end of the server's log."""
        when = "" if self.has_started or self.needs_login else " did not start: it"
        cause = f"Server {self.config.name!r}{when} {self._cause or 'was stopped'}."
        log = self._log_tail and f"Its log ends: {self._log_tail}"
        return " ".join(filter(None, [cause, consequence, log]))

    def close(self) -> None:
        self._scope.cancel()

    def fail(self, cause: str = _UNEXPLAINED, *, needs_login: bool = False) -> None:
        """Ends the connection as a failure. The first cause stands, since the others follow from it."""
        if not self.is_over or self._cause == _UNEXPLAINED:
            self._cause, self.needs_login = one_line(self.log.hide(cause)), needs_login
            self._log_tail = self.log.tail(self._log_start) if self.config.command else ""
            self.close()
