"""Dirt's own keys for a server, each with the check that its value must pass."""

import json
import re
import sys
from collections.abc import Callable
from typing import Any

from dirt_kernel import platforms
from dirt_kernel.config.masking import snake_case

_TRANSPORTS = {"stdio": "stdio", "local": "stdio", "sse": "sse"} | dict.fromkeys(
    ("http", "streamablehttp", "httpstream", "streamable", "remote"), "http"
)
_EATEN_BACKSLASH = re.compile(r"(?<![^\s=])(?:[A-Za-z]:|\.\.?|~)[\b\f\n\r\t]\w")  # as in "C:\temp"


class EntryError(ValueError):
    """A fault in a server's entry, at `keys`. Its text never quotes a value, which may be a secret."""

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
    """A string, number or boolean as text, since people write `"PORT": 3000` and `"DEBUG": true`."""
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
            if not isinstance(name, str) or not name or "=" in _string(name):
                raise ValueError("is not a valid name")
            if item is not None:
                checked[name] = check(item)
        except ValueError as error:
            raise EntryError(str(error), str(name)) from None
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


def _grant_type(value: Any) -> Any:
    if value not in ("authorization_code", "client_credentials"):
        raise ValueError('must be "authorization_code" or "client_credentials"')
    return value


def _local_address(port: Any) -> str:
    if type(port) is not int or not 0 < port < 2**16:
        raise ValueError("must be a port number, without quotes")
    return f"http://localhost:{port}/callback"


def _scopes(value: Any) -> list[str]:
    return " ".join([value] if isinstance(value, str) else _strings(value)).split()


_OAUTH_CHECKS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    **{key: (key, _scalar) for key in ("client_id", "client_secret", "client_metadata_url", "issuer")},
    **{key: (key, _string) for key in ("redirect_uri", "private_key", "signing_algorithm")},
    **dict.fromkeys(("scopes", "scope"), ("scopes", _scopes)),
    "callback_port": ("redirect_uri", _local_address),
    "grant_type": ("grant_type", _grant_type),
    "enabled": ("enabled", _switch),
}


def _oauth(value: Any) -> dict[str, Any]:
    """The checked `oauth` object. Keys may be in any style: `client_id`, `clientId` or `CLIENT_ID`."""
    if isinstance(value, bool):
        return {"enabled": value}
    checked: dict[str, Any] = {}
    for written, member in _mapping(value, lambda member: member).items():
        key, check = _OAUTH_CHECKS.get(snake_case(written), ("", None))
        try:
            checked |= {key: check(member)} if check else {}
        except ValueError as error:
            raise EntryError(str(error), written) from None
    return checked


CHECKS: dict[str, Callable[[Any], Any]] = {
    "command": lambda value: _string(value).strip() or None,
    "args": _strings,
    "env": _mapping,
    "env_file": lambda value: _string(value) or None,
    "env_vars": _strings,
    "cwd": lambda value: _string(value) or None,
    "url": lambda value: _string(value).strip() or None,
    "type": _transport,
    "headers": _mapping,
    "oauth": _oauth,
    "node_modules_path": lambda value: _string(value) or None,
    "roots": _folders,
    "tools": _tool_names,
    "exclude_tools": _strings,
    "approve": lambda value: _mapping(value, _approval) if isinstance(value, dict) else _approval(value),
    "timeout": _seconds,
    "start_timeout": _seconds,
    "disabled": _switch,
    "inherit_env": _switch,
}
