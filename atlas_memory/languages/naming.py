"""Candidate targets for a path or a dotted name in a settings file, a document or a job."""

import posixpath
import re
from collections.abc import Iterable

from atlas_memory.languages import language_of
from atlas_memory.model.mentions import Name

DOTTED = r"[^\W\d]\w*+(?:\.[^\W\d]\w*+)*+"
LONGEST_NAME = 300

_ENTRY_POINT = re.compile(rf"({DOTTED}) ?: ?({DOTTED})")
_PATH = re.compile(r"[\w./+@-]+")
_DATA = re.compile(
    r"\.([ct]sv|txt|parquet|feather|xlsx|jsonl|np[yz]|pkl|pickle|pth?|ckpt|h5|h5ad|hdf5|nc|png|pdf|svg|jpg|gz)$"
)
# `$ROOT/`, `${paths.root}/`, `$(dirname $0)/` and `{workflow.basedir}/`
_UNKNOWN_FOLDER = re.compile(r"^.*(\$\w+|[})])/")


def is_path(text: str) -> bool:
    """Whether it reads as a file's path, and not as a word or a dotted name."""
    text = _UNKNOWN_FOLDER.sub("", text[:LONGEST_NAME])
    has_suffix = "/" in text and "." in text.rpartition("/")[2].strip(".")
    return bool(_PATH.fullmatch(text) and (has_suffix or language_of(text) or _DATA.search(text)))


def file_names(text: str, folders: Iterable[str], *, anywhere: bool = False) -> list[Name]:
    """A path as seen from each of these folders. `anywhere` adds the only file whose path ends so."""
    path = _UNKNOWN_FOLDER.sub("", text)
    paths = filter(None, (within(folder, path) for folder in folders))
    names = [Name("file", each) for each in dict.fromkeys(paths)]
    if names and anywhere and language_of(path) and not path.startswith("."):
        names.append(Name("unique", path))
    return names


def within(folder: str, path: str) -> str | None:
    """The path from the root, unless it leads out of the project."""
    joined = posixpath.normpath(posixpath.join(folder, path))
    return None if joined in (".", "..") or joined.startswith(("/", "../", "~")) else joined


def ancestors(path: str) -> list[str]:
    """The folders that hold a file, from its own to the root."""
    parts = path.split("/")
    return ["/".join(parts[:count]) for count in reversed(range(len(parts)))]


def entry_point(text: str) -> list[Name]:
    """For `package.module:function`."""
    found = _ENTRY_POINT.fullmatch(text)
    return [Name("import", f"{found[1]}.{found[2]}")] if found else []
