"""A Python function, offered to the model as a tool: a user's own, or one of the notebook's."""

import inspect
import json
from asyncio import CancelledError
from collections.abc import Callable
from typing import Any

from dirt_kernel.chat.context.descriptions import describe
from dirt_kernel.config import Approval
from dirt_kernel.errors import ArgumentError, DirtError
from dirt_kernel.servers.background import for_caller
from dirt_kernel.servers.results import Tool, ToolResult

SERVER = "python"  # where such tools appear to come from


class FunctionTool:
    """`asks_each_time` makes an approval hold for one call. `on_cancel` is told when a call is given up."""

    def __init__(
        self,
        function: Callable[..., Any],
        name: str | None,
        approve: Approval,
        *,
        server: str = SERVER,
        read_only: bool = False,
        asks_each_time: bool = False,
        on_cancel: Callable[[], None] | None = None,
    ) -> None:
        from pydantic import PydanticUserError, validate_call

        name = name or getattr(function, "__name__", "")
        if not inspect.isroutine(function) or not name.isidentifier():
            raise ArgumentError("A tool is a function with a name. Define it with `def`, or give name=.")
        try:
            schema = _schema(function)
        except (PydanticUserError, NameError, ValueError):
            raise ArgumentError(
                f"A model cannot write the arguments of {name}. Give it keyword parameters of JSON types or "
                "pydantic models, and let it reach other objects as globals."
            ) from None
        self._function = validate_call(function)
        self.tool = Tool(server, name, inspect.getdoc(function) or "", schema, read_only)
        self.approve, self.asks_each_time, self._on_cancel = approve, asks_each_time, on_cancel

    def bound(self) -> Callable[[dict[str, Any]], Any]:
        """An awaitable form of the function that runs where the present caller waits."""
        relay = for_caller(self._function, slow=True)

        async def call(arguments: dict[str, Any]) -> ToolResult:
            try:
                return _as_result(await relay(**arguments))
            except DirtError as error:
                return ToolResult.of_text(str(error), is_error=True)
            except Exception as error:  # the model may do better with other arguments
                return ToolResult.of_text(f"{type(error).__name__}: {error}", is_error=True)
            except CancelledError:
                if self._on_cancel:
                    self._on_cancel()
                raise

        return call


def _schema(function: Callable[..., Any]) -> dict[str, Any]:
    from pydantic import TypeAdapter

    schema = TypeAdapter[Any](function).json_schema()  # type: ignore[arg-type]
    if schema.get("type") != "object":
        raise ValueError("it has positional-only parameters")
    return schema


def _as_result(value: Any) -> ToolResult:
    from pydantic_core import to_jsonable_python

    if isinstance(value, ToolResult):
        return value
    if isinstance(value, str):
        return ToolResult.of_text(value)
    return ToolResult.of_text(json.dumps(to_jsonable_python(value, fallback=_plain), ensure_ascii=False))


def _plain(value: Any) -> Any:
    is_numpy_scalar = getattr(value, "shape", None) == ()
    return value.item() if is_numpy_scalar else describe(value)
