"""A settings file that knows the line of each key: JSON with comments, TOML or YAML."""

import json
import re
import tomllib
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from dirt_kernel.errors import ConfigError

MAX_FILE_BYTES = 5_000_000
_DEEPEST_KEY_LOCATED = 4

# An unclosed string or comment matches too, or each later opening would scan to the end again.
_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*[\s\S]*?\*/|(/\*[\s\S]*)|\xa0")
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[}}\]])")
_KEY_OR_BRACKET = re.compile(rf"({_STRING})(\s*+:)?|[{{}}\[\]]")
_TOML_SECTION = re.compile(r"^[ \t]*\[+mcp_servers\b", re.MULTILINE)  # pasted into a file of any name
_HINTS = {
    "'": "JSON needs double quotes",
    "“": "JSON needs straight double quotes",
    "”": "JSON needs straight double quotes",
    "\\": "write a backslash twice, or use /",
    "```": "leave out the Markdown fence",
    "#": "a comment starts with //",
    "/*": "this comment is never closed",
    ":": "is a { missing before this key?",
    "True": "JSON spells it true",
    "False": "JSON spells it false",
    "None": "JSON spells it null",
}

KeyPath = tuple[str, ...]


class Document:
    """A parsed settings file. `value` is its content."""

    def __init__(self, path: Path) -> None:
        """Raises ConfigError if the file cannot be read or parsed."""
        self.path, self._text = path, read_text(path)
        suffix = ".toml" if _TOML_SECTION.search(self._text) else path.suffix.lower()
        parse = {".toml": self._parse_toml, ".yaml": self._parse_yaml, ".yml": self._parse_yaml}.get(suffix)
        self._is_json = parse is None
        try:
            self.value: Any = (parse or self._parse_json)()
        except (RecursionError, ValueError):
            raise ConfigError(f"{path}: a value is nested too deeply or is too long.") from None

    def problem(self, keys: KeyPath, text: str) -> str:
        """A message for the user: the file, the line and the key, and then `text`."""
        name = ".".join(key if key.isprintable() else repr(key) for key in keys)
        return f"{self.path}, line {self._line_of(keys)}: {name + ': ' if name else ''}{text}."

    def repeats(self, under: KeyPath) -> Iterator[str]:
        """A problem for each key that is given twice, of which JSON silently keeps the last."""
        for keys, lines in self._lines.items():
            if len(lines) > 1 and keys[: len(under)] == under and len(self._lines.get(keys[:-1], ())) < 2:
                yield self.problem(keys, f"also given on line {lines[0]}; the last one is used")

    def _parse_json(self) -> Any:
        self._text = _TRAILING_COMMA.sub(_blank, _COMMENT.sub(_blank, self._text))
        try:
            return json.loads(self._text) if self._text.strip() else {}
        except json.JSONDecodeError as error:
            hint = next((_HINTS[sign] for sign in _HINTS if self._text.startswith(sign, error.pos)), None)
            cause = error.msg.removesuffix(" at").removesuffix(" starting") + (f" ({hint})" if hint else "")
            raise ConfigError(f"{self.path}, line {error.lineno}, column {error.colno}: {cause}.") from None

    def _parse_toml(self) -> Any:
        try:
            return tomllib.loads(self._text)
        except tomllib.TOMLDecodeError as error:
            raise ConfigError(f"{self.path} is not valid TOML: {error}.") from None

    def _parse_yaml(self) -> Any:
        import yaml

        try:
            return yaml.safe_load(self._text) or {}
        except yaml.YAMLError as error:  # whose own text quotes the line, which may hold a secret
            mark = getattr(error, "problem_mark", None)
            place = f", line {mark.line + 1}, column {mark.column + 1}" if mark else ""
            raise ConfigError(f"{self.path}{place}: this is not valid YAML.") from None

    def _line_of(self, keys: KeyPath) -> int:
        if self._is_json:
            nearest = (keys[:length] for length in range(len(keys), 0, -1))
            return next((self._lines[found][-1] for found in nearest if found in self._lines), 1)
        position = 0  # those parsers keep no places, so each key is sought after the one before
        for key in keys:
            if found := re.compile(rf"(?<![\w-]){re.escape(key)}(?![\w-])").search(self._text, position):
                position = found.end()
        return self._text.count("\n", 0, position) + 1

    @cached_property
    def _lines(self) -> dict[KeyPath, list[int]]:
        lines: dict[KeyPath, list[int]] = {}
        open_keys: list[str | None] = []  # None within an array
        line, counted = 1, 0
        for token in _KEY_OR_BRACKET.finditer(self._text if self._is_json else ""):
            if token[0] in "{[":
                open_keys.append(None)
            elif token[0] in "}]":
                open_keys.pop()
            elif token[2] and len(open_keys) <= _DEEPEST_KEY_LOCATED:
                line += self._text.count("\n", counted, token.start())
                counted = token.start()
                open_keys[-1] = json.loads(token[1])
                if None not in open_keys:
                    lines.setdefault(tuple(map(str, open_keys)), []).append(line)
        return lines


def read_text(path: Path) -> str:
    """The text of a settings file. Raises ConfigError."""
    try:
        if not path.is_file():
            raise ConfigError(f"{path} is not a file." if path.exists() else f"{path} does not exist.")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ConfigError(f"{path} is larger than the {MAX_FILE_BYTES // 10**6} MB that a config may be.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.") from None


def _blank(match: re.Match[str]) -> str:
    """A comment or trailing comma as spaces, so that lines and columns stay where they were."""
    return match[0] if match.lastindex else re.sub(r"[^\n]", " ", match[0])
