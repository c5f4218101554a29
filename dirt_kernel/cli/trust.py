"""Showing and confirming the commands that came with a project."""

from typing import TYPE_CHECKING, Annotated

import typer

from dirt_kernel.cli.session import Session
from dirt_kernel.cli.terminal import note, user
from dirt_kernel.errors import ConfigError

if TYPE_CHECKING:
    from dirt_kernel.workbench import Workbench


def trust(
    ctx: typer.Context,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask, even on a terminal.")] = False,
) -> None:
    """Show and allow the commands in the project's mcp_config.json."""
    from dirt_kernel.rest.registry import find_services
    from dirt_kernel.rest.remote import RemoteBench
    from dirt_kernel.workbench.asking import demands

    session: Session = ctx.obj
    waiting = session.bench.untrusted
    agreed = user().trust(waiting) if waiting and not yes else None
    if agreed is False:
        raise ConfigError("Nothing was trusted.")
    trusted = session.bench.trust()
    if trusted and not agreed:
        note(demands(waiting))
    for service in find_services(session.bench.project):
        RemoteBench(service).load_config()
    names = [server.name for server in trusted]
    session.report(
        {"trusted": names}, f"Trusted {', '.join(names)}." if names else "Nothing waits for trust."
    )


def offer_trust(bench: "Workbench", server: str | None = None) -> None:
    """On a terminal, ask about the project's commands if this server, or any, is among them."""
    waiting = bench.untrusted
    names = [config.claim.name for config in waiting if config.claim]
    if waiting and server in (None, *names) and user().trust(waiting):
        bench.trust()
