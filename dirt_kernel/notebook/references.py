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
    head, dot, rest = name.partition(".")
    if head not in variables:
        return name
    value = variables[head]
    if inspect.ismodule(value) or inspect.isclass(value) or inspect.isroutine(value):
        return name_of(value) + dot + rest
    return f"{name_of(type(value))}.{rest}" if dot else name
