"""The chat: the Workbench's shared conversation, whoever asks in it."""

from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, get_args

import traitlets
from IPython.core.getipython import get_ipython

from dirt_kernel.chat.conversation.events import Answer, Asked, ConversationChanged, Decision, Event, ToolCall
from dirt_kernel.chat.conversation.turns import Turn
from dirt_kernel.errors import ArgumentError
from dirt_kernel.notebook import assistant
from dirt_kernel.notebook.mentions import completions
from dirt_kernel.notebook.widgets.live import LiveWidget
from dirt_kernel.notebook.widgets.running_answers import RunningAnswers
from dirt_kernel.notebook.widgets.static_transcript import static_transcript
from dirt_kernel.notebook.widgets.transcript import Transcript
from dirt_kernel.workbench import Workbench

_HERE = Path(__file__).parent
_REDRAW_SECONDS = 0.04


class ChatWidget(LiveWidget, script=_HERE / "chat.js", styles=_HERE / "chat.css"):
    """The chat. No method waits for the model: `send` and `retry` give a future of the `Answer`."""

    # "empty", "idle", "answering", or "watching" an answer that was not asked for in a chat
    _activity = traitlets.Unicode("empty").tag(sync=True)
    _question = traitlets.Any().tag(sync=True)
    _models: Any = traitlets.List().tag(sync=True)
    _model_notes: Any = traitlets.List().tag(sync=True)
    _chosen_model = traitlets.Unicode().tag(sync=True)
    _servers: Any = traitlets.List().tag(sync=True)
    _context = traitlets.Tuple((0, 0)).tag(sync=True)

    def __init__(self, bench: Workbench) -> None:
        self._transcript = Transcript()
        self._needs_everything = True
        self._when_shown: Callable[[], None] | None = None
        self._answers: list[Answer] = []
        self._running = RunningAnswers.of(bench)
        super().__init__(bench, _REDRAW_SECONDS)
        self._on_find_models()

    @property
    def messages(self) -> list[dict[str, str]]:
        """The questions and answers so far, as `{role, content}`."""
        return self._bench.conversation.messages()

    @property
    def pending(self) -> ToolCall | None:
        """The call that waits for approval."""
        return self._running.pending

    def send(self, question: str) -> Future[Answer]:
        """Ask, as if the question had been typed."""
        return self._ask(partial(self._bench.ask_async, question), question)

    def retry(self) -> Future[Answer]:
        """Ask the last question again, in place of its answer. If that fails, the answer stays."""

        async def retry(**options: Any) -> Answer:
            answer = await self._bench.retry_async(**options)
            if not answer.text:  # its turn, which would say so, may have given way to the old one
                self._problem = "The model gave no answer."
            return answer

        return self._ask(retry, "")  # its turn has what was attached

    def decide(self, decision: Decision) -> None:
        """Answer for the pending call: "once", "always" or "no"."""
        if decision not in get_args(Decision):
            raise ArgumentError(f'A decision is "once", "always" or "no", not {decision!r}.')
        if (call := self.pending) is None:
            raise ArgumentError("No call is waiting for approval.")
        self._running.decide(call.id, decision)

    def stop(self) -> None:
        """Stop the answer. What has been said stays."""
        self._running.stop()

    def clear(self) -> None:
        """Stop, and forget the conversation."""
        self.stop()
        self._bench.clear()

    def open_side_panel(self) -> None:
        """Show the chat in JupyterLab's side panel too, where it stays beside any cell."""
        from dirt_kernel.notebook.widgets.side_panel import side_panel

        self._when_shown = side_panel().expand
        side_panel().add(self, "Chat")

    def _ask(self, ask: Callable[..., Coroutine[Any, Any, Answer]], question: str) -> Future[Answer]:
        options = assistant.options(question)
        answer = self._start(
            ask(approve=self._running.approve, on_elicit=self._running.elicitations.ask, **options)
        )
        self._running.track(answer)
        return answer

    async def _find_models(self) -> None:
        models = await self._bench.models_async()
        with self.hold_sync():
            self._models = [{"name": m.name, "tools": m.tools, "endpoint": m.endpoint} for m in models]
            self._model_notes = models.notes  # that Ollama was started, or why an endpoint is missing
            self._problem = ""

    def _report(self, error: BaseException) -> None:
        answers = [turn.answer for turn in self._bench.conversation.turns[-1:] if turn.answer]
        if not any(answer.error == str(error) for answer in answers):  # which the transcript shows
            super()._report(error)

    def _heard(self, event: Event) -> None:
        if isinstance(event, Asked | ConversationChanged):  # wherever it was asked, a banner is out of date
            self._problem, self._model_notes = "", []
        self._changed()

    def _subscribe(self, subscriptions: ExitStack) -> None:
        subscriptions.callback(self._bench.subscribe(self._heard))
        subscriptions.callback(self._bench.watch_servers(self._changed))
        self._bench.settings.observe(self._changed)
        subscriptions.callback(self._bench.settings.unobserve, self._changed)
        self._running.listeners.append(self._changed)
        subscriptions.callback(self._running.listeners.remove, self._changed)
        if shell := get_ipython():  # nothing announces a change in place, such as `muted_servers.add(...)`
            shell.events.register("post_run_cell", self._changed)
            subscriptions.callback(shell.events.unregister, "post_run_cell", self._changed)

    async def _redraw(self) -> None:
        turns, settings = list(self._bench.conversation.turns), self._bench.settings
        answers = [turn.answer for turn in turns if turn.answer]
        settled = answers != self._answers
        self._answers = answers
        # A view cannot report itself while a cell runs, and may have missed patches while it loaded.
        self._draw_turns(turns, everything=settled and self._views is None)
        with self.hold_sync():
            if self._running.futures:
                self._activity = "answering"
            else:
                self._activity = "watching" if len(answers) < len(turns) else "idle" if turns else "empty"
            self._question = self._running.elicitations.shown
            self._chosen_model = settings.model or ""
            sized = (answer for answer in reversed(answers) if answer.context_used)
            self._context = next(((a.context_used, a.context_size) for a in sized), (0, 0))
            self._servers = [
                {
                    "name": status.name,
                    "offered": status.name not in settings.muted_servers,
                    "trouble": status.error,
                }
                for status in self._bench.servers()
                if status.state != "disabled"
            ]
        if settled:
            self._refresh_static()

    def _draw_turns(self, turns: list[Turn], everything: bool) -> None:
        if everything or self._needs_everything:
            self._transcript, self._needs_everything = Transcript(), False
        pending = self.pending
        if patch := self._transcript.patch(turns, pending.id if pending else None):
            super().send(patch)

    def _static_html(self) -> str:
        return static_transcript(self._bench.conversation.turns)

    def _on_shown(self) -> None:
        self._needs_everything = True
        super()._on_shown()
        when_shown, self._when_shown = self._when_shown, None
        if when_shown:
            when_shown()

    _on_ask = send
    _on_retry = retry
    _on_stop = stop
    _on_clear = clear
    _on_side_panel = open_side_panel

    def _on_decide(self, call: str, decision: Decision) -> None:
        self._running.decide(call, decision)

    def _on_reply(self, question: str, entered: dict[str, Any] | None) -> None:
        self._start(self._running.elicitations.reply(question, entered))

    def _on_complete(self, text: str) -> None:
        start, candidates = completions(text)
        super().send({"text": text, "kept": text[:start], "candidates": candidates})

    def _on_find_models(self) -> None:
        if not self._bench.replaying:  # a step that no cell asked for would upset the replay
            self._start(self._find_models())

    def _on_pick_model(self, name: str) -> None:
        self._problem, self._bench.settings.model = "", name or None

    def _on_offer(self, server: str, offered: bool) -> None:
        muted = self._bench.settings.muted_servers
        self._bench.settings.muted_servers = muted - {server} if offered else muted | {server}
