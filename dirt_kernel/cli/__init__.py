"""The `dirt` command. Each verb imports what it needs when it runs, so that help and Tab are quick."""

import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any, NoReturn, cast

import typer
from typer.core import TyperGroup

from dirt_kernel.cli import chat, content, doctor, lab, login, models, servers, trust
from dirt_kernel.cli.invocation import Invocation
from dirt_kernel.cli.terminal import show
from dirt_kernel.errors import DirtError
from dirt_kernel.platforms import prepare_standard_streams

__all__ = ["main"]

# The root of the command line's errors. typer takes it from Click, or in later versions has a private copy.
_UsageError: Any = next(base for base in typer.BadParameter.__mro__ if base.__name__ == "ClickException")


def _take_config(ctx: typer.Context, path: Path | None) -> None:
    if path is not None:
        ctx.obj.config_path = path.expanduser().resolve()


def _take_json(ctx: typer.Context, wanted: bool) -> None:
    if wanted:
        ctx.obj.as_json = True


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        show(f"dirt {version('dirt-workbench')}")
        raise typer.Exit


def _dirt(
    config: Annotated[
        Path | None,
        typer.Option(
            "--config", callback=_take_config, expose_value=False, help="A file of server settings."
        ),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", callback=_take_json, expose_value=False, help="Print JSON, for scripts.")
    ] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """MCP tools and local models, in notebooks, in the terminal and over REST."""


def _command() -> TyperGroup:
    app = typer.Typer(
        callback=_dirt, rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]}
    )
    app.command(context_settings={"ignore_unknown_options": True})(lab.lab)
    app.command()(chat.ask)
    app.command()(chat.chat)
    app.command("list")(servers.list_servers)
    for verb in (
        *(servers.config, servers.start, servers.stop, servers.restart, servers.logs, servers.reload),
        *(content.tools, content.call, content.resources, content.read, content.prompts, content.prompt),
        *(login.login, login.logout, models.models, models.pull, servers.serve, trust.trust, doctor.doctor),
    ):
        app.command()(verb)

    group = cast(TyperGroup, typer.main.get_command(app))
    # People type `--config` and `--json` on either side of the verb.
    common = [option for option in group.params if option.name in ("config", "as_json")]
    for command in group.commands.values():
        command.params.extend(common)
    return group


def main(argv: Sequence[str] | None = None) -> NoReturn:
    """Exit with 0 on success, 1 on failure and 2 on bad usage."""
    prepare_standard_streams()
    arguments = list(sys.argv[1:] if argv is None else argv)
    with closing(Invocation()) as invocation:
        try:
            status = _command().main(arguments or ["--help"], "dirt", standalone_mode=False, obj=invocation)
        except (DirtError, OSError) as error:
            invocation.fail(str(error))
            status = 1
        except _UsageError as error:
            context = getattr(error, "ctx", None)
            invocation.fail(
                f"{error.format_message()} (See `{context.command_path if context else 'dirt'} --help`.)"
            )
            status = error.exit_code
        except typer.Abort:
            status = 1
    sys.exit(status or 0)
