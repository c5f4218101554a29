"""`Workbench`: the servers, with a model that can use them."""

import os
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

from dirt_kernel.chat.backends import ModelInfo
from dirt_kernel.chat.context.descriptions import describe
from dirt_kernel.chat.conversation.events import Answer, Event, ToolCall
from dirt_kernel.chat.conversation.recorder import Recorder
from dirt_kernel.chat.conversation.recording import CONTEXT, CellRun, Journal
from dirt_kernel.chat.conversation.redaction import distinctive
from dirt_kernel.chat.conversation.replayer import Replayer
from dirt_kernel.chat.conversation.turns import Conversation, Turn
from dirt_kernel.chat.session import ChatSession
from dirt_kernel.chat.settings import ChatSettings
from dirt_kernel.chat.structured import Shape
from dirt_kernel.chat.surroundings import Surroundings
from dirt_kernel.chat.tools.executor import Consent, Executor
from dirt_kernel.chat.tools.functions import FunctionTool
from dirt_kernel.config import Approval, masking
from dirt_kernel.errors import ArgumentError
from dirt_kernel.servers.background import for_caller
from dirt_kernel.servers.results import Elicitation, ProgressUpdate
from dirt_kernel.views import Table
from dirt_kernel.workbench import tables
from dirt_kernel.workbench.atlas_guide import AtlasGuide
from dirt_kernel.workbench.servers import ServerBench, blocking

Function = TypeVar("Function", bound=Callable[..., Any])


class Workbench(ServerBench):
    """MCP servers and a chat that uses their tools. Nothing starts before it is needed.

    Each method that waits for a server or a model has an awaitable twin, `NAME_async`. Callbacks run
    on the caller's thread or event loop.
    """

    def __init__(self, config_path: str | Path | None = None, *, project: str | Path | None = None) -> None:
        super().__init__(config_path, project=project)
        self._chat = ChatSession()
        self._functions: dict[str, FunctionTool] = {}
        self._granted: set[tuple[str, str]] = set()
        self._cell = CellRun()

    @property
    def settings(self) -> ChatSettings:
        return self._chat.settings

    @property
    def conversation(self) -> Conversation:
        """The conversation that `ask`, `%mcp ask` and the chat widget share."""
        return self._chat.conversation

    def subscribe(self, listener: Callable[[Event], None]) -> Callable[[], None]:
        """Tell `listener`, which must not block, every event of the shared conversation.

        Gives the function that ends this.
        """

        def unsubscribe() -> None:
            with suppress(ValueError):
                self._chat.listeners.remove(listener)

        self._chat.listeners.append(listener)
        return unsubscribe

    def clear(self) -> None:
        """Start a new conversation."""
        self._chat.set_turns([])

    def save_conversation(self, path: str | Path, *, force: bool = False) -> None:
        """Write the conversation without its secrets: as Markdown if the name ends in `.md`, else to load.

        It takes `force` to replace a file of another kind, or one with more answers.
        """
        self.conversation.save(path, self._secrets(), force=force)

    def load_conversation(self, path: str | Path) -> None:
        self._chat.load(Conversation.load(path).turns)

    def add_tool(
        self, function: Function, *, name: str | None = None, approve: Approval = "always"
    ) -> Function:
        """Offer a function to the model, which reads its annotations and docstring. Works as a decorator."""
        own = FunctionTool(function, name, approve)
        self._functions[own.tool.name] = own
        return function

    def remove_tool(self, name: str) -> None:
        self._functions.pop(name, None)

    @property
    def recording(self) -> Path | None:
        """The file that is being recorded to."""
        return self._journal.path if isinstance(self._journal, Recorder) else None

    def record(self, path: str | Path, *, force: bool = False) -> None:
        """From now on, save every answer and result to this file.

        The steps that it holds stay until they are taken again. With `force`, any file is replaced.
        """
        self._journal.flush()
        self._use(Recorder(Path(path), self._secrets, force=force))

    def replay(self, path: str | Path) -> None:
        """From now on, answer from this recording, with no model and no servers."""
        self._journal.flush()
        self._use(Replayer(Path(path), self._secrets))

    def go_live(self) -> None:
        """Stop recording or replaying."""
        journal, self._journal = self._journal, Journal()
        journal.flush()

    def begin_cell(self, cell: str) -> None:
        """Say which notebook cell runs next, so that a recording follows a cell that runs again."""
        self.end_cell()
        self._cell = CellRun(cell)
        self._journal.begin_cell(self._cell)

    def end_cell(self, succeeded: bool = True) -> None:
        """Say that the cell has ended. If it succeeded, a recording drops its last run's other steps."""
        self._cell = CellRun()
        self._journal.end_cell(succeeded)

    def take_over(self, closed: "Workbench") -> None:
        """Go on with the cell and the recording of the workbench that this one replaces."""
        self._cell = closed._cell
        if isinstance(closed._journal, Recorder):
            self._journal = closed._journal
            self._journal.secrets = lambda: self._secrets() | closed._secrets()

    async def ask_async(
        self,
        question: str,
        *,
        model: str | None = None,
        variables: Mapping[str, Any] | None = None,
        schema: Any = None,
        conversation: Conversation | None = None,
        key: str | None = None,
        on_event: Callable[[Event], Any] | None = None,
        approve: Callable[[ToolCall], Any] | None = None,
        on_elicit: Callable[[Elicitation], Any] | None = None,
        run_unconfirmed: bool = False,
        _surroundings: Surroundings | None = None,
    ) -> Answer:
        """Let the model answer, with tools, as the next turn of a conversation.

        Args:
            variables: objects that the model gets a short description of, by name.
            schema: a pydantic model or JSON schema; the answer's `data` then has that shape.
            conversation: one to use instead of the shared one.
            key: the turn takes the place of an earlier one with the same key.
            approve: says "once", "always" or "no" to a call that needs approval. Without it, none runs.
            run_unconfirmed: run the tools whose `approve` setting is unset, without asking.
        """
        if not question.strip():
            raise ArgumentError("The question is empty.")
        around = _surroundings or Surroundings()
        described = {name: describe(value, name) for name, value in (variables or {}).items()}
        turn = Turn(
            question,
            variables={**around.implied, **described},
            key=key,
            options={name: value for name, value in (("model", model), ("schema", schema)) if value},
        )
        shape = None if schema is None else Shape(schema)
        emit, approver, elicit = (for_caller(f) if f else None for f in (on_event, approve, on_elicit))
        consent = Consent(self._granted, approver, run_unconfirmed, elicit)
        executor = Executor(self._pool, [*self._functions.values(), *around.tools], consent)

        async def take_turn() -> None:
            async with self._chat.open_turn(turn, conversation or self.conversation, emit) as opened:
                request = {
                    "question": question,
                    "variables": described,
                    "schema": shape and shape.schema,
                    "model": model,
                    CONTEXT: opened.history[-1].question if opened.history else None,
                }
                guide_for = partial(AtlasGuide.find, self._pool, executor, self.settings, around)
                live = partial(self._chat.answer, opened, executor, guide_for, model, shape, around)
                answered = await self._journal.step("ask", request, live)
                if answered is not turn:
                    await opened.replay(answered)

        await self._loop.run_async(take_turn())
        assert turn.answer
        if shape:
            turn.answer = replace(turn.answer, data=shape.parse(turn.answer.text))
        return turn.answer

    async def retry_async(self, /, **options: Any) -> Answer:
        """Ask the last question again, with its model and schema. A new answer replaces the old one.

        Takes the options of `ask`.
        """
        turns = (options.get("conversation") or self.conversation).turns
        if not turns:
            raise ArgumentError("There is no question to ask again.")
        last = turns[-1]
        last.key = last.key or uuid4().hex
        as_before = last.options
        if (recorded := self._journal.upcoming("ask")).get("question") == last.question:
            # A recording of version 1 holds its retries without these.
            as_before = {name: value for name, value in as_before.items() if name in recorded}
        options = {**as_before, **options, "variables": options.get("variables") or last.variables}
        return await self.ask_async(last.question, key=last.key, **options)

    async def models_async(self) -> Table[ModelInfo]:
        """The chat models of every endpoint."""
        found = await self._step("models", self._chat.router.models)
        notes = self._replay_note() or [*self._chat.take_news(), *self._chat.router.unlisted]
        return tables.models(found, notes)

    async def model_async(self, name: str | None = None) -> ModelInfo:
        """The model that would answer now. With a name, make that model the one."""

        async def look_up(name: str | None) -> ModelInfo:
            return (await self._chat.router.model(name or self.settings.model))[1]

        info = await self._step("model", look_up, name=name)
        if name:
            self.settings.model = info.name
        return info

    async def pull_async(self, name: str, on_progress: Callable[[ProgressUpdate], Any] | None = None) -> None:
        """Download a model into Ollama."""
        report = for_caller(on_progress or (lambda _: None))

        async def pull(name: str) -> None:
            await self._chat.router.pull(name, report)

        await self._step("pull", pull, name=name)

    ask = blocking(ask_async)
    retry = blocking(retry_async)
    models = blocking(models_async)
    model = blocking(model_async)
    pull = blocking(pull_async)

    def close(self) -> None:
        """Cancel whatever is running, stop every server, and finish the recording's file."""
        super().close()
        self._journal.flush()

    def _use(self, journal: Journal) -> None:
        self._journal = journal
        if self._cell.id:
            journal.begin_cell(self._cell)

    @asynccontextmanager
    async def _lifetime(self) -> AsyncIterator[None]:
        async with super()._lifetime(), aclosing(self._chat.router):
            yield

    def _secrets(self) -> set[str]:
        of_servers = (secret for server in self.configs.values() for secret in server.secrets())
        return distinctive([*of_servers, *self._chat.router.secrets(), *masking.in_variables(os.environ)])
