"""Parsing one server's entry, as Dirt or another MCP client writes it, into a ServerConfig."""

import os
import re
from collections import ChainMap
from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches
from functools import lru_cache
from io import StringIO
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from dirt_kernel import platforms
from dirt_kernel.config.document import read_text
from dirt_kernel.config.expansion import Expander
from dirt_kernel.config.server import ServerConfig
from dirt_kernel.config.spellings import IGNORED, translated_settings
from dirt_kernel.config.values import CHECKS, EntryError
from dirt_kernel.errors import ConfigError

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def parse(name: str, entry: Any, source: str) -> ServerConfig:
    """The entry as a ServerConfig, checked but with no variable expanded. Raises EntryError."""
    if not name.strip() or not name.isprintable():
        raise EntryError("a server's name must be printable text")
    if not isinstance(entry, dict):
        raise EntryError('must be an object with a "command" or a "url"')
    settings = _checked(entry)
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


def _checked(entry: dict[str, Any]) -> dict[str, Any]:
    """The entry's values under Dirt's keys. Lists and objects that several spellings give are joined."""
    settings: dict[str, Any] = {}
    for written, key, value in translated_settings(entry):
        if key not in CHECKS or value is None:
            continue
        try:
            value, earlier = CHECKS[key](value), settings.get(key)
        except ValueError as error:
            raise EntryError(str(error), *written, *getattr(error, "keys", ())) from None
        if isinstance(earlier, dict):
            value = earlier | value
        elif isinstance(earlier, list):
            value = earlier + (value or [])
        settings[key] = value or earlier or value
    oauth = settings.get("oauth", {})
    is_complete = "client_id" in oauth and oauth.keys() & {"client_secret", "private_key"}
    if oauth.get("grant_type") == "client_credentials" and not is_complete:
        raise EntryError('needs a "client_id", and a "client_secret" or a "private_key"', "oauth")
    return settings


def _with_command_split(server: ServerConfig, command: str) -> ServerConfig:
    """Splits a command line such as `npx -y thing` into words. A path such as `/My Tools/run` stays."""
    if not re.match(r'[\w.-]+\s|"[^"]', command):
        return server
    try:
        program, *words = platforms.split_command(command)
    except ValueError:
        raise EntryError("has a quote that is never closed", "command") from None
    return replace(server, command=program, args=[*words, *server.args])


def warnings_about(entry: Any) -> Iterator[EntryError]:
    """A warning for each unknown key that looks like a misspelt setting."""
    for written, key, _ in translated_settings(entry) if isinstance(entry, dict) else ():
        if nearest := _nearest_key(key):
            yield EntryError(f'is not a setting; the nearest is "{nearest}"', *written)


def misspelt(entry: dict[str, Any]) -> set[str]:
    """The settings that an entry lacks, while it has a key that looks like them."""
    keys = {key for _, key, _ in translated_settings(entry)}
    return set(filter(None, map(_nearest_key, keys))) - keys


@lru_cache
def _nearest_key(key: str) -> str | None:
    """The setting that an unknown key may be a misspelling of."""
    if key in CHECKS or key in IGNORED or key.startswith(("_", "/", "$", "auto")):  # comments; autoApprove
        return None
    if key == "arguments":
        return "args"
    return next(iter(get_close_matches(key.lower(), CHECKS, n=1, cutoff=0.65)), None)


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

    env_file = folder(server.env_file, "env_file")
    env = {name: os.environ[name] for name in server.env_vars if name in os.environ}
    env |= _read_env_file(Path(env_file)) if env_file and os.path.lexists(env_file) else {}
    expander.variables = ChainMap(env, os.environ)
    env = env | {name: expand(value, "env", name) for name, value in server.env.items()}
    expander.variables = ChainMap(env, os.environ)  # arguments and headers often name the entry's own env
    resolved = replace(
        server,
        command=server.command and expand(server.command, "command"),
        args=[expand(argument, "args") for argument in server.args],
        env=env,
        env_file=env_file,
        oauth={k: expand(v, "oauth", k) if isinstance(v, str) else v for k, v in server.oauth.items()},
        cwd=folder(server.cwd, "cwd"),
        url=server.url and expand(server.url, "url"),
        headers={name: expand(value, "headers", name).strip() for name, value in server.headers.items()},
        node_modules_path=folder(server.node_modules_path, "node_modules_path"),
        roots=server.roots and [*map(root, server.roots)],
    )
    _check_expanded(resolved)
    return replace(resolved, expanded_secrets=frozenset(expander.secrets))


def _read_env_file(path: Path) -> dict[str, str]:
    from dotenv.parser import parse_stream

    try:
        lines = list(parse_stream(StringIO(read_text(path))))
    except ConfigError as error:
        raise EntryError(str(error).rstrip("."), "env_file") from None
    for line in lines:
        text = line.original.string
        if line.error or "\0" in text:
            number = line.original.line + text[: len(text) - len(text.lstrip())].count("\n")
            raise EntryError(f"line {number} of {path} is not NAME=value", "env_file")
    return {line.key: line.value for line in lines if line.key and line.value is not None}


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
