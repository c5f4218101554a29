"""What a user can set about chat: as attributes, by `%config ChatSettings.NAME`, or by variables."""

import os
from typing import Any

from traitlets import Bool, Dict, Enum, Float, Int, Set, Unicode, default
from traitlets.config import Configurable

from dirt_kernel.errors import ConfigError

SYSTEM_PROMPT = "You help a researcher. Use a tool when you need facts about their code or data."
_THINK: dict[str, bool | str] = {"off": False, "on": True, "low": "low", "medium": "medium", "high": "high"}
_THINK |= {"false": False, "0": False, "true": True, "1": True}


class ChatSettings(Configurable):
    model = Unicode(allow_none=True, help="$DIRT_MODEL, else an installed model with tools.").tag(config=True)
    base_url = Unicode(allow_none=True, help="$DIRT_BASE_URL: an OpenAI-compatible address.").tag(config=True)
    endpoints = Dict(help="More places with models, by name. `MODEL@NAME` is a model of one.").tag(
        config=True
    )
    think: "Enum[Any]" = Enum(
        [False, True, "low", "medium", "high"], allow_none=True, help="$DIRT_THINK. Unset, the model's habit."
    ).tag(config=True)
    think_budget = Int(
        None,
        allow_none=True,
        min=1,
        help="Most tokens of thinking in a reply. Unset, what the context spares.",
    ).tag(config=True)
    timeout = Float(900.0, min=0.01, help="Seconds that a model may stay silent.").tag(config=True)
    system_prompt = Unicode(SYSTEM_PROMPT, help="What the model is told first.").tag(config=True)
    temperature = Float(None, allow_none=True, min=0, help="Unset, the model's own.").tag(config=True)
    seed = Int(None, allow_none=True, help="Makes sampling repeatable.").tag(config=True)
    context_size = Int(
        None, allow_none=True, min=256, help="Tokens of context. Unset, what is safe for the model."
    ).tag(config=True)
    brief = Bool(True, help="Look the question up in Atlas before the model speaks.").tag(config=True)
    check = Bool(True, help="Check the names and claims of an answer against the code.").tag(config=True)
    notebook_tools = Bool(True, help="Let the model look into the notebook, and ask to run code.").tag(
        config=True
    )
    max_rounds = Int(8, min=1, help="Most rounds of tool calls for one question.").tag(config=True)
    tool_mode = Enum(
        ["auto", "native", "call_mcp_tool"], "auto", help="Offer each tool, or one function that calls any."
    ).tag(config=True)
    muted_servers = Set(Unicode(), help="Servers whose tools the model is not offered.").tag(config=True)

    @default("model")
    def _model_from_environment(self) -> str | None:
        return os.environ.get("DIRT_MODEL", "").strip() or None

    @default("think")
    def _think_from_environment(self) -> bool | str | None:
        word = os.environ.get("DIRT_THINK", "").strip().lower()
        if word and word not in _THINK:
            raise ConfigError("DIRT_THINK is one of off, on, low, medium and high.")
        return _THINK.get(word)

    @default("base_url")
    def _base_url_from_environment(self) -> str | None:
        return os.environ.get("DIRT_BASE_URL", "").strip() or None
