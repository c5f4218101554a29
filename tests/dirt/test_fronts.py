"""The magics, the CLI and REST offer the same verbs. A new verb of `Workbench` needs a row here."""

import inspect

import pytest

from dirt_kernel import Workbench
from dirt_kernel.cli import _command
from dirt_kernel.notebook.cells import RunningCell
from dirt_kernel.notebook.mcp_magic import McpMagic
from dirt_kernel.rest.app import create_app
from dirt_kernel.workbench.servers import ServerBench


class Lacks(str):
    """Why a front goes without a verb."""


RUNS_COMMANDS = Lacks("it would let a client of the service run any command")
IN_CHAT = Lacks("it is a command within `dirt chat`")

# Each verb as `%mcp VERB`, as `dirt VERB` and as a route.
VERBS = {
    "servers": ("list", "list", "GET /mcp/status"),
    "load_config": ("config", "reload", "POST /mcp/servers/reload"),
    "add": ("add", Lacks("the server would end with the command"), RUNS_COMMANDS),
    "trust": ("trust", "trust", RUNS_COMMANDS),
    "start": ("start", "start", "POST /mcp/servers/start"),
    "stop": ("stop", "stop", "POST /mcp/servers/stop"),
    "restart": ("restart", "restart", "POST /mcp/servers/restart"),
    "logs": ("logs", "logs", "GET /mcp/servers/{server_name}/logs"),
    "login": ("login", "login", "POST /mcp/servers/login"),
    "finish_login": ("login", "login", "POST /mcp/servers/finish_login"),
    "logout": ("logout", "logout", "POST /mcp/servers/logout"),
    "list_tools": ("tools", "tools", "GET /mcp/tools"),
    "call": ("call", "call", "POST /mcp/tools/call"),
    "resources": ("resources", "resources", "GET /mcp/resources"),
    "read": ("read", "read", "POST /mcp/resources/read"),
    "prompts": ("prompts", "prompts", "GET /mcp/prompts"),
    "prompt": ("prompt", "prompt", "POST /mcp/prompts/get"),
    "ask": ("ask", "ask", "POST /chat"),
    "retry": (Lacks("running the cell again does it"), IN_CHAT, Lacks("the client asks again")),
    "models": ("models", "models", "GET /models"),
    "model": ("model", IN_CHAT, Lacks("each request names its model")),
    "pull": ("pull", "pull", Lacks("a client should not be able to fill the disk")),
}
FOR_PROGRAMS = {"close", "configure", "recent_calls", "submit", "watch_servers"}


def test_every_verb_of_the_workbench_has_a_row():
    """A verb is a method that acts on servers, or one that waits for a server or a model."""
    on_servers = {name for name, _ in inspect.getmembers(ServerBench, inspect.isfunction)}
    waiting = {name for name in dir(Workbench) if name.endswith("_async")}
    verbs = {name.removesuffix("_async") for name in on_servers | waiting if not name.startswith("_")}
    assert verbs - FOR_PROGRAMS == VERBS.keys()


def routes():
    with Workbench() as bench:
        paths = create_app(bench).openapi()["paths"]
    return {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}


FRONTS = {
    "magic": lambda: McpMagic(RunningCell(), {}).verbs,
    "cli": lambda: _command().commands,
    "rest": routes,
}


@pytest.mark.parametrize("front", FRONTS)
def test_each_front_has_every_verb(front):
    wanted = (row[list(FRONTS).index(front)] for row in VERBS.values())
    assert {name for name in wanted if not isinstance(name, Lacks)} - set(FRONTS[front]()) == set()
