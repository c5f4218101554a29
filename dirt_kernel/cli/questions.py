"""What a model's call or a server asks of the user, put to them on the terminal."""

from typing import Any

from dirt_kernel.chat.arguments import coerce, faults
from dirt_kernel.chat.events import Decision, ToolCall
from dirt_kernel.chat.schemas import Schema, self_contained
from dirt_kernel.cli.terminal import confirm, one_line, prompt, warn
from dirt_kernel.servers.results import Elicitation

_DECISIONS: dict[str, Decision] = {
    **dict.fromkeys(("o", "once", "y", "yes"), "once"),
    **dict.fromkeys(("a", "always"), "always"),
}


def approve(call: ToolCall) -> Decision:
    # Never shortened: the user is agreeing to all of it.
    reply = prompt(f"Run {call} on {call.server}? [o]nce, [a]lways, [N]o: ")
    return _DECISIONS.get(reply.lower(), "no")


def elicit(question: Elicitation) -> dict[str, Any] | None:
    """The user's answer, field by field. Leaving a required field empty declines."""
    if not confirm(f"{question.server} asks: {question.message}\nAnswer?"):
        return None
    schema = self_contained(question.schema)
    answer = {}
    for name, field in schema["properties"].items():
        value = _ask_field(name, field)
        if value is not None:
            answer[name] = value
        elif name in schema.get("required", []):
            return None
    return answer


def _ask_field(name: str, field: Schema) -> Any:
    hints = [field.get("description"), " | ".join(map(str, field.get("enum", []))) or field.get("type")]
    default = f" [{field['default']}]" if "default" in field else ""
    label = one_line(f"{name} ({'; '.join(map(str, filter(None, hints)))}){default}")
    while typed := prompt(f"  {label}: "):
        value = coerce(typed, field)
        if not (found := faults(value, field)):
            return value
        warn(found[0])
    return field.get("default")
