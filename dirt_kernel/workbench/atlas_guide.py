"""Atlas as the chat's guide: all that knows both of them. It reaches Atlas as any MCP client does."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from dirt_kernel.chat.context.descriptions.text import has_word
from dirt_kernel.chat.conversation.events import Briefed, Checked, ToolCall
from dirt_kernel.chat.conversation.files import stored
from dirt_kernel.chat.conversation.turns import Turn
from dirt_kernel.chat.guide import Wording
from dirt_kernel.chat.settings import ChatSettings
from dirt_kernel.chat.surroundings import Surroundings
from dirt_kernel.chat.tools.executor import Executor
from dirt_kernel.chat.tools.toolbox import Toolbox
from dirt_kernel.errors import DirtError
from dirt_kernel.servers.pool import ServerPool

SEARCH, ADD_NOTE = "search_entities", "add_observation"
MAX_CHARACTERS = 20_000  # of a question or an answer
MAX_SHOWN = 300
_NAME = re.compile(r"\w[\w./-]*\w|\w")
_ID_FIELDS = ("id", "from_id", "to_id", "entity_id")

_REMEMBER = re.compile(
    r"(?:please,? )?remember(?::| that\b| this:)\s*(.*[^?\s])\s*", re.IGNORECASE | re.DOTALL
)


@dataclass
class AtlasGuide:
    _pool: ServerPool
    _executor: Executor
    _settings: ChatSettings
    _around: Surroundings
    _toolbox: Toolbox
    _server: str
    wording: Wording = field(default_factory=Wording)

    @classmethod
    def find(
        cls,
        pool: ServerPool,
        executor: Executor,
        settings: ChatSettings,
        around: Surroundings,
        toolbox: Toolbox,
    ) -> "AtlasGuide | None":
        """The first Atlas that the model may search unasked. Another server may have a tool of that name."""
        for tool in (offer.tool for offer in toolbox.listed if offer.tool.name == SEARCH):
            parameters = tool.input_schema.get("properties") or ()
            if {"include_relations", "format"} <= set(parameters) and executor.approval(tool) == "always":
                return cls(pool, executor, settings, around, toolbox, tool.server)
        return None

    async def notes(self) -> list[str]:
        return list((await self._read("notes")).get("notes", ()))

    async def signatures(self, task: str, names: Collection[str]) -> list[dict[str, Any]]:
        """The rows of `atlas://signatures`."""
        return list(
            (await self._read("signatures", task=task[:MAX_CHARACTERS], name=[*names])).get("rows", ())
        )

    async def brief(self, turn: Turn, history: list[Turn]) -> Briefed | None:
        if wish := _REMEMBER.fullmatch(turn.question.strip()):
            return await self._remember(wish[1])
        if not self._settings.brief or self._around.implied:
            return None
        topic, question = next(filter(None, map(_topic, reversed(history))), []), turn.question
        for name in sorted(turn.variables, key=len, reverse=True):  # They are described already.
            question = re.sub(rf"[@$]{re.escape(name)}(?!\w)", "", question)
        found = await self._read("brief", question=question[:MAX_CHARACTERS], topic=topic)
        return stored(Briefed, found) if found.get("text") else None

    async def _remember(self, text: str) -> Briefed | None:
        """Save the user's own words, which a small model would garble or only promise to keep."""
        tools = (offer.tool for offer in self._toolbox.listed if offer.tool.server == self._server)
        if not (tool := next((each for each in tools if each.name == ADD_NOTE), None)):
            return None
        text = text[0].upper() + text[1:] if text.split()[0].isalpha() else text
        if " ".join(text.split()) not in await self.notes():  # as it is when the cell runs again
            call = ToolCall(
                "note", tool.server, tool.name, {"entity_id": ".", "content": text, "source": "user"}
            )
            failure = await self._executor.refusal(call, tool)
            if not failure and (result := await self._executor.result(call, tool)).is_error:
                failure = result.text
            if failure:
                return Briefed(f"The note was not saved. {failure}", [], [])
        return Briefed(
            f"Saved a note on the project: {text}\nNo call is needed. Say that it is saved.", [], []
        )

    async def check(self, turn: Turn) -> Checked | None:
        if not self._settings.check:
            return None
        own = [call for call in turn.calls if call.server == self._server]
        rows = (
            row
            for call in own
            if call.result and isinstance(call.result.data, list)
            for row in call.result.data
        )
        shown = [*(turn.brief.shown if turn.brief else ())]
        shown += (row[name] for row in rows if isinstance(row, dict) for name in _ID_FIELDS if name in row)
        # Names that the model had from the user or from other tools need not be the project's.
        told = [
            *turn.variables,
            *turn.variables.values(),
            *self._toolbox.names,
            *turn.question.split("```")[1::2],
        ]
        told += (call.result.text for call in turn.calls if call.result and call not in own)
        answer, elsewhere = turn.text[:MAX_CHARACTERS], "\n".join(told)
        names = {*_NAME.findall(answer), *re.findall(r"\w+", answer)}
        known = sorted(name for name in names if name in self._around.names or has_word(elsewhere, name))
        found = (
            await self._read("check", answer=answer, shown=shown[:MAX_SHOWN], known=known) if answer else {}
        )
        return stored(Checked, found) if found else None

    def added_arguments(self, call: ToolCall) -> dict[str, Any]:
        """The user keeps the JSON, and the model reads the text."""
        return {"format": "both"} if call.server == self._server else {}

    async def _read(self, resource: str, **arguments: Any) -> dict[str, Any]:
        address = f"atlas://{resource}?{urlencode(arguments, doseq=True, errors='replace')}"
        try:
            return dict(
                json.loads((await self._pool.read(self._server, address)).content[0]["resource"]["text"])
            )
        except DirtError:
            return {}


def _topic(turn: Turn) -> list[str]:
    """What a turn was about: what its question or answer took from the brief, or else named first."""
    subjects, cited = turn.brief.subjects if turn.brief else [], turn.answer.cited if turn.answer else []
    taken = [id for id in subjects if id in cited or has_word(turn.question, _name(id))]
    return taken or [id for id in cited if "::" in id][:1] or subjects


def _name(id: str) -> str:
    return re.split(r"[:.]" if "::" in id else "/", id)[-1]
