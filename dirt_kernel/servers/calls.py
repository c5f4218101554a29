"""Requests in flight: their timeouts, and the routing of a server's questions to the right caller."""

import math
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import anyio

from dirt_kernel.errors import ServerError
from dirt_kernel.servers.results import Elicitation, ProgressUpdate

OnProgress = Callable[[ProgressUpdate], Awaitable[None]]
OnElicit = Callable[[Elicitation], Awaitable[dict[str, Any] | None]]


class SessionExpiredError(ServerError):
    """The server turned a request away unread, so sending it again repeats nothing."""


@dataclass(eq=False)
class Call:
    """One request in flight, with its timeout and the server's open questions about it."""

    clock: anyio.CancelScope
    on_elicit: OnElicit | None
    questions: list[anyio.CancelScope] = field(default_factory=list)
    seconds_left: float = math.inf  # while the clock is stopped

    async def ask(self, question: Elicitation) -> dict[str, Any] | None:
        """Puts a question to the caller. The call's timeout pauses until they answer."""
        if self.on_elicit is None:
            return None
        if not self.questions:
            self.seconds_left, self.clock.deadline = self.clock.deadline - anyio.current_time(), math.inf
        with anyio.CancelScope() as scope:
            self.questions.append(scope)
            try:
                return await self.on_elicit(question)
            finally:
                self.questions.remove(scope)
                if not self.questions:
                    self.clock.deadline = anyio.current_time() + self.seconds_left
        return None


_current: ContextVar[Call | None] = ContextVar("current_call", default=None)


class CallsInFlight:
    """A session's requests that have no answer yet."""

    def __init__(self) -> None:
        self._calls: list[Call] = []

    @contextmanager
    def track(self, timeout: float, on_elicit: OnElicit | None) -> Iterator[None]:
        """Registers a request for the block. Raises TimeoutError, having cancelled it, if time runs out."""
        with anyio.fail_after(timeout) as clock:
            call = Call(clock, on_elicit)
            self._calls.append(call)
            token = _current.set(call)
            try:
                yield
            finally:
                _current.reset(token)
                self._calls.remove(call)
                for question in call.questions:
                    question.cancel()

    async def ask(self, question: Elicitation) -> dict[str, Any] | None:
        """Puts a server's question to the caller that it is meant for. None declines it."""
        call = _current.get()
        if call not in self._calls:
            # Before protocol 2026-07-28, nothing on a shared stream ties a question to its call.
            listening = [call for call in reversed(self._calls) if call.on_elicit]
            call = min(listening, key=lambda call: len(call.questions), default=None)
        return await call.ask(question) if call else None
