"""A server's questions to the user (MCP elicitation), put as forms, one at a time."""

import asyncio
from collections.abc import Callable
from typing import Any
from uuid import uuid4

from dirt_kernel.notebook.widgets.fields import Form
from dirt_kernel.servers.results import Elicitation


class ElicitationQueue:
    """The waiting questions. `shown` is what elicitation.js draws; `changed` is called when it changes."""

    def __init__(self, changed: Callable[[], object]) -> None:
        self.shown: dict[str, Any] | None = None
        self._changed = changed
        self._one_at_a_time = asyncio.Lock()
        self._replies = asyncio.Queue[dict[str, Any] | None]()

    async def ask(self, question: Elicitation) -> dict[str, Any] | None:
        """Wait for an answer that fits the question's schema. None declines."""
        form = Form(question.schema)
        facts = {"id": uuid4().hex, "server": question.server, "message": question.message}
        asked = facts | {"url": question.url, "root": form.root.to_json()}
        async with self._one_at_a_time:
            self._replies = asyncio.Queue()
            self._show(asked)
            try:
                while (entered := await self._replies.get()) is not None:
                    answer, faults = await form.read_async(entered)
                    if not faults:
                        return form.defaults | answer  # the protocol leaves defaults to the client
                    self._show(asked | {"faults": faults, "attempt": uuid4().hex})
                return None
            finally:
                self._show(None)

    async def reply(self, question: str, entered: dict[str, Any] | None) -> None:
        if self.shown and self.shown["id"] == question:  # a second click must not answer the next one
            self._replies.put_nowait(entered)

    def _show(self, shown: dict[str, Any] | None) -> None:
        self.shown = shown
        self._changed()
