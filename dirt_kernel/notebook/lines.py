"""Splitting a magic's line into words, and writing the line that makes a call."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from dirt_kernel.chat.tools.written_calls import bracket_end

_KEY = re.compile(r"[\N{EN DASH}\N{EM DASH}]?[\w.-]+=")
# A quote counts only around a whole value, so an apostrophe needs no care. Backslashes stay, for the
# sake of Windows paths and regular expressions, except before the closing kind of quote.
_QUOTED = re.compile(r"""(["'])((?>\\\1|.)*?)\1(?!\S)|[“‘](.*?)[”’](?!\S)""", re.DOTALL)  # noqa: RUF001
_WINDOWS_PATH = r"(?:[A-Za-z]:|\.\.?|~|\\)\\"  # how one starts
# A folder may end in a backslash, which escapes nothing. No path holds a double quote.
_QUOTED_FOLDER = re.compile(rf"""(["'])({_WINDOWS_PATH}(?:(?!\1).)*(?<=\\))\1(?!\S)""")
_ENDS_IN_BACKSLASH = re.compile(r"""(["'])(.*?\\)\1(?!\S)""", re.DOTALL)
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_QUOTED_THEN_COMMA = re.compile(r"""(["'])((?:(?!\1)[^\\])*)\1,(?!\S)""")  # a="x", b=1, as in Python
_PLAIN = re.compile(r"[^\s{\[]*")
_WORD_START = re.compile(r"\S")
_NEEDS_NO_QUOTES = re.compile(r"\w[\w.:/@+-]*")


class Word(NamedTuple):
    """One word of a magic's line, without its quotes.

    `key` is the `name=` before the value, if there is one. `start` and `end` are places in the line.
    """

    key: str
    value: str
    quoted: bool
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.key + self.value


def words(line: str) -> Iterator[Word]:
    """The words of a line. Spaces separate them, except within quotes and brackets."""
    end = 0
    while first := _WORD_START.search(line, end):
        key = found[0] if (found := _KEY.match(line, first.start())) else ""
        start = first.start() + len(key)
        forms = [_QUOTED_FOLDER, *([_QUOTED_THEN_COMMA] if key else []), _QUOTED, _ENDS_IN_BACKSLASH]
        if quoted := next(filter(None, (form.match(line, start) for form in forms)), None):
            quote, end = quoted[1], quoted.end()
            value = quoted[2].replace(f"\\{quote}", quote) if quote else quoted[3]
        else:
            end = _plain_end(line, start)
            value = line[start:end]
        yield Word(key, value, bool(quoted), first.start(), end)


def _plain_end(line: str, position: int) -> int:
    while True:
        plain = _PLAIN.match(line, position)
        position = plain.end() if plain else position
        if not line.startswith(("{", "["), position):
            return position
        position = bracket_end(line, position) or position + 1


def with_paths_escaped(text: str) -> str:
    """The JSON text with backslashes doubled in Windows paths that were pasted with single ones."""

    def escaped(string: re.Match[str]) -> str:
        if re.match(f'"{_WINDOWS_PATH}', string[0]):
            try:
                json.loads(string[0])
            except ValueError:
                return json.dumps(string[0][1:-1], ensure_ascii=False)
        return string[0]

    return _STRING.sub(escaped, text)


def as_word(text: str) -> str:
    """The text as one word of a line: in quotes, if it holds a space."""
    return '"{}"'.format(text.replace('"', '\\"')) if re.search(r"\s", text) else text


def tool_line(verb: str, server: str, tool: str) -> str:
    """The `%mcp` line that applies a verb to a tool."""
    names = (name if _NEEDS_NO_QUOTES.fullmatch(name) else f'"{name}"' for name in (server, tool))
    return " ".join(["%mcp", verb, *names])


def call_line(server: str, tool: str, arguments: Mapping[str, Any]) -> str:
    """The `%mcp call` line that sends exactly these arguments, whatever variables the notebook has."""
    start = tool_line("call", server, tool)
    pairs = [_pair(key, value) for key, value in arguments.items()]
    if all(pairs):
        return " ".join([start, *filter(None, pairs)])
    return " ".join([start, "--args", _inert_json(arguments)])


def _pair(key: str, value: Any) -> str | None:
    if not re.fullmatch(r"\w[\w.-]*", key):
        return None
    if isinstance(value, str):
        return f'{key}="{value}"' if value.isprintable() and not re.search(r'["\\${]', value) else None
    return f"{key}={json.dumps(value)}" if isinstance(value, int | float) else None


def _inert_json(data: Any) -> str:
    """JSON with `$` and `{` escaped in its strings, so that no variable is expanded in them."""

    def inert(string: re.Match[str]) -> str:
        return "".join(c if c.isprintable() and c not in "${" else _escaped(c) for c in string[0])

    return _STRING.sub(inert, json.dumps(data, ensure_ascii=False))


def _escaped(char: str) -> str:
    return f"\\u{ord(char):04x}" if char.isascii() else json.dumps(char)[1:-1]
