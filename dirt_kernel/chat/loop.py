"""The tool loop: ask the model, run its calls, hand the results back, until it answers."""

import json
import re
from collections.abc import Sequence
from typing import Any

import anyio

from dirt_kernel.chat import silence
from dirt_kernel.chat.backends import Backend, GarbledCallError, ModelInfo, Think, UnsupportedError, Usage
from dirt_kernel.chat.context.prompt import Prompter
from dirt_kernel.chat.conversation.events import Called, Echo, Notice, Returned, Text, ToolCall, Withdrawn
from dirt_kernel.chat.conversation.open_turn import OpenTurn
from dirt_kernel.chat.conversation.turns import ANSWER
from dirt_kernel.chat.guide import Guide, Wording
from dirt_kernel.chat.reply import Reply
from dirt_kernel.chat.settings import ChatSettings
from dirt_kernel.chat.structured import Shape
from dirt_kernel.chat.tools.executor import Executor
from dirt_kernel.chat.tools.toolbox import Attempt, Toolbox
from dirt_kernel.chat.tools.written_calls import WrittenCall
from dirt_kernel.errors import DirtError, ModelError

MAX_CALLS_IN_A_ROUND = 16
MAX_RETRIES = 2  # of replies that are empty, garbled, or unlike the schema
NOTES_SHARE = 0.4  # characters of a stopped thought that the model gets back, for each token of context

_ANSWER_NOW = "Answer my question now, in plain words, from what you have. Call no more tools."
_DO_IT = "Do not tell me what you will do. Make the tool call now, or answer my question."
# A short reply whose last sentence promises a lookup.
_ANNOUNCEMENT = re.compile(
    r"(?:.{0,300}[.!,:]\s+)?(?:(?:first|now|so),? )?"
    r"(?:let me|let's|(?:I|we)(?:'ll| will| need to|(?:'m| am) going to))"
    r" (?:\w+ ){0,3}?(?:search|look|check|find|use|call|query|run)\b(?:[^.!?\n]|\.\w){0,200}[.:…]*",
    re.IGNORECASE | re.DOTALL,
)
_GARBLED = "Your tool call could not be read. Write it again, carefully."
_THINK_NO_MORE = "Your thinking so far ended with:\n{}\n\nThat is enough thinking. Reply now."
_EMPTY = "You said nothing. Call a tool that exists, or answer my question in plain words."


class ToolLoop:
    """Carries one turn from its question to its answer."""

    def __init__(
        self,
        backend: Backend,
        model: ModelInfo,
        settings: ChatSettings,
        toolbox: Toolbox,
        executor: Executor,
        opened: OpenTurn,
        guide: Guide | None = None,
        *,
        opens_in_thought: bool = False,
    ) -> None:
        self.opens_in_thought = opens_in_thought  # as the model's last reply did, with no tag to say so
        self._backend, self._model, self._settings = backend, model, settings
        self._toolbox = toolbox
        self._executor, self._opened, self._guide = executor, opened, guide
        self._turn, self._emit = opened.turn, opened.emit
        self._wording = guide.wording if guide else Wording()
        self._prompter = self._new_prompter()
        self._told: set[str] = set()
        self._reads: set[str] = set()
        self._writes: set[str] = set()
        self._retries = 0

    async def run(self, shape: Shape | None = None) -> None:
        remark = self._prompter.remark_on_tools
        if remark and not any(Notice(remark) in turn.events for turn in self._opened.history):
            await self._tell(remark)
        guide = self._guide
        if guide and (brief := await guide.brief(self._turn, self._opened.history)):
            await self._emit(brief)
        if shape is None or self._toolbox.listed:
            await self._converse()
        if shape:
            await self._put_into(shape)
        elif guide:
            await self._check(guide)

    async def _check(self, guide: Guide) -> None:
        """An answer that the code contradicts goes back to the model."""
        checked, told = await guide.check(self._turn), list[str]()
        for _ in range(self._wording.corrections):
            if not checked or not (fresh := [doubt for doubt in checked.doubts if doubt not in told]):
                break
            told += fresh
            doubts, draft, failure = " ".join(told), self._turn.text, None
            await self._emit(Withdrawn(f"The code says otherwise, so the model is asked again. {doubts}"))
            nudge = self._wording.correction.format(doubts=doubts, question=self._turn.question)
            try:
                await self._reply(nudge=nudge, tools=False)
            except DirtError as error:
                failure = error
            if failure or not self._turn.text:  # A doubted answer is better than none.
                await self._emit(Notice(f"No second answer came. {failure or ''}".strip()))
                await self._emit(Text(draft))
                break
            checked = await guide.check(self._turn)
        if checked and (checked.places or checked.doubts):
            await self._emit(checked)

    async def _converse(self) -> None:
        nudge, may_remind = "", bool(self._toolbox.listed)
        for _ in range(self._settings.max_rounds):
            reply, nudge = await self._usable_reply(nudge), ""
            if not reply.calls and may_remind and _ANNOUNCEMENT.fullmatch(reply.text.strip()):
                await self._emit(Withdrawn("The model only said what it would do, and is asked to do it."))
                nudge, may_remind = _DO_IT, False
                continue
            if not reply.calls:
                self._keep(ANSWER, reply.echo)
                return
            attempts = self._fresh(reply.calls)
            if not attempts:
                await self._tell(
                    f"Stopped calling tools: the model repeated its call of {reply.calls[0].name}."
                )
                break
            await self._carry_out(attempts, reply.echo)
        else:
            await self._tell(f"Stopped calling tools at the limit of {self._settings.max_rounds} rounds.")
        await self._reply(nudge=_ANSWER_NOW, tools=False)

    async def _usable_reply(self, nudge: str) -> Reply:
        tools = True
        while True:
            try:
                reply = await self._reply(nudge=nudge, tools=tools)
            except GarbledCallError:
                if not self._may_retry():
                    raise
                await self._tell("The model garbled a tool call, and was asked to write it again.")
                nudge = _GARBLED
                continue
            if reply.text.strip() or reply.calls or reply.usage.cut_short:
                return reply
            if not self._may_retry():
                await self._tell("The model gave no answer.")
                return reply
            # Ollama drops a call of a tool that the model made up, and the model would only make it again.
            nudge, tools = (_EMPTY, True) if nudge != _EMPTY else ("", False)

    async def _put_into(self, shape: Shape) -> None:
        ask = f"Give your answer as JSON that fits this schema: {json.dumps(shape.schema)}"
        nudge = ask
        while True:
            if self._turn.text:  # which also keeps the JSON apart from the text before it
                await self._emit(Notice("Putting the answer into the schema."))
            reply = await self._reply(nudge=nudge, tools=False, schema=shape.schema)
            try:
                shape.parse(reply.text)
            except ModelError as error:
                if not self._may_retry():
                    raise
                nudge = f"{error} {ask}"
            else:
                return

    async def _reply(
        self, *, nudge: str = "", tools: bool = True, schema: dict[str, Any] | None = None
    ) -> Reply:
        reply = await self._streamed(nudge, tools, schema, self._settings.think, is_budgeted=True)
        if reply.is_lost_in_thought:
            await self._emit(Notice("The model used up its budget for thinking, and was asked to reply now."))
            notes = _THINK_NO_MORE.format(reply.thought[-int(self._prompter.context_size * NOTES_SHARE) :])
            reply = await self._streamed(f"{notes} {nudge}".strip(), tools, schema, False, is_budgeted=False)
        if reply.is_stuck:
            await self._tell("Stopped the reply: the model kept repeating itself.")
        if reply.usage.cut_short:
            await self._tell("The reply was cut off: the context is full. Raise ChatSettings.context_size.")
        return reply

    async def _streamed(
        self,
        nudge: str,
        tools: bool,
        schema: dict[str, Any] | None,
        think: Think | None,
        *,
        is_budgeted: bool,
    ) -> Reply:
        think = None if self._model.thinks is False else think
        request = self._prompter.request(
            self._opened.history, self._turn, nudge=nudge, tools=tools, schema=schema, think=think
        )
        for notice in self._prompter.notices:
            await self._tell(notice)
        reply = Reply(
            self._emit,
            self._toolbox if tools and self._toolbox.listed else None,
            think_budget=self._prompter.think_budget(request) if is_budgeted else None,
            opens_in_thought=self.opens_in_thought,
        )
        try:
            pieces = self._backend.reply(request)
            await silence.listen(
                pieces, reply.take, self._emit, model=self._model.name, limit=self._settings.timeout
            )
        except UnsupportedError as error:
            if getattr(self._model, error.feature) is False:
                raise
            if error.feature == "thinks" and self._settings.think is not None:
                await self._tell(f"Going on without ChatSettings.think. {error}")
            self._model = self._model.without(error.feature)
            self._prompter = self._new_prompter()
            return await self._streamed(nudge, tools, schema, think, is_budgeted=is_budgeted)
        except anyio.get_cancelled_exc_class():
            await reply.flush()  # what the model said before the interrupt is kept
            raise
        await reply.finish([message.content for message in request.messages if message.tool_name])
        if not reply.was_stopped:
            self.opens_in_thought = reply.splitter.found_open
        self._count(reply)
        return reply

    def _fresh(self, calls: Sequence[WrittenCall]) -> list[Attempt]:
        """The calls not yet made. After one with an effect, a read may give something new."""
        attempts = []
        for attempt in map(self._toolbox.check, calls):
            server = attempt.tool and attempt.tool.server
            key = json.dumps([server, attempt.name, attempt.arguments], sort_keys=True)
            if key in self._reads or key in self._writes:
                continue
            attempts.append(attempt)
            if attempt.tool and not attempt.tool.read_only and not attempt.complaint:
                self._writes.add(key)
                self._reads.clear()
            else:
                self._reads.add(key)
        return attempts

    async def _carry_out(self, attempts: Sequence[Attempt], echo: Echo | None) -> None:
        if len(attempts) > MAX_CALLS_IN_A_ROUND:
            await self._tell(f"Of {len(attempts)} calls at once, the first {MAX_CALLS_IN_A_ROUND} were run.")
            attempts = attempts[:MAX_CALLS_IN_A_ROUND]
        calls = []
        for number, attempt in enumerate(attempts, len(self._turn.calls) + 1):
            server = attempt.tool.server if attempt.tool else ""
            calls.append(
                ToolCall(f"{len(self._opened.history) + 1}.{number}", server, attempt.name, attempt.arguments)
            )
            await self._emit(Called(calls[-1]))
        self._keep(calls[0].id, echo)
        approved = []
        for call, attempt in zip(calls, attempts, strict=True):
            if attempt.complaint or not attempt.tool:
                await self._emit(Returned(call.cut_off("failed", attempt.complaint or "")))
            elif refusal := await self._executor.refusal(call, attempt.tool):
                await self._emit(Returned(call.cut_off("denied", refusal)))
            else:
                approved.append((call, attempt.tool))
        await self._executor.run(approved, self._emit, self._guide.added_arguments if self._guide else None)

    async def _tell(self, notice: str) -> None:
        if notice not in self._told:
            self._told.add(notice)
            await self._emit(Notice(notice))

    def _keep(self, key: str, echo: Echo | None) -> None:
        if echo:
            self._turn.echoes[key] = echo

    def _count(self, reply: Reply) -> None:
        if reply.usage == Usage():  # it was stopped, and its counts would have come with its end
            return
        self._opened.tally.prompt_tokens += reply.usage.prompt_tokens
        self._opened.tally.output_tokens += reply.usage.output_tokens
        self._opened.tally.context_used = reply.usage.prompt_tokens + reply.usage.output_tokens

    def _may_retry(self) -> bool:
        self._retries += 1
        return self._retries <= MAX_RETRIES

    def _new_prompter(self) -> Prompter:
        prompter = Prompter(self._model, self._settings, self._opened, self._toolbox, self._wording)
        self._opened.tally.model, self._opened.tally.context_size = self._model.name, prompter.context_size
        return prompter
