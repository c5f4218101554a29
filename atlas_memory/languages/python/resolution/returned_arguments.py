"""Results that echo an argument, as those of `clone(model)` and `make(kind=DiGraph)` do.

A function has one result for all its callers, so each would get back the classes that all the others pass.
A likely result of a class that came in as an argument is therefore kept for the callers that pass that class.
"""

from collections.abc import Iterable

from atlas_memory.languages.python.resolution.values import (
    CLASS,
    ECHO,
    INSTANCE,
    Value,
    Values,
    union,
    without_echoes,
)


def may_echo(values: Values) -> bool:
    return any(map(_is_likely_object, values))


def marked(values: Values, parameters: Iterable[Values]) -> Values:
    """What a function returns, with the echoes of its parameters' values told apart."""
    passed = {each.ref for values in parameters for each in values if _is_likely_object(each)}
    return frozenset(
        Value(ECHO, each.ref, (frozenset({each}),))
        if each.ref in passed and _is_likely_object(each)
        else each
        for each in values
    )


def for_caller(result: Values, arguments: Iterable[Values]) -> Values:
    plain, echoes = without_echoes(result)
    if not echoes:
        return plain
    passed = {each.ref for values in arguments for each in values}
    return plain | union(each.items[0] for each in echoes if each.ref in passed)


def _is_likely_object(value: Value) -> bool:
    return value.likely and value.kind in (CLASS, INSTANCE)
