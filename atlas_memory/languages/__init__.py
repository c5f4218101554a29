"""The languages that Atlas reads. To add one, write a `Language` and list it here."""

import re
from pathlib import Path

from atlas_memory.languages.base import Language
from atlas_memory.languages.documents import Markdown, ReStructuredText
from atlas_memory.languages.jobs import Make, Shell, Snakemake
from atlas_memory.languages.native import Native
from atlas_memory.languages.python import Python
from atlas_memory.languages.queried import QUERIED
from atlas_memory.languages.settings import Ini, Json, Toml, Yaml
from atlas_memory.model import ids

PYTHON: Language = Python()
LANGUAGES: tuple[Language, ...] = (
    PYTHON,
    Yaml(),
    Toml(),
    Json(),
    Ini(),
    Markdown(),
    ReStructuredText(),
    Shell(),
    Make(),
    Snakemake(),
    Native(),
    *QUERIED,
)

_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes}
_BY_INTERPRETER = {name.encode(): language for language in LANGUAGES for name in language.interpreters}
SUFFIXES = tuple(_BY_SUFFIX)
SUFFIX_PATTERN = f"(?:{'|'.join(map(re.escape, SUFFIXES))})"
SETTINGS_FILES = frozenset(name for language in LANGUAGES for name in language.settings_files)
LONGEST_SHEBANG = 200


def language_of(path: str) -> Language | None:
    """By a file's name alone."""
    return _BY_SUFFIX.get(path[path.rfind(".") :]) or _BY_SUFFIX.get(path.rpartition("/")[2])


def language_of_file(file: Path) -> Language | None:
    """By its name, or else by its `#!` line."""
    if language := language_of(file.name):
        return language
    try:
        with file.open("rb") as opened:
            line = opened.readline(LONGEST_SHEBANG).removeprefix(b"\xef\xbb\xbf")
    except OSError:
        return None
    words = re.findall(rb"[a-z]+", line) if line.startswith(b"#!") else []
    return next(filter(None, map(_BY_INTERPRETER.get, reversed(words))), None)


def without_suffix(path: str) -> str:
    return path[: path.rfind(".")] if path[path.rfind(".") :] in _BY_SUFFIX else path


def dotted_parts(id_or_name: str) -> list[str]:
    """`flask/app.py::Flask` and `flask.app.Flask` both give [flask, app, Flask]."""
    path, name = ids.split(id_or_name)
    return [part for part in f"{without_suffix(path).replace('/', '.')}.{name}".split(".") if part]


def is_notebook(path: str) -> bool:
    return path.endswith(".ipynb")
