"""How other MCP clients spell their settings, as tables that translate them into Dirt's keys."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from dirt_kernel.config.document import KeyPath

# Where a file keeps its servers: in an object by name, or in a list whose entries have a "name".
SECTIONS: tuple[KeyPath, ...] = (
    ("mcp", "servers"),  # VS Code's settings, OpenCode 2
    ("mcpServers",),  # Claude, Cursor, Gemini CLI, Windsurf, Cline, Continue and most others
    ("servers",),  # VS Code's mcp.json
    ("mcp_servers",),  # Codex
    ("context_servers",),  # Zed
    ("amp.mcpServers",),
    ("customizations", "vscode", "mcp", "servers"),  # a dev container
)
# Objects in which servers stand beside other settings: OpenCode 1 and Crush; Goose.
SHARED_SECTIONS: tuple[KeyPath, ...] = (("mcp",), ("extensions",))

# Other clients' keys that mean nothing here, although they look like a misspelling of one of Dirt's.
IGNORED = {"dev", "name", "source", "trust", "oauth_resource"}

_WHOLE_VARIABLE = re.compile(r"(Bearer )?\$([A-Z_][A-Z0-9_]*)")
_MILLISECOND_KEYS = {"httpUrl", "trust", "includeTools", "excludeTools", "environment", "initTimeout"}


def _same(value: Any) -> Any:
    return value


def _negated(value: Any) -> Any:
    return not value if isinstance(value, bool) else value


def _from_milliseconds(value: Any) -> Any:
    return value / 1000 if type(value) in (int, float) and abs(value) < 1e18 else value


def _bearer_header(variable: Any) -> Any:
    return _from_variables({"Authorization": variable}, "Bearer ")


def _from_variables(headers: Any, start: str = "") -> Any:
    if not isinstance(headers, dict):
        return headers
    return {key: f"{start}${{{name}}}" if isinstance(name, str) else name for key, name in headers.items()}


def _with_braces(values: Any) -> Any:
    """The values with a lone `$NAME` or `Bearer $NAME` rewritten to mean that variable, if it is set."""
    if not isinstance(values, dict):
        return values
    matches = {key: _WHOLE_VARIABLE.fullmatch(v) for key, v in values.items() if isinstance(v, str)}
    return values | {key: found.expand(r"\1${\2:-$\2}") for key, found in matches.items() if found}


# Each spelling has Dirt's key, and what converts its value. A value that does not fit passes unchanged,
# and fails the check of that key.
SPELLINGS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    **dict.fromkeys(("serverUrl", "httpUrl", "baseUrl", "uri"), ("url", _same)),
    **dict.fromkeys(("transport", "transportType"), ("type", _same)),
    **dict.fromkeys(("cmd", "command.path"), ("command", _same)),
    **dict.fromkeys(("env", "environment", "envs"), ("env", _with_braces)),
    **dict.fromkeys(("working_directory", "workingDirectory"), ("cwd", _same)),
    **dict.fromkeys(("enabled", "isActive"), ("disabled", _negated)),
    **dict.fromkeys(("headers", "http_headers"), ("headers", _with_braces)),
    **dict.fromkeys(("includeTools", "enabled_tools", "available_tools"), ("tools", _same)),
    **dict.fromkeys(("excludeTools", "disabledTools", "disabled_tools"), ("exclude_tools", _same)),
    **dict.fromkeys(
        ("startup_timeout_ms", "connectionTimeout", "initTimeout", "timeout.startup"),
        ("start_timeout", _from_milliseconds),
    ),
    "startup_timeout_sec": ("start_timeout", _same),
    "tool_timeout_sec": ("timeout", _same),
    "timeout.request": ("timeout", _from_milliseconds),
    "envFile": ("env_file", _same),
    "env_keys": ("env_vars", _same),
    "env_http_headers": ("headers", _from_variables),
    "bearer_token_env_var": ("headers", _bearer_header),
    "auth": ("oauth", lambda value: value if isinstance(value, dict) else None),
    "scopes": ("oauth", lambda scopes: {"scopes": scopes}),
}
# Keys that may hold an object, whose members then count as the entry's own.
_GROUPS = ("transport", "command", "timeout", "requestOptions")


def translated_settings(entry: dict[str, Any]) -> Iterator[tuple[KeyPath, str, Any]]:
    """Each setting of an entry: the keys that it was written under, Dirt's key, and its value for that."""
    for keys, value in _flattened(entry):
        key, convert = SPELLINGS.get(".".join(keys)) or SPELLINGS.get(keys[-1]) or (keys[-1], _same)
        if value is None:
            continue
        if key == "command" and isinstance(value, list) and value:
            # The quotes keep a program with a space in its name from being split as a command line.
            yield keys, key, f'"{value[0]}"' if re.match(r"[\w.-]+\s", str(value[0])) else value[0]
            yield keys, "args", value[1:]
        elif keys[-1] in ("includeTools", "enabled_tools") and value == []:  # none, where `tools` means all
            yield keys, "exclude_tools", ["*"]
        elif keys == ("timeout",) and _counts_milliseconds(entry):
            yield keys, key, _from_milliseconds(value)
        elif keys != ("tools",) or not _is_table_of_tables(value):  # Codex's own settings for each tool
            yield keys, key, convert(value)


def is_entry(value: Any) -> bool:
    """Whether a value among other settings describes a server."""
    return isinstance(value, dict) and any(
        key in ("command", "url", "args") for _, key, _ in translated_settings(value)
    )


def is_switched_off(name: str, file: Any) -> bool:
    """Whether Gemini CLI's `allowed` and `excluded` lists turn this server off."""
    lists = file.get("mcp") if isinstance(file, dict) else None
    allowed, excluded = (
        lists.get(key) if isinstance(lists, dict) else None for key in ("allowed", "excluded")
    )
    is_left_out = isinstance(allowed, list) and bool(allowed) and name not in allowed
    return is_left_out or (isinstance(excluded, list) and name in excluded)


def _flattened(entry: dict[str, Any]) -> Iterator[tuple[KeyPath, Any]]:
    # The command comes first, since the arguments within it precede the others.
    for key, value in sorted(entry.items(), key=lambda item: item[0] != "command"):
        if key in _GROUPS and isinstance(value, dict):
            yield from (((key, str(inner)), member) for inner, member in value.items())
        else:
            yield (str(key),), value


def _counts_milliseconds(entry: dict[str, Any]) -> bool:
    """Whether `timeout` is in milliseconds: other keys show Gemini CLI, OpenCode or LibreChat."""
    is_theirs = bool(_MILLISECOND_KEYS & entry.keys()) or entry.get("type") in ("local", "remote")
    return is_theirs and isinstance(entry["timeout"], int) and entry["timeout"] >= 1000


def _is_table_of_tables(value: Any) -> bool:
    return isinstance(value, dict) and all(isinstance(member, dict) for member in value.values())
