"""The arguments that several verbs share, with their completion."""

import json
import sys
from typing import Any

import typer

from dirt_kernel.errors import DirtError


def _complete_server(ctx: typer.Context, incomplete: str) -> list[str]:
    from dirt_kernel.config import load_config

    try:
        names = load_config(ctx.obj.config_path).servers
    except DirtError:
        return []
    return [name for name in names if name.startswith(incomplete)]


def _complete_tool(ctx: typer.Context, incomplete: str) -> list[str]:
    """Completions for a tool's name, if its server runs in the service. Tab must start nothing."""
    server = ctx.params["server"]
    try:
        remote = ctx.obj.remote
        is_running = remote and any(s.name == server and s.state == "running" for s in remote.servers())
        found = remote.list_tools(server) if is_running else []
    except DirtError:
        return []
    return [tool.name for tool in found if tool.name.startswith(incomplete)]


TOOL = typer.Argument(metavar="TOOL", autocompletion=_complete_tool, help="A name from `dirt tools SERVER`.")
SERVER = typer.Argument(metavar="SERVER", autocompletion=_complete_server, help="A name from `dirt list`.")
ARGS = typer.Option(metavar="JSON", help="The arguments; - reads them from stdin.")


def parse_arguments(text: str) -> dict[str, Any]:
    try:
        arguments = json.loads(sys.stdin.buffer.read() if text == "-" else text)
    except (ValueError, RecursionError) as error:
        raise typer.BadParameter(f"not JSON: {error}.", param_hint="--args") from error
    if not isinstance(arguments, dict):
        raise typer.BadParameter('expected an object, such as {"query": "login"}.', param_hint="--args")
    return arguments
