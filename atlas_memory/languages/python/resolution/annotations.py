"""Evaluating annotations to values. Type variables stay in them until a use fills them in."""

from collections.abc import Mapping
from typing import NamedTuple

from atlas_memory.languages.python.resolution import classes, frameworks
from atlas_memory.languages.python.resolution.injection import dependencies
from atlas_memory.languages.python.resolution.library import CONTAINER_BASES, name_set
from atlas_memory.languages.python.resolution.names import MAX_ALIASES, Variable, dotted, naming_scope
from atlas_memory.languages.python.resolution.program import Program
from atlas_memory.languages.python.resolution.queries import query
from atlas_memory.languages.python.resolution.values import (
    CALLABLE,
    CLASS,
    FOREIGN,
    INSTANCE,
    MAPPING,
    NONE,
    OR_SUBCLASS,
    OUTSIDE,
    RECEIVER,
    SEQUENCE,
    TUPLE,
    TYPE_VARIABLE,
    Value,
    Values,
    elements,
    holding,
    instances,
    mapped,
    one,
    union,
)
from atlas_memory.languages.python.steps import TypeExpr

TYPING_MODULES = ("", "typing", "collections", "collections.abc", "contextlib", "queue", "asyncio", "weakref")
# By lower-case name. A context manager counts as a sequence of what entering it gives, as generators do.
SEQUENCES = name_set(
    """list set frozenset deque sequence mutablesequence abstractset mutableset collection iterable iterator
    generator reversible asynciterable asynciterator asyncgenerator keysview valuesview queue weakset
    contextmanager asynccontextmanager abstractcontextmanager abstractasynccontextmanager"""
)
MAPPINGS = name_set(
    """dict defaultdict ordereddict chainmap mapping mutablemapping weakkeydictionary
    weakvaluedictionary"""
)
WRAPPERS = frozenset({"optional", "classvar", "final", "annotated", "required", "notrequired", "awaitable"})
SAYS_NOTHING = frozenset({"any", "object", "none", "noreturn", "never", "hashable"})

TypeArguments = Mapping[str, Values]


class Declared(NamedTuple):
    values: Values
    is_vague: bool  # What is really assigned or passed may tell more.
    template: Values  # with its type variables, if it has any
    providers: Values = NONE  # the functions that it names for a framework to call


UNDECLARED = Declared(NONE, True, NONE)


def declared(program: Program, scope: str, annotation: TypeExpr) -> Declared:
    return _declared(program, naming_scope(program, scope), annotation)


@query
def _declared(program: Program, scope: str, annotation: TypeExpr) -> Declared:
    template = _convert(program, scope, annotation, MAX_ALIASES)
    values = filled_in(template, {})
    is_generic = values != template
    is_vague = is_generic or _is_vague(program, values)
    return Declared(
        values, is_vague, template if is_generic else NONE, dependencies(program, scope, annotation)
    )


def filled_in(template: Values, arguments: TypeArguments) -> Values:
    found: set[Value] = set()
    for value in template:
        if value.kind == TYPE_VARIABLE:
            given = arguments.get(value.ref) or value.items[0]
            found |= _classes_of(given) if value.extent else given
        elif value.items:
            items = (filled_in(group, arguments) for group in value.items)
            found |= holding(value.kind, *items, ref=value.ref, extent=value.extent)
        else:
            found.add(value)
    return frozenset(found)


def match(template: Values, given: Values, arguments: dict[str, Values]) -> None:
    """Learn type variables from the values given where a template was declared."""
    for wanted in template:
        if wanted.kind == TYPE_VARIABLE:
            learnt = instances(given) if wanted.extent else given
            arguments[wanted.ref] = arguments.get(wanted.ref, NONE) | learnt
        elif wanted.kind == SEQUENCE:
            match(
                wanted.items[0], union(elements(each) for each in given if each.kind >= SEQUENCE), arguments
            )
        elif wanted.kind == MAPPING:
            match(wanted.items[1], mapped(given), arguments)


def type_arguments(program: Program, instance: Value, owner: str) -> dict[str, Values]:
    """What the type variables of one of its classes stand for in an instance."""
    id, items = instance.ref, instance.items
    for _ in classes.mro(program, id):
        arguments = dict(zip(_type_parameters(program, id), items, strict=False))
        if id == owner:
            return arguments
        inherited = [
            value
            for base in program.outline(id).bases
            for value in sorted(_convert(program, id, base, MAX_ALIASES), key=lambda each: each.ref)
            if value.kind == INSTANCE and value.ref != id and owner in classes.mro(program, value.ref)
        ]
        if not inherited:
            break
        id, items = inherited[0].ref, tuple(filled_in(group, arguments) for group in inherited[0].items)
    return {}


@query
def _type_parameters(program: Program, id: str) -> tuple[str, ...]:
    outline = program.outline(id)
    generic_first = sorted(outline.bases, key=lambda base: not base[0].endswith(("Generic", "Protocol")))
    mentioned = [_convert(program, id, each, MAX_ALIASES) for base in generic_first for each in base[1]]
    names = [min(each).ref for each in mentioned if len(each) == 1 and min(each).kind == TYPE_VARIABLE]
    return outline.type_parameters or tuple(dict.fromkeys(names))


def _convert(program: Program, scope: str, annotation: TypeExpr, aliases_left: int) -> Values:
    name, given = annotation
    if name == "()":
        return NONE
    arguments = [_convert(program, scope, each, aliases_left) for each in given]
    if name == "|":
        return union(arguments)
    found: set[Value] = set()
    for origin in dotted(program, scope, name):
        if isinstance(origin, Variable):
            found |= _alias(program, *origin, aliases_left - 1) if aliases_left else NONE
        elif origin.kind == CLASS:
            found |= holding(INSTANCE, *arguments, ref=origin.ref, extent=OR_SUBCLASS)
        elif origin.ref == "typing.Self":
            found |= _self_type(program, scope)
        elif origin.kind == OUTSIDE and not _holds_layers(program, origin.ref):
            base = frameworks.subclassed(program, origin.ref)
            found |= one(OUTSIDE, base, OR_SUBCLASS) if base else _standard(origin.ref, arguments, given)
    return frozenset(found)


@query
def _alias(program: Program, scope: str, name: str, aliases_left: int) -> Values:
    found: set[Value] = set()
    binding = program.binding(scope, name)
    for written in binding.bounds:
        bound = filled_in(_convert(program, scope, written, aliases_left), {}) if written else NONE
        found.add(Value(TYPE_VARIABLE, name, (bound,)))
    for alias in binding.aliases:
        if alias[1] or aliases_left == MAX_ALIASES - 1:
            found |= _convert(program, scope, alias, aliases_left)
    return frozenset(found)


def _holds_layers(program: Program, name: str) -> bool:
    """A `Sequential` says nothing of what it holds, so only what is assigned to it counts."""
    return name not in CONTAINER_BASES and frameworks.is_container(program, name)


def _self_type(program: Program, scope: str) -> Values:
    while (outline := program.outline(scope)).kind == "function":
        scope = outline.parent or ""
    return one(INSTANCE, scope, RECEIVER) if outline.kind == "class" else NONE


def _standard(dotted_name: str, arguments: list[Values], given: tuple[TypeExpr, ...]) -> Values:
    module, _, name = dotted_name.lower().rpartition(".")
    if module not in TYPING_MODULES:
        return FOREIGN
    first, last = (arguments[0], arguments[-1]) if arguments else (NONE, NONE)
    if name == "union":
        return union(arguments)
    if name in WRAPPERS or name in SAYS_NOTHING:
        return first
    if name == "coroutine":
        return last
    if name == "callable":
        return holding(CALLABLE, last)
    if name == "type":
        return _classes_of(first)
    if name == "tuple" and not (given and given[-1][0] == "..."):
        return holding(TUPLE, *arguments)
    if name in SEQUENCES or name == "tuple":
        return holding(SEQUENCE, first)
    return holding(MAPPING, first, last) if name in MAPPINGS else FOREIGN


def _classes_of(values: Values) -> Values:
    found = set()
    for value in values:
        if value.kind == INSTANCE:
            found.add(Value(CLASS, value.ref, (), value.extent, value.likely))
        elif value.kind == TYPE_VARIABLE:
            found.add(value._replace(extent=OR_SUBCLASS))  # This marks `type[T]`.
        elif value.kind == OUTSIDE:
            found |= FOREIGN
    return frozenset(found)


def _is_vague(program: Program, values: Values) -> bool:
    return not values or any(
        value.kind == CALLABLE
        or (value.kind == OUTSIDE and value.extent)
        or (value.kind == INSTANCE and classes.is_protocol(program, value.ref))
        or (value.kind >= SEQUENCE and any(_is_vague(program, group) for group in value.items))
        for value in values
    )
