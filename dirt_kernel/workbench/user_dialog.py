"""Asking the user for approval, trust and answers to servers, in a terminal or under a running cell."""

from collections.abc import Callable, Sequence
from typing import Any

from dirt_kernel.chat.conversation.events import Decision, ToolCall
from dirt_kernel.chat.tools.arguments import Unquoted, faults, read_typed
from dirt_kernel.chat.tools.schemas import Schema, self_contained, type_name
from dirt_kernel.config import ServerConfig
from dirt_kernel.servers.results import Elicitation

_YES = ("y", "yes")
_DECISIONS: dict[str, Decision] = {
    **dict.fromkeys(("o", "once", *_YES), "once"),
    **dict.fromkeys(("a", "always"), "always"),
}


def describe_untrusted(servers: Sequence[ServerConfig]) -> str:
    """The commands that a project's file asks to run, as lines to show the user."""
    lines = (f"  {(server.claim or server).name}: {server.summary}" for server in servers)
    return "\n".join([f"{servers[0].source} asks to run:", *lines])


class UserDialog:
    """Asks the user questions, one line of text at a time.

    `read` shows a prompt and gives the user's line, or None if there is nobody to ask.
    """

    def __init__(self, read: Callable[[str], str | None]) -> None:
        self._read = read

    def approve(self, call: ToolCall) -> Decision | None:
        """Ask whether a model's tool call may run."""
        # Never shortened: the user is agreeing to all of it.
        reply = self._read(f"Run {call} on {call.server}? [o]nce, [a]lways, [N]o: ")
        return None if reply is None else _DECISIONS.get(reply.lower(), "no")

    def trust(self, servers: Sequence[ServerConfig]) -> bool | None:
        """Ask whether the commands that came with a project may run."""
        return self.confirm(f"{describe_untrusted(servers)}\nAllow them to run?")

    def elicit(self, question: Elicitation) -> dict[str, Any] | None:
        """Ask a server's question, field by field. Leaving a required field empty declines it."""
        request = f"Open {question.url}\nDone?" if question.url else "Answer?"
        if not self.confirm(f"{question.server} asks: {question.message}\n{request}"):
            return None
        schema = self_contained(question.schema)
        answer: dict[str, Any] = {}
        for name, field in schema["properties"].items():
            if (value := self._field(name, field)) is not None:
                answer[name] = value
            elif name in schema.get("required", []):
                return None
        return answer

    def _field(self, name: str, field: Schema) -> Any:
        hints = "; ".join(map(str, filter(None, [field.get("description"), type_name(field)])))
        default = f" [{field['default']}]" if "default" in field else ""
        fault = ""
        while typed := self._read(f"{fault}  {name} ({hints}){default}: "):
            value = read_typed({name: Unquoted(typed)}, {"properties": {name: field}, "required": [name]})[
                name
            ]
            if not (found := faults(value, field)):
                return value
            fault = f"{found[0]}\n"
        return field.get("default")

    def confirm(self, question: str) -> bool | None:
        reply = self._read(f"{question} [y/N] ")
        return None if reply is None else reply.lower() in _YES
