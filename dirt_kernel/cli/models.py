"""`dirt models` and `dirt pull`."""

from contextlib import closing
from dataclasses import asdict
from typing import Annotated

import typer

from dirt_kernel.cli.invocation import Invocation


def models(ctx: typer.Context) -> None:
    """Show the installed chat models."""
    invocation: Invocation = ctx.obj
    found = invocation.bench.models()
    invocation.report([asdict(model) for model in found], repr(found))


def pull(
    ctx: typer.Context, name: Annotated[str, typer.Argument(metavar="NAME", help="Such as qwen3:4b.")]
) -> None:
    """Download a model into Ollama."""
    from dirt_kernel.cli.progress import ProgressBar

    invocation: Invocation = ctx.obj
    with closing(ProgressBar()) as bar:
        invocation.bench.pull(name, bar.update)
    invocation.report({"pulled": name}, f"Pulled {name}.")
