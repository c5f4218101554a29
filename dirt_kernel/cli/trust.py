"""Showing and confirming the commands that came with a project."""

from typing import TYPE_CHECKING, Annotated

import typer

from dirt_kernel.cli.session import Session
from dirt_kernel.cli.terminal import can_ask, confirm, one_line
from dirt_kernel.errors import ConfigError

if TYPE_CHECKING:
    from dirt_kernel.config import ServerConfig
    from dirt_kernel.workbench import Workbench


def trust(
    ctx: typer.Context,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask, even on a terminal.")] = False,
) -> None:
    """Show and allow the commands in the project's mcp_config.json."""
    from dirt_kernel.rest.registry import find_services
    from dirt_kernel.rest.remote import RemoteBench

    session: Session = ctx.obj
    waiting = _untrusted(session.bench)
    if waiting:
        _show_commands(waiting)
        if can_ask() and not yes and not confirm("Allow them to run?"):
            raise ConfigError("Nothing was trusted.")
        session.bench.trust()
    for service in find_services(session.bench.project):
        RemoteBench(service).load_config()
    names = list(waiting)
    session.report(
        {"trusted": names}, f"Trusted {', '.join(names)}." if names else "Nothing waits for trust."
    )


def offer_trust(bench: "Workbench", server: str | None = None) -> None:
    """On a terminal, ask about the project's commands if this server, or any, is among them."""
    waiting = _untrusted(bench)
    if waiting and server in (None, *waiting) and can_ask():
        _show_commands(waiting)
        if confirm("Allow them to run?"):
            bench.trust()


def _untrusted(bench: "Workbench") -> dict[str, "ServerConfig"]:
    """By the names in the project's file, which they get once they are trusted."""
    return {config.claim.name: config for config in bench.untrusted if config.claim}


def _show_commands(servers: dict[str, "ServerConfig"]) -> None:
    typer.echo(one_line(f"{next(iter(servers.values())).source} asks to run:"), err=True)
    for name, config in servers.items():
        typer.echo("  " + one_line(f"{name}: {config.summary}"), err=True)
