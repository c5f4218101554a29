"""Atlas's settings, from keywords and the environment, and the places where it keeps its files.

They are parsed by hand because importing a settings library would take most of the time that
`atlas index` needs when nothing has changed.
"""

import hashlib
import math
import os
import re
from collections.abc import Callable, Mapping
from importlib.machinery import PathFinder, SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

from atlas_memory.errors import SettingsError
from atlas_memory.model.kinds import Format

EmbeddingProvider = Literal["local", "openai", "ollama", "none"]
Value = TypeVar("Value")

STATE_FOLDER = ".atlas"
MEMORY_FILE = "memory.db"
CONFIG_FILE = "mcp_config.json"
REPOSITORY_MARK = "top"  # in the state folder: marks the top of a project even after `.git` is deleted
_PROJECT_MARKS = (".git", "pyproject.toml", f"{STATE_FOLDER}/{REPOSITORY_MARK}")
_USER_FOLDER = "atlas-memory"
_UNEXPANDED = re.compile(r"\$\{[^}]*\}")
_TRUE, _FALSE = ("true", "1", "yes", "on"), ("false", "0", "no", "off")


class Settings:
    """Each setting comes from the keyword of its name, else from that name in capitals in the environment.

    `serving` is true for the MCP server alone. Its environment is written for it, so a key there is a
    request to use OpenAI. Anywhere else a key may be meant for another program.
    """

    def __init__(self, *, serving: bool = False, **keywords: object) -> None:
        source = _Source(keywords)
        self.project_root: Path = source.get("project_root", _folder, None) or find_project()
        self.auto_index: bool = source.get("auto_index", _boolean, True)
        self.max_index_file_size_kb: int = source.get("max_index_file_size_kb", _whole(1), 1000)
        self.atlas_package: str | None = source.get("atlas_package", str, None)
        self.atlas_workers: int | None = source.get("atlas_workers", _whole(1), None)
        self.atlas_format: Format = source.get("atlas_format", _one_of(Format), "json")

        self.server_port: int = source.get("server_port", _whole(0, 65535), 8742)
        self.atlas_token: str | None = source.get("atlas_token", str, None)

        self.openai_api_key: str | None = source.get("openai_api_key", str, None)
        self.openai_base_url: str | None = source.get("openai_base_url", str, None)
        self.ollama_host: str | None = source.get("ollama_host", str, None)
        usual: EmbeddingProvider = "openai" if serving and self.openai_api_key else "local"
        self.embedding_provider: EmbeddingProvider = source.get(
            "embedding_provider", _one_of(EmbeddingProvider), usual
        )
        self.embedding_model: str | None = source.get("embedding_model", str, None)  # None: the provider's
        self.chroma_url: str | None = source.get("chroma_url", str, None)

        self.forgetting_max_age_days: float = source.get("forgetting_max_age_days", _positive, 90.0)
        self.forgetting_max_inactive_days: float = source.get("forgetting_max_inactive_days", _positive, 30.0)
        self.forgetting_budget_keep_top_n: int = source.get("forgetting_budget_keep_top_n", _whole(0), 10_000)
        self.forgetting_every_minutes: float = source.get("forgetting_every_minutes", _positive, 60.0)

        self.source_root: Path  # the folder at which ids start
        self.source_root, derived, kept = self._places()
        # Paths in the environment are the project's. A library's notes must not mix with those.
        inherit = self.atlas_package is None
        notes = source.get("memory_db_path", _path, kept / MEMORY_FILE, from_environment=inherit)
        chroma = source.get("chroma_path", _path, derived / "chroma", from_environment=inherit)
        self.memory_db_path: Path = (self.project_root / notes).resolve()
        self.chroma_path: Path = (self.project_root / chroma).resolve()
        self.index_path: Path = derived / "index.db"
        # A file that the user named is theirs to look after, and may serve several projects.
        is_usual = self.memory_db_path == (kept / MEMORY_FILE).resolve()
        self.keeps_copies: bool = is_usual and inherit and not self.too_broad
        source.refuse_unknown()

    @property
    def max_file_bytes(self) -> int:
        return self.max_index_file_size_kb * 1024

    @property
    def too_broad(self) -> bool:
        """Whether the project is a home folder or a file system's root, which is never indexed unasked."""
        return self.atlas_package is None and is_too_broad(self.project_root)

    @property
    def indexes_unasked(self) -> bool:
        return self.auto_index and not self.too_broad

    def _places(self) -> tuple[Path, Path, Path]:
        """The folder of the source, that of what can be rebuilt from it, and that of what cannot."""
        if self.atlas_package:
            root = find_package(self.atlas_package)
            return root, _cache_folder(root / self.atlas_package), _data_folder(self.atlas_package)
        state = self.project_root / STATE_FOLDER
        writable = os.access(state if state.exists() else self.project_root, os.W_OK)
        derived = state if writable and not self.too_broad else _cache_folder(self.project_root)
        return self.project_root, derived, state


def find_project(start: Path | None = None) -> Path:
    """The top of the project around a folder, by default the working directory.

    An mcp_config.json marks a project only where nothing else does, so that adding one hides no notes.
    """
    start = (start or Path.cwd()).resolve()
    configured, fallback = [], start
    for folder in (start, *start.parents):
        if any((folder / mark).exists() for mark in _PROJECT_MARKS):
            if not is_too_broad(folder):
                return folder
            fallback = folder
            break
        if (folder / CONFIG_FILE).exists():
            configured.append(folder)
    with_notes = [f for f in configured if (f / STATE_FOLDER / MEMORY_FILE).exists() and not is_too_broad(f)]
    return (*with_notes, *configured, fallback)[0]


def is_too_broad(folder: Path) -> bool:
    return folder in (folder.parent, Path.home().resolve())


def find_package(name: str) -> Path:
    """The folder that holds an installed package or module. None of its code is run."""
    # Only a top-level name can be looked up without importing its parents.
    spec = (PathFinder.find_spec(name) or find_spec(name)) if name.isidentifier() else None
    if spec and spec.submodule_search_locations:
        return Path(next(iter(spec.submodule_search_locations))).parent.resolve()
    if spec and spec.origin and isinstance(spec.loader, SourceFileLoader):
        return Path(spec.origin).parent.resolve()
    if spec:
        raise SettingsError(f"The package {name!r} has no Python source to index.")
    raise SettingsError(
        f"No package {name!r} is installed for this Python. "
        "Give the top-level name that you import, such as sklearn for scikit-learn."
    )


def make_folder(folder: Path) -> None:
    """Create a folder for Atlas's files. One named `.atlas` is hidden from git."""
    folder.mkdir(parents=True, exist_ok=True)
    ignore = folder / ".gitignore"
    if folder.name == STATE_FOLDER and not (ignore.exists() and ignore.stat().st_size):
        ignore.write_text("*\n", encoding="utf-8")


def backup_folder() -> Path:
    return _data_folder("project-backups")  # no package can have this name


def path_hash(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:12]


def _cache_folder(source: Path) -> Path:
    import platformdirs

    # Two environments may hold different versions of one library.
    return platformdirs.user_cache_path(_USER_FOLDER) / f"{source.name}-{path_hash(source)}"


def _data_folder(package: str) -> Path:
    import platformdirs

    return platformdirs.user_data_path(_USER_FOLDER) / package


class _Source:
    """Keywords laid over the environment. None and blank text both mean unset."""

    def __init__(self, keywords: Mapping[str, object]) -> None:
        self._keywords = keywords
        self._known: list[str] = []

    def get(
        self, name: str, parse: Callable[[str], Value], default: Value, *, from_environment: bool = True
    ) -> Value:
        self._known.append(name)
        label, given = name, self._keywords.get(name)
        if given is None and from_environment:
            label, given = name.upper(), os.environ.get(name.upper())
        text = "" if given is None else str(given).strip()
        if not text:
            return default
        if placeholder := _UNEXPANDED.search(text):
            raise SettingsError(
                f"{label} holds {placeholder[0]}, which was not expanded. Write the value out."
            )
        try:
            return parse(text)
        except ValueError as error:
            raise SettingsError(f"{label} is {text!r}, but must be {error}.") from None

    def refuse_unknown(self) -> None:
        for name in self._keywords:
            if name not in self._known:
                raise SettingsError(
                    f"There is no setting {name!r}. The settings are {', '.join(self._known)}."
                )


def _path(text: str) -> Path:
    try:
        return Path(text).expanduser()
    except RuntimeError:
        raise ValueError("a path whose ~ names a user") from None


def _folder(text: str) -> Path:
    folder = _path(text).resolve()
    if not folder.is_dir():
        raise ValueError("a folder that exists")
    return folder


def _boolean(text: str) -> bool:
    if text.lower() not in _TRUE + _FALSE:
        raise ValueError("true or false")
    return text.lower() in _TRUE


def _whole(least: int, most: int | None = None) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= (most or math.inf):
            raise ValueError(f"a whole number from {least}" + (f" to {most}" if most else ""))
        return int(text)

    return parse


def _positive(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise ValueError("a number above 0")


def _one_of(choices: object) -> Callable[[str], Any]:
    def parse(text: str) -> str:
        if text.lower() not in get_args(choices):
            raise ValueError("one of " + ", ".join(get_args(choices)))
        return text.lower()

    return parse
