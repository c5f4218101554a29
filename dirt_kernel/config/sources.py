"""Loading servers from each source of settings, in the order in which they override each other."""

import json
import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from dirt_kernel.config import entry, trust_store
from dirt_kernel.config.document import Document
from dirt_kernel.config.sections import find_sections, misplaced
from dirt_kernel.config.server import Config, ServerConfig
from dirt_kernel.config.spellings import is_switched_off
from dirt_kernel.config.values import EntryError
from dirt_kernel.errors import ConfigError

ATLAS_SERVER = "atlas-memory"

_FILE_NAME = "mcp_config.json"
_PROJECT_MARKS = (".git", "pyproject.toml", ".atlas/top", _FILE_NAME)  # Atlas marks where .git has been
_VARIABLE_SUFFIXES = {
    "command": "COMMAND",
    "args": "ARGS",
    "env": "ENV",
    "node_modules_path": "NODE_MODULES",
    "approve": "APPROVE",
    "roots": "ROOTS",
}
# Atlas's own settings, then those that decide where it finds its code, its models and its notes.
_ATLAS_VARIABLES = re.compile(
    r"(ATLAS|CHROMA|EMBEDDING|FORGETTING)_\w+|AUTO_INDEX|MAX_INDEX_FILE_SIZE_KB|MEMORY_DB_PATH|OPENAI_BASE_URL"
    r"|HF_\w+|XDG_(CACHE|CONFIG|DATA)_HOME|PYTHONPATH|PYTHONUSERBASE|(DY)?LD_LIBRARY_PATH"
)
_CODE_PATHS = ("PYTHONPATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
_ENVIRONMENT = "environment"  # as a source


def find_project() -> Path:
    """The project's folder: PROJECT_ROOT, else the nearest marked folder upward, else this one."""
    if named := os.environ.get("PROJECT_ROOT"):
        root = Path(named).expanduser()
        if not root.is_dir():
            raise ConfigError(f"PROJECT_ROOT is {named!r}, which is not a folder.")
        return root.resolve()
    here = Path.cwd()
    marked = (f for f in (here, *here.parents) if any(os.path.lexists(f / mark) for mark in _PROJECT_MARKS))
    return next(marked, here)


def load_config(
    path: str | Path | None = None,
    project: str | Path | None = None,
    *,
    added: Iterable[ServerConfig] = (),
    previous: Sequence[ServerConfig] = (),
) -> Config:
    """The servers of every source, a later one replacing those of the same name. `added` come first.

    Raises ConfigError only if `path` is missing or unparsable. Any other fault is in `.problems`, and a
    server that it would take away keeps its `previous` settings.
    """
    root = Path(project).expanduser().resolve() if project else find_project()
    atlas = atlas_server(root)
    if (root / _FILE_NAME).exists() and not os.environ.get("PROJECT_ROOT"):
        # The file may be in a subfolder. The server starts there, and finds the top of the project itself.
        del atlas.env["PROJECT_ROOT"]
    config = Config(root, {server.name: server for server in (atlas, *added)})
    explicit = Path(path).expanduser().resolve() if path else None

    def earlier(source: object) -> dict[str, ServerConfig]:
        return {server.name: server for server in previous if server.trusted and server.source == str(source)}

    users, projects = Path.home() / ".mcp-group" / _FILE_NAME, root / _FILE_NAME
    config.watch(users, projects, explicit)
    for file in dict.fromkeys((users, projects)):
        if os.path.lexists(file) and Path(os.path.realpath(file)) != explicit:
            try:
                found = _read(file, root, earlier(file), needs_trust=file != users)
            except ConfigError as error:
                found = Config(root, problems=[str(error)])
                _keep_earlier(found, earlier(file), earlier(file))
            _merge(config, found)
    if explicit:
        _merge(config, _read(explicit, root, earlier(explicit), needs_trust=False))
    _merge(config, read_environment(root, earlier(_ENVIRONMENT)))
    config.watch(*(server.env_file for server in config.servers.values()))
    return config


def _keep_earlier(config: Config, earlier: Mapping[str, ServerConfig], faulty: Iterable[str]) -> None:
    """Gives the servers with faults their earlier settings, so that a typo stops nothing."""
    if kept := {name: earlier[name] for name in faulty if name in earlier}:
        config.servers |= kept
        config.problems.append(f"Until that is corrected, the earlier settings stay for {', '.join(kept)}.")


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
    return _read(Path(path).expanduser().absolute(), project, {}, needs_trust=False)


def _read(path: Path, project: Path, earlier: Mapping[str, ServerConfig], *, needs_trust: bool) -> Config:
    document = Document(path)
    config, faulty, sections = Config(project), [], find_sections(document, project)
    for section, entries in sections:
        config.problems += document.repeats(section)
        for name, written in entries.items():
            faults = list(entry.warnings_about(written))
            try:
                parsed = entry.parse(name, written, str(path))
                if is_switched_off(name, document.value):
                    parsed = replace(parsed, disabled=True)
                server = entry.resolve(parsed, project)
            except EntryError as fault:
                faults.append(fault)
                faulty.append(name)
            else:
                if needs_trust:
                    claim = trust_store.claim_of(parsed)
                    server = replace(
                        server, claim=claim, trusted=trust_store.is_trusted(server.source, claim)
                    )
                config.servers[name] = server
                if server.env_file and not (server.disabled or os.path.lexists(server.env_file)):
                    faults.append(
                        EntryError(f"{server.env_file} does not exist, so it is not read", "envFile")
                    )
                if name in earlier and any(
                    getattr(earlier[name], key) != getattr(server, key) for key in entry.misspelt(written)
                ):
                    faulty.append(name)
            config.problems += [document.problem((*section, name, *f.keys), str(f)) for f in faults]
    for keys in misplaced(document, sections, earlier.keys() - config.servers.keys() - set(faulty)):
        config.problems.append(document.problem(keys, "is not among the servers. Is a } in the wrong place?"))
        faulty.append(keys[-1])
    _keep_earlier(config, earlier, faulty)
    return config


def read_environment(project: Path, earlier: Mapping[str, ServerConfig] | None = None) -> Config:
    """The servers that MCP_SERVERS names."""
    config, faulty = Config(project), []
    for name in filter(None, map(str.strip, os.environ.get("MCP_SERVERS", "").split(","))):
        prefix = f"MCP_SERVER_{name.upper().replace('-', '_')}_"
        try:
            config.servers[name] = entry.resolve(entry.parse(name, _entry_at(prefix), _ENVIRONMENT), project)
        except EntryError as fault:
            suffix = _VARIABLE_SUFFIXES[fault.keys[0] if fault.keys else "command"]
            config.problems.append(f"{'.'.join([prefix + suffix, *fault.keys[1:]])}: {fault}.")
            faulty.append(name)
    _keep_earlier(config, earlier or {}, faulty)
    return config


def _entry_at(prefix: str) -> dict[str, Any]:
    written = {}
    for key, suffix in _VARIABLE_SUFFIXES.items():
        if text := os.environ.get(prefix + suffix, "").strip():
            is_json = key in ("args", "env") or (key in ("approve", "roots") and text.startswith(("{", "[")))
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
    env = without_project_code(env, project)
    env["PROJECT_ROOT"] = str(project)
    env["PYTHONSAFEPATH"] = "1"  # or a cloned project's own json.py would run in place of Python's
    if package:
        env["ATLAS_PACKAGE"] = package
    args = ["-m", "atlas_memory.server"]
    return ServerConfig(ATLAS_SERVER, sys.executable, args, env, builtin=True, source="built in")


def without_project_code(variables: Mapping[str, str], project: Path) -> dict[str, str]:
    """Variables for Dirt's own processes, with the project and the working directory off their search paths.

    `PYTHONPATH=$PYTHONPATH:/lib` often leaves an empty entry, which means the working directory.
    """
    unwanted = {os.path.realpath(project), os.path.realpath(os.curdir)}
    cleaned = dict(variables)
    for name in cleaned.keys() & _CODE_PATHS:
        folders = (os.path.realpath(folder) for folder in cleaned.pop(name).split(os.pathsep))
        if kept := [folder for folder in folders if folder not in unwanted]:
            cleaned[name] = os.pathsep.join(kept)
    return cleaned


def server_from_words(
    name: str, words: list[str], project: Path, roots: Iterable[str | Path] | None = None
) -> ServerConfig:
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
    if roots is not None:
        written["roots"] = [str(root) for root in ([roots] if isinstance(roots, str | Path) else roots)]
    try:
        return entry.resolve(entry.parse(name, written, "added"), project, start=Path.cwd())
    except EntryError as fault:
        raise ConfigError(f"{'.'.join([name, *fault.keys])}: {fault}.") from None
