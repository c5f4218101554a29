"""`dirt models` and `dirt pull`."""

from contextlib import closing
from dataclasses import asdict
from typing import Annotated

import typer

from dirt_kernel.cli.session import Session


def models(ctx: typer.Context) -> None:
    """Show the installed chat models."""
    session: Session = ctx.obj
    found = session.bench.models()
    session.report([asdict(model) for model in found], repr(found))


def pull(
    ctx: typer.Context, name: Annotated[str, typer.Argument(metavar="NAME", help="Such as qwen3:4b.")]
) -> None:
    """Download a model into Ollama."""
    from dirt_kernel.cli.progress import ProgressBar

    session: Session = ctx.obj
    with closing(ProgressBar()) as bar:
        session.bench.pull(name, bar.update)
    session.report({"pulled": name}, f"Pulled {name}.")
