"""Replaying: each step is answered from a recording, or refused with how it differs."""

import json
import re
from collections.abc import Awaitable, Callable, Iterator, Mapping
from fnmatch import fnmatchcase
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import Any, TypeVar

from dirt_kernel.chat.conversation.recording import (
    CODECS,
    CellRun,
    Journal,
    Secrets,
    Step,
    as_json,
    read_steps,
    recorded_error,
    without_context,
)
from dirt_kernel.chat.conversation.redaction import Redactor
from dirt_kernel.config.masking import MASK
from dirt_kernel.errors import ReplayError

T = TypeVar("T")

_CHARS_AROUND_A_DIFFERENCE = 80


class Replayer(Journal):
    """Answers from the recording alone: the next step that matches, or else an earlier one."""

    replaying = True

    def __init__(self, path: Path, secrets: Secrets) -> None:
        self._path, self._secrets = path, secrets
        latest, earlier = read_steps(path)
        self._steps, self._is_one_run = latest + earlier, not earlier
        self._next, self._cell = 0, ""
        self._played: set[int] = set()
        # If the latest run named no cells, a named step is older than the one that its cell should get.
        named = list(enumerate(self._steps)) if any("cell" in step for step in latest) else []
        self._cell_starts = {step["cell"]: i for i, step in reversed(named) if "cell" in step}

    async def step(self, action: str, request: Mapping[str, Any], live: Callable[[], Awaitable[T]]) -> T:
        plain = as_json(request)
        redacted = Redactor().redact(plain, self._secrets())
        position = next(self._matches(action, plain, redacted), None)
        if position is None:
            raise ReplayError(self._difference(action, redacted))
        self._next = position + 1
        self._played.add(position)
        if "error" in self._steps[position]:
            raise recorded_error(self._steps[position])
        outcome: T = CODECS[action].decode(self._steps[position]["outcome"])
        return outcome

    def glance(self, action: str, live: Callable[[], T]) -> T:
        if self._next < len(self._steps) and self._steps[self._next]["action"] == action:
            self._next += 1
        seen = [step for step in self._steps[: self._next] if step["action"] == action]
        outcome: T = CODECS[action].decode(seen[-1]["outcome"]) if seen else live()
        return outcome

    def upcoming(self, action: str) -> Mapping[str, Any]:
        return next((self._steps[i]["request"] for i in self._ahead(action)), {})

    def begin_cell(self, run: CellRun) -> None:
        self._next, self._cell = self._cell_starts.setdefault(run.id, self._next), run.id

    def end_cell(self, succeeded: bool) -> None:
        self._cell = ""

    def _matches(self, action: str, plain: dict[str, Any], redacted: dict[str, Any]) -> Iterator[int]:
        """The steps that can answer, best first.

        The question before this one may differ where an edit explains it: in the cell's own steps, in the
        step that comes next anyway, and in a recording that was made in several runs.
        """

        def among(positions: Iterator[int], part: Callable[[Step], Step] = dict) -> Iterator[int]:
            for position in positions:
                step = self._steps[position]
                ignored = "variables" if step.get("any variables") else None
                recorded, masked, wanted = (
                    {key: value for key, value in part(request).items() if key != ignored}
                    for request in (step["request"], redacted, plain)
                )
                if recorded in (masked, wanted) or (step.get("wildcards") and _fits(recorded, wanted)):
                    yield position

        def own() -> Iterator[int]:
            return takewhile(lambda i: self._steps[i].get("cell") == self._cell, self._ahead(action))

        yield from among(own())
        yield from among(own(), without_context)
        yield from among(self._positions(action))
        explained = islice(self._ahead(action), 1) if self._is_one_run else self._positions(action)
        yield from among(explained, without_context)

    def _ahead(self, action: str) -> Iterator[int]:
        return (i for i in range(self._next, len(self._steps)) if self._steps[i]["action"] == action)

    def _positions(self, action: str) -> Iterator[int]:
        """The steps ahead, then those passed over, as calls made side by side are, then those played."""
        passed_over = (i for i in range(self._next) if i not in self._played)
        behind = chain(passed_over, reversed(range(self._next)))
        return chain(self._ahead(action), (i for i in behind if self._steps[i]["action"] == action))

    def _difference(self, action: str, wanted: Mapping[str, Any]) -> str:
        advice = f"Run `%mcp record {self._path}` to record anew, or `%mcp live`."

        def likeness(position: int) -> int:
            return sum(wanted.get(key) == value for key, value in self._steps[position]["request"].items())

        position = max(self._positions(action), key=likeness, default=None)
        if position is None:
            return f"The recording has no {action} step, so none for {_text(wanted)[:200]}. {advice}"
        recorded = self._steps[position]["request"]
        changes = (
            _contrast(key, _text(wanted.get(key)), _text(recorded.get(key)))
            for key in {**wanted, **recorded}
            if wanted.get(key) != recorded.get(key)
        )
        return (
            f"This {action} differs from step {position + 1} of the recording: {'; '.join(changes)}. {advice}"
        )


def _fits(recorded: Any, wanted: Any) -> bool:
    """Whether they are equal, if each mask in `recorded` may stand for any text."""
    if isinstance(recorded, dict) and isinstance(wanted, dict):
        return recorded.keys() == wanted.keys() and all(_fits(recorded[key], wanted[key]) for key in wanted)
    if isinstance(recorded, list) and isinstance(wanted, list):
        return len(recorded) == len(wanted) and all(map(_fits, recorded, wanted))
    if isinstance(recorded, str) and isinstance(wanted, str) and MASK in recorded:
        literals = (re.sub(r"[*?[]", r"[\g<0>]", part) for part in recorded.split(MASK))
        return fnmatchcase(wanted, "*".join(literals))
    return bool(recorded == wanted)


def _contrast(key: str, now: str, then: str) -> str:
    same = next(
        (i for i, (a, b) in enumerate(zip(now, then, strict=False)) if a != b), min(len(now), len(then))
    )
    start, end = max(0, same - _CHARS_AROUND_A_DIFFERENCE), same + _CHARS_AROUND_A_DIFFERENCE
    now, then = ("..." * bool(start) + text[start:end] + "..." * (len(text) > end) for text in (now, then))
    return f"{key} is {now}, but was {then}"


def _text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
