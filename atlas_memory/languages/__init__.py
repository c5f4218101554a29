"""The languages that Atlas reads. To add one, write a `Language` and list it here."""

import re

from atlas_memory.languages.base import Language
from atlas_memory.languages.python import Python
from atlas_memory.model import ids

LANGUAGES: tuple[Language, ...] = (Python(),)

_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes}
SUFFIXES = tuple(_BY_SUFFIX)
SUFFIX_PATTERN = f"(?:{'|'.join(map(re.escape, SUFFIXES))})"


def language_of(path: str) -> Language | None:
    return _BY_SUFFIX.get(path[path.rfind(".") :])


def without_suffix(path: str) -> str:
    return path[: path.rfind(".")] if language_of(path) else path


def dotted_parts(id_or_name: str) -> list[str]:
    """`flask/app.py::Flask` and `flask.app.Flask` both give [flask, app, Flask]."""
    path, name = ids.split(id_or_name)
    return [part for part in f"{without_suffix(path).replace('/', '.')}.{name}".split(".") if part]


def is_notebook(path: str) -> bool:
    return path.endswith(".ipynb")
