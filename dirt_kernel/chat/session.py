"""A workbench's chat: the shared conversation, who listens to it, and the backend that answers."""

import logging
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from weakref import WeakKeyDictionary

import anyio

from dirt_kernel.chat.backends import Backend, ModelInfo
from dirt_kernel.chat.conversation.events import Asked, ConversationChanged, Emit, Event, Notice
from dirt_kernel.chat.conversation.open_turn import OpenTurn
from dirt_kernel.chat.conversation.turns import Conversation, Turn
from dirt_kernel.chat.loop import ToolLoop
from dirt_kernel.chat.settings import ChatSettings
from dirt_kernel.chat.structured import Shape
from dirt_kernel.chat.tools.executor import Executor

INTERRUPTED = "Interrupted."
FAREWELL_SECONDS = 2.0  # how long a caller that may have left gets to take a turn's last events

logger = logging.getLogger(__name__)


class ChatSession:
    def __init__(self) -> None:
        self.settings = ChatSettings()
        self.conversation = Conversation()
        self.listeners: list[Callable[[Event], None]] = []
        self._locks: WeakKeyDictionary[Conversation, anyio.Lock] = WeakKeyDictionary()
        self._backends: dict[tuple[str | None, str | None], Backend] = {}
        self._news: list[str] = []
        self._told: set[str] = set()
        self.settings.observe(self._model_chosen, "model")

    def set_turns(self, turns: list[Turn]) -> None:
        self.conversation.turns = turns
        self._publish(ConversationChanged())

    @asynccontextmanager
    async def open_turn(
        self, turn: Turn, conversation: Conversation, on_event: Emit | None
    ) -> AsyncIterator[OpenTurn]:
        """Give the turn its place, one turn at a time, and end it properly whatever happens.

        A turn that gets no answer gives its place back to the answered one that it replaced.
        """

        async def tell(event: Event) -> None:
            if conversation is self.conversation:
                self._publish(event)
            if on_event:
                with anyio.move_on_after(FAREWELL_SECONDS if closing else None, shield=closing):
                    await on_event(event)

        async with self._locks.setdefault(conversation, anyio.Lock()):
            closing, turns = False, conversation.turns
            place = next((i for i, old in enumerate(turns) if turn.key and old.key == turn.key), len(turns))
            replaced = turns[place] if place < len(turns) else None
            history = turns[:place]
            if replaced and conversation is self.conversation:
                self.set_turns(history + turns[place + 1 :])
            conversation.turns = [*history, turn, *turns[place + 1 :]]
            opened = OpenTurn(turn, history, conversation.system_prompt or self.settings.system_prompt, tell)
            try:
                await tell(Asked(turn.question))
                yield opened
            except BaseException as error:
                opened.error = str(error) if isinstance(error, Exception) else INTERRUPTED
                raise
            finally:
                closing = opened.error is not None
                try:
                    await opened.close()
                finally:
                    if replaced and replaced.is_answered and not turn.is_answered:
                        conversation.turns = [replaced if t is turn else t for t in conversation.turns]
                if conversation is self.conversation and turn not in conversation.turns[-1:]:
                    self._publish(ConversationChanged())  # listeners saw it arrive last, which it is not

    async def answer(
        self, opened: OpenTurn, executor: Executor, model: str | None, shape: Shape | None
    ) -> Turn:
        """Let the model answer an open turn."""
        backend, name = await self.backend(), model or self.settings.model
        info = await backend.model(name)
        if not name:
            self._news.append(f"Using the model {info.name}.")
        toolbox, absent = await executor.toolbox(self.settings.muted_servers)
        self._news += absent
        for notice in self.take_news():
            await opened.emit(Notice(notice))
        await ToolLoop(backend, info, self.settings, toolbox, executor, opened).run(shape)
        opened.turn.finish(**opened.facts())
        return opened.turn

    async def backend(self) -> Backend:
        """The backend that the settings name, up and running."""
        backend = self._backend()
        if notice := await backend.prepare():
            self._news.append(notice)
        return backend

    def take_news(self) -> list[str]:
        """Notices that the user has not had yet. Each is given once, not with every answer."""
        fresh = [notice for notice in dict.fromkeys(self._news) if notice not in self._told]
        self._told.update(fresh)
        self._news.clear()
        return fresh

    async def models(self) -> list[ModelInfo]:
        return await (await self.backend()).models()

    async def aclose(self) -> None:
        while self._backends:
            await self._backends.popitem()[1].aclose()

    def _model_chosen(self, _: object) -> None:
        """Whoever picks a model and then retries wants that model, whichever the question named."""
        for turn in self.conversation.turns[-1:]:
            turn.options.pop("model", None)

    def _backend(self) -> Backend:
        base_url, host = self.settings.base_url, os.environ.get("OLLAMA_HOST", "").strip() or None
        if (base_url, host) not in self._backends:
            if base_url:
                from dirt_kernel.chat.backends.openai import OpenAIBackend

                self._backends[base_url, host] = OpenAIBackend(base_url)
            else:
                from dirt_kernel.chat.backends.ollama import OllamaBackend

                self._backends[base_url, host] = OllamaBackend(host)
        return self._backends[base_url, host]

    def _publish(self, event: Event) -> None:
        for listener in list(self.listeners):
            try:
                listener(event)
            except Exception:  # a faulty widget must not end somebody else's turn
                logger.exception("A conversation listener failed")
