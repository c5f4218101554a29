"""A function's parameters and result as a caller sees them, after its decorators."""

from typing import Literal, NamedTuple

from atlas_memory.languages.python.facts import DISPATCHERS
from atlas_memory.languages.python.resolution import classes
from atlas_memory.languages.python.resolution.annotations import UNDECLARED, Declared, declared
from atlas_memory.languages.python.resolution.names import dotted
from atlas_memory.languages.python.resolution.program import Program
from atlas_memory.languages.python.resolution.queries import query
from atlas_memory.languages.python.resolution.values import CLASS, FOREIGN, FUNCTION, OUTSIDE, Value
from atlas_memory.languages.python.steps import implementations_slot, parameter_slot, result_slot

MethodKind = Literal["plain", "static", "class", "property"]
ACCESSORS = (".setter", ".getter", ".deleter")


class Signature(NamedTuple):
    owner: str | None
    positional: tuple[str, ...]
    named: frozenset[str]
    slots: dict[str, str]  # for the parameters whose annotations leave something to learn
    templates: dict[str, Declared]  # for those whose annotations hold type variables
    returns: Declared
    result_slot: str | None
    returned_parameters: tuple[str, ...]
    rest: str  # the name of `*args`
    rest_by_name: str  # and of `**kwargs`
    context_slot: str | None  # of a static method's first parameter, such as the `ctx` that autograd passes
    implementations_slot: str | None  # of a single-dispatch function


@query
def signature(program: Program, id: str) -> Signature:
    outline = program.outline(id)
    slots, templates = {}, {}
    for name, annotation in outline.parameters:
        says = declared(program, id, annotation) if annotation else UNDECLARED
        if says.is_vague:
            slots[name] = parameter_slot(id, name)
        if says.template and not name.startswith("*"):
            templates[name] = says
    names = tuple(name for name, _ in outline.parameters)
    returns = declared(program, id, outline.returns) if outline.returns else UNDECLARED
    if returns.values == FOREIGN:
        returns = returns._replace(is_vague=True)  # A class of the project may derive from that type.
    return Signature(
        outline.parent,
        names[: outline.positional],
        frozenset(names),
        slots,
        templates,
        returns,
        result_slot(id) if outline.has_result else None,
        outline.returned_parameters,
        next((name for name in names if name.count("*") == 1), ""),
        next((name for name in names if name.count("*") == 2), ""),
        slots.get(names[0]) if names and "staticmethod" in outline.decorators else None,
        implementations_slot(id) if any(each.endswith(DISPATCHERS) for each in outline.decorators) else None,
    )


@query
def method_kind(program: Program, id: str) -> MethodKind:
    outline = program.outline(id)
    if any(_makes_property(program, outline.parent or "", name) for name in outline.decorators):
        return "property"
    if "staticmethod" in outline.decorators or id.endswith(".__new__"):
        return "static"
    return "class" if "classmethod" in outline.decorators else "plain"


@query
def has_setter(program: Program, id: str) -> bool:
    return any(name.endswith(".setter") for name in program.outline(id).decorators)


@query
def _makes_property(program: Program, scope: str, decorator: str) -> bool:
    if _sounds_like_property(decorator) or decorator.endswith(ACCESSORS):
        return True
    for origin in dotted(program, scope, decorator):
        if not isinstance(origin, Value):
            continue
        if origin.kind == OUTSIDE and _sounds_like_property(origin.ref):
            return True
        if origin.kind == FUNCTION and program.outline(origin.ref).makes_property:
            return True
        if origin.kind == CLASS:
            names = {name for each in classes.mro(program, origin.ref) for name, _ in program.bindings(each)}
            inherits = any(map(_sounds_like_property, classes.outside_bases(program, origin.ref)))
            if inherits or ("__get__" in names and "__call__" not in names):
                return True
    return False


def _sounds_like_property(name: str) -> bool:
    return name.lower().endswith(("property", "reify"))
