"""`MCPClient`, the Python API of the stand-alone Dirt client, built on a Workbench.

Its methods report through return values and not exceptions, so a failure is logged and then given in
the method's own way: `False`, an empty list, or `{"error": ...}`.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dirt_kernel.config import Config, read_environment, read_file
from dirt_kernel.errors import DirtError
from dirt_kernel.servers.results import ServerStatus
from dirt_kernel.workbench import Workbench, get_workbench

logger = logging.getLogger(__name__)


@dataclass
class MCPServerConfig:
    """A copy of one server's settings. `args` and `env` may hold secrets, so its repr omits them."""

    name: str
    command: str | None
    args: list[str] = field(default_factory=list, repr=False)
    env: dict[str, str] = field(default_factory=dict, repr=False)
    node_modules_path: str | None = None
    tools: list[str] = field(default_factory=list)
    roots: list[str] | None = None


class MCPClient:
    """Starts MCP servers and calls their tools, on the given workbench or on one of its own."""

    def __init__(self, bench: Workbench | None = None) -> None:
        self._owns_bench = bench is None
        self._bench = Workbench() if bench is None else bench

    def load_servers_from_json(self, config_path: str | Path) -> None:
        """Add the file's servers, replacing those of the same name."""
        try:
            self._add(read_file(config_path, self._bench.project))
        except DirtError as error:
            logger.warning("%s", error)

    def load_servers_from_env(self) -> None:
        """Add the servers that `MCP_SERVERS` names, replacing those of the same name."""
        self._add(read_environment(self._bench.project))

    def list_servers(self) -> list[str]:
        return list(self._bench.configs)

    def list_active_servers(self) -> list[str]:
        return [status.name for status in self._bench.servers() if status.state == "running"]

    def get_server_config(self, server_name: str) -> MCPServerConfig | None:
        config = self._bench.configs.get(server_name)
        if config is None:
            return None
        args, env, tools = list(config.args), dict(config.env), list(config.tools or ())
        roots = None if config.roots is None else list(config.roots)
        return MCPServerConfig(config.name, config.command, args, env, config.node_modules_path, tools, roots)

    def start_server(self, server_name: str) -> bool:
        """Start a server. Gives whether it is running afterwards."""
        return self._start(server_name).get(server_name, False)

    def start_all_servers(self) -> dict[str, bool]:
        return self._start()

    def stop_server(self, server_name: str) -> bool:
        """Stop a server. Gives whether it is known and not running afterwards."""
        return self._stop(server_name).get(server_name, False)

    def stop_all_servers(self) -> dict[str, bool]:
        return self._stop()

    def list_tools(self, server_name: str) -> list[str]:
        """The names of the server's tools. It is started if need be."""
        return [tool.name for tool in _or_logged(self._bench.list_tools, server_name)]

    def call_tool(
        self, server_name: str, tool_name: str, arguments: dict[str, Any] | None = None
    ) -> dict[str, Any]:
        """The MCP result in wire spelling (`content`, `isError`), or `{"error": message}`."""
        try:
            return self._bench.call(server_name, tool_name, arguments).to_wire()
        except DirtError as error:
            return {"error": str(error)}

    def shutdown(self) -> None:
        """Stop every server. A workbench that was passed in stays open for its other users."""
        if self._owns_bench:
            self._bench.close()
        else:
            self._bench.stop()

    def _add(self, config: Config) -> None:
        for problem in config.problems:
            logger.warning("%s", problem)
        self._bench.configure(config.servers.values())

    def _start(self, *names: str) -> dict[str, bool]:
        statuses: Sequence[ServerStatus] = _or_logged(self._bench.start, *names)
        for status in statuses:
            if status.error:
                logger.warning("%s: %s", status.name, status.error)
        return {status.name: status.state == "running" for status in statuses}

    def _stop(self, *names: str) -> dict[str, bool]:
        return {status.name: status.state != "running" for status in _or_logged(self._bench.stop, *names)}


def _or_logged(action: Callable[..., Sequence[Any]], *names: str) -> Sequence[Any]:
    try:
        return action(*names)
    except DirtError as error:
        logger.warning("%s", error)
        return []


_shared: MCPClient | None = None


def get_mcp_client() -> MCPClient:
    """The shared client. It has the same servers as the magics and `get_workbench()`."""
    global _shared
    bench = get_workbench()
    if _shared is None or _shared._bench is not bench:
        _shared = MCPClient(bench)
    return _shared


def initialize_mcp_client(config_path: str | Path | None = None, autostart: bool = False) -> MCPClient:
    """Read every source of settings again, `config_path` among them, and return the shared client."""
    bench = get_workbench()
    try:
        bench.load_config(config_path)
    except DirtError as error:
        logger.warning("%s", error)
    for problem in bench.problems:
        logger.warning("%s", problem)
    client = get_mcp_client()
    if autostart:
        client.start_all_servers()
    return client
