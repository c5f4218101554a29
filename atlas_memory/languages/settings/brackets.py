"""Parsers for JSON and TOML that keep line numbers, which the standard library's would lose."""

import json
import re
from contextlib import suppress

from atlas_memory.languages.base import UnreadableError
from atlas_memory.languages.secrets import MASK
from atlas_memory.languages.settings.tree import MAX_DEPTH, BrokenError, Node

_GAP = re.compile(r"(?:\s++|(?:#|//)[^\n]*+|/\*.*?\*/)*+", re.DOTALL)  # JSON as editors extend it
_SHORT_STRING = r""""(?:\\.|[^"\\\n])*+"|'[^'\n]*+'"""
_STRING = re.compile(rf""""{{3}}(?:\\.|[^\\])*?"{{3,5}}|'{{3}}.*?'{{3,5}}|{_SHORT_STRING}""", re.DOTALL)
_BARE = re.compile(
    rf"[-+]?(?:\d[\w.:+-]*+(?: \d\d:[\w.:+-]*+)?|true|false|null|nan|inf(?:inity)?)|{MASK}", re.I
)
_KEY = re.compile(rf"{_SHORT_STRING}|[\w$-]++")

_OWN_FILE = re.compile(r'\s*\{\s*"format":\s*"dirt-|[^[]{0,100}"atlas_format"')


def parse_json(text: str, root: Node) -> None:
    if _OWN_FILE.match(text):  # A question in it would be the best match for itself.
        raise UnreadableError("a recording, conversation or exported graph is taken for data")
    cursor = _Cursor(text, ":")
    if cursor.take("["):
        raise UnreadableError("JSON that is a list is taken for data")
    if not cursor.at_end():
        cursor.value(root)
    if not cursor.at_end():
        if cursor.take("{"):
            raise UnreadableError("JSON with a record on each line is taken for data")
        raise BrokenError(cursor.line)


def parse_toml(text: str, root: Node) -> None:
    cursor, table = _Cursor(text, "="), root
    arrays: dict[str, int] = {}  # the last index in each array of tables
    while not cursor.at_end():
        if not cursor.take("["):
            cursor.pair(table, 0)
            continue
        line, is_array, name = cursor.line, cursor.take("["), ""
        *parents, last = cursor.key()
        for part in parents:
            name += f"{part}.{arrays[name + part]}." if name + part in arrays else f"{part}."
        name += last
        if is_array:
            arrays[name] = arrays.get(name, -1) + 1
            name += f".{arrays[name]}"
        cursor.expect("]]" if is_array else "]")
        table = root.add(name, line)


class _Cursor:
    """It always stands at a token, past spaces and comments."""

    def __init__(self, text: str, sign: str) -> None:
        self._text = text
        self._sign = sign
        self._position = 0
        self._ended = 1  # the line on which the last token did
        self.line = 1
        self._advance(0)

    def at_end(self) -> bool:
        return self._position == len(self._text)

    def take(self, token: str) -> bool:
        if found := self._text.startswith(token, self._position):
            self._advance(self._position + len(token))
        return found

    def expect(self, token: str) -> None:
        if not self.take(token):
            raise BrokenError(self.line)

    def key(self) -> list[str]:
        parts = [self._scalar(_KEY)]
        while self.take("."):
            parts.append(self._scalar(_KEY))
        return parts

    def pair(self, holder: Node, depth: int) -> None:
        line, key = self.line, self.key()
        self.expect(self._sign)
        self.value(holder.add(".".join(key), line), depth + 1)

    def value(self, node: Node, depth: int = 0) -> None:
        if depth > MAX_DEPTH:
            raise BrokenError(self.line, "too deeply nested")
        node.is_list = self.take("[")
        if node.is_list or self.take("{"):
            end = "]" if node.is_list else "}"
            while not self.take(end):
                if node.is_list:
                    self.value(node.add(None, self.line), depth + 1)
                else:
                    self.pair(node, depth)
                if not self.take(","):
                    self.expect(end)
                    break
        else:
            node.value = self._scalar(_STRING if self._text.startswith(('"', "'"), self._position) else _BARE)
        node.last = self._ended

    def _scalar(self, pattern: re.Pattern[str]) -> str:
        if not (found := pattern.match(self._text, self._position)):
            raise BrokenError(self.line)
        self._advance(found.end())
        text = found[0]
        if text.startswith(('"""', "'''")):
            return text[3:-3]
        if text.startswith('"') and "\\" in text:
            with suppress(ValueError):  # TOML has a few more escapes
                return str(json.loads(text)).encode(errors="replace").decode()
        return text[1:-1] if text.startswith(('"', "'")) else text

    def _advance(self, end: int) -> None:
        gap = _GAP.match(self._text, end)
        assert gap
        self._ended = self.line + self._text.count("\n", self._position, end)
        self.line, self._position = self._ended + gap[0].count("\n"), gap.end()
