"""What the notebook has imported and defined, in few words for a model that is to write code."""

import inspect
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from dirt_kernel.chat.context.descriptions import summary
from dirt_kernel.notebook import outputs
from dirt_kernel.notebook.mentions import look_up
from dirt_kernel.notebook.references import name_of

MOST_IMPORTS = 20
MOST_DESCRIBED = 4
_STANDARD = Path(inspect.__file__).parent
_IMPORT = re.compile(r"^(?:import [\w., ]+|from [\w.]+ import (?:\([\w\s,]+\)|[\w, *]+))", re.MULTILINE)


def imports(variables: Mapping[str, Any]) -> list[str]:
    """The latest import statements that have run, as they were typed."""
    typed = (
        " ".join(each.split()) for source in outputs.sources().values() for each in _IMPORT.findall(source)
    )
    held = (
        line
        for line in typed
        if "*" in line or any(name in variables for name in re.findall(r"\w+", line)[1:])
    )
    return [line for line in dict.fromkeys(held) if "dirt_kernel" not in line][-MOST_IMPORTS:]


def used_in(text: str, variables: Mapping[str, Any]) -> list[str]:
    """The variables that code or prose spells, in its order."""
    return [name for name in dict.fromkeys(re.findall(r"(?<![\w.])[^\W\d]\w*", text)) if name in variables]


def described(names: Iterable[str], variables: Mapping[str, Any], others: int) -> Iterator[str]:
    """The first of these variables in full, and then a line each for the rest and for some others."""
    own = [name for name in names if not is_imported(variables[name])]
    yield from (f"`{name}` is {look_up(name, variables)}" for name in own[:MOST_DESCRIBED])
    yield from listed({name: variables[name] for name in own[MOST_DESCRIBED:]}, others)
    yield from listed({name: value for name, value in variables.items() if name not in own}, others)


def listed(variables: Mapping[str, Any], most: int) -> list[str]:
    """A line for each of the newest variables, and the number of the rest."""
    names = [name for name, value in variables.items() if not name.startswith("_") and not is_imported(value)]
    lines = [f"`{name}` is {summary(variables[name], name)}" for name in names[-most:]]
    return lines + ([f"There are {len(names) - most} older variables."] if names[most:] else [])


def project_names(values: Iterable[Any], most: int) -> list[str]:
    """The dotted names of the user's own functions and classes among the values, and of their classes."""
    definitions = (
        value if inspect.isfunction(value) or inspect.isclass(value) else type(value) for value in values
    )
    files = ((each, getattr(sys.modules.get(each.__module__), "__file__", None)) for each in definitions)
    return list(
        dict.fromkeys(islice((name_of(each) for each, file in files if file and is_users_file(file)), most))
    )


def is_users_file(filename: str) -> bool:
    """Whether it is a Python file outside the standard library and the installed packages."""
    path = Path(filename)
    is_library = {"site-packages", "dist-packages"} & set(path.parts) or path.is_relative_to(_STANDARD)
    return path.suffix == ".py" and not is_library and path.is_file()


def is_imported(value: Any) -> bool:
    is_definition = inspect.isroutine(value) or inspect.isclass(value)
    return inspect.ismodule(value) or (is_definition and getattr(value, "__module__", None) != "__main__")
