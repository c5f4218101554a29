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
        if (own := _current.get()) and own in self._calls:
            return await own.ask(question)
        # Before protocol 2026-07-28, nothing on a shared stream ties a question to its call. So each
        # caller that may be meant is asked, and a call that already waits for an answer is the last choice.
        listening = [call for call in self._calls if call.on_elicit]
        fewest = min((len(call.questions) for call in listening), default=0)
        callers = {call.on_elicit: call for call in listening if len(call.questions) == fewest}
        answer = None

        async def ask_one(call: Call) -> None:
            nonlocal answer
            reply = await call.ask(question)
            if call in self._calls:  # or it has ended, and the question was another's
                answer = reply
                group.cancel_scope.cancel()

        async with anyio.create_task_group() as group:
            for call in callers.values():
                group.start_soon(ask_one, call)
        return answer
