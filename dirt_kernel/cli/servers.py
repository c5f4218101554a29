"""The verbs about servers. They act on the running service if there is one, and else on their own."""

import json
import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dirt_kernel.cli.session import Session
from dirt_kernel.cli.terminal import can_ask, note, user, warn
from dirt_kernel.cli.trust import offer_trust
from dirt_kernel.errors import DirtError, ServerError, UnknownNameError

if TYPE_CHECKING:
    from dirt_kernel.rest.registry import Service
    from dirt_kernel.rest.remote import RemoteBench
    from dirt_kernel.servers.results import Elicitation, ServerStatus, Tool, ToolResult
    from dirt_kernel.workbench import Workbench


def _complete_server(ctx: typer.Context, incomplete: str) -> list[str]:
    from dirt_kernel.config import load_config

    try:
        names = load_config(ctx.obj.config_path).servers
    except DirtError:
        return []
    return [name for name in names if name.startswith(incomplete)]


def _complete_tool(ctx: typer.Context, incomplete: str) -> list[str]:
    """Only from a server that is running in the service: Tab must not start anything."""
    server = ctx.params["server"]
    try:
        remote = ctx.obj.remote
        is_running = remote and any(s.name == server and s.state == "running" for s in remote.servers())
        found = remote.list_tools(server) if is_running else []
    except DirtError:
        return []
    return [tool.name for tool in found if tool.name.startswith(incomplete)]


_TOOL = typer.Argument(metavar="TOOL", autocompletion=_complete_tool, help="A name from `dirt tools SERVER`.")
_SERVER = typer.Argument(metavar="SERVER", autocompletion=_complete_server, help="A name from `dirt list`.")


def list_servers(ctx: typer.Context) -> None:
    """Show the servers and their state."""
    session: Session = ctx.obj
    remote = session.remote
    statuses = (remote or session.bench).servers()
    if remote:
        note(f"From the service at {remote.service.url}")
        for problem in remote.problems:
            warn(problem)
    _report_statuses(session, statuses)


def tools(ctx: typer.Context, server: Annotated[str | None, _SERVER] = None) -> None:
    """Show the tools of one server, or of all that start."""
    session: Session = ctx.obj
    bench = _ready_to_run(session, server)
    found = bench.list_tools(server)
    if server is None:
        _warn_of_failures(bench.servers())
    session.report([asdict(tool) for tool in found], _tool_table(found))


def config(ctx: typer.Context, server: Annotated[str, _SERVER]) -> None:
    """Show one server's settings, with secrets masked."""
    session: Session = ctx.obj
    if session.remote:
        settings = session.remote.masked_config(server)
    elif server in session.bench.configs:
        settings = session.bench.configs[server].masked()
    else:
        raise UnknownNameError.among("server", server, session.bench.configs)
    session.report(settings, json.dumps(settings, indent=2, ensure_ascii=False, default=str))


def start(ctx: typer.Context, server: Annotated[str, _SERVER]) -> None:
    """Start a server in `dirt serve`; without one, check that it starts."""
    session: Session = ctx.obj
    bench = _ready_to_run(session, server)
    [status] = bench.start(server)
    if status.state != "running":
        raise ServerError(status.error or f"{server} is {status.state}.")
    found = bench.list_tools(server)
    outcome = "is running" if session.remote else "starts. To keep it running, use `dirt serve`"
    session.report(
        {"success": True, "server": server, "tools": [tool.name for tool in found]},
        f"{server} {outcome}.\n{_tool_table(found)}",
    )


def stop(
    ctx: typer.Context,
    server: Annotated[str | None, _SERVER] = None,
    everything: Annotated[bool, typer.Option("--all", help="Stop every server.")] = False,
) -> None:
    """Stop a server in `dirt serve`."""
    session: Session = ctx.obj
    if (server is not None) == everything:
        raise typer.BadParameter("give either a SERVER or --all.")
    if not session.remote:
        note("No `dirt serve` runs for this project, so there is nothing to stop.")
    bench = session.remote or session.bench
    _report_statuses(session, bench.stop() if server is None else bench.stop(server))


def call(
    ctx: typer.Context,
    server: Annotated[str, _SERVER],
    tool: Annotated[str, _TOOL],
    args: Annotated[str, typer.Option(metavar="JSON", help="The arguments; - reads them from stdin.")] = "{}",
) -> None:
    """Call a tool and print its result."""
    session: Session = ctx.obj
    arguments = _parse_arguments(sys.stdin.buffer.read() if args == "-" else args)
    bench = _ready_to_run(session, server)
    if session.remote or not can_ask():
        result = bench.call(server, tool, arguments)
    else:
        result = _call_attended(session.bench, server, tool, arguments)
    session.report(result.to_wire(), result.text)
    if result.is_error:
        raise typer.Exit(1)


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

    session: Session = ctx.obj

    def announce(service: "Service") -> None:
        _warn_of_failures(session.bench.servers())
        session.report(
            {"url": service.url, "pid": service.pid, "project": service.project},
            f"Serving {service.project} at {service.url} (Ctrl-C stops)",
        )

    offer_trust(session.bench)
    run_service(
        session.bench,
        host,
        port,
        config_path=session.config_path,
        allowed_hosts=allow_host or (),
        on_ready=announce,
    )


def _ready_to_run(session: Session, server: str | None) -> "RemoteBench | Workbench":
    if session.remote:
        return session.remote
    offer_trust(session.bench, server)
    return session.bench


def _call_attended(bench: "Workbench", server: str, tool: str, arguments: dict[str, Any]) -> "ToolResult":
    from dirt_kernel.cli.progress import ProgressBar

    with closing(ProgressBar()) as bar:

        def put_question(question: "Elicitation") -> dict[str, Any] | None:
            bar.close()  # or it would draw over what the user types
            return user().elicit(question)

        return bench.call(server, tool, arguments, on_progress=bar.update, on_elicit=put_question)


def _parse_arguments(text: str | bytes) -> dict[str, Any]:
    try:
        arguments = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise typer.BadParameter(f"not JSON: {error}.", param_hint="--args") from error
    if not isinstance(arguments, dict):
        raise typer.BadParameter('expected an object, such as {"query": "login"}.', param_hint="--args")
    return arguments


def _warn_of_failures(statuses: Sequence["ServerStatus"]) -> None:
    for status in statuses:
        if status.error:
            warn(status.error)


def _report_statuses(session: Session, statuses: Sequence["ServerStatus"]) -> None:
    from dirt_kernel.workbench import tables

    session.report([asdict(status) for status in statuses], repr(tables.servers(statuses, notes=())))


def _tool_table(found: Sequence["Tool"]) -> str:
    from dirt_kernel.workbench import tables

    return repr(tables.tools(found, notes=()))
