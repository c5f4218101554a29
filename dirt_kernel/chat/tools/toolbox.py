"""Offering tools to a model, and checking the calls that it writes against them."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from dirt_kernel.chat.conversation.events import ToolCall
from dirt_kernel.chat.tools import schemas
from dirt_kernel.chat.tools.arguments import coerce, faults, same_name
from dirt_kernel.chat.tools.written_calls import WrittenCall, loose_json
from dirt_kernel.errors import UnknownNameError
from dirt_kernel.servers.results import Tool

MAX_NAME_LENGTH = 64  # OpenAI's limit, the tightest of the backends'

DISPATCHER: dict[str, Any] = {
    "name": "call_mcp_tool",
    "description": "Call one of the listed tools.",
    "parameters": {
        "type": "object",
        "properties": {
            "server_name": {"type": "string"},
            "tool_name": {"type": "string"},
            "arguments": {"type": "object"},
        },
        "required": ["server_name", "tool_name"],
    },
}


@dataclass
class OfferedTool:
    """A tool under the name that the model knows it by."""

    name: str
    tool: Tool

    @cached_property
    def schema(self) -> schemas.Schema:
        return schemas.self_contained(self.tool.input_schema)


@dataclass(frozen=True)
class Attempt:
    """A model's call after checking. It can run unless it has a `complaint`, an error for the model."""

    name: str
    arguments: dict[str, Any]
    tool: Tool | None = None
    complaint: str | None = None


class Toolbox:
    """The tools of one question, under names that any backend accepts.

    `unlisted` tools are not advertised, but are recognised, so that a refusal can give its reason.
    """

    def __init__(
        self,
        tools: Iterable[Tool],
        unlisted: Collection[tuple[str, str]] = (),
        instructions: Mapping[str, str] | None = None,
    ) -> None:
        self.instructions = {
            server: text.strip() for server, text in (instructions or {}).items() if text.strip()
        }
        self._offers = {offer.name: offer for offer in _uniquely_named(list(tools))}
        self._by_address = {(offer.tool.server, offer.tool.name): offer for offer in self._offers.values()}
        self.listed = [offer for address, offer in self._by_address.items() if address not in unlisted]

    @property
    def names(self) -> list[str]:
        return [*self._offers, DISPATCHER["name"]]

    def functions(self) -> list[dict[str, Any]]:
        return [
            {
                "name": o.name,
                "description": o.tool.description or "",
                "parameters": schemas.for_model(o.schema),
            }
            for o in self.listed
        ]

    def listings(self) -> Iterable[str]:
        """The tools as lines for a system prompt, each listing terser than the one before."""
        for detail in ("description", "signature", "name"):
            lines, server = [], None
            for offer in self.listed:
                if offer.tool.server != server:
                    server = offer.tool.server
                    lines.append(f'Tools of the server "{server}":')
                line = (
                    offer.tool.name if detail == "name" else schemas.signature(offer.tool.name, offer.schema)
                )
                summary = (offer.tool.description or "").strip().partition("\n")[0][:200]
                lines.append(f"- {line}: {summary}" if detail == "description" and summary else f"- {line}")
            yield "\n".join(lines)

    def knows(self, call: WrittenCall) -> bool:
        return call.name == DISPATCHER["name"] or self._find(call.name) is not None

    def as_written(self, call: ToolCall, *, dispatched: bool) -> WrittenCall:
        """A past call, spelt as the model should spell its next one."""
        if dispatched:
            parts = {"server_name": call.server, "tool_name": call.tool, "arguments": call.arguments}
            return WrittenCall(DISPATCHER["name"], parts)
        offer = self._by_address.get((call.server, call.tool))
        return WrittenCall(offer.name if offer else _valid_name(call.tool), call.arguments)

    def check(self, call: WrittenCall) -> Attempt:
        """Find a call's tool, convert its arguments, and validate them."""
        name, arguments, server = call.name, _as_object(call.arguments), ""
        if name == DISPATCHER["name"] and name not in self._offers and isinstance(arguments, dict):
            beside = dict(arguments)  # small models put the tool's arguments next to its name
            server, name = str(beside.pop("server_name", "")), str(beside.pop("tool_name", ""))
            arguments = _as_object(beside.pop("arguments", None)) or beside
        offer = self._find(name, server)
        if offer is None:
            unknown = UnknownNameError.among("tool", name, [offer.name for offer in self.listed])
            return Attempt(name, arguments if isinstance(arguments, dict) else {}, complaint=str(unknown))
        if isinstance(arguments, dict):
            arguments = coerce(arguments, offer.schema)
            found = faults(arguments, offer.tool.input_schema)
        else:
            arguments, found = {}, [f"the arguments are not a JSON object: {str(arguments)[:200]}"]
        usage = schemas.signature(offer.name, offer.schema)
        complaint = f"Bad arguments: {'; '.join(found)}. Call it again as {usage}." if found else None
        return Attempt(offer.tool.name, arguments, offer.tool, complaint)

    def _find(self, name: str, server: str = "") -> OfferedTool | None:
        name = name.removeprefix("functions.")
        if not server and name in self._offers:
            return self._offers[name]
        qualified = {f"{o.tool.server}/{o.tool.name}": o for o in self._offers.values()}
        for wanted, offers in ((f"{server}/{name}", qualified), (name, self._offers), (name, qualified)):
            if found := same_name(wanted, offers):
                return offers[found]
        return None


def _as_object(arguments: Any) -> Any:
    if isinstance(arguments, str) and arguments.strip():
        with suppress(ValueError):
            return _as_object(loose_json(arguments))
        return arguments
    return arguments or {}


def _uniquely_named(tools: list[Tool]) -> Iterable[OfferedTool]:
    """The tools under distinct names. Each keeps its own if it can, which suits small models."""
    uses = Counter([DISPATCHER["name"], *(_valid_name(tool.name) for tool in tools)])
    taken = {name for name, times in uses.items() if times == 1}
    for tool in tools:
        name = _valid_name(tool.name)
        if uses[name] > 1:
            stem = name = _valid_name(f"{tool.server}__{tool.name}")
            for number in range(2, len(tools) + 2):
                if name not in taken:
                    break
                name = f"{stem[: MAX_NAME_LENGTH - 8]}_{number}"
            taken.add(name)
        yield OfferedTool(name, tool)


def _valid_name(name: str) -> str:
    safe = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    return (safe if re.match(r"[A-Za-z_]", safe) else f"_{safe}")[:MAX_NAME_LENGTH]
