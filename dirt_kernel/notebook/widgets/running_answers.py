"""The answers that chat widgets have under way, and the approvals and questions that those wait for.

They belong to the Workbench and not to a widget: running the chat's cell again makes a new widget, in
which the call that was waiting must still be approved or stopped.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import ClassVar
from weakref import WeakKeyDictionary

from dirt_kernel.chat.conversation.events import (
    Answer,
    Asked,
    ConversationChanged,
    Decision,
    Event,
    Finished,
    ToolCall,
)
from dirt_kernel.errors import DirtError
from dirt_kernel.notebook.widgets.elicitation import ElicitationQueue
from dirt_kernel.workbench import Workbench

_POLL_SECONDS = 0.1


class RunningAnswers:
    _of_bench: ClassVar[WeakKeyDictionary[Workbench, "RunningAnswers"]] = WeakKeyDictionary()

    def __init__(self, bench: Workbench) -> None:
        self.listeners: list[Callable[[], object]] = []
        self.futures: set[Future[Answer]] = set()
        self.elicitations = ElicitationQueue(self._changed)
        self._approvals: dict[str, tuple[ToolCall, Future[Decision]]] = {}
        self._conversation, self._turn_is_open = bench.conversation, False
        bench.subscribe(self._stop_if_cleared)

    @classmethod
    def of(cls, bench: Workbench) -> "RunningAnswers":
        if bench not in cls._of_bench:
            cls._of_bench[bench] = cls(bench)
        return cls._of_bench[bench]

    @property
    def pending(self) -> ToolCall | None:
        return next((call for call, _ in list(self._approvals.values())), None)

    def track(self, answer: Future[Answer]) -> None:
        def forget(_: object) -> None:
            self.futures.discard(answer)
            self._changed()

        self.futures.add(answer)
        answer.add_done_callback(forget)
        self._changed()

    def stop(self) -> None:
        for answer in list(self.futures):
            answer.cancel()

    def finish_in_cell(self, approve: Callable[[ToolCall], Decision | None]) -> None:
        """Wait for the answers, and put their approvals to `approve`, as a running cell gets no clicks."""
        while unfinished := [answer for answer in list(self.futures) if not answer.done()]:
            if self.elicitations.shown:
                raise DirtError(
                    "The chat waits for your answer to a server's question. Answer or stop it there."
                )
            if call := self.pending:
                if (decision := approve(call)) is None:
                    raise DirtError(
                        f"The chat waits for your approval of {call.tool}. Decide or stop it there."
                    )
                self.decide(call.id, decision)
            wait(unfinished, _POLL_SECONDS)

    async def approve(self, call: ToolCall) -> Decision:
        decision = Future[Decision]()
        self._approvals[call.id] = (call, decision)
        self._changed()
        try:
            return await asyncio.wrap_future(decision)
        finally:
            self._approvals.pop(call.id, None)
            self._changed()

    def decide(self, call_id: str, decision: Decision) -> None:
        """Does nothing if that call waits no longer, so that a second click cannot approve the next one."""
        waiting = self._approvals.pop(call_id, None)
        if waiting and waiting[1].set_running_or_notify_cancel():
            waiting[1].set_result(decision)

    def _stop_if_cleared(self, event: Event) -> None:
        """A turn that was cleared or loaded over has no card left on which to approve a call."""
        if isinstance(event, Asked | Finished):
            self._turn_is_open = isinstance(event, Asked)
        was_replaced = self._turn_is_open and isinstance(event, ConversationChanged)
        if was_replaced and all(turn.answer for turn in self._conversation.turns):
            self.stop()

    def _changed(self) -> None:
        for listener in list(self.listeners):
            listener()
