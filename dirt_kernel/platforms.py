"""What Dirt does differently on Windows: event loops, command lines, programs, processes and pipes."""

import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    import asyncio

    from anyio.abc import Process

WINDOWS = sys.platform == "win32"

_BATCH_SUFFIXES = (".bat", ".cmd")
_PROGRAM_SUFFIXES = (".com", ".exe", *_BATCH_SUFFIXES)  # the rest of PATHEXT is not run, but opened
_BATCH_VARIABLE = "DIRT_BATCH_LINE"
_LONGEST_BATCH_LINE = 8000  # cmd.exe takes 8,191 characters, and the script adds some
_WINDOWS_WORD = re.compile(r"""'([^']*)'(?!\S)|(?:"[^"]*"|[^\s"])+""")


def new_event_loop() -> "asyncio.AbstractEventLoop":
    """A loop that can start processes. On Windows, ipykernel makes the default one a kind that cannot."""
    import asyncio

    if sys.platform == "win32":
        return asyncio.ProactorEventLoop()
    return asyncio.new_event_loop()


def prepare_standard_streams() -> None:
    """Lets any text pass, and on Windows as UTF-8, where a pipe or a file would get the ANSI code page."""
    encoding = "utf-8" if WINDOWS and not os.environ.get("PYTHONIOENCODING") else None
    for stream in sys.stdin, sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def split_command(line: str) -> list[str]:
    """The words of a command line. Raises ValueError for an unclosed quote.

    On Windows a backslash is part of a path, and so is an apostrophe within a word.
    """
    if not WINDOWS:
        return shlex.split(line)
    if '"' in _WINDOWS_WORD.sub("", line):
        raise ValueError("No closing quotation")
    return [word[0].replace('"', "") if word[1] is None else word[1] for word in _WINDOWS_WORD.finditer(line)]


def quote(word: str) -> str:
    """A word as it would be typed in a command line, for showing."""
    return subprocess.list2cmdline([word]) if WINDOWS else shlex.quote(word)


def find_program(candidates: Iterable[Path]) -> str | None:
    """The first of these paths that is a program. On Windows, `npx` stands for `npx.exe` or `npx.cmd`.

    There `shutil.which` looks in the working directory first, which may be a cloned project, and some
    versions find the Unix script that npm puts beside `npx.cmd`.
    """
    for path in candidates:
        if WINDOWS:
            suffixes = ("",) if path.suffix.lower() in _PROGRAM_SUFFIXES else _PROGRAM_SUFFIXES
            found = next(filter(os.path.isfile, (f"{path}{suffix}" for suffix in suffixes)), None)
        else:
            found = shutil.which(path.absolute())
        if found:
            return found
    return None


def variables(given: Mapping[str, str]) -> dict[str, str]:
    """Environment variables, spelt as `os.environ` does: on Windows, `Path` is `PATH`."""
    return {name.upper() if WINDOWS else name: value for name, value in given.items()}


async def start_process(command: Sequence[str], cwd: Path, env: Mapping[str, str]) -> "Process":
    """A process with three pipes, which an interrupt of this one does not reach. Raises OSError.

    It leads a process group, or on Windows a job, which the system ends if this process dies.
    """
    if not WINDOWS:
        import anyio

        return await anyio.open_process(command, cwd=cwd, env=env, start_new_session=True)
    from mcp.os.win32.utilities import create_windows_process

    env = {"PYTHONIOENCODING": "utf-8", **env}  # as the protocol and the log are
    if command[0].lower().endswith(_BATCH_SUFFIXES):
        # cmd.exe fills in a variable once, so a % in its value stays text. No escape does that in a line.
        env |= {_BATCH_VARIABLE: batch_line(command), "NODEFAULTCURRENTDIRECTORYINEXEPATH": "1"}
        shell = Path(os.environ["SYSTEMROOT"], "System32", "cmd.exe")
        command = [str(shell), "/d", "/v:off", "/c", f"%{_BATCH_VARIABLE}%"]
    # The SDK hands `errlog` to Popen, and its stand-in for a Process is only for loops that we do not use.
    pipe = cast(io.TextIOWrapper, subprocess.PIPE)
    return cast("Process", await create_windows_process(command[0], [*command[1:]], env, pipe, cwd))


async def end_job(process: "Process") -> None:
    """On Windows, kills a process from `start_process` and all that it started."""
    from mcp.os.win32.utilities import terminate_windows_process_tree

    await terminate_windows_process_tree(process)


def batch_line(command: Sequence[str]) -> str:
    """A line for cmd.exe in which each word stays text, also when the script passes it on with `%*`.

    Raises OSError if there is none.
    """

    def quoted(word: str) -> str:
        if re.fullmatch(r"[\w@.:/\\+-]+", word):
            return word
        # To cmd.exe, \" ends the quotes. It stays within them at "", which programs read as one ".
        return '"' + re.sub(r'(?<!\\)(\\*+)("|\Z)', r"\1\1\2\2", word) + '"'

    line = " ".join([f'"{command[0]}"', *map(quoted, command[1:])])
    if re.search(r"[\r\n]", line):
        raise OSError("a .cmd or .bat file cannot be given an argument with a line break")
    if len(line) > _LONGEST_BATCH_LINE:
        raise OSError(f"a .cmd or .bat file cannot be given more than {_LONGEST_BATCH_LINE:,} characters")
    return line
