"""The record of which servers in projects' own files the user has trusted.

Each is a small file in the user's data folder, so two kernels never overwrite each other's answers.
"""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import platformdirs

from dirt_kernel.config.server import Claim, ServerConfig
from dirt_kernel.errors import ConfigError, DirtError
from dirt_kernel.files import write_text

_FORMAT_VERSION = 1
_DIGESTED_KEYS = (
    *("source", "name", "command", "args", "env", "cwd", "url", "type", "headers"),
    *("node_modules_path", "inherit_env", "tools", "approve", "disabled"),
)
_NEWER_KEYS = ("env_file", "env_vars", "exclude_tools", "oauth")


def claim_of(written: ServerConfig) -> Claim:
    """An entry's digest and description. Both are unexpanded, so a renewed token needs no new trust."""
    # A setting that is newer than the format counts only where it is given, so earlier answers stay valid.
    newer: list[object] = [] if written.roots is None else [{"roots": written.roots}]
    newer += [{key: value} for key in _NEWER_KEYS if (value := getattr(written, key))]
    decisive = json.dumps([*(getattr(written, key) for key in _DIGESTED_KEYS), *newer], sort_keys=True)
    return Claim(written.name, hashlib.sha256(decisive.encode()).hexdigest(), written.describe())


def is_trusted(source: str, claim: Claim) -> bool:
    """Whether the user has trusted this very entry. Raises ConfigError if a newer Dirt recorded that."""
    path = _record_path(source, claim)
    try:
        record = json.loads(path.read_bytes())
        if record["version"] > _FORMAT_VERSION:
            raise ConfigError(f"{path} was written by a newer Dirt. Upgrade Dirt, or delete that file.")
        return bool(record["digest"] == claim.digest)
    except (OSError, ValueError, LookupError, TypeError):
        return False  # with no readable answer, the user is asked again


def trust(servers: Iterable[ServerConfig]) -> list[ServerConfig]:
    """Remembers these servers as confirmed, and gives copies that may run."""
    trusted = []
    for server in servers:
        if server.claim:
            _remember(server.source, server.claim)
        trusted.append(replace(server, trusted=True, name=server.claim.name if server.claim else server.name))
    return trusted


def _remember(source: str, claim: Claim) -> None:
    is_trusted(source, claim)  # refuses to overwrite a newer format
    path = _record_path(source, claim)
    record = {"version": _FORMAT_VERSION, "file": source, "server": claim.name, "digest": claim.digest}
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_text(path, json.dumps(record, indent=2))
    except OSError as error:
        raise ConfigError(f"Trust cannot be saved in {path.parent}: {error.strerror}.") from None
    except DirtError as error:
        raise ConfigError(f"Trust cannot be saved. {error}") from None


def _record_path(source: str, claim: Claim) -> Path:
    name = hashlib.sha256(json.dumps([source, claim.name]).encode()).hexdigest()
    return platformdirs.user_data_path("dirt") / "trusted" / f"{name}.json"
