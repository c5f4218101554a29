"""The resolver's abstract values. An expression has a set of them, empty when nothing is known."""

from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

MAX_VALUES = 48  # More than this in one place says nothing about any of them.
MAX_DEPTH = 3  # of containers within containers

# The kinds of value, with what `ref` and `items` hold.
MODULE = 0  # a file's path, or a namespace package's folder with a slash
CLASS = 1  # id
INSTANCE = 2  # its class's id; type arguments
FUNCTION = 3  # id
METHOD = 4  # the id of a function whose first parameter is taken
OUTSIDE = 5  # Not of this project. Its dotted name, until it is stored or passed on
SUPER = 6  # the id of the class whose bases it stands for
CALLABLE = 7  # items: what calling it gives
PROPERTY = 8  # items: the functions given to `property()`
TYPE_VARIABLE = 9  # name; its bound. Only within annotations
ECHO = 10  # a class's id; what only the callers that pass that class get back. Only within results
WRAPPER = 11  # An outside object that was made from ours. items: those functions and instances
REGISTRAR = 12  # the id of a single-dispatch function, whose `register` it is
RECORD_TYPE = 13  # the fields of a class that `namedtuple` has made
SEQUENCE = 14  # items: the elements of any iterable
TUPLE = 15  # its fields, if they have names; items: each element
MAPPING = 16  # the literal key, if it is one entry; items: keys, values

# How closely a class or an instance is known.
EXACT = 0
OR_SUBCLASS = 1
RECEIVER = 2  # As OR_SUBCLASS, but whoever called the method knows better.
NATIVE = 3  # An outside object that may be compiled from the project's sources. It keeps its dotted name.


class Value(NamedTuple):
    kind: int
    ref: str = ""
    items: tuple["Values", ...] = ()
    extent: int = EXACT
    likely: bool = False  # It came by an argument, an override or a guess: edges to it are `inferred`.
    depth: int = 0


Values = frozenset[Value]
NONE: Values = frozenset()
FOREIGN: Values = frozenset({Value(OUTSIDE)})

PlainValue = tuple[Any, ...]
_shared: dict[Values, Values] = {}


@cache
def shared_tuple(positions: tuple[int, ...]) -> tuple[int, ...]:
    return positions


def shared(values: Values) -> Values:
    """One object for all equal sets, which saves memory and makes them quick to compare."""
    return _shared.setdefault(values, values)


@cache
def one(kind: int, ref: str, extent: int = EXACT, likely: bool = False) -> Values:
    return frozenset((Value(kind, ref, (), extent, likely),))


def union(groups: Iterable[Values]) -> Values:
    return NONE.union(*groups)


@cache
def holding(kind: int, *items: Values, ref: str = "", extent: int = EXACT) -> Values:
    """A value with others within it. A container of nothing known is itself unknown."""
    items = tuple(map(anonymous, items))
    depth = max([value.depth for group in items for value in group], default=-1)
    if depth >= MAX_DEPTH:
        items = tuple(frozenset(value for value in group if value.depth < MAX_DEPTH) for group in items)
        return holding(kind, *items, ref=ref, extent=extent)
    if depth < 0 and kind >= SEQUENCE:
        return NONE
    return frozenset((Value(kind, ref, items, extent, False, depth + 1),))


@cache
def as_likely(values: Values) -> Values:
    return frozenset(
        [
            value
            if value.likely or value.kind == OUTSIDE
            else Value(value.kind, value.ref, value.items, value.extent and OR_SUBCLASS, True, value.depth)
            for value in anonymous(values)
        ]
    )


@cache
def anonymous(values: Values) -> Values:
    """With outside things all alike, so that they do not crowd a set.

    An instance of an outside class that the project derives from keeps that class's name.
    """
    named = [value for value in values if value.kind == OUTSIDE and value.ref and not value.extent]
    return shared(values.difference(named) | FOREIGN if named else values)


@cache
def has_objects(values: Values) -> bool:
    return any(
        value.kind in (INSTANCE, SUPER) or (value.kind == OUTSIDE and value.extent not in (EXACT, NATIVE))
        for value in values
    )


@cache
def is_foreign(values: Values) -> bool:
    """Whether they are outside objects, and nothing else."""
    return values >= FOREIGN and all(each.extent == NATIVE for each in values - FOREIGN)


def containers(values: Values) -> Values:
    return frozenset([value for value in values if value.kind >= SEQUENCE])


@cache
def flattened(values: Values) -> Values:
    """With containers replaced by all that they hold."""
    inner = [each.items[1] if each.kind == MAPPING else union(each.items) for each in containers(values)]
    return values.difference(containers(values)).union(*map(flattened, inner))


def instances(classes: Values) -> Values:
    """What passes `isinstance` with these classes."""
    found: set[Value] = set()
    for value in classes:
        if value.kind == CLASS:
            found.add(Value(INSTANCE, value.ref, (), OR_SUBCLASS, value.likely))
        elif value.kind == OUTSIDE:
            found |= FOREIGN
        elif value.kind in (TUPLE, SEQUENCE):
            found |= instances(union(value.items))
    return frozenset(found)


def elements(container: Value) -> Values:
    """What iterating over a container gives."""
    found = union(container.items) if container.kind == TUPLE else container.items[0]
    return as_likely(found) if container.likely else found


def item(container: Value, position: int) -> Values:
    if container.kind != TUPLE:
        return elements(container)
    found = container.items[position] if -len(container.items) <= position < len(container.items) else NONE
    return as_likely(found) if container.likely else found


def mapped(mappings: Iterable[Value], key: object = None) -> Values:
    """What mappings hold under a literal key, or under any."""
    return union(
        as_likely(each.items[1]) if each.likely else each.items[1]
        for each in mappings
        if each.kind == MAPPING and (not each.ref or key in (None, each.ref))
    )


@cache
def without_echoes(result: Values) -> tuple[Values, Values]:
    """A function's result in two: what every caller gets, and the echoes."""
    echoes = frozenset([each for each in result if each.kind == ECHO])
    return result - echoes if echoes else result, echoes


@cache
def dump_value(value: Value) -> PlainValue:
    return value.kind, value.ref, tuple(map(dump_values, value.items)), *value[3:]


@cache
def dump_values(values: Values) -> tuple[PlainValue, ...]:
    return tuple(sorted(map(dump_value, values)))


@cache
def load_value(plain: PlainValue) -> Value:
    return Value(plain[0], plain[1], tuple(map(load_values, plain[2])), *plain[3:])


@cache
def load_values(plain: tuple[PlainValue, ...]) -> Values:
    return shared(frozenset(map(load_value, plain)))


def forget() -> None:
    """Empty the caches, so that an idle process holds no values."""
    _shared.clear()
    kept = (shared_tuple, one, holding, as_likely, anonymous, has_objects, flattened, without_echoes)
    for each in (*kept, is_foreign, dump_value, dump_values, load_value, load_values):
        each.cache_clear()
