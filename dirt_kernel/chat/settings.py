"""What a user can set about chat: as attributes, by `%config ChatSettings.NAME`, or by variables."""

import os

from traitlets import Enum, Float, Int, Set, Unicode
from traitlets.config import Configurable

SYSTEM_PROMPT = "You help a researcher. Use a tool when you need facts about their code or data."


def _variable(name: str, description: str) -> "Unicode[str | None, str | bytes | None]":
    class FromEnvironment(Unicode):  # type: ignore[type-arg]
        def make_dynamic_default(self) -> str | None:
            return os.environ.get(name, "").strip() or None

    return FromEnvironment(allow_none=True, help=f"{description} Default: ${name}.").tag(config=True)


class ChatSettings(Configurable):
    model = _variable("DIRT_MODEL", "The model. Unset, an installed one that supports tools.")
    base_url = _variable("DIRT_BASE_URL", "An OpenAI-compatible address to use instead of Ollama.")
    system_prompt = Unicode(SYSTEM_PROMPT, help="What the model is told first.").tag(config=True)
    temperature = Float(None, allow_none=True, min=0, help="Unset, the model's own.").tag(config=True)
    seed = Int(None, allow_none=True, help="Makes sampling repeatable.").tag(config=True)
    context_size = Int(
        None, allow_none=True, min=256, help="Tokens of context. Unset, what is safe for the model."
    ).tag(config=True)
    max_rounds = Int(8, min=1, help="Most rounds of tool calls for one question.").tag(config=True)
    tool_mode = Enum(
        ["auto", "native", "call_mcp_tool"], "auto", help="Offer each tool, or one function that calls any."
    ).tag(config=True)
    muted_servers = Set(Unicode(), help="Servers whose tools the model is not offered.").tag(config=True)
