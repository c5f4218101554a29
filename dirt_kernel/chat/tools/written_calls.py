"""A tool call as a model wrote it, and the loose JSON that models and people write."""

import ast
import json
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

_STRING_OR_BRACKET = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|[][{}]""", re.DOTALL)
_DEPTH_CHANGE = {**dict.fromkeys("([{", 1), **dict.fromkeys(")]}", -1)}
_JSON_CONSTANTS = {"true": True, "false": False, "null": None}


@dataclass(frozen=True)
class WrittenCall:
    """A call before any checking: the name may be wrong, and the arguments may be anything."""

    name: str
    arguments: Any
    is_certain: bool = field(default=True, compare=False)  # if not, it is a call only if it names a tool

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, "arguments": self.arguments}


def loose_json(text: str) -> Any:
    """Parse JSON that may have single quotes, bare keys, trailing commas or Python's constants."""
    import json5

    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        strict_fault = error
    for parse in (lambda source: literal(expression(source)), json5.loads):
        with suppress(ValueError, RecursionError):
            return parse(text)
    raise ValueError(f"not JSON: {strict_fault}")


def bracket_end(text: str, start: int, tokens: re.Pattern[str] = _STRING_OR_BRACKET) -> int | None:
    """Where the bracket at `start` closes. `tokens` matches brackets, and the strings that may hide one."""
    depth = 0
    for token in tokens.finditer(text, start):
        depth += _DEPTH_CHANGE.get(token[0], 0)
        if depth == 0:
            return token.end()
    return None


def expression(source: str) -> ast.expr:
    """Parse a Python expression. Raises ValueError if it is none."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source, mode="eval").body
    except (SyntaxError, MemoryError, RecursionError) as error:
        raise ValueError(error) from None


def literal(node: ast.expr) -> Any:
    """The JSON value of a Python literal, which may hold JSON's constants. Raises ValueError for others."""
    try:
        value = ast.literal_eval(_WithJsonConstants().visit(node))
        return json.loads(json.dumps(value))  # tuples become lists; sets and bytes fail
    except (TypeError, RecursionError) as error:
        raise ValueError(error) from None


class _WithJsonConstants(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(_JSON_CONSTANTS[node.id]) if node.id in _JSON_CONSTANTS else node
