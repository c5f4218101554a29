"""The verbs about servers. They act on the running service if there is one, and else on their own."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from dirt_kernel.cli.arguments import SERVER
from dirt_kernel.cli.invocation import Invocation
from dirt_kernel.cli.terminal import note, warn
from dirt_kernel.cli.trust import offer_trust
from dirt_kernel.errors import ServerError, UnknownNameError

if TYPE_CHECKING:
    from dirt_kernel.rest.registry import Service
    from dirt_kernel.rest.remote import RemoteBench
    from dirt_kernel.servers.results import ServerStatus
    from dirt_kernel.workbench import Workbench


def list_servers(ctx: typer.Context) -> None:
    """Show the servers and their state."""
    invocation: Invocation = ctx.obj
    remote = invocation.remote
    statuses = (remote or invocation.bench).servers()
    if remote:
        note(f"From the service at {remote.service.url}")
        for problem in remote.problems:
            warn(problem)
    _report_statuses(invocation, statuses)


def config(ctx: typer.Context, server: Annotated[str, SERVER]) -> None:
    """Show one server's settings, with secrets masked."""
    invocation: Invocation = ctx.obj
    if invocation.remote:
        settings = invocation.remote.masked_config(server)
    elif server in invocation.bench.configs:
        settings = invocation.bench.configs[server].masked()
    else:
        raise UnknownNameError.among("server", server, invocation.bench.configs)
    invocation.report(settings, json.dumps(settings, indent=2, ensure_ascii=False, default=str))


def start(ctx: typer.Context, server: Annotated[str, SERVER]) -> None:
    """Start a server in `dirt serve`; without one, check that it starts."""
    bench = ready_to_run(ctx.obj, server)
    _report_start(ctx.obj, *bench.start(server))


def stop(
    ctx: typer.Context,
    server: Annotated[str | None, SERVER] = None,
    everything: Annotated[bool, typer.Option("--all", help="Stop every server.")] = False,
) -> None:
    """Stop a server in `dirt serve`."""
    invocation: Invocation = ctx.obj
    if (server is not None) == everything:
        raise typer.BadParameter("give either a SERVER or --all.")
    if not invocation.remote:
        note("No `dirt serve` runs for this project, so there is nothing to stop.")
    bench = invocation.remote or invocation.bench
    _report_statuses(invocation, bench.stop() if server is None else bench.stop(server))


def restart(ctx: typer.Context, server: Annotated[str, SERVER]) -> None:
    """Stop a server in `dirt serve` and start it again; without one, check that it starts."""
    bench = ready_to_run(ctx.obj, server)
    _report_start(ctx.obj, *bench.restart(server))


def logs(ctx: typer.Context, server: Annotated[str, SERVER]) -> None:
    """Show the end of a server's log in `dirt serve`; without one, what it logs as it starts."""
    invocation: Invocation = ctx.obj
    bench = ready_to_run(invocation, server)
    if not invocation.remote:
        bench.start(server)
    text = bench.logs(server)
    invocation.report({"text": text}, text.rstrip("\n") or f"{server} has logged nothing.")


def reload(ctx: typer.Context) -> None:
    """Have `dirt serve` read the settings again, and show the servers."""
    invocation: Invocation = ctx.obj
    if invocation.remote:
        invocation.remote.load_config()
    list_servers(ctx)


def serve(
    ctx: typer.Context,
    host: Annotated[
        str, typer.Option(envvar="DIRT_HOST", help="Off loopback, set DIRT_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(envvar="DIRT_PORT", min=0, max=65535, help="0 picks one.")] = 8000,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Another name by which clients reach the service."),
    ] = None,
) -> None:
    """Start every server and serve the REST API."""
    from dirt_kernel.rest.service import serve as run_service

    invocation: Invocation = ctx.obj

    def announce(service: "Service") -> None:
        warn_of_failures(invocation.bench.servers())
        invocation.report(
            {"url": service.url, "pid": service.pid, "project": service.project},
            f"Serving {service.project} at {service.url} (Ctrl-C stops)",
        )

    offer_trust(invocation.bench)
    run_service(
        invocation.bench,
        host,
        port,
        config_path=invocation.config_path,
        allowed_hosts=allow_host or (),
        on_ready=announce,
    )


def ready_to_run(invocation: Invocation, server: str | None) -> "RemoteBench | Workbench":
    """The service, or else this process's workbench, once the user has had a chance to trust the server."""
    if invocation.remote:
        return invocation.remote
    offer_trust(invocation.bench, server)
    return invocation.bench


def warn_of_failures(statuses: Sequence["ServerStatus"]) -> None:
    for status in statuses:
        if status.error:
            warn(status.error)


def _report_statuses(invocation: Invocation, statuses: Sequence["ServerStatus"]) -> None:
    from dirt_kernel.workbench import tables

    invocation.report([asdict(status) for status in statuses], repr(tables.servers(statuses, notes=())))


def _report_start(invocation: Invocation, status: "ServerStatus") -> None:
    from dirt_kernel.workbench import tables

    if status.state != "running":
        raise ServerError(status.error or f"{status.name} is {status.state}.")
    found = (invocation.remote or invocation.bench).list_tools(status.name)
    outcome = "is running" if invocation.remote else "starts. To keep it running, use `dirt serve`"
    invocation.report(
        {"success": True, "server": status.name, "tools": [tool.name for tool in found]},
        f"{status.name} {outcome}.\n{tables.tools(found, notes=())!r}",
    )
