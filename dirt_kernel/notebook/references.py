"""From what a notebook holds to the name that Atlas knows it by."""

import inspect
import os
from collections.abc import Mapping
from typing import Any

from atlas_memory.model import Entity, Observation
from dirt_kernel.errors import ArgumentError


def name_of(value: Any) -> str:
    """The name of a row of an earlier answer, a path, or a live function, class or module."""
    if isinstance(value, str | os.PathLike):
        return str(os.fspath(value))
    if isinstance(value, Entity):
        return value.id
    if isinstance(value, Observation):
        return value.entity_id
    if inspect.ismodule(value):
        return value.__name__
    value = value.fget if isinstance(value, property) else value
    if not isinstance(name := getattr(value, "__qualname__", None), str):
        raise ArgumentError(
            f"A {type(value).__name__} is no entity. Give a name, one row of a search, a function or a class."
        )
    module = getattr(value, "__module__", None)
    return (name if module in (None, "__main__") else f"{module}.{name}").replace(".<locals>", "")


def unaliased(name: str, variables: Mapping[str, Any]) -> str:
    """`np.mean` as `numpy.mean`, and `model.fit` as `models.Forest.fit`, by the notebook's variables."""
    head, *rest = name.split(".")
    if head not in variables or not (rest or _is_definition(variables[head])):
        return name
    value = variables[head]
    # Python knows best which base a method comes from. A static look-up runs no property.
    while rest and _is_definition(member := inspect.getattr_static(value, rest[0], None)):
        value, rest = member, rest[1:]
    return ".".join([name_of(value if _is_definition(value) else type(value)), *rest])


def _is_definition(value: Any) -> bool:
    is_function = inspect.isroutine(value) and hasattr(value, "__qualname__")
    return is_function or inspect.ismodule(value) or inspect.isclass(value)
