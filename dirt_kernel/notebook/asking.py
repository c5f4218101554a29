"""Questions to the user from a running cell, which gets no widget clicks but can call `input()`."""

from collections.abc import Iterable
from typing import Any

from dirt_kernel.chat.arguments import Unquoted, faults, read_typed
from dirt_kernel.chat.events import Decision, ToolCall
from dirt_kernel.chat.schemas import Schema, self_contained, type_name
from dirt_kernel.config import ServerConfig
from dirt_kernel.servers.results import Elicitation

_DECISIONS: dict[str, Decision] = {
    **dict.fromkeys(("o", "once", "y", "yes"), "once"),
    **dict.fromkeys(("a", "always"), "always"),
}


def approve(call: ToolCall) -> Decision | None:
    # Never shortened: the user is agreeing to all of it.
    reply = _ask(f"Run {call} on {call.server}? [o]nce, [a]lways, [N]o: ")
    return None if reply is None else _DECISIONS.get(reply.lower(), "no")


def confirm_servers(servers: Iterable[ServerConfig]) -> bool | None:
    """Whether the commands that came with a project may run. None if the user cannot be asked."""
    commands = "".join(f"  {server.name}: {server.summary}\n" for server in servers)
    reply = _ask(f"This project's mcp_config.json asks to run:\n{commands}Allow that? [y/N] ")
    return None if reply is None else reply.lower() in ("y", "yes")


def elicit(question: Elicitation) -> dict[str, Any] | None:
    """The answer to a server's question, field by field. None declines."""
    reply = _ask(f"{question.server} asks: {question.message} Answer it? [Y/n] ")
    if reply is None or reply.lower() in ("n", "no"):
        return None
    schema = self_contained(question.schema)
    answer: dict[str, Any] = {}
    for name, field in schema["properties"].items():
        if (entered := _field(name, field, name in schema.get("required", []))) is None:
            return None
        answer |= entered
    return answer


def _field(name: str, field: Schema, required: bool) -> dict[str, Any] | None:
    schema = {"type": "object", "properties": {name: field}, "required": [name] * required}
    default = {name: field["default"]} if field.get("default") is not None else {}
    label = field.get("description") or name
    hint = f"{type_name(field)}, default {default[name]!r}" if default else type_name(field)
    problem = ""
    while (text := _ask(f"{problem}{label} ({hint}): ")) is not None:
        entered = read_typed({name: Unquoted(text)}, schema) if text else default
        if not (found := faults(entered, schema)):
            return entered
        problem = f"{found[0]}. "
    return None


def _ask(prompt: str) -> str | None:
    try:
        return input(prompt).strip()
    except (EOFError, NotImplementedError, OSError):  # nbval, nbconvert and pipes have nobody to ask
        return None
