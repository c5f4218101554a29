"""The columns in which the workbench shows servers, tools, resources, prompts and models."""

from collections.abc import Iterable

from dirt_kernel.chat.backends import ModelInfo
from dirt_kernel.chat.tools.schemas import self_contained
from dirt_kernel.config import ServerConfig
from dirt_kernel.servers.results import Prompt, Resource, ServerStatus, Tool
from dirt_kernel.views import Table, brief


def servers(statuses: Iterable[ServerStatus], notes: Iterable[str]) -> Table[ServerStatus]:
    return Table(
        statuses,
        {
            "server": lambda status: status.name,
            "state": lambda status: status.state,
            "tools": lambda status: status.tool_count,
            "detail": lambda status: status.error or status.summary,
        },
        empty="No servers.",
        notes=notes,
    )


def configs(found: Iterable[ServerConfig], notes: Iterable[str]) -> Table[ServerConfig]:
    return Table(
        found,
        {
            "server": lambda server: server.name,
            "from": lambda server: server.source,
            "settings": lambda server: (
                server.describe() if server.trusted else f"(untrusted) {server.summary}"
            ),
        },
        notes=notes,
    )


def tools(found: Iterable[Tool], notes: Iterable[str]) -> Table[Tool]:
    return Table(
        found,
        {
            "server": lambda tool: tool.server,
            "tool": lambda tool: tool.name,
            "parameters": _parameters,
            "description": lambda tool: brief(tool.description),
        },
        empty="No tools.",
        notes=notes,
    )


def resources(found: Iterable[Resource], notes: Iterable[str]) -> Table[Resource]:
    return Table(
        found,
        {
            "server": lambda resource: resource.server,
            "uri": lambda resource: resource.uri,
            "type": lambda resource: resource.mime_type,
            "description": lambda resource: brief(resource.description or resource.name),
        },
        empty="No resources.",
        notes=notes,
    )


def prompts(found: Iterable[Prompt], notes: Iterable[str]) -> Table[Prompt]:
    return Table(
        found,
        {
            "server": lambda prompt: prompt.server,
            "prompt": lambda prompt: prompt.name,
            "arguments": lambda p: ", ".join(
                a["name"] + ("" if a.get("required") else "?") for a in p.arguments
            ),
            "description": lambda prompt: brief(prompt.description),
        },
        empty="No prompts.",
        notes=notes,
    )


def models(found: Iterable[ModelInfo], notes: Iterable[str]) -> Table[ModelInfo]:
    return Table(
        found,
        {
            "model": lambda model: model.name,
            "size": lambda model: model.size and f"{model.size / 1e9:.1f} GB",
            "tools": lambda model: "yes" if model.tools else "no",
            "vision": lambda model: "yes" if model.vision else "no",
            "context": lambda model: model.max_context_size,
        },
        empty="No models. Run `ollama pull qwen3:4b` or `%mcp pull qwen3:4b`.",
        notes=notes,
    )


def _parameters(tool: Tool) -> str:
    schema = self_contained(tool.input_schema)
    return ", ".join(
        name + ("" if name in schema.get("required", []) else "?") for name in schema["properties"]
    )
