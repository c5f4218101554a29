"""Dirt: MCP tools and local models, inside notebooks. In IPython: `%load_ext dirt_kernel`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from dirt_kernel.chat.conversation.events import Answer, ToolCall
    from dirt_kernel.chat.conversation.turns import Conversation
    from dirt_kernel.client import MCPClient, MCPServerConfig, get_mcp_client, initialize_mcp_client
    from dirt_kernel.errors import DirtError
    from dirt_kernel.servers.results import ToolResult
    from dirt_kernel.workbench import Workbench, get_workbench

__all__ = [
    "Answer",
    "Conversation",
    "DirtError",
    "MCPClient",
    "MCPServerConfig",
    "ToolCall",
    "ToolResult",
    "Workbench",
    "get_mcp_client",
    "get_workbench",
    "initialize_mcp_client",
]

# Imported on first use, so that `dirt --help` and a server's watchdog pay for none of it.
_HOMES = ("errors", "servers.results", "chat.conversation.turns", "workbench", "client")


def __getattr__(name: str) -> Any:
    if name in __all__:
        modules = (import_module(f"{__name__}.{home}") for home in _HOMES)
        return next(getattr(module, name) for module in modules if hasattr(module, name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(shell: "InteractiveShell") -> None:
    """Register `%mcp` and `%atlas`. This starts nothing."""
    import_module("dirt_kernel.notebook.imports").guard()
    import_module("dirt_kernel.notebook.extension").load(shell)


def unload_ipython_extension(shell: "InteractiveShell") -> None:
    import_module("dirt_kernel.notebook.extension").unload(shell)
    import_module("dirt_kernel.notebook.imports").unguard()
