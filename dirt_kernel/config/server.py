"""One server's settings, after validation and expansion."""

import os
import re
import sys
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal

from dirt_kernel import platforms
from dirt_kernel.config import masking, tokens

Approval = Literal["always", "ask", "never"]
Transport = Literal["stdio", "http", "sse"]

_PLAIN_BUILTIN_TOOLS = {"search_entities", "get_relations", "list_observations", "add_observation"}


@dataclass(frozen=True)
class Claim:
    """An entry of a project's own file, in the form in which the user is asked to trust it."""

    name: str
    digest: str  # of the file's path and the entry as written
    description: str  # with variables unexpanded, so that the reader sees which ones it takes


@dataclass(frozen=True, repr=False)
class ServerConfig:
    """One server's settings. The manual's page on servers explains each."""

    name: str
    command: str | None = None
    args: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    cwd: str | None = None  # None: the project
    url: str | None = None
    type: Transport = "stdio"
    headers: dict[str, str] = field(default_factory=dict)
    node_modules_path: str | None = None
    tools: list[str] | None = None  # None: all
    approve: Approval | dict[str, Approval] | None = None
    timeout: float | None = None
    start_timeout: float | None = None
    disabled: bool = False
    inherit_env: bool = False
    builtin: bool = False
    trusted: bool = True
    roots: list[str] | None = None  # None: the project, unless the settings name another folder
    exclude_tools: list[str] = field(default_factory=list)
    env_file: str | None = None  # once resolved, `env` has its variables and those of `env_vars`
    env_vars: list[str] = field(default_factory=list)
    oauth: dict[str, Any] = field(default_factory=dict)
    # Where settings came from is no reason to restart a server, so these are not compared.
    source: str = field(default="Python", compare=False)
    claim: Claim | None = field(default=None, compare=False)
    expanded_secrets: frozenset[str] = field(default=frozenset(), compare=False)

    def approval(self, tool_name: str) -> Approval | None:
        """Whether a model may call this tool. None: the settings do not say."""
        rule = self.approve
        if isinstance(rule, dict):
            rule = rule.get(tool_name, rule.get("*"))
        if rule is None and self.builtin and tool_name in _PLAIN_BUILTIN_TOOLS:
            return "always"
        return rule

    def offers(self, tool_name: str) -> bool:
        """Whether the tool passes `tools` and `exclude_tools`."""

        def is_among(patterns: list[str]) -> bool:
            return any(tool_name == pattern or fnmatchcase(tool_name, pattern) for pattern in patterns)

        return is_among(self.tools or ["*"]) and not is_among(self.exclude_tools)

    @property
    def uses_oauth(self) -> bool:
        """Whether a login applies: to a remote server whose settings give no credentials of another kind."""
        has_own = "authorization" in map(str.lower, self.headers) or re.match(
            r"[^/]*//[^/?#]*@", self.url or ""
        )
        return bool(self.url and not has_own and self.oauth.get("enabled", True))

    def secrets(self) -> set[str]:
        inherited = masking.in_variables(os.environ) if self.inherit_env else set()
        return (
            masking.in_words([self.command or "", *self.args, self.url or ""])
            | masking.in_variables(self.env)
            | masking.in_headers(self.headers)
            | masking.in_variables({key: self.oauth.get(key, "") for key in ("client_secret", "private_key")})
            | tokens.seen(self.url or "")
            | self.expanded_secrets
            | inherited
        )

    def masked(self) -> dict[str, Any]:
        """The settings as JSON values that are safe to show."""
        secrets = frozenset(self.secrets())

        def hide(value: str) -> str:
            return masking.hide_setting(value, secrets)

        shown = {key: value for key, value in vars(self).items() if key not in ("claim", "expanded_secrets")}
        return shown | {
            "command": self.command and hide(self.command),
            "args": [hide(argument) for argument in self.args],
            "env": {name: hide(value) for name, value in self.env.items()},
            "url": self.url and hide(self.url),
            "headers": {name: hide(value) for name, value in self.headers.items()},
            "oauth": {key: hide(v) if isinstance(v, str) else v for key, v in self.oauth.items()},
        }

    @property
    def summary(self) -> str:
        """The masked command line or URL. Until it is trusted, everything else that it asks for too."""
        if self.claim and not self.trusted:
            return self.claim.description
        shown = self.masked()
        if self.command is None:
            return _printable(shown["url"] or "(no command)")
        # To a server, `python` is this Python, and its path would end up in every saved notebook.
        words = ["python" if self.command == sys.executable else shown["command"], *shown["args"]]
        return _printable(" ".join(word if word == masking.MASK else platforms.quote(word) for word in words))

    def describe(self) -> str:
        """The summary, followed by each other setting that decides what runs and what it may do."""
        shown = self.masked()
        keys: tuple[str, ...] = (
            "env",
            "cwd",
            "roots",
            "headers",
            "node_modules_path",
            "inherit_env",
            "approve",
            "disabled",
        )
        keys += ("env_file", "env_vars", "oauth")
        extras = ", ".join(f"{key}={shown[key]!r}" for key in keys if shown[key])
        text = f"{self.summary} with {extras}" if extras else self.summary
        # A file can make any part of a command look like a secret, and so keep it out of sight.
        return f"{text} (read the file for what {masking.MASK} hides)" if masking.MASK in text else text

    def __repr__(self) -> str:
        return f"<ServerConfig {self.name}: {self.summary}>"


@dataclass
class Config:
    """The servers of a project, with the faults found in their settings."""

    project: Path
    servers: dict[str, ServerConfig] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)  # one line each
    stamps: dict[Path, tuple[int, int] | None] = field(default_factory=dict, compare=False)

    def watch(self, *files: str | Path | None) -> None:
        """Records these files' times and sizes for `edited_files`. A missing file counts too."""
        self.stamps |= {Path(file): _stamp(Path(file)) for file in files if file}

    def edited_files(self) -> list[Path]:
        return [file for file, stamp in self.stamps.items() if _stamp(file) != stamp]


def _stamp(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size


def _printable(text: str) -> str:
    """The text with control characters escaped, since they could hide part of a command."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
