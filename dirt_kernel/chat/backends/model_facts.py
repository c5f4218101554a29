"""Finding out a model's context size and abilities, which OpenAI's protocol does not report."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from dirt_kernel.chat.backends import ModelInfo
from dirt_kernel.chat.backends.services import HOSTED_CONTEXT_SIZE, UNKNOWN_CONTEXT_SIZE
from dirt_kernel.errors import ModelError

Get = Callable[[str], Awaitable[Any]]  # JSON, by a path from the server's root

# vLLM's, OpenRouter's, Groq's, Mistral's and Anthropic's
_SIZE_KEYS = ("max_model_len", "context_length", "context_window", "max_context_length", "max_input_tokens")


def listed(entry: dict[str, Any], *, is_hosted: bool) -> ModelInfo:
    """A model from its entry in /models. Tools and images are assumed until the server refuses them."""
    most = next((entry[key] for key in _SIZE_KEYS if isinstance(entry.get(key), int) and entry[key]), None)
    return ModelInfo(
        entry["id"].removeprefix("models/"),  # which Gemini lists them with
        tools="tools" in (entry.get("supported_parameters") or ["tools"]),
        vision=True,
        context_size=min(
            HOSTED_CONTEXT_SIZE, most or (HOSTED_CONTEXT_SIZE if is_hosted else UNKNOWN_CONTEXT_SIZE)
        ),
        max_context_size=most,
    )


async def as_loaded(model: ModelInfo, get: Get) -> ModelInfo | None:
    """The model with the context that it was loaded with, if the server has a way to ask."""
    for ask in _llama_cpp, _lm_studio, _older_lm_studio:
        with suppress(ModelError, AttributeError, LookupError, TypeError):  # it is another server
            return await ask(model, get)
    return None


async def _llama_cpp(model: ModelInfo, get: Get) -> ModelInfo:
    facts = await get(f"/props?model={quote(model.name, safe='')}")
    # It drops the tools without a word if the model's template has no place for them.
    tools = facts.get("chat_template_caps", {}).get("supports_tool_calls", True)
    vision = facts.get("modalities", {}).get("vision", True)
    return replace(
        _with_context_size(model, facts["default_generation_settings"]["n_ctx"]), tools=tools, vision=vision
    )


async def _lm_studio(model: ModelInfo, get: Get) -> ModelInfo:
    loaded = (
        instance["config"]["context_length"]
        for entry in (await get("/api/v1/models"))["models"]
        for instance in entry["loaded_instances"]
        if model.name in (entry["key"], instance.get("id"))
    )
    return _with_context_size(model, next(loaded, None))


async def _older_lm_studio(model: ModelInfo, get: Get) -> ModelInfo:
    entries = {entry["id"]: entry for entry in (await get("/api/v0/models"))["data"]}
    return _with_context_size(model, entries[model.name].get("loaded_context_length"))


def _with_context_size(model: ModelInfo, size: int | None) -> ModelInfo:
    return replace(model, context_size=int(size), max_context_size=int(size)) if size else model
