"""What the `atlas` command prints. Answers go to standard output, and all else to standard error."""

import json
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from functools import cache
from typing import TYPE_CHECKING, Any

from atlas_memory.model import Page, Progress, Row

if TYPE_CHECKING:
    import rich.progress

SECONDS_BEFORE_PROGRESS = 0.3  # quicker work shows no bar, and does not pay for importing one
# Source files and notes could otherwise drive the terminal.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def say(text: str) -> None:
    print(_CONTROL.sub("\ufffd", text))


def remark(text: str) -> None:
    print(_CONTROL.sub("\ufffd", text), file=sys.stderr)


def answer(value: Any, text: str, as_json: bool) -> None:
    if as_json:
        print(json.dumps(value, default=asdict))
    elif text:
        say(text)


def rows(page: Page[Row], line: Callable[[Row], str], offset: int, as_json: bool) -> None:
    answer(page, "\n".join(map(line, page)), as_json)
    if page.more:
        remark(f"{page.more} more; go on with --offset {offset + len(page)}.")
    elif not page and not as_json:
        remark("Nothing found.")
    for notice in page.notices:
        remark(notice)


def counted(count: int, noun: str) -> str:
    plural = noun.removesuffix("y") + "ies" if noun.endswith("y") else noun + "s"
    return f"{count:,} {noun if count == 1 else plural}"


@contextmanager
def progress() -> Iterator[Progress]:
    """A bar on a terminal, and a line for each stage elsewhere."""
    start = time.monotonic()
    announce = cache(lambda stage: remark(f"{stage}..."))
    with ExitStack() as stack:

        @cache
        def bar() -> "rich.progress.Progress":
            from rich.console import Console
            from rich.progress import Progress

            shown = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
            shown.add_task("")
            return shown

        def report(stage: str, done: int, total: int) -> None:
            if time.monotonic() - start < SECONDS_BEFORE_PROGRESS:
                return
            if sys.stderr.isatty():
                bar().update(bar().task_ids[0], description=stage, completed=done, total=total)
            else:
                announce(stage)

        yield report
