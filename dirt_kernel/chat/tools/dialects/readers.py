"""Readers for the forms in which models write a call's name and arguments.

A reader takes a text and a position. It gives the calls that are spelt there and where they end, or None.
"""

import ast
import json
import re
from collections.abc import Callable
from typing import Any

from dirt_kernel.chat.tools.written_calls import WrittenCall, bracket_end, expression, literal, loose_json

Reading = tuple[list[WrittenCall], int] | None
Reader = Callable[[str, int], Reading]

NAME = r"(?P<name>[\w./-]++)"
NAME_KEYS = ("name", "tool_name", "tool", "function", "action")
ARGUMENT_KEYS = ("arguments", "parameters", "args", "input", "action_input")
WRAPPER_KEYS = ("function", "function_call", "tool_call", "tool_calls")

_PYTHON_HEAD = re.compile(rf"[\s,]*+{NAME}(?=\()")
_PYTHON_TOKEN = re.compile(r"""("{3}|'{3}|["'])(?:\\.|(?!\1)[^\\])*+\1|[()]""", re.DOTALL)
_LIST_END = re.compile(r"[\s,]*+\]")
_GEMMA_HEAD = re.compile(rf"call:{NAME}(?=\{{)")
_GEMMA_STRING = r"""(?P<quote><\|"\|>|<escape>)(?P<text>.*?)(?P=quote)"""
_GEMMA_TOKEN = re.compile(rf"{_GEMMA_STRING}|[{{}}]", re.DOTALL)
_GEMMA_STRING_OR_KEY = re.compile(rf"{_GEMMA_STRING}|(?<=[{{,])\s*+(?P<key>[\w.$-]++)(?=:)", re.DOTALL)


def json_objects(text: str, position: int) -> Reading:
    """Read `{"name": "f", "arguments": {"a": 1}}`, or a list of such."""
    if not (found := _json_at(text, position)):
        return None
    value, end = found
    if isinstance(value, dict) and isinstance(value.get("tool_calls"), list):
        value = value["tool_calls"]
    calls = [_json_call(item) for item in (value if isinstance(value, list) else [value])]
    return (list(filter(None, calls)), end) if calls and all(calls) else None


def json_by_name(text: str, position: int) -> Reading:
    """Read `[{"f": {"a": 1}}]`."""
    value, end = _json_at(text, position) or (None, 0)
    if not value or not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        return None
    return [WrittenCall(*pair) for item in value for pair in item.items()], end


def json_after(head: str) -> Reader:
    """A reader for `head`, a pattern that holds `NAME`, followed by the arguments as JSON."""
    pattern = re.compile(rf"(?:{head})\s*+(?=\{{)")

    def read(text: str, position: int) -> Reading:
        if (named := pattern.match(text, position)) and (found := _json_at(text, named.end())):
            return [WrittenCall(named["name"], found[0])], found[1]
        return None

    return read


def elements(head: str, argument: str, tail: str) -> Reader:
    """A reader for XML-like calls, from patterns for the `NAME`, each `key` and `value`, and the end."""
    heads, pairs, tails = (re.compile(rf"\s*+(?:{part})", re.DOTALL) for part in (head, argument, tail))

    def read(text: str, position: int) -> Reading:
        if not (named := heads.match(text, position)):
            return None
        arguments, last = {}, named
        while pair := pairs.match(text, last.end()):
            arguments[pair["key"]], last = re.sub(r"\A\r?\n|\r?\n\Z", "", pair["value"]), pair
        end = tails.match(text, last.end())
        return ([WrittenCall(named["name"], arguments)], end.end()) if end else None

    return read


def python_calls(text: str, position: int) -> Reading:
    """Read `f(a=1)`, or a list of such."""
    is_list = text.startswith("[", position)
    calls, position = [], position + is_list
    while (head := _PYTHON_HEAD.match(text, position)) and (
        end := bracket_end(text, head.end(), _PYTHON_TOKEN)
    ):
        if (arguments := _keywords(text[head.end() : end])) is None:
            return None
        calls.append(WrittenCall(head["name"].removesuffix(".call"), arguments, is_certain=False))
        position = end
    if is_list:
        return (calls, closed.end()) if calls and (closed := _LIST_END.match(text, position)) else None
    return (calls, position) if calls else None


def gemma_call(text: str, position: int) -> Reading:
    """Read `call:f{a:1,b:<|"|>text<|"|>}`."""
    if (head := _GEMMA_HEAD.match(text, position)) and (end := bracket_end(text, head.end(), _GEMMA_TOKEN)):
        quoted = _GEMMA_STRING_OR_KEY.sub(lambda m: json.dumps(m["key"] or m["text"]), text[head.end() : end])
        return [WrittenCall(head["name"], _json_or_text(quoted))], end
    return None


def _json_call(value: Any) -> WrittenCall | None:
    if not isinstance(value, dict):
        return None
    value = next((value[key] for key in WRAPPER_KEYS if isinstance(value.get(key), dict)), value)
    if "server_name" in value and "tool_name" in value:
        return WrittenCall("call_mcp_tool", value)
    name = next((value[key] for key in NAME_KEYS if isinstance(value.get(key), str)), None)
    arguments: Any = next((value[key] for key in ARGUMENT_KEYS if key in value), {})
    is_a_record = value.keys() - {*NAME_KEYS, *ARGUMENT_KEYS, "id", "tool_call_id", "type"}
    return WrittenCall(name, arguments, "arguments" in value) if name and not is_a_record else None


def _keywords(parenthesised: str) -> dict[str, Any] | None:
    try:
        node = expression(f"f{parenthesised}")
        if isinstance(node, ast.Call) and not node.args and all(word.arg for word in node.keywords):
            return {str(word.arg): literal(word.value) for word in node.keywords}
    except ValueError:
        pass
    return None


def _json_at(text: str, position: int) -> tuple[Any, int] | None:
    end = text.startswith(("{", "["), position) and bracket_end(text, position)
    return (_json_or_text(text[position:end]), end) if end else None


def _json_or_text(text: str) -> Any:
    try:
        return loose_json(text)
    except ValueError:
        return text
