"""Showing and confirming the commands that came with a project."""

from typing import TYPE_CHECKING, Annotated

import typer

from dirt_kernel.cli.invocation import Invocation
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
    from dirt_kernel.workbench.user_dialog import describe_untrusted

    invocation: Invocation = ctx.obj
    waiting = invocation.bench.untrusted
    agreed = user().trust(waiting) if waiting and not yes else None
    if agreed is False:
        raise ConfigError("Nothing was trusted.")
    trusted = invocation.bench.trust()
    if trusted and not agreed:
        note(describe_untrusted(waiting))
    for service in find_services(invocation.bench.project):
        RemoteBench(service).load_config()
    names = [server.name for server in trusted]
    invocation.report(
        {"trusted": names}, f"Trusted {', '.join(names)}." if names else "Nothing waits for trust."
    )


def offer_trust(bench: "Workbench", server: str | None = None) -> None:
    """On a terminal, ask about the project's commands if this server, or any, is among them."""
    waiting = bench.untrusted
    names = [config.claim.name for config in waiting if config.claim]
    if waiting and server in (None, *names) and user().trust(waiting):
        bench.trust()
