"""The table of services: which backend speaks to each, and how each departs from the usual.

To add a service, add a row. One with a protocol of its own also needs a module beside this one.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from dirt_kernel.chat.backends import Think

# Hosted models take far more, but every token is paid for in every round.
HOSTED_CONTEXT_SIZE, UNKNOWN_CONTEXT_SIZE = 32_768, 4096


def effort(think: Think) -> str:
    return think if isinstance(think, str) else "medium" if think else "none"


def _by_effort(think: Think) -> dict[str, Any]:
    return {"reasoning_effort": effort(think)}


def _by_template(think: Think) -> dict[str, Any]:
    level = {"reasoning_effort": think} if isinstance(think, str) else {}
    return {"chat_template_kwargs": {"enable_thinking": bool(think), **level}}


def _by_switch(**when_on: Any) -> Callable[[Think], dict[str, Any]]:
    return lambda think: {"thinking": {"type": "enabled", **when_on} if think else {"type": "disabled"}}


@dataclass(frozen=True, eq=False)
class Service:
    """How one kind of server differs from plain OpenAI chat completions."""

    backend: str = "openai"  # the module that speaks to it
    hosts: tuple[str, ...] = ()  # patterns; a service that has any is a hosted one
    owner: str = ""  # the `owned_by` of its models, which tells what runs at the user's own address
    key_variable: str = ""  # read only for an https address among its hosts
    key_header: str = ""  # where it wants the key as well
    headers: Mapping[str, str] = field(default_factory=dict)
    thinking: Callable[[Think], dict[str, Any]] = _by_effort  # the fields that ask for it
    uses_responses: bool = False  # OpenAI's Responses API, in place of chat completions
    summarises: bool = True  # whether that API may be asked to sum up the reasoning
    takes_thought: bool = True  # its `reasoning_content` back, which at home would only fill a small context
    needs_thought: bool = False  # `reasoning_content` in every message of the model, even if it had none
    needs_signature: bool = False  # a thought signature on every call, even one that it did not sign


SERVICES = {
    "compatible": Service(),
    "ollama": Service(backend="ollama"),
    "llama.cpp": Service(owner="llamacpp", thinking=_by_template, takes_thought=False),
    "vllm": Service(owner="vllm", thinking=_by_template, takes_thought=False),
    "lmstudio": Service(owner="organization_owner", takes_thought=False),
    "openai": Service(hosts=("api.openai.com",), key_variable="OPENAI_API_KEY"),
    "responses": Service(uses_responses=True),
    # Anyone can own a host of Azure's, so no key is assumed for one.
    "azure": Service(hosts=("*.openai.azure.com", "*.services.ai.azure.com"), key_header="api-key"),
    "anthropic": Service(
        hosts=("api.anthropic.com",),
        key_variable="ANTHROPIC_API_KEY",
        key_header="x-api-key",
        headers={"anthropic-version": "2023-06-01"},
        thinking=_by_switch(budget_tokens=2048),
    ),
    "gemini": Service(
        hosts=("generativelanguage.googleapis.com",), key_variable="GEMINI_API_KEY", needs_signature=True
    ),
    "deepseek": Service(
        hosts=("api.deepseek.com",),
        key_variable="DEEPSEEK_API_KEY",
        thinking=_by_switch(),
        needs_thought=True,
    ),
    "openrouter": Service(
        hosts=("openrouter.ai",),
        key_variable="OPENROUTER_API_KEY",
        thinking=lambda think: {"reasoning": {"effort": effort(think)}},
    ),
}

# What a service needs where only a refusal reveals it, as it depends on the model or on a gateway.
# The first pattern that the refusal holds gives the change to the service.
CHANGES_BY_REFUSAL: dict[str, dict[str, Any]] = {
    "v1/responses": {"uses_responses": True},
    "reasoning summaries": {"summarises": False},
    "reasoning_content.{0,60}(passed back|is missing)|Missing .?reasoning_content": {"needs_thought": True},
    "reasoning_content": {"takes_thought": False},
    "thought_signature": {"needs_signature": True},
}


def at_host(host: str) -> Service:
    """The hosted service at this host, or else the generic one."""
    known = (service for service in SERVICES.values() if any(fnmatchcase(host, h) for h in service.hosts))
    return next(known, SERVICES["compatible"])
