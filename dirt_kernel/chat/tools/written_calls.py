"""Tool calls that a model wrote into its text, and telling them from calls that it only talks about.

Text counts as a call when nothing follows it, and what precedes it is nothing, or announces it.
"""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

MAX_CALL_CHARS = 100_000
_MOST_STARTS_TRIED = 50
_CHARS_TO_DECIDE = 60  # after this many, text that has not begun like a call is let through

_NAME_KEYS = ("name", "tool_name", "tool", "function", "action")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input", "action_input")
_TAG = r"</?(?:tool_calls?|function_calls?)>|<\|(?:python_tag|tool_call)\|>|\[TOOL_CALLS\]"
_FENCE = r"```(?:json|tool_call|tool_code|xml|python)?"
_KEY = "|".join((*_NAME_KEYS, *_ARGUMENT_KEYS, "server_name", "type"))
_START = re.compile(rf"""(?:{_FENCE}\s*)?(?:{_TAG}|<function=|\[?\s{{0,9}}\{{\s*["']?(?:{_KEY})["']?\s*:)""")
_WRAPPING = re.compile(rf"(?:{_TAG}|{_FENCE}|[\s,;])*")
_XML_CALL = re.compile(r"<function=([\w.-]+)>(.*?)</function>", re.DOTALL)
_XML_PARAMETER = re.compile(r"<parameter=([\w.-]+)>\n?(.*?)\n?</parameter>", re.DOTALL)
_STRING_OR_BRACKET = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|[][{}]""", re.DOTALL)
_ANNOUNCES = re.compile(r"\b(let me|let's|I(?:'ll| will| need to| am going to|'m going to)|calling)\b", re.I)
_EXPLAINS = re.compile(
    r"\b(example|instance|e\.g|would|could|you (?:can|should|may|might|need)|looks?(?: something)? like"
    r"|such as|format|syntax|says?|said|contains?|quot\w+|returned|not|never|won't|show)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class WrittenCall:
    """A call before any checking: the name may be wrong, and the arguments may be anything."""

    name: str
    arguments: Any
    is_certain: bool = field(default=True, compare=False)  # if not, it is a call only if it names a tool

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, "arguments": self.arguments}


def calls_in(text: str) -> tuple[str, list[WrittenCall]]:
    """Split a reply into its prose and the calls that end it."""
    if len(text) <= MAX_CALL_CHARS:
        if call := _python_call(text):
            return "", [call]
        for start in _starts(text):
            prose = text[: start.start()]
            calls, end = _read_calls(text, start.start())
            if calls and end == len(text) and _leads_to_call(prose, tagged=start[0][0] == "<"):
                return prose, calls
    return text, []


def stands_in(call: WrittenCall, text: str) -> bool:
    """Whether a tool's result spells out this call, perhaps inside a JSON string."""
    unescaped = text.replace('\\"', '"').replace("\\n", "\n")
    for variant in {text, unescaped}:
        if any(call in _read_calls(variant, start.start())[0] for start in _START.finditer(variant)):
            return True
        spelt_as_python = re.finditer(rf"{re.escape(call.name)}\([^()\n]*\)", variant)
        if any(_python_call(found[0]) == call for found in spelt_as_python):
            return True
    return False


def safe_to_show(text: str, shown: int, names: Iterable[str]) -> int:
    """How much of a reply that is still streaming cannot turn out to be part of a call."""
    opening = text[:200].lstrip().removeprefix("```python").removeprefix("```tool_code").lstrip()
    if not shown and any(f"{name}(".startswith(opening[: len(name) + 1]) for name in names):
        return 0
    for opener in re.compile(r"[`<\[{]").finditer(text, shown):
        if len(text) - opener.start() < _CHARS_TO_DECIDE or _START.match(text, opener.start()):
            return opener.start()
    return len(text)


def loose_json(text: str) -> Any:
    """JSON, also with single quotes, bare keys, trailing commas or Python's constants."""
    import json5

    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        strict_fault = error
    for parse in (lambda source: _literal(_expression(source)), json5.loads):
        with suppress(ValueError, RecursionError):
            return parse(text)
    raise ValueError(f"not JSON: {strict_fault}")


def bracket_end(text: str, start: int) -> int | None:
    """Where the bracket at `start` closes, minding those inside strings."""
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(text, start):
        depth += {"[": 1, "{": 1, "]": -1, "}": -1}.get(token[0], 0)
        if depth == 0:
            return token.end()
    return None


def _starts(text: str) -> Iterator[re.Match[str]]:
    return (start for _, start in zip(range(_MOST_STARTS_TRIED), _START.finditer(text), strict=False))


def _leads_to_call(prose: str, *, tagged: bool) -> bool:
    if not prose.strip():
        return True
    if prose.count("`") % 2 or prose.rstrip(" ").endswith(('"', "\n>")):
        return False
    last_sentence = re.split(r"(?<=[.!?])\s+(?=[A-Z])|\n\n", prose.strip())[-1]
    return not _EXPLAINS.search(last_sentence) and (tagged or bool(_ANNOUNCES.search(last_sentence)))


def _read_calls(text: str, position: int) -> tuple[list[WrittenCall], int]:
    """The calls that follow one another from `position`, and where they end."""
    calls: list[WrittenCall] = []
    while True:
        wrapping = _WRAPPING.match(text, position)
        position = wrapping.end() if wrapping else position
        if xml := _XML_CALL.match(text, position):
            calls.append(WrittenCall(xml[1], dict(_XML_PARAMETER.findall(xml[2])) or _json_or_text(xml[2])))
            position = xml.end()
        elif text.startswith(("{", "["), position) and (end := bracket_end(text, position)):
            value = _json_or_text(text[position:end])
            found = [_json_call(item) for item in (value if isinstance(value, list) else [value])]
            if not all(found):
                return calls, position
            calls += filter(None, found)
            position = end
        else:
            return calls, position


def _json_call(value: Any) -> WrittenCall | None:
    if not isinstance(value, dict):
        return None
    if isinstance(value.get("function"), dict):
        value = value["function"]
    if "server_name" in value and "tool_name" in value:
        return WrittenCall("call_mcp_tool", value)
    name = next((value[key] for key in _NAME_KEYS if isinstance(value.get(key), str)), None)
    arguments: Any = next((value[key] for key in _ARGUMENT_KEYS if key in value), {})
    is_a_record = value.keys() - {*_NAME_KEYS, *_ARGUMENT_KEYS, "id", "type"}
    return WrittenCall(name, arguments, "arguments" in value) if name and not is_a_record else None


def _python_call(text: str) -> WrittenCall | None:
    try:
        node = _expression(re.sub(rf"^{_FENCE}|```$", "", text.strip()).strip())
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and not node.args:
            arguments = {word.arg: _literal(word.value) for word in node.keywords}
            return WrittenCall(node.func.id, arguments, is_certain=False)
    except ValueError:
        pass
    return None


def _json_or_text(text: str) -> Any:
    try:
        return loose_json(text.strip() or "{}")
    except ValueError:
        return text


def _expression(source: str) -> ast.expr:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source, mode="eval").body
    except (SyntaxError, MemoryError, RecursionError) as error:
        raise ValueError(error) from None


def _literal(node: ast.expr) -> Any:
    try:
        return json.loads(json.dumps(ast.literal_eval(node)))  # tuples become lists; sets and bytes fail
    except TypeError as error:
        raise ValueError(error) from None
