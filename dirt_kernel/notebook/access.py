"""Following `model.layers[0]` or `cfg["lr"]` from a variable, without evaluating a call."""

import ast
import os
import warnings
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any, NamedTuple

from dirt_kernel.chat.context.descriptions.secrets import is_secret
from dirt_kernel.chat.context.descriptions.text import cut
from dirt_kernel.errors import ArgumentError, UnknownNameError

MOST_KEYS = 2000  # that are searched for a likely or a completed one


class Step(NamedTuple):
    key: Any
    is_item: bool
    owner: str  # the code that gives what this step is taken from


class Secret:
    """Stands for a secret, and for anything reached through one."""


def steps_of(code: str) -> list[Step] | None:
    """The variable, and then each attribute or literal item. None for any other text."""
    steps: list[Step] = []
    try:
        with warnings.catch_warnings(action="ignore"):
            node = ast.parse(code, mode="eval").body
        while isinstance(node, ast.Attribute | ast.Subscript):
            key = node.attr if isinstance(node, ast.Attribute) else _literal(node.slice)
            owner = ast.get_source_segment(code, node.value) or ""
            steps.insert(0, Step(key, isinstance(node, ast.Subscript), owner))
            node = node.value
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return None
    return [Step(node.id, False, ""), *steps] if isinstance(node, ast.Name) else None


def follow(steps: list[Step], variables: Mapping[str, Any]) -> Any:
    first, *rest = steps
    name, value = first.key, variables[first.key]
    for step in rest:
        if is_secret(name, value) or value is os.environ or value is getattr(os, "environb", os.environ):
            return Secret
        name, value = step.key, _taken(step, value)
    return Secret if is_secret(name, value) else value


def keys_of(value: Any) -> list[str]:
    """The text keys of a mapping, or the columns of a table."""
    keys: Iterable[Any] = ()
    if isinstance(value, Mapping):
        keys = value
    elif hasattr(type(value), "_ipython_key_completions_"):
        keys = value._ipython_key_completions_()
    elif hasattr(type(value), "columns"):
        keys = value.columns
    return [key for key in islice(keys, MOST_KEYS) if isinstance(key, str)]


def _literal(node: ast.expr | None) -> Any:
    if isinstance(node, ast.Slice):
        return slice(_literal(node.lower), _literal(node.upper), _literal(node.step))
    if isinstance(node, ast.Tuple):
        return tuple(map(_literal, node.elts))
    return None if node is None else ast.literal_eval(node)


def _taken(step: Step, owner: Any) -> Any:
    try:
        if not step.is_item:
            return getattr(owner, step.key)
        if isinstance(owner, dict) and step.key not in owner:  # a defaultdict would gain the key
            raise KeyError(step.key)
        return owner[step.key]
    except Exception as error:
        known = keys_of(owner) if step.is_item else [name for name in dir(owner) if name[0] != "_"]
        if known and isinstance(step.key, str) and step.key not in known:
            kind = f"{'key' if step.is_item else 'attribute'} of {step.owner}"
            raise UnknownNameError.among(kind, step.key, known) from None
        what = f"{step.owner}[{step.key!r}]" if step.is_item else f"{step.owner}.{step.key}"
        cause = cut(" ".join(str(error).split()), 200)
        raise ArgumentError(f"{what} failed with {type(error).__name__}: {cause}") from None
