"""What a chat has under way, and what waits for the user's word.

It belongs to the Workbench and not to a widget: running the chat's cell again makes a new widget, in
which the call that was waiting must still be approved or stopped.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from typing import ClassVar
from weakref import WeakKeyDictionary

from dirt_kernel.chat.conversation.events import Answer, Decision, ToolCall
from dirt_kernel.notebook.widgets.elicitation import ElicitationQueue
from dirt_kernel.workbench import Workbench


class Desk:
    _of_bench: ClassVar[WeakKeyDictionary[Workbench, "Desk"]] = WeakKeyDictionary()

    def __init__(self) -> None:
        self.listeners: list[Callable[[], object]] = []
        self.questions: set[Future[Answer]] = set()
        self.elicitations = ElicitationQueue(self._changed)
        self._waiting: dict[str, tuple[ToolCall, Future[Decision]]] = {}

    @classmethod
    def of(cls, bench: Workbench) -> "Desk":
        return cls._of_bench.setdefault(bench, cls())

    @property
    def pending(self) -> ToolCall | None:
        return next((call for call, _ in list(self._waiting.values())), None)

    def track(self, question: Future[Answer]) -> None:
        def forget(_: object) -> None:
            self.questions.discard(question)
            self._changed()

        self.questions.add(question)
        question.add_done_callback(forget)
        self._changed()

    async def approve(self, call: ToolCall) -> Decision:
        decision = Future[Decision]()
        self._waiting[call.id] = (call, decision)
        self._changed()
        try:
            return await asyncio.wrap_future(decision)
        finally:
            self._waiting.pop(call.id, None)
            self._changed()

    def decide(self, call_id: str, decision: Decision) -> None:
        """Does nothing if that call waits no longer, so that a second click cannot approve the next one."""
        waiting = self._waiting.pop(call_id, None)
        if waiting and waiting[1].set_running_or_notify_cancel():
            waiting[1].set_result(decision)

    def _changed(self) -> None:
        for listener in list(self.listeners):
            listener()
