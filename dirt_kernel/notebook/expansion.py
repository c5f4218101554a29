"""`$name` and `{expr}` in a magic's line.

IPython's own expansion mangles LaTeX and JSON, and runs before the line is split, so that a value with a
space or a quote falls apart. Here only what names the user's own variables is touched.
"""

import ast
import builtins
import json
import os
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from numbers import Number
from typing import Any, NamedTuple

from dirt_kernel.errors import ArgumentError

_NAME = r"[^\W\d]\w*"
_REFERENCE = rf"\$(?P<dotted>{_NAME}(?:\.{_NAME})*)|(?<!\$)\{{(?P<code>[^{{}}]+)\}}"
# Code spans, then mathematics. Dollars pair as in Pandoc: `$x^2$` is a formula, `$a and $b` is not.
VERBATIM = (
    r"```.*?```|`[^`\n]*`|\$\$.+?\$\$|\$(?=\S)[^$\n]*(?<=\S)\$(?!\w)|\\\(.*?\\\)|\\\[.*?\\\]"
    r"|(?:\\[A-Za-z]+\*?(?:\[[^][]*\])?|[\^_])(?:\{(?:[^{}]|\{[^{}]*\})*\})+"
)
_IN_WORDS = re.compile(_REFERENCE)
_IN_PROSE = re.compile(f"{VERBATIM}|{_REFERENCE}", re.DOTALL)
_JSON_STRING = re.compile(r'("(?:[^"\\]|\\.)*+")')
_FORMAT_SPEC = re.compile(r"(.+):([^\s:\]\)'\"]+)", re.DOTALL)


class _Found(NamedTuple):
    start: int
    end: int
    value: Any
    name: str | None  # if the reference is to a variable itself


class Scope:
    """The user's variables, as a magic's line sees them."""

    def __init__(self, variables: Mapping[str, Any]) -> None:
        self.variables = dict(variables)

    def value(self, word: str) -> Any:
        """The object itself if the word is one reference, else the word with its references written out."""
        found = list(self._references(word, _IN_WORDS))
        if len(found) == 1 and (found[0].start, found[0].end) == (0, len(word)):
            return found[0].value
        return _spliced(word, found, lambda reference: str(reference.value))

    def json_text(self, text: str) -> str:
        """JSON in which a value stays one value, whatever quotes it holds."""
        parts = _JSON_STRING.split(text)
        for position, part in enumerate(parts):
            write = _inside_string if position % 2 else _as_json
            parts[position] = _spliced(part, list(self._references(part, _IN_WORDS)), write)
        return "".join(parts)

    def prose(self, text: str) -> str:
        return _spliced(text, list(self._references(text, _IN_PROSE)), lambda reference: str(reference.value))

    def question(self, text: str) -> str:
        """Like `prose`, but a variable that is more than text or a number becomes `@name`."""

        def write(reference: _Found) -> str:
            is_plain = isinstance(reference.value, str | Number | os.PathLike | None)
            return str(reference.value) if is_plain or not reference.name else f"@{reference.name}"

        return _spliced(text, list(self._references(text, _IN_PROSE)), write)

    def _references(self, text: str, pattern: re.Pattern[str]) -> Iterator[_Found]:
        for match in pattern.finditer(text):
            if match["dotted"]:
                yield from self._variable(match["dotted"], match.start())
            elif match["code"]:
                yield from self._expression(match["code"].strip(), *match.span())

    def _variable(self, dotted: str, start: int) -> Iterator[_Found]:
        name, *attributes = dotted.split(".")
        if name not in self.variables:
            return
        value, used = self.variables[name], name
        for attribute in attributes:  # `$run.name` is an attribute; `$stem.json` and `$name.title` are not
            if not hasattr(value, attribute) or callable(getattr(value, attribute)):
                break
            value, used = getattr(value, attribute), f"{used}.{attribute}"
        yield _Found(start, start + 1 + len(used), value, name if used == name else None)

    def _expression(self, code: str, start: int, end: int) -> Iterator[_Found]:
        tree, spec = self._parsed(code), None
        if tree is None and (parts := _FORMAT_SPEC.fullmatch(code)):
            tree, spec = self._parsed(parts[1]), parts[2]
        if tree is None:
            return
        try:
            value = eval(compile(tree, "<magic>", "eval"), dict(self.variables))
            value = format(value, spec) if spec else value
        except Exception as error:
            raise ArgumentError(f"{{{code}}} failed with {type(error).__name__}: {error}") from None
        yield _Found(start, end, value, code if code in self.variables else None)

    def _parsed(self, code: str) -> ast.Expression | None:
        """None for what reads as a set, a count or JSON, or has a name that the user has not defined."""
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(code, mode="eval")
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None
        if isinstance(tree.body, ast.Name):
            return tree if tree.body.id in self.variables else None  # `{id}` in a route is not Python's id
        if isinstance(tree.body, ast.Constant | ast.Tuple | ast.List | ast.UnaryOp):
            return None
        names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
        free = {name.id for name in names} - {name.id for name in names if isinstance(name.ctx, ast.Store)}
        return tree if all(name in self.variables or hasattr(builtins, name) for name in free) else None


def jsonable(value: Any) -> Any:
    """A Python value as JSON data: paths, dates, pydantic models, and NumPy's and pandas's values too."""
    from pydantic_core import to_jsonable_python

    def plain(other: Any) -> Any:
        if isinstance(other, os.PathLike):
            return os.fspath(other)
        if hasattr(other, "tolist"):
            return other.tolist()
        raise ArgumentError(f"A {type(other).__name__} cannot be sent as JSON. Give a list, a dict or text.")

    return to_jsonable_python(value, fallback=plain)


def _as_json(reference: _Found) -> str:
    return json.dumps(jsonable(reference.value))


def _inside_string(reference: _Found) -> str:
    return json.dumps(str(reference.value))[1:-1]


def _spliced(text: str, found: list[_Found], write: Callable[[_Found], str]) -> str:
    parts, position = [], 0
    for reference in found:
        parts += [text[position : reference.start], write(reference)]
        position = reference.end
    return "".join([*parts, text[position:]])
