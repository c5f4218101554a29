"""Evaluating a global, an import, or an attribute of a module, class or instance."""

from collections.abc import Iterable
from itertools import islice
from typing import Any, TypeVar

from atlas_memory.languages.python.facts import DISPATCHERS
from atlas_memory.languages.python.resolution import classes, frameworks, names
from atlas_memory.languages.python.resolution.library import (
    BUILTIN_ATTRIBUTES,
    FALLBACKS,
    ON_PLAIN_VALUES,
)
from atlas_memory.languages.python.resolution.member_search import Member, SlotRef, of_origins, search_classes
from atlas_memory.languages.python.resolution.modules import find_module, submodule
from atlas_memory.languages.python.resolution.program import Program
from atlas_memory.languages.python.resolution.queries import cached, query
from atlas_memory.languages.python.resolution.values import (
    CALLABLE,
    CLASS,
    FOREIGN,
    FUNCTION,
    INSTANCE,
    MAPPING,
    MAX_VALUES,
    METHOD,
    MODULE,
    NONE,
    OUTSIDE,
    RECEIVER,
    REGISTRAR,
    SEQUENCE,
    SUPER,
    TUPLE,
    WRAPPER,
    Value,
    Values,
    as_likely,
    holding,
    item,
    mapped,
    one,
    union,
)
from atlas_memory.languages.python.steps import RUN, instance_slot
from atlas_memory.model import ids

MAX_SPECIAL_METHODS = 3
HAS_MEMBERS = frozenset({MODULE, CLASS, INSTANCE, SUPER})


Item = TypeVar("Item", SlotRef, Value)
Sortable = TypeVar("Sortable", bound=tuple[Any, ...])


@query
def global_name(program: Program, path: str, name: str) -> Member:
    return of_origins(program, names.visible(program, path, name))


@query
def local_name(program: Program, scope: str, name: str) -> Member:
    return of_origins(program, names.bound_in(program, scope, name))


@query
def imported(program: Program, path: str, module: str, name: str | None) -> tuple[Member, str | None]:
    """What an import binds, and the file or outside module that its edge leads to."""
    target = find_module(program, path, module)
    if target is None:
        top = module.partition(".")[0]
        target = "" if module.startswith(RUN) or program.exists(top) else top  # A script may have that id.
    elif name:
        target = submodule(program, target, name) or target
    edge = target if target and target != path and not target.endswith("/") else None
    return of_origins(program, names.imported(program, path, module, name)), edge


@cached
def attribute(program: Program, owners: Values, name: str) -> Member:
    """A member of any of these. It does not exist if no owner explains it, though some class has it."""
    found = []
    is_explained = not classes.is_bound(program, name)
    for owner in owners:
        if owner.kind in HAS_MEMBERS:
            found.append(member(program, owner, name))
            is_explained = is_explained or found[-1].exists or not owner.likely
        elif owner.kind == OUTSIDE:
            found.append(
                Member(one(OUTSIDE, f"{owner.ref}.{name}") if owner.ref and not owner.extent else FOREIGN)
            )
            is_explained = True
        elif values := _of_plain_value(program, owner, name):
            found.append(Member(values))
            is_explained = True
        elif owner.kind >= SEQUENCE and name in BUILTIN_ATTRIBUTES:
            is_explained = True
    return _any_of(found, is_explained, MAX_VALUES)


def _of_plain_value(program: Program, owner: Value, name: str) -> Values:
    """An attribute of a function, a container or a wrapper."""
    known, itself = program.project.libraries.all, frozenset({owner})
    if owner.kind in (FUNCTION, METHOD):
        decorators = program.outline(owner.ref).decorators if name == "register" else ()
        if any(each.endswith(DISPATCHERS) for each in decorators):
            return one(REGISTRAR, owner.ref)
        if name in known.task_methods:
            return as_likely(itself)
    elif owner.kind == MAPPING and owner.ref == name:  # as in a namespace or a `ModuleDict`
        return mapped(itself)
    elif owner.kind == TUPLE and name in (fields := owner.ref.split()):
        return item(owner, fields.index(name))
    elif owner.kind == WRAPPER and name not in known.returns_self:
        return _of_wrapped(program, owner.items[0], name)
    is_chained = name in known.returns_self and (owner.kind in (FUNCTION, WRAPPER) or owner.kind >= SEQUENCE)
    return holding(CALLABLE, itself) if is_chained else NONE


def _of_wrapped(program: Program, wrapped: Values, name: str) -> Values:
    """A wrapper hands a call on to the hooks of what it wraps, as a pipeline does to its estimators."""
    found: set[Value] = set()
    for each in wrapped:
        if each.kind == INSTANCE:
            rules = frameworks.rules(program, each.ref)
            if name in rules.hooks or name in rules.methods:
                found |= methods(
                    program,
                    each,
                    tuple(frameworks.matching(program, each.ref, rules.methods.get(name, (name,)))),
                )
        elif name in program.project.libraries.all.task_methods:
            found.add(each)
    return FOREIGN | found


@query
def methods(program: Program, owner: Value, names: tuple[str, ...]) -> Values:
    """The project's methods of these names, as outside code would run them on an object."""
    instance = owner._replace(kind=INSTANCE)
    found = (value for name in names for value in search_classes(program, instance, name).values)
    return as_likely(
        frozenset(each._replace(kind=METHOD) for each in found if each.kind in (FUNCTION, METHOD))
    )


@cached
def special_method(program: Program, operands: Values, name: str) -> Member:
    """What syntax runs on any of these. Symbolic code has an operator on each line, so the limit is low."""
    found: list[Member] = []
    for operand in operands:
        if operand.kind != INSTANCE:
            continue
        if operand.likely and name in ON_PLAIN_VALUES:
            continue
        methods = (member(program, operand, each) for each in (name, FALLBACKS.get(name)) if each)
        found += islice((method for method in methods if method.exists), 1)
    return _any_of(found, bool(found), MAX_SPECIAL_METHODS)


def _any_of(found: list[Member], exists: bool, limit: int) -> Member:
    """Past the limit only what is certain is kept, and if that is too much, nothing."""
    if len(found) == 1:
        values, slots, getters, _, variables, crowd = found[0]
    else:
        all_values, all_slots, all_getters, _, all_variables, crowds = zip(*found or [Member()], strict=True)
        values, slots, getters = union(all_values), _distinct(all_slots), _distinct(all_getters)
        variables, crowd = _distinct(all_variables), tuple(sorted(set().union(*crowds)))
    if len(values) > limit:
        values = frozenset(_certain(values, limit))
    if len(slots) > limit:
        slots = _certain(slots, limit)
    if len(getters) > limit:
        getters = _certain(getters, limit)
    merged = Member(values, slots, getters, exists, variables if len(variables) <= limit else (), crowd)
    return found[0] if found and merged == found[0] else merged


def _certain(items: Iterable[Item], limit: int) -> tuple[Item, ...]:
    kept = tuple(item for item in items if not item.likely)
    return kept if len(kept) <= limit else ()


def _distinct(groups: Iterable[tuple[Sortable, ...]]) -> tuple[Sortable, ...]:
    return tuple(sorted(set().union(*groups)))


@query
def member(program: Program, owner: Value, name: str) -> Member:
    if owner.kind == MODULE:
        return of_origins(program, names.member_of(program, owner.ref, name))
    if name == "__class__" and owner.kind == INSTANCE:
        return Member(frozenset({Value(CLASS, owner.ref, (), owner.extent, owner.likely)}))
    search = search_classes(program, owner, name)
    if not search.is_inherited and owner.kind != SUPER:
        # Code outside the class may assign it.
        on_class = owner.kind == CLASS
        slot = ids.member(owner.ref, name) if on_class else instance_slot(owner.ref, name)
        search.slots[slot] = SlotRef(slot, on_class, owner.likely)
    if not search.is_inherited and (owner.kind == CLASS or classes.outside_bases(program, owner.ref)):
        search.values |= _from_library(program, owner, name)
    if not search.exists and (owner.kind == SUPER or classes.outside_bases(program, owner.ref)):
        search.values |= FOREIGN
    # What is certain hides its likely twin.
    values = frozenset(
        v for v in search.values if not v.likely or v._replace(likely=False) not in search.values
    )
    crowd = classes.crowd(program, owner.ref, name) if owner.extent == RECEIVER else ()
    slots, getters = tuple(search.slots.values()), tuple(search.getters.values())
    return Member(values, slots, getters, search.exists, tuple(search.variables.items()), crowd)


def _from_library(program: Program, owner: Value, name: str) -> Values:
    """What stands for a member that is inherited from outside: the methods that it runs, or the object."""
    rules, found = frameworks.rules(program, owner.ref), NONE
    runs = (rules.class_methods if owner.kind == CLASS else rules.methods).get(name, ())
    if name in runs:  # That is for a wrapper to pass on. Within one object, only private hooks follow.
        runs = tuple(each for each in runs if each.startswith("_"))
    if frameworks.fills_in(program, owner.ref, name):
        runs += (f"_{name}",)
    if runs := rules.call if (owner.kind, name) == (SUPER, "__call__") else runs:
        found = methods(program, owner, tuple(frameworks.matching(program, owner.ref, runs)))
    if owner.kind == CLASS:
        if name in program.project.libraries.all.task_methods or "__init__" in runs:
            return found | as_likely(frozenset({owner}))  # It makes an instance.
    elif name in rules.is_self:
        return frozenset({owner._replace(kind=INSTANCE)})
    elif name in rules.returns_self:
        return found | holding(CALLABLE, frozenset({owner._replace(kind=INSTANCE)}))
    return found
