"""One question about an entity, put to the shared conversation and answered in the background."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from dirt_kernel import markup
from dirt_kernel.chat.conversation.events import Answer, Called, Checked, Event, Notice, Text
from dirt_kernel.notebook.mentions import mentioned, user_variables
from dirt_kernel.notebook.turn_view import checked_html
from dirt_kernel.workbench import Workbench

DEFAULT_QUESTION = "What does it do, and what uses it?"
REDRAW_SECONDS = 0.15


class Question:
    """`show` receives the whole state of the answer whenever it has grown, from the background loop."""

    def __init__(
        self,
        bench: Workbench,
        entity: str,
        source: str | None,
        question: str,
        show: Callable[[dict[str, Any]], None],
    ) -> None:
        self._show = show
        self._about = {"entity": entity, "question": question.strip() or DEFAULT_QUESTION}
        self._text = self._findings = ""
        attached, self._steps = mentioned(question, user_variables())
        self._shown_at = 0.0
        self._publish(running=True)
        asking = bench.ask_async(
            f"About `{entity}`: {self._about['question']}",
            variables={entity: source, **attached} if source else attached,
            on_event=self._note,
        )
        self._future = bench.submit(asking)
        self._future.add_done_callback(self._finish)

    @property
    def running(self) -> bool:
        return not self._future.done()

    def stop(self) -> None:
        self._future.cancel()

    def _note(self, event: Event) -> None:
        match event:
            case Text(text):
                self._text += text
                if time.monotonic() - self._shown_at < REDRAW_SECONDS:
                    return
            case Called(call):
                self._steps.append(str(call))
                self._text = ""
            case Checked():
                self._findings = checked_html(event)
            case Notice(text):
                self._steps.append(text)
            case _:
                return
        self._publish(running=True)

    def _finish(self, future: "Future[Answer]") -> None:
        if future.cancelled():
            self._publish(running=False, footer="Stopped.")
        elif error := future.exception():
            self._publish(running=False, error=str(error))
        else:
            answer = future.result()
            self._text = answer.text
            self._publish(running=False, error=answer.error, footer=answer.footer)

    def _publish(self, **outcome: Any) -> None:
        self._shown_at = time.monotonic()
        html = markup.markdown(self._text) + self._findings
        self._show({**self._about, "steps": [*self._steps], "html": html, **outcome})
