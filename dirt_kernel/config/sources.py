"""Where servers come from, and which source wins."""

import json
import os
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from dirt_kernel.config import entry, trusting
from dirt_kernel.config.document import Document, KeyPath
from dirt_kernel.config.entry import EntryError
from dirt_kernel.config.server import Config, ServerConfig
from dirt_kernel.errors import ConfigError

ATLAS_SERVER = "atlas-memory"

_FILE_NAME = "mcp_config.json"
_PROJECT_MARKS = (".git", "pyproject.toml", _FILE_NAME)
_SECTIONS: tuple[KeyPath, ...] = (("mcp", "servers"), ("mcpServers",), ("servers",))
_VARIABLE_SUFFIXES = {
    "command": "COMMAND",
    "args": "ARGS",
    "env": "ENV",
    "node_modules_path": "NODE_MODULES",
    "approve": "APPROVE",
}
# Atlas's own settings, then those that decide where it finds its code, its models and its notes.
_ATLAS_VARIABLES = re.compile(
    r"(ATLAS|CHROMA|EMBEDDING|FORGETTING)_\w+|AUTO_INDEX|MAX_INDEX_FILE_SIZE_KB|MEMORY_DB_PATH|OPENAI_BASE_URL"
    r"|HF_\w+|XDG_(CACHE|CONFIG|DATA)_HOME|PYTHONPATH|PYTHONUSERBASE|LD_LIBRARY_PATH"
)


def find_project() -> Path:
    if named := os.environ.get("PROJECT_ROOT"):
        root = Path(named).expanduser()
        if not root.is_dir():
            raise ConfigError(f"PROJECT_ROOT is {named!r}, which is not a folder.")
        return root.resolve()
    here = Path.cwd()
    marked = (f for f in (here, *here.parents) if any(os.path.lexists(f / mark) for mark in _PROJECT_MARKS))
    return next(marked, here)


def load_config(path: str | Path | None = None, project: str | Path | None = None) -> Config:
    """Every source, a later one replacing a server of the same name.

    Raises ConfigError only if `path` is missing or unparsable. Any other fault is in `.problems`.
    """
    root = Path(project).expanduser().resolve() if project else find_project()
    config = Config(root, {ATLAS_SERVER: atlas_server(root)})
    explicit = Path(path).expanduser().resolve() if path else None
    users, projects = Path.home() / ".mcp-group" / _FILE_NAME, root / _FILE_NAME
    for file in dict.fromkeys((users, projects)):
        if os.path.lexists(file) and Path(os.path.realpath(file)) != explicit:
            try:
                _merge(config, _read(file, root, needs_trust=file != users))
            except ConfigError as error:
                config.problems.append(str(error))
    if explicit:
        _merge(config, read_file(explicit, root))
    _merge(config, read_environment(root))
    return config


def _merge(config: Config, later: Config) -> None:
    config.problems += later.problems
    # An entry that is overruled need not wait for trust, which would put it back on top.
    config.servers = {
        name: server
        for name, server in config.servers.items()
        if server.trusted or not server.claim or server.claim.name not in later.servers
    }
    for name, server in later.servers.items():
        if not server.trusted and name in config.servers:
            # Until it is confirmed, it waits beside the server that it would replace.
            while name in config.servers:
                name += "@project"
            server = replace(server, name=name)
        elif server.disabled:
            server = replace(server, trusted=True)  # it runs nothing, so there is nothing to confirm
        config.servers[name] = server


def read_file(path: str | Path, project: Path) -> Config:
    """The servers of a file that the user named. Raises ConfigError if it is missing or unparsable."""
    return _read(Path(path).expanduser().absolute(), project, needs_trust=False)


def _read(path: Path, project: Path, *, needs_trust: bool) -> Config:
    document = Document(path)
    config = Config(project)
    for section, entries in _sections(document):
        config.problems += document.repeats(section)
        for name, written in entries.items():
            faults = list(entry.doubts(written))
            try:
                parsed = entry.parse(name, written, str(path))
                server = entry.resolve(parsed, project)
            except EntryError as fault:
                faults.append(fault)
            else:
                if needs_trust:
                    claim = trusting.claim_of(parsed)
                    server = replace(server, claim=claim, trusted=trusting.is_trusted(server.source, claim))
                config.servers[name] = server
            config.problems += [document.problem((*section, name, *f.keys), str(f)) for f in faults]
    return config


def _sections(document: Document) -> list[tuple[KeyPath, dict[str, Any]]]:
    sections = []
    for keys in _SECTIONS:
        value = document.value
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        if isinstance(value, dict):
            sections.append((keys, value))
        elif value is not None:
            raise ConfigError(document.problem(keys, "must be an object that maps names to servers"))
    if not sections and document.value != {}:
        raise ConfigError(document.problem((), 'servers go under a top-level "servers" or "mcpServers" key'))
    return sections


def read_environment(project: Path) -> Config:
    """The servers that MCP_SERVERS names."""
    config = Config(project)
    for name in filter(None, map(str.strip, os.environ.get("MCP_SERVERS", "").split(","))):
        prefix = f"MCP_SERVER_{name.upper().replace('-', '_')}_"
        try:
            config.servers[name] = entry.resolve(entry.parse(name, _entry_at(prefix), "environment"), project)
        except EntryError as fault:
            suffix = _VARIABLE_SUFFIXES[fault.keys[0] if fault.keys else "command"]
            config.problems.append(f"{'.'.join([prefix + suffix, *fault.keys[1:]])}: {fault}.")
    return config


def _entry_at(prefix: str) -> dict[str, Any]:
    written = {}
    for key, suffix in _VARIABLE_SUFFIXES.items():
        if text := os.environ.get(prefix + suffix, "").strip():
            is_json = key in ("args", "env") or (key == "approve" and text.startswith("{"))
            try:
                written[key] = json.loads(text) if is_json else text
            except json.JSONDecodeError as error:
                raise EntryError(f"is not JSON: {error.msg} at character {error.pos + 1}", key) from None
            except (RecursionError, ValueError):
                raise EntryError("is not JSON of a usable depth and length", key) from None
    if "command" not in written:
        raise EntryError("is not set, but MCP_SERVERS names this server")
    return written


def atlas_server(project: Path, package: str | None = None) -> ServerConfig:
    """The built-in server, on a project or on an installed package."""
    env = {name: value for name, value in sorted(os.environ.items()) if _ATLAS_VARIABLES.fullmatch(name)}
    # Atlas takes a key as leave to send code to OpenAI, so one that is merely lying around is kept back.
    if env.get("EMBEDDING_PROVIDER", "").strip().lower() == "openai" and "OPENAI_API_KEY" in os.environ:
        env["OPENAI_API_KEY"] = os.environ["OPENAI_API_KEY"]
    env["PROJECT_ROOT"] = str(project)
    env["PYTHONSAFEPATH"] = "1"  # or a cloned project's own json.py would run in place of Python's
    if package:
        env["ATLAS_PACKAGE"] = package
    args = ["-m", "atlas_memory.server"]
    return ServerConfig(ATLAS_SERVER, sys.executable, args, env, builtin=True, source="built in")


def server_from_words(name: str, words: list[str], project: Path) -> ServerConfig:
    """A server from one URL, or from a command line as a shell would take it in the working directory."""
    words = words[1:] if words[:1] == ["--"] else list(words)
    env = {}
    while words and (assignment := re.fullmatch(r"([A-Za-z_]\w*)=(.*)", words[0], re.DOTALL)):
        env[assignment[1]] = assignment[2]
        del words[0]
    written: dict[str, Any]
    if len(words) == 1 and re.match(r"\w+://", words[0]):
        written = {"url": words[0]}
    elif words:
        written = {"command": words[0], "args": words[1:], "env": env, "cwd": str(Path.cwd())}
    else:
        raise ConfigError(f"Server {name!r} needs a command or a URL.")
    try:
        return entry.resolve(entry.parse(name, written, "added"), project)
    except EntryError as fault:
        raise ConfigError(f"{'.'.join([name, *fault.keys])}: {fault}.") from None
