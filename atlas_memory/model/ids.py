"""Making and reading ids.

A file's id is its path from the project's root: `flask/app.py`. A package's is its folder: `flask/`.
A definition's adds its qualified name: `flask/app.py::Flask.wsgi_app`. An outside module's is its name.
"""

import hashlib
import re

SEPARATOR = "::"


def join(path: str, qualified_name: str) -> str:
    """The id of a definition in a file, or with no name that of the file."""
    return f"{path}{SEPARATOR}{qualified_name}" if qualified_name else path


def split(id: str) -> tuple[str, str]:
    """The path and the qualified name, which is empty unless the id is a definition's."""
    path, _, qualified_name = id.partition(SEPARATOR)
    return path, qualified_name


def member(holder: str, name: str) -> str:
    """The id of what a file, class or function defines."""
    return f"{holder}.{name}" if SEPARATOR in holder else f"{holder}{SEPARATOR}{name}"


def undotted(name: str) -> str:
    """A heading or a target as one part of a qualified name, in which a dot would start the next."""
    return re.sub(r"\.+|::+", "_", re.sub(r"[.:]+(?= |$)", "", name)).strip()


def path_of(id: str) -> str:
    return id.partition(SEPARATOR)[0]


def qualified_name_of(id: str) -> str:
    return id.partition(SEPARATOR)[2]


def name_of(id: str) -> str:
    path, qualified_name = split(id)
    return qualified_name.rpartition(".")[2] or path.removesuffix("/").rpartition("/")[2]


def holder_of(id: str) -> str:
    """The id of the class, function or file that holds a definition; the folder of a file."""
    path, qualified_name = split(id)
    if "." in qualified_name:
        return id.rpartition(".")[0]
    return path if qualified_name else path.rpartition("/")[0]


def is_definition(id: str) -> bool:
    return SEPARATOR in id


def is_package(id: str) -> bool:
    return id.endswith("/")


def is_within(id: str, holder: str) -> bool:
    """Whether an entity is the holder itself, or lies in it at any depth."""
    return id == holder or id.startswith(holder if is_package(holder) else member(holder, ""))


def endings(name: str) -> tuple[str, ...]:
    """How the id of a definition with this plain or dotted name can end."""
    return f"{SEPARATOR}{name}", f".{name}"


def of_relation(from_id: str, to_id: str, type: str) -> str:
    """A short id that is the same in every index."""
    return hashlib.blake2b(f"{from_id} {type} {to_id}".encode(), digest_size=6).hexdigest()
