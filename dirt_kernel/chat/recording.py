"""Record and replay.

Everything that needs a model or a server is a step: an action, a request and an outcome. A question's
outcome is its events, not the prompts behind them, so a recording still plays after the prompts change.
"""

import json
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from dirt_kernel.chat.backends import ModelInfo
from dirt_kernel.chat.conversation import Turn
from dirt_kernel.chat.files import FileFormat, masked, stored, stored_result
from dirt_kernel.errors import DirtError, ModelError, ReplayError
from dirt_kernel.servers.results import Prompt, Resource, ServerStatus, Tool, ToolResult

T = TypeVar("T")
Step = dict[str, Any]
Secrets = Callable[[], Iterable[str]]

FORMAT = FileFormat("dirt-recording", version=1, error=ReplayError)

_CHARS_AROUND_A_DIFFERENCE = 80


class _Codec(NamedTuple):
    encode: Callable[[Any], Any]
    decode: Callable[[Any], Any]


def _list_of(kind: type) -> _Codec:
    return _Codec(
        lambda items: [asdict(item) for item in items], lambda items: [stored(kind, item) for item in items]
    )


_RESULT = _Codec(ToolResult.to_wire, lambda wire: replace(stored_result(wire), replayed=True))
_CODECS = {
    "ask": _Codec(Turn.to_json, Turn.from_json),
    **dict.fromkeys(("call", "read", "prompt"), _RESULT),
    **dict.fromkeys(("servers", "start", "stop", "restart"), _list_of(ServerStatus)),
    "tools": _list_of(Tool),
    "resources": _list_of(Resource),
    "prompts": _list_of(Prompt),
    "models": _list_of(ModelInfo),
    "model": _Codec(asdict, lambda info: stored(ModelInfo, info)),
    "pull": _Codec(lambda _: None, lambda _: None),
}


class Journal:
    """Takes each step live, and keeps nothing."""

    replaying = False

    async def step(self, action: str, request: Mapping[str, Any], live: Callable[[], Awaitable[T]]) -> T:
        return await live()

    def glance(self, action: str, live: Callable[[], T]) -> T:
        """A step that costs nothing and may be taken at any time, as a widget does."""
        return live()

    def begin_cell(self, cell: str) -> None:
        """A notebook cell is about to run, perhaps again."""


class Recorder(Journal):
    """Saves each step as it ends. An old recording stays until the first one does."""

    def __init__(self, path: Path, secrets: Secrets) -> None:
        self._path, self._secrets = path.expanduser().resolve(), secrets
        if self._path.exists():
            with FORMAT.reading(self._path):
                pass  # which refuses to lose a file of another kind
        self._cell = ""
        self._steps: dict[str, list[Step]] = {}
        self._file_is_current = False

    async def step(self, action: str, request: Mapping[str, Any], live: Callable[[], Awaitable[T]]) -> T:
        step = {"action": action, "request": _as_json(request)}
        try:
            outcome = await live()
        except DirtError as error:
            self._keep(step | {"error": {"type": type(error).__name__, "message": str(error)}})
            raise
        self._keep(step | {"outcome": _CODECS[action].encode(outcome)})
        return outcome

    def glance(self, action: str, live: Callable[[], T]) -> T:
        outcome = live()
        step = {"action": action, "request": {}, "outcome": _CODECS[action].encode(outcome)}
        if masked(step, self._secrets()) not in self._steps.get(self._cell, [])[-1:]:
            self._keep(step)
        return outcome

    def begin_cell(self, cell: str) -> None:
        self._cell = cell
        if self._steps.get(cell):  # the notebook keeps only the last run's output, and so do we
            self._steps[cell], self._file_is_current = [], False

    def _keep(self, step: Step) -> None:
        step = masked(step, self._secrets())
        self._steps.setdefault(self._cell, []).append(step)
        is_last = self._cell == next(reversed(self._steps))
        if not (self._file_is_current and is_last and FORMAT.append(self._path, step)):
            FORMAT.write(self._path, {"steps": [step for steps in self._steps.values() for step in steps]})
            self._file_is_current = True


class Replayer(Journal):
    """Answers from the recording alone: the next step that matches, or else an earlier one."""

    replaying = True

    def __init__(self, path: Path, secrets: Secrets) -> None:
        self._path, self._secrets = path, secrets
        self._next = 0
        self._cell_starts: dict[str, int] = {}
        with FORMAT.reading(path) as content:
            self._steps: list[Step] = list(content["steps"])
            for step in self._steps:
                _check(step)  # so that a damaged file fails now, and not halfway through a notebook

    async def step(self, action: str, request: Mapping[str, Any], live: Callable[[], Awaitable[T]]) -> T:
        wanted = masked(_as_json(request), self._secrets())
        position = next((i for i in self._positions(action) if self._steps[i]["request"] == wanted), None)
        if position is None:
            raise ReplayError(self._difference(action, wanted))
        self._next = position + 1
        if "error" in self._steps[position]:
            raise _error(self._steps[position])
        outcome: T = _CODECS[action].decode(self._steps[position]["outcome"])
        return outcome

    def glance(self, action: str, live: Callable[[], T]) -> T:
        if self._next < len(self._steps) and self._steps[self._next]["action"] == action:
            self._next += 1
        seen = [step for step in self._steps[: self._next] if step["action"] == action]
        outcome: T = _CODECS[action].decode(seen[-1]["outcome"]) if seen else live()
        return outcome

    def begin_cell(self, cell: str) -> None:
        self._next = self._cell_starts.setdefault(cell, self._next)

    def _positions(self, action: str) -> Iterable[int]:
        for positions in (range(self._next, len(self._steps)), reversed(range(self._next))):
            yield from (i for i in positions if self._steps[i]["action"] == action)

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


def _check(step: Step) -> None:
    codec = _CODECS[step["action"]]
    if not isinstance(step["request"], dict):
        raise TypeError("a request is not an object")
    if "error" in step:
        _error(step)
    else:
        codec.decode(step["outcome"])


def _contrast(key: str, now: str, then: str) -> str:
    same = next(
        (i for i, (a, b) in enumerate(zip(now, then, strict=False)) if a != b), min(len(now), len(then))
    )
    start, end = max(0, same - _CHARS_AROUND_A_DIFFERENCE), same + _CHARS_AROUND_A_DIFFERENCE
    now, then = ("..." * bool(start) + text[start:end] + "..." * (len(text) > end) for text in (now, then))
    return f"{key} is {now}, but was {then}"


def _error(step: Step) -> DirtError:
    kinds: dict[str, type[DirtError]] = {
        kind.__name__: kind for kind in (*DirtError.__subclasses__(), *ModelError.__subclasses__())
    }
    return kinds.get(step["error"]["type"], DirtError)(f"{step['error']['message']} (replayed)")


def _text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _as_json(request: Mapping[str, Any]) -> dict[str, Any]:
    """The request as it reads back from a file, without what is unset."""
    plain: dict[str, Any] = json.loads(json.dumps(request, default=str))
    return {key: value for key, value in plain.items() if value}
