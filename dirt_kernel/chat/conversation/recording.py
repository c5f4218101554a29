"""What recording and replaying share: steps, their file, and the journal that takes them.

Everything that needs a model or a server is a step: an action, a request and an outcome. A question's
outcome is its events, not the prompts behind them, so a recording still plays after the prompts change.
"""

import json
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from dirt_kernel.chat.backends import ModelInfo
from dirt_kernel.chat.conversation.files import FileFormat, stored, stored_result
from dirt_kernel.chat.conversation.turns import Turn
from dirt_kernel.config.masking import MASK
from dirt_kernel.errors import DirtError, ModelError, ReplayError
from dirt_kernel.servers.results import Prompt, Resource, ServerStatus, Tool, ToolResult

T = TypeVar("T")
Step = dict[str, Any]
Secrets = Callable[[], Iterable[str]]

FORMAT = FileFormat("dirt-recording", version=2, error=ReplayError, grows=True)
CONTEXT = "previous question"  # the part of a request that changes when another cell is edited


class _Codec(NamedTuple):
    encode: Callable[[Any], Any]
    decode: Callable[[Any], Any]


def _list_of(kind: type) -> _Codec:
    return _Codec(
        lambda items: [asdict(item) for item in items], lambda items: [stored(kind, item) for item in items]
    )


_RESULT = _Codec(ToolResult.to_wire, lambda wire: replace(stored_result(wire), replayed=True))
CODECS = {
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


@dataclass
class CellRun:
    """One run of a notebook cell. Without an id, it stands for whatever runs outside cells."""

    id: str = ""
    is_recorded: bool = False

    @property
    def saved_id(self) -> str:
        """The id if the notebook's file holds it. VS Code's is an address that another cell may get."""
        return self.id if re.fullmatch(r"[\w-]+", self.id) else ""


class Journal:
    """Takes each step live, and keeps nothing."""

    replaying = False

    async def step(self, action: str, request: Mapping[str, Any], live: Callable[[], Awaitable[T]]) -> T:
        return await live()

    def glance(self, action: str, live: Callable[[], T]) -> T:
        """A step that costs nothing and may be taken at any time, as a widget does."""
        return live()

    def upcoming(self, action: str) -> Mapping[str, Any]:
        """The next recorded request of this kind, in a replay."""
        return {}

    def begin_cell(self, run: CellRun) -> None:
        """A notebook cell is about to run, perhaps again."""

    def end_cell(self, succeeded: bool) -> None:
        """The cell has ended."""

    def flush(self) -> None:
        """Leave the file in its final form."""


def read_steps(path: Path) -> tuple[list[Step], list[Step]]:
    """A recording's steps: those of its latest run, and those that remain from earlier ones."""
    with FORMAT.reading(path) as content:
        latest, earlier = list(content["steps"]), list(content.get("earlier", ()))
        for step in latest + earlier:
            _check(step)  # so that a damaged file fails now, and not halfway through a notebook
            if content["version"] == 1 and MASK in json.dumps(step["request"]):
                step["wildcards"] = True  # version 1 masked ordinary words too
            is_described = "variables" in step["request"] or "@" in str(step["request"].get("question"))
            if content["version"] == 1 and is_described:
                step["any variables"] = (
                    True  # version 1 reached less with `@`, and described it in other words
                )
        return latest, earlier


def recorded_error(step: Step) -> DirtError:
    kinds: dict[str, type[DirtError]] = {
        kind.__name__: kind for kind in (*DirtError.__subclasses__(), *ModelError.__subclasses__())
    }
    return kinds.get(step["error"]["type"], DirtError)(f"{step['error']['message']} (replayed)")


def as_json(request: Mapping[str, Any]) -> dict[str, Any]:
    """The request as it reads back from a file, without what is unset."""
    plain: dict[str, Any] = json.loads(json.dumps(request, default=str))
    return {key: value for key, value in plain.items() if value}


def without_context(request: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in request.items() if key != CONTEXT}


def _check(step: Step) -> None:
    codec = CODECS[step["action"]]
    if not isinstance(step["request"], dict) or not isinstance(step.get("cell", ""), str):
        raise TypeError("a request is not an object, or a cell's name is not text")
    if "error" in step:
        recorded_error(step)
    else:
        codec.decode(step["outcome"])
