"""Rules for outside libraries: one TOML file each, whose keys are the fields of `Library`.

A project adds to them in its pyproject.toml, under `[tool.atlas.libraries.NAME]`. Functions and classes go
by the last part of their dotted names, since most can be imported from several places.
"""

import re
import tomllib
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

from atlas_memory.languages.python.libraries import file_rules
from atlas_memory.languages.python.libraries.file_rules import FileRule
from atlas_memory.languages.python.steps import OWNER

Names = frozenset[str]
Patterns = tuple[str, ...]  # names of methods, in which `*` stands for anything

_NONE: Names = frozenset()
# Helpers, and the functions in a project's own rules, mostly have such a word in their names.
_ABOUT_FILES = re.compile(
    r"read|writ|load|save|open|dump|export|_file$|^(?:chdir|add_argument|run_line_magic)$"
)


class Library(NamedTuple):
    packages: Names = frozenset()  # its top-level names, besides that of its file
    extends: Names = frozenset()  # the libraries whose classes its own derive from

    # Its functions. By default, they call the functions and the hooks of the objects that they are given.
    ignores: Names = frozenset()  # those that do not; "*" for all of them
    returns_argument: Names = frozenset()  # those that give back the first, or something that acts like it
    containers: Names = frozenset()  # classes that hold their arguments, and call them when called
    injects: Names = frozenset()  # as a parameter's default or annotation, they fill it from a function
    concrete: Names = frozenset()  # classes that, as annotations, mean themselves and no subclass
    functions: Mapping[str, Patterns] = {}  # one of them -> the methods that it runs on its first argument

    # Its methods, on objects of which nothing else is known.
    ignoring_methods: Names = frozenset()
    methods_returning_arguments: Names = frozenset()
    task_methods: Names = frozenset()  # They run the function that they are read from.

    # The calls that it has for files, as in `file_rules`.
    reads: Names = frozenset()
    writes: Names = frozenset()
    opens: Names = frozenset()

    # The project's subclasses of its classes.
    call: Patterns = ()  # what runs when an instance is called
    hooks: Patterns = ()  # what outside code runs on an instance that it is given
    returns_self: Names = frozenset()  # inherited methods
    is_self: Names = frozenset()  # attributes that unwrap an instance
    methods: Mapping[str, Patterns] = {}  # an inherited method -> what it runs
    class_methods: Mapping[str, Patterns] = {}  # the same, when it is read from the class


def parse(name: str, table: object) -> Library:
    """Raises ValueError, which says what is wrong."""
    if not isinstance(table, dict):
        raise ValueError(f"the library {name} must be a table")
    fields: dict[str, Any] = {}
    for key, value in table.items():
        default = Library._field_defaults.get(key)
        if default is None:
            raise ValueError(f"the library {name} has the key {key}; known are {', '.join(Library._fields)}")
        if not isinstance(default, dict):
            fields[key] = type(default)(_names(f"{name}.{key}", value))
        elif isinstance(value, dict):
            fields[key] = {method: _names(f"{name}.{key}.{method}", runs) for method, runs in value.items()}
        else:
            raise ValueError(f"{name}.{key} must be a table of lists of names")
    library = Library(**fields)
    _file_rules(library)
    return library


def merged(libraries: Iterable[Library]) -> Library:
    return Library._make(map(_merged_field, zip(Library(), *libraries, strict=True)))


class Libraries:
    """The shipped libraries, with a project's additions."""

    def __init__(self, added: Mapping[str, object]) -> None:
        self._by_name = dict(_shipped())
        self._names = {package: name for name, each in self._by_name.items() for package in each.packages}
        for given, table in added.items():
            name, library = self.name_of(given), parse(given, table)
            self._by_name[name] = merged([self._by_name.get(name, Library()), library])
            self._names |= dict.fromkeys(library.packages, name)
        self.all = merged(self._by_name.values())
        self.file_rules: dict[str, list[tuple[str, FileRule]]] = {}  # by last name, each with its library
        for name, library in list(self._by_name.items()):
            for rule in _file_rules(library):
                self.file_rules.setdefault(rule.word, []).append((name, rule))
            if not any(library._replace(packages=_NONE, reads=_NONE, writes=_NONE, opens=_NONE)):
                del self._by_name[name]  # To the call graph it is still unknown.

    def name_of(self, dotted_name: str) -> str:
        """The name of the library that something belongs to, known or not."""
        package = dotted_name.partition(".")[0]
        return self._names.get(package, package)

    def of(self, dotted_name: str) -> Library | None:
        return self._by_name.get(self.name_of(dotted_name))

    def short_name(self, dotted_name: str) -> str:
        """`torch.nn.Module` and `torch.nn.modules.module.Module` both give `torch.Module`."""
        return f"{self.name_of(dotted_name)}.{dotted_name.rpartition('.')[2]}"


@lru_cache(1 << 14)
def may_take_path(name: str) -> bool:
    """Whether a call is worth a look for its name alone. A file is read with no project's rules at hand."""
    return bool(_ABOUT_FILES.search(name)) or name in _shipped_file_rules()


def may_be_on_path(method: str) -> bool:
    return any(rule.path == (OWNER,) for _, rule in _shipped_file_rules().get(method, ()))


@cache
def _shipped_file_rules() -> dict[str, list[tuple[str, FileRule]]]:
    return Libraries({}).file_rules


def _file_rules(library: Library) -> list[FileRule]:
    return [file_rules.parse(key, text) for key in file_rules.KEYS for text in sorted(getattr(library, key))]


@cache
def _shipped() -> dict[str, Library]:
    texts = {file.name: file for file in files(__name__).iterdir() if file.name.endswith(".toml")}
    return {
        name.removesuffix(".toml"): parse(name, tomllib.loads(texts[name].read_text(encoding="utf-8")))
        for name in sorted(texts)
    }


def _names(label: str, value: object) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
        raise ValueError(f"{label} must be a list of names")
    return tuple(value)


def _merged_field(values: tuple[Any, ...]) -> Any:
    if isinstance(values[0], dict):
        keys = dict.fromkeys(key for each in values for key in each)
        return {key: _merged_field(((), *(each.get(key, ()) for each in values))) for key in keys}
    return type(values[0])(dict.fromkeys(name for each in values for name in each))
