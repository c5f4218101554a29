"""The CLI's output and prompts. Control characters in text from models, tools and files are escaped."""

import json
import re
import sys
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from dirt_kernel.workbench.user_dialog import UserDialog

# Control characters except tab and line feed, and those that reorder the text around them.
_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    """The text with its control characters spelled out, as in `\\x1b`."""
    return _CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r", ""))


def one_line(text: str, width: int | None = None) -> str:
    line = plain(" ".join(text.split()))
    return line if width is None or len(line) <= width else line[: width - 3] + "..."


def show(text: str, end: str = "\n") -> None:
    """Print a result on stdout."""
    print(plain(text), end=end, flush=True)


def emit(value: object) -> None:
    """Print a result as one line of ASCII JSON, in which control characters are escaped too."""
    print(json.dumps(value, default=str), flush=True)


def note(text: str, end: str = "\n") -> None:
    """Print a remark on stderr, dimmed."""
    typer.secho(plain(text) + end, dim=True, nl=False, err=True)


def warn(text: str) -> None:
    typer.secho(one_line(text), fg="red", err=True)


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def user() -> "UserDialog":
    """A dialog with the person at the terminal. If there is none, its questions give None."""
    from dirt_kernel.workbench.user_dialog import UserDialog

    return UserDialog(_prompt)


def _prompt(question: str) -> str | None:
    if not can_ask():
        return None
    typer.secho(plain(question), bold=True, nl=False, err=True)  # which stays out of a piped stdout
    return sys.stdin.readline().strip()
