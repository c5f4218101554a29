"""The verbs that list and use what servers offer: tools, resources and prompts."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dirt_kernel.cli.arguments import ARGS, SERVER, TOOL, parse_arguments
from dirt_kernel.cli.invocation import Invocation
from dirt_kernel.cli.servers import ready_to_run, warn_of_failures
from dirt_kernel.cli.terminal import can_ask, user

if TYPE_CHECKING:
    from dirt_kernel.servers.results import Elicitation, ToolResult
    from dirt_kernel.workbench import Workbench


def tools(ctx: typer.Context, server: Annotated[str | None, SERVER] = None) -> None:
    """Show the tools of one server, or of all that start."""
    _report_list(ctx.obj, "tools", ready_to_run(ctx.obj, server).list_tools(server), server)


def resources(ctx: typer.Context, server: Annotated[str | None, SERVER] = None) -> None:
    """Show the resources of one server, or of all that start."""
    _report_list(ctx.obj, "resources", ready_to_run(ctx.obj, server).resources(server), server)


def prompts(ctx: typer.Context, server: Annotated[str | None, SERVER] = None) -> None:
    """Show the prompts of one server, or of all that start."""
    _report_list(ctx.obj, "prompts", ready_to_run(ctx.obj, server).prompts(server), server)


def call(
    ctx: typer.Context,
    server: Annotated[str, SERVER],
    tool: Annotated[str, TOOL],
    args: Annotated[str, ARGS] = "{}",
) -> None:
    """Call a tool and print its result."""
    invocation: Invocation = ctx.obj
    arguments = parse_arguments(args)
    bench = ready_to_run(invocation, server)
    if invocation.remote or not can_ask():
        _report_result(invocation, bench.call(server, tool, arguments))
    else:
        _report_result(invocation, _call_on_terminal(invocation.bench, server, tool, arguments))


def read(
    ctx: typer.Context,
    server: Annotated[str, SERVER],
    uri: Annotated[str, typer.Argument(metavar="URI", help="One from `dirt resources SERVER`.")],
) -> None:
    """Print the content of a resource."""
    _report_result(ctx.obj, ready_to_run(ctx.obj, server).read(server, uri))


def prompt(
    ctx: typer.Context,
    server: Annotated[str, SERVER],
    name: Annotated[str, typer.Argument(metavar="NAME", help="One from `dirt prompts SERVER`.")],
    args: Annotated[str, ARGS] = "{}",
) -> None:
    """Print a prompt's messages, with its arguments filled in."""
    arguments = parse_arguments(args)
    _report_result(ctx.obj, ready_to_run(ctx.obj, server).prompt(server, name, arguments))


def _call_on_terminal(bench: "Workbench", server: str, tool: str, arguments: dict[str, Any]) -> "ToolResult":
    from dirt_kernel.cli.progress import ProgressBar

    with closing(ProgressBar()) as bar:

        def put_question(question: "Elicitation") -> dict[str, Any] | None:
            bar.close()  # or it would draw over what the user types
            return user().elicit(question)

        return bench.call(server, tool, arguments, on_progress=bar.update, on_elicit=put_question)


def _report_list(invocation: Invocation, kind: str, found: Sequence[Any], server: str | None) -> None:
    from dirt_kernel.workbench import tables

    if server is None:
        warn_of_failures((invocation.remote or invocation.bench).servers())
    invocation.report([asdict(item) for item in found], repr(getattr(tables, kind)(found, notes=())))


def _report_result(invocation: Invocation, result: "ToolResult") -> None:
    invocation.report(result.to_wire(), result.text)
    if result.is_error:
        raise typer.Exit(1)
