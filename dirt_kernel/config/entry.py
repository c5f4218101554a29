"""One server's entry, as this and other MCP clients write it, to a ServerConfig."""

import json
import os
import re
import sys
from collections import ChainMap
from collections.abc import Callable, Iterator
from dataclasses import replace
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from dirt_kernel import platforms
from dirt_kernel.config.expansion import Expander
from dirt_kernel.config.server import ServerConfig

_ALIASES = {"serverUrl": "url", "httpUrl": "url", "transport": "type", "transportType": "type"}
_TRANSPORTS = {"stdio": "stdio", "local": "stdio", "sse": "sse"} | dict.fromkeys(
    ("http", "streamablehttp", "httpstream", "streamable", "remote"), "http"
)
# Ignoring these in silence would run a server differently from how its entry reads.
_NOT_SUPPORTED = {
    "envFile": 'is not read. Name each variable under "env"',
    "enabled": 'is not read. Use "disabled"',
    "disabledTools": 'is not read. List the tools to offer under "tools"',
    "excludeTools": 'is not read. List the tools to offer under "tools"',
    "includeTools": 'is not read. List the tools to offer under "tools"',
}
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_EATEN_BACKSLASH = re.compile(r"(?<![^\s=])(?:[A-Za-z]:|\.\.?|~)[\b\f\n\r\t]\w")  # as in "C:\temp"


class EntryError(ValueError):
    """A fault under `keys`. Its text never quotes a value, which may be a secret."""

    def __init__(self, text: str, *keys: str) -> None:
        super().__init__(text)
        self.keys = keys


def _string(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("must be a string")
    if re.search(r"[\0\ud800-\udfff]", value):
        raise ValueError("holds a character that cannot be passed to a program")
    if platforms.WINDOWS and _EATEN_BACKSLASH.search(value):
        raise ValueError("has a backslash that JSON reads as an escape. Write it twice, or use /")
    return value


def _scalar(value: Any) -> str:
    """People write `"PORT": 3000` and `"DEBUG": true`."""
    if isinstance(value, int | float):
        return json.dumps(value)
    return _string(value)


def _strings(value: Any) -> list[str]:
    if not isinstance(value, list) or not all(isinstance(item, str | int | float) for item in value):
        raise ValueError('must be a list of strings, like ["a", "b"]')
    return [_scalar(item) for item in value]


def _mapping(value: Any, check: Callable[[Any], Any] = _scalar) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError('must be an object, like {"NAME": "value"}')
    checked = {}
    for name, item in value.items():
        try:
            if not name or "=" in _string(name):
                raise ValueError("is not a valid name")
            if item is not None:
                checked[name] = check(item)
        except ValueError as error:
            raise EntryError(str(error), name) from None
    return checked


def _switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("must be true or false, without quotes")
    return value


def _seconds(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < sys.float_info.max:
        raise ValueError("must be a number of seconds above 0, without quotes")
    return value


def _approval(value: Any) -> Any:
    if value not in ("always", "ask", "never"):
        raise ValueError('must be "always", "ask" or "never"')
    return value


def _transport(value: Any) -> str:
    if transport := _TRANSPORTS.get(re.sub(r"[-_ ]", "", _string(value).lower())):
        return transport
    raise ValueError('must be "stdio", "http" or "sse"')


def _folders(value: Any) -> list[str]:
    return _strings([value] if isinstance(value, str) else value)


def _tool_names(value: Any) -> list[str] | None:
    names = _strings(value)
    return None if not names or "*" in names else names


_CHECKS: dict[str, Callable[[Any], Any]] = {
    "command": lambda value: _string(value).strip() or None,
    "args": _strings,
    "env": _mapping,
    "cwd": lambda value: _string(value) or None,
    "url": lambda value: _string(value).strip() or None,
    "type": _transport,
    "headers": _mapping,
    "node_modules_path": lambda value: _string(value) or None,
    "roots": _folders,
    "tools": _tool_names,
    "approve": lambda value: _mapping(value, _approval) if isinstance(value, dict) else _approval(value),
    "timeout": _seconds,
    "start_timeout": _seconds,
    "disabled": _switch,
    "inherit_env": _switch,
}


def parse(name: str, entry: Any, source: str) -> ServerConfig:
    """The entry as written: checked, with nothing expanded. Raises EntryError."""
    if not name.strip() or not name.isprintable():
        raise EntryError("a server's name must be printable text")
    if not isinstance(entry, dict):
        raise EntryError('must be an object with a "command" or a "url"')
    settings = {}
    for written_key, value in entry.items():
        key = _ALIASES.get(written_key, written_key)
        if key in _CHECKS and value is not None:
            try:
                settings[key] = _CHECKS[key](value)
            except ValueError as error:
                raise EntryError(str(error), written_key, *getattr(error, "keys", ())) from None
    server = ServerConfig(name, source=source, **settings)
    if server.disabled and not (server.command or server.url):
        return server  # switches off a server of that name from an earlier source
    if server.command and server.url:
        raise EntryError('give either "command" or "url", not both', "url")
    if server.url:
        if settings.get("type") == "stdio":
            raise EntryError('"stdio" needs a "command", not a "url"', "type")
        guess = "sse" if server.url.partition("?")[0].rstrip("/").endswith("/sse") else "http"
        return replace(server, type=settings.get("type", guess))
    if not server.command:
        raise EntryError('needs a "command" or a "url"')
    if server.type != "stdio":
        raise EntryError(f'"{server.type}" needs a "url", not a "command"', "type")
    return _with_command_split(server, server.command)


def _with_command_split(server: ServerConfig, command: str) -> ServerConfig:
    """`npx -y thing` and `"/My Tools/run" -v` are command lines. `/My Tools/run` is a path."""
    if not re.match(r'[\w.-]+\s|"[^"]', command):
        return server
    try:
        program, *words = platforms.split_command(command)
    except ValueError:
        raise EntryError("has a quote that is never closed", "command") from None
    return replace(server, command=program, args=[*words, *server.args])


def doubts(entry: Any) -> Iterator[EntryError]:
    """Keys that are ignored although they look as if they mattered. Other clients' own keys pass."""
    for key in entry if isinstance(entry, dict) else ():
        if key in _NOT_SUPPORTED:
            if bool(entry[key]) != (key == "enabled"):  # it asks for something other than the default
                yield EntryError(_NOT_SUPPORTED[key], key)
        elif key not in _CHECKS and key not in _ALIASES and (nearest := _nearest_key(key)):
            yield EntryError(f'is not a setting; the nearest is "{nearest}"', key)


def misspelt(entry: dict[str, Any]) -> set[str]:
    """The settings that an entry lacks, while it has a key that looks like them."""
    unknown = entry.keys() - _CHECKS.keys() - _ALIASES.keys() - _NOT_SUPPORTED.keys()
    return set(filter(None, map(_nearest_key, unknown))) - {_ALIASES.get(key, key) for key in entry}


@lru_cache
def _nearest_key(key: str) -> str | None:
    if key.startswith(("_", "/", "$", "auto")):  # comments, and other clients' autoApprove
        return None
    longer = {"environment": "env", "arguments": "args", "cmd": "command"}
    return longer.get(key) or next(iter(get_close_matches(key.lower(), _CHECKS, n=1, cutoff=0.65)), None)


def resolve(server: ServerConfig, project: Path, start: Path | None = None) -> ServerConfig:
    """The entry with its variables expanded, and its folders found from `start` or the project.

    Raises EntryError.
    """
    if server.disabled:
        return server
    expander, base = Expander(project, os.environ), start or project

    def expand(text: str, *keys: str) -> str:
        try:
            return expander.expand(text)
        except ValueError as error:
            raise EntryError(str(error), *keys) from None

    def folder(text: str | None, key: str) -> str | None:
        return text and str(base / expand(text, key))

    def root(text: str) -> str:
        if not (expanded := expand(text, "roots")).strip():  # which would mean the whole project
            raise EntryError("has an empty entry", "roots")
        return str(base / expanded)

    env = {name: expand(value, "env", name) for name, value in server.env.items()}
    expander.variables = ChainMap(env, os.environ)  # arguments and headers often name the entry's own env
    resolved = replace(
        server,
        command=server.command and expand(server.command, "command"),
        args=[expand(argument, "args") for argument in server.args],
        env=env,
        cwd=folder(server.cwd, "cwd"),
        url=server.url and expand(server.url, "url"),
        headers={name: expand(value, "headers", name).strip() for name, value in server.headers.items()},
        node_modules_path=folder(server.node_modules_path, "node_modules_path"),
        roots=server.roots and [*map(root, server.roots)],
    )
    _check_expanded(resolved)
    return replace(resolved, expanded_secrets=frozenset(expander.secrets))


def _check_expanded(server: ServerConfig) -> None:
    if server.command == "":
        raise EntryError("is empty once its variables are filled in", "command")
    if server.url is not None and not _is_web_address(server.url):
        raise EntryError("must be an address that starts with http:// or https://", "url")
    for name, value in server.headers.items():
        if not (_HEADER_NAME.fullmatch(name) and value.isascii() and value.isprintable()):
            raise EntryError("a header must be one line of ASCII text", "headers", name)


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
