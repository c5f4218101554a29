"""A workbench's chat: the shared conversation, who listens to it, and the backend that answers."""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from weakref import WeakKeyDictionary

import anyio

from dirt_kernel.chat.backends import Backend, Think
from dirt_kernel.chat.backends.router import Router
from dirt_kernel.chat.conversation.events import Asked, ConversationChanged, Emit, Event, Notice
from dirt_kernel.chat.conversation.open_turn import OpenTurn
from dirt_kernel.chat.conversation.turns import Conversation, Turn
from dirt_kernel.chat.guide import Guide
from dirt_kernel.chat.loop import ToolLoop
from dirt_kernel.chat.settings import ChatSettings
from dirt_kernel.chat.structured import Shape
from dirt_kernel.chat.surroundings import Surroundings
from dirt_kernel.chat.tools.executor import Executor
from dirt_kernel.chat.tools.toolbox import Toolbox

INTERRUPTED = "Interrupted."
FAREWELL_SECONDS = 2.0  # how long a caller that may have left gets to take a turn's last events
_LEAVES_THE_MACHINE = (
    "The model runs at {}. What it is shown or looks up leaves this machine: variables, cells, outputs, "
    "project files and notes. `%config ChatSettings.notebook_tools = False` keeps it out of the notebook."
)

logger = logging.getLogger(__name__)


class ChatSession:
    def __init__(self) -> None:
        self.settings = ChatSettings()
        self.conversation = Conversation()
        self.listeners: list[Callable[[Event], None]] = []
        self._locks: WeakKeyDictionary[Conversation, anyio.Lock] = WeakKeyDictionary()
        self._news: list[str] = []
        self.router = Router(self.settings, self._news.append)
        self._opens_in_thought: dict[tuple[Backend, str, Think | None], bool] = {}
        self._told: set[str] = set()
        self.settings.observe(self._model_chosen, "model")

    def load(self, turns: list[Turn]) -> None:
        """Go on with a file's turns. A file may be anyone's, so it cannot choose the endpoint for a retry."""
        for turn in turns:
            if self.router.locate(turn.options.get("model"))[0].name:
                del turn.options["model"]
        self.set_turns(turns)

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
                await tell(Asked(turn.question, dict(turn.variables)))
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
        self,
        opened: OpenTurn,
        executor: Executor,
        guide_for: Callable[[Toolbox], Guide | None],
        model: str | None,
        shape: Shape | None,
        surroundings: Surroundings,
    ) -> Turn:
        """Let the model answer an open turn."""
        name = model or self.settings.model
        backend, info = await self.router.model(name)
        if not name:
            self._news.append(f"Using the model {info.name}.")
        if (surroundings.tools or surroundings.task) and (host := self.router.remote_host(info.name)):
            self._news.append(_LEAVES_THE_MACHINE.format(host))
        toolbox, absent = await executor.toolbox(self.settings.muted_servers)
        guide = guide_for(toolbox)
        if surroundings.task:
            guide, toolbox = surroundings.task(guide), Toolbox([])
        else:
            self._news += absent
        for notice in [*self.take_news(), *surroundings.notices]:
            await opened.emit(Notice(notice))
        opened.notes = await guide.notes() if guide else []
        speaker = (backend, info.name, self.settings.think)
        habit = self._opens_in_thought.get(speaker, False)
        loop = ToolLoop(
            backend, info, self.settings, toolbox, executor, opened, guide, opens_in_thought=habit
        )
        await loop.run(shape)
        self._opens_in_thought[speaker] = loop.opens_in_thought
        opened.turn.finish(**opened.facts())
        return opened.turn

    def take_news(self) -> list[str]:
        """Notices that the user has not had yet. Each is given once, not with every answer."""
        fresh = [notice for notice in dict.fromkeys(self._news) if notice not in self._told]
        self._told.update(fresh)
        self._news.clear()
        return fresh

    def _model_chosen(self, _: object) -> None:
        """Whoever picks a model and then retries wants that model, whichever the question named."""
        for turn in self.conversation.turns[-1:]:
            turn.options.pop("model", None)

    def _publish(self, event: Event) -> None:
        for listener in list(self.listeners):
            try:
                listener(event)
            except Exception:  # a faulty widget must not end somebody else's turn
                logger.exception("A conversation listener failed")
