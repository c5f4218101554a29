"""`bench.tools.SERVER.TOOL(...)`: tools as Python functions, with signatures and completion."""

import inspect
import keyword
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial, reduce
from operator import or_
from typing import Any, Generic, TypeVar

from dirt_kernel.chat.tools.schemas import Schema, self_contained, types_of
from dirt_kernel.errors import UnknownNameError
from dirt_kernel.servers.results import Tool, ToolResult

T = TypeVar("T")

_PYTHON_TYPES: dict[str, Any] = {
    "string": str,
    "integer": int,
    "number": float,
    "boolean": bool,
    "array": list,
    "object": dict,
    "null": type(None),
}


class Namespace(Generic[T]):
    """Named things as attributes. `space["a-b"]` reaches one by its exact name."""

    def __init__(self, kind: str, members: Callable[[], Mapping[str, Callable[[], T]]]) -> None:
        self._kind, self._members = kind, members

    def __getitem__(self, name: str) -> T:
        members = self._members()
        by_attribute = _by_identifier(members)
        if name not in members and name not in by_attribute:
            raise UnknownNameError.among(self._kind, name, by_attribute)
        return members[name if name in members else by_attribute[name]]()

    def __getattr__(self, name: str) -> T:
        if name.startswith("_"):  # IPython probes for many such names, which must not start a server
            raise AttributeError(name)
        try:
            return self[name]
        except UnknownNameError as error:
            raise AttributeError(str(error)) from None

    def __dir__(self) -> list[str]:
        return list(_by_identifier(self._members()))

    def __repr__(self) -> str:
        return f"<{self._kind}s: {', '.join(dir(self))}>"


def functions_of(
    tools: Callable[[], Iterable[Tool]], call: Callable[[str, str, dict[str, Any]], ToolResult]
) -> Namespace[Callable[..., ToolResult]]:
    return Namespace("tool", lambda: {tool.name: partial(_as_function, tool, call) for tool in tools()})


def _as_function(
    tool: Tool, call: Callable[[str, str, dict[str, Any]], ToolResult]
) -> Callable[..., ToolResult]:
    schema = self_contained(tool.input_schema)
    properties, required = schema["properties"], schema.get("required", [])
    keys = _by_identifier(sorted(properties, key=lambda key: key not in required))
    parameters = [_parameter(name, properties[key], key in required) for name, key in keys.items()]
    if not keys or schema.get("additionalProperties"):
        parameters.append(inspect.Parameter("_more", inspect.Parameter.VAR_KEYWORD))
    signature = inspect.Signature(parameters, return_annotation=ToolResult)

    def function(*values: Any, **named: Any) -> ToolResult:
        given = signature.bind(*values, **named).arguments
        more = given.pop("_more", {})
        return call(tool.server, tool.name, {keys[name]: value for name, value in given.items()} | more)

    described = (
        f"{name}: {text}" for name, key in keys.items() if (text := properties[key].get("description"))
    )
    function.__doc__ = "\n\n".join(filter(None, [tool.description, "\n".join(described)]))
    function.__name__ = function.__qualname__ = _identifier(tool.name)
    function.__signature__ = signature  # type: ignore[attr-defined]
    return function


def _parameter(name: str, schema: Schema, is_required: bool) -> inspect.Parameter:
    types = [_PYTHON_TYPES[kind] for kind in types_of(schema) if kind in _PYTHON_TYPES]
    return inspect.Parameter(
        name,
        inspect.Parameter.POSITIONAL_OR_KEYWORD,
        default=inspect.Parameter.empty if is_required else schema.get("default"),
        annotation=reduce(or_, types) if types else inspect.Parameter.empty,
    )


def _by_identifier(names: Iterable[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for name in names:
        identifier = _identifier(name)
        while identifier in found:
            identifier += "_"
        found[identifier] = name
    return found


def _identifier(name: str) -> str:
    word = "".join(char if f"_{char}".isidentifier() else "_" for char in name)
    word = word if re.match(r"[^\W\d_]", word) else f"x{word}"
    return f"{word}_" if keyword.iskeyword(word) else word
