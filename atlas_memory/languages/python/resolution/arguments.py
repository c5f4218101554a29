"""Matching a call's arguments to parameters."""

from collections.abc import Sequence
from itertools import zip_longest

from atlas_memory.languages.python.resolution.signatures import Signature
from atlas_memory.languages.python.resolution.values import (
    MAPPING,
    NONE,
    SEQUENCE,
    TUPLE,
    Values,
    as_likely,
    containers,
    holding,
    union,
)

MAX_UNPACKED = 8  # `f(x, *args)` within `f` would grow without end

Keywords = Sequence[tuple[str, Values]]


def unpacked(arguments: list[Values], keywords: Keywords) -> tuple[list[Values], Keywords]:
    """The arguments with `*` and `**` spelt out, where places and keys are known. A list stays under `*`."""
    named = []
    for name, values in keywords:
        if name == "*":
            rows = [each.items for each in values if each.kind == TUPLE]
            columns = zip_longest(*rows, fillvalue=NONE)
            arguments = arguments + [as_likely(union(column)) for column in columns][:MAX_UNPACKED]
            named += [(name, frozenset({each})) for each in values if each.kind == SEQUENCE]
        elif name == "**":
            named += [(each.ref, as_likely(each.items[1])) for each in values if each.kind == MAPPING]
        else:
            named.append((name, values))
    return arguments, named


def by_parameter(
    takes: Signature, is_method: bool, arguments: Sequence[Values], keywords: Keywords
) -> dict[str, Values]:
    """What each parameter is given. `*args` gets a tuple, and `**kwargs` a mapping for each keyword."""
    names = takes.positional[1:] if is_method else takes.positional
    given = {name: values for name, values in zip(names, arguments, strict=False) if values}
    if takes.rest and any(extra := arguments[len(names) :]):
        given[takes.rest] = holding(TUPLE, *extra[:MAX_UNPACKED])
    for name, values in keywords:
        if name in takes.named:
            given[name] = given.get(name, NONE) | values
        elif name not in ("", "*") and takes.rest_by_name:
            entry = holding(MAPPING, NONE, values, ref=name)
            given[takes.rest_by_name] = given.get(takes.rest_by_name, NONE) | entry
    return given


def held_by(arguments: Sequence[Values], keywords: Keywords) -> Values:
    """What a container holds that is made from these, given one by one or together."""
    given = union([*arguments, *(values for name, values in keywords if not name.isidentifier())])
    entries = [holding(MAPPING, NONE, values, ref=name) for name, values in keywords if name.isidentifier()]
    return union([containers(given), holding(SEQUENCE, given - containers(given)), *entries])
