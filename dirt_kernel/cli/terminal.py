"""All that the CLI prints or asks. What a model, tool or file wrote cannot steer the terminal."""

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
    """The result, on stdout."""
    print(plain(text), end=end, flush=True)


def emit(value: object) -> None:
    """The result as one line of JSON. It is ASCII, so control characters are escaped in it too."""
    print(json.dumps(value, default=str), flush=True)


def note(text: str, end: str = "\n") -> None:
    """What happens on the way to the result, on stderr."""
    typer.secho(plain(text) + end, dim=True, nl=False, err=True)


def warn(text: str) -> None:
    typer.secho(one_line(text), fg="red", err=True)


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def user() -> "UserDialog":
    """The person at the terminal, if there is one."""
    from dirt_kernel.workbench.user_dialog import UserDialog

    return UserDialog(_prompt)


def _prompt(question: str) -> str | None:
    if not can_ask():
        return None
    typer.secho(plain(question), bold=True, nl=False, err=True)  # which stays out of a piped stdout
    return sys.stdin.readline().strip()
