"""`dirt ask` and `dirt chat`. The answer goes to stdout, and everything around it to stderr."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from dirt_kernel.cli.invocation import Invocation
from dirt_kernel.cli.terminal import can_ask, emit, note, one_line, show, user
from dirt_kernel.cli.trust import offer_trust
from dirt_kernel.errors import ArgumentError, DirtError, UnknownNameError

if TYPE_CHECKING:
    from dirt_kernel.chat.conversation.events import Answer, Event

_LINE_WIDTH = 160
_FORCE = re.compile(r"^--force(\s+|$)|\s+--force$")
_COMMANDS = {
    "/model": "list the models; with a NAME, switch to it. NAME@ENDPOINT is one at a named endpoint",
    "/retry": "ask the last question again",
    "/save": "save the conversation to a PATH; as Markdown if it ends in .md. --force replaces any file",
    "/load": "continue the conversation saved at a PATH",
    "/clear": "start a new conversation",
    "/help": "show this",
    "/exit": "leave, as Ctrl-D does",
}

Model = Annotated[str | None, typer.Option("--model", "-m", help="Default: $DIRT_MODEL, or one with tools.")]


def ask(
    ctx: typer.Context,
    question: Annotated[list[str], typer.Argument(metavar="QUESTION", help="A lone - reads it from stdin.")],
    model: Model = None,
) -> None:
    """Ask a model one question. It may call tools."""
    text = sys.stdin.read() if question == ["-"] else " ".join(question)
    if not text.strip():
        raise typer.BadParameter("it is empty.", param_hint="QUESTION")
    invocation = _prepared(ctx.obj, model)
    _answer(invocation, partial(invocation.bench.ask, text))


def chat(ctx: typer.Context, model: Model = None) -> None:
    """Talk with a model. Ctrl-C stops an answer, and Ctrl-D leaves."""
    invocation = _prepared(ctx.obj, model)
    failed = False
    for line in _typed_lines() if can_ask() else filter(None, map(str.strip, sys.stdin)):
        if line == "/exit":
            break
        try:
            _run_line(invocation, line)
        except KeyboardInterrupt:
            if not can_ask():
                raise
            note("Stopped.")
        except (DirtError, OSError) as error:
            failed = True
            invocation.fail(str(error))
    if failed and not can_ask():  # a script must hear of it; a person already has
        raise typer.Exit(1)


def _prepared(invocation: Invocation, model: str | None) -> Invocation:
    if model:
        invocation.bench.settings.model = model
    offer_trust(invocation.bench)
    return invocation


def _typed_lines() -> Iterator[str]:
    with suppress(ImportError):
        import readline  # noqa: F401  # gives input() editing and history, where it exists

    note("Ask a question. /help lists the commands.")
    while True:
        try:
            if line := (input("> ") if sys.stdout.isatty() else _line_beside_piped_output()).strip():
                yield line
        except KeyboardInterrupt:
            note("\nCtrl-D or /exit leaves.")
        except EOFError:
            note("")
            return


def _line_beside_piped_output() -> str:
    note("> ", end="")
    return input()


def _run_line(invocation: Invocation, line: str) -> None:
    bench = invocation.bench
    match line.split(maxsplit=1):
        case ["/model"]:
            note(repr(bench.models()))
        case ["/model", name]:
            note(f"Using {bench.model(name).name}.")
        case ["/retry"]:
            _answer(invocation, bench.retry)
        case ["/save", rest] if path := _FORCE.sub("", rest):
            bench.save_conversation(_unquoted(path), force=path != rest)
            note(f"Saved {path}.")
        case ["/load", path]:
            bench.load_conversation(_unquoted(path))
            note(f"Loaded {path}.")
        case ["/clear"]:
            bench.clear()
            note("Cleared.")
        case ["/help", *_]:
            note("\n".join(f"{name:<7} {meaning}" for name, meaning in _COMMANDS.items()))
        case [command, *_] if command in _COMMANDS:
            raise ArgumentError(f"Usage of {command}: {_COMMANDS[command]}.")
        case [command, *_] if command[0] == "/" and command[1:].isalpha():  # and not a path, as /etc/hosts is
            raise UnknownNameError.among("command", command, _COMMANDS)
        case _:
            _answer(invocation, partial(bench.ask, line))


def _unquoted(path: str) -> str:
    """A path without the quotes that Windows and terminals put around one that is copied or dropped."""
    return path[1:-1] if path[0] == path[-1] and path[0] in "'\"" else path


def _answer(invocation: Invocation, take_turn: Callable[..., "Answer"]) -> None:
    printer, dialog = _EventPrinter(), user()
    try:
        answer = take_turn(
            on_event=None if invocation.as_json else printer, approve=dialog.approve, on_elicit=dialog.elicit
        )
    finally:
        printer.end_line()
    if invocation.as_json:
        emit(answer.to_json())
    else:
        note(answer.footer)


class _EventPrinter:
    def __init__(self) -> None:
        self._mid_line = False
        self._thinking = False

    def __call__(self, event: "Event") -> None:
        from dirt_kernel.chat.conversation.events import (
            Briefed,
            Called,
            Checked,
            Notice,
            Retracted,
            Returned,
            Text,
            Thinking,
            Waiting,
            Withdrawn,
        )

        match event:
            case Text(text) if text:
                show(text, end="")
                self._mid_line = not text.endswith("\n")
            case Thinking() if not self._thinking:
                self._aside("Thinking...")
            case Called(call):
                self._aside(one_line(f"-> {call.server}: {call}", _LINE_WIDTH))
            case Returned(call) if call.result:
                outcome = "failed" if call.result.is_error else f"{call.seconds:.1f} s"
                self._aside(one_line(f"<- {call.tool}, {outcome}: {call.result.text}", _LINE_WIDTH))
            case Briefed():
                self._aside(one_line(event.title, _LINE_WIDTH))
            case Checked():
                self._aside("\n".join(event.lines))
            case Notice(text) | Waiting(text) | Withdrawn(text):
                self._aside(text)
            case Retracted() if not self._thinking:
                self._aside("(That was the model's thinking.)")
        self._thinking = isinstance(event, Thinking | Retracted)

    def end_line(self) -> None:
        if self._mid_line:
            show("")
            self._mid_line = False

    def _aside(self, text: str) -> None:
        self.end_line()
        note(text)
