"""What reading a name gives: a global, an import, or an attribute of a module, class or instance."""

import builtins
from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from atlas_memory.languages.python.facts import DISPATCHERS, Binding
from atlas_memory.languages.python.resolution import classes, frameworks, names
from atlas_memory.languages.python.resolution.annotations import Declared, declared, filled_in, type_arguments
from atlas_memory.languages.python.resolution.library import (
    BUILTIN_ATTRIBUTES,
    FALLBACKS,
    ON_PLAIN_VALUES,
)
from atlas_memory.languages.python.resolution.modules import find_module, submodule
from atlas_memory.languages.python.resolution.program import Program
from atlas_memory.languages.python.resolution.queries import cached, query
from atlas_memory.languages.python.resolution.signatures import method_kind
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


class SlotRef(NamedTuple):
    name: str
    on_class: bool = False  # Functions in it bind, and descriptors apply.
    likely: bool = False


Item = TypeVar("Item", SlotRef, Value)
Sortable = TypeVar("Sortable", bound=tuple[Any, ...])


class Member(NamedTuple):
    """The values that outlines give, the slots that hold more, and the properties that reading runs."""

    values: Values = NONE
    slots: tuple[SlotRef, ...] = ()
    getters: tuple[Value, ...] = ()
    exists: bool = True
    variables: tuple[tuple[str, bool], ...] = ()  # the id of each that is read, and if that is only likely


@query
def global_name(program: Program, path: str, name: str) -> Member:
    return _of_origins(program, names.visible(program, path, name))


@query
def local_name(program: Program, scope: str, name: str) -> Member:
    return _of_origins(program, names.bound_in(program, scope, name))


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
    return _of_origins(program, names.imported(program, path, module, name)), edge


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
    found = (value for name in names for value in _find(program, instance, name).values)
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
        values, slots, getters, _, variables = found[0]
    else:
        all_values, all_slots, all_getters, _, all_variables = zip(*found or [Member()], strict=True)
        values, slots, getters = union(all_values), _distinct(all_slots), _distinct(all_getters)
        variables = _distinct(all_variables)
    if len(values) > limit:
        values = frozenset(_certain(values, limit))
    if len(slots) > limit:
        slots = _certain(slots, limit)
    if len(getters) > limit:
        getters = _certain(getters, limit)
    merged = Member(values, slots, getters, exists, variables if len(variables) <= limit else ())
    return found[0] if found and merged == found[0] else merged


def _certain(items: Iterable[Item], limit: int) -> tuple[Item, ...]:
    kept = tuple(item for item in items if not item.likely)
    return kept if len(kept) <= limit else ()


def _distinct(groups: Iterable[tuple[Sortable, ...]]) -> tuple[Sortable, ...]:
    return tuple(sorted(set().union(*groups)))


@query
def member(program: Program, owner: Value, name: str) -> Member:
    if owner.kind == MODULE:
        return _of_origins(program, names.bound_in(program, owner.ref, name))
    if name == "__class__" and owner.kind == INSTANCE:
        return Member(frozenset({Value(CLASS, owner.ref, (), owner.extent, owner.likely)}))
    search = _find(program, owner, name)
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
    slots, getters = tuple(search.slots.values()), tuple(search.getters.values())
    return Member(values, slots, getters, search.exists, tuple(search.variables.items()))


def _find(program: Program, owner: Value, name: str) -> "_Search":
    order = classes.mro(program, owner.ref)
    search = _Search(program, owner, name)
    search.along(order[1:] if owner.kind == SUPER else order, owner.likely)
    if not search.exists and owner.kind == CLASS:
        search.in_metaclass(order)
    search.is_inherited = search.exists
    if owner.kind == SUPER:
        for others in sorted(classes.orders_after(program, owner.ref)):
            search.along(others, likely=True)
    elif owner.extent and not owner.likely:  # Overrides of what is itself a guess are mostly wrong.
        for overrider in classes.overriders(program, owner.ref, name):
            search.along((overrider,), likely=True)
    return search


def _from_library(program: Program, owner: Value, name: str) -> Values:
    """What stands for a member that is inherited from outside: the methods that it runs, or the object."""
    rules, found = frameworks.rules(program, owner.ref), NONE
    runs = (rules.class_methods if owner.kind == CLASS else rules.methods).get(name, ())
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


class _Search:
    """Gathers what classes bind to one name."""

    def __init__(self, program: Program, owner: Value, name: str) -> None:
        self.program, self.owner, self.name = program, owner, name
        self.values: set[Value] = set()
        self.slots: dict[str, SlotRef] = {}
        self.getters: dict[str, Value] = {}
        self.variables: dict[str, bool] = {}
        self.exists = False
        self.is_inherited = False  # or the class's own, as opposed to a subclass's

    def along(self, order: tuple[str, ...], likely: bool) -> None:
        """The first class to bind the name decides, but methods of any may assign it on the instance."""
        owners, decided = self.program.near_owners(self.name), False
        may_be_builtin = len(order) > 1 and self.name in BUILTIN_ATTRIBUTES
        for id in order:
            if id not in owners:
                decided = decided or (may_be_builtin and self._is_hidden_by_builtin(id))
                continue
            self.exists = True
            binding = self.program.binding(id, self.name)
            if binding.is_variable and not binding.is_defined:
                self.variables.setdefault(ids.member(id, self.name), likely)
            if binding.annotations and not decided:
                says = declared(self.program, id, binding.annotations[-1])
                values = self._specialised(says, id)
                self.values |= as_likely(values) if likely else values
                if not says.is_vague and says.values != FOREIGN:
                    return
            if self.owner.kind == INSTANCE and (not binding.is_defined or binding.is_on_self):
                self._add_slot(instance_slot(id, self.name), False, likely)
            if not decided:
                decided = self._class_level(id, binding, likely)

    def in_metaclass(self, order: tuple[str, ...]) -> None:
        for id in order:
            outline = self.program.outline(id)
            if outline.metaclass:
                for origin in names.dotted(self.program, outline.parent or "", outline.metaclass):
                    if isinstance(origin, Value) and origin.kind == CLASS:
                        found = member(self.program, Value(INSTANCE, origin.ref), self.name)
                        self.values |= found.values if found.exists else NONE
                        self.getters |= {getter.ref: getter for getter in found.getters}
                        self.exists |= found.exists
                return

    def _class_level(self, id: str, binding: Binding, likely: bool) -> bool:
        bound = ids.member(id, self.name)
        if binding.is_defined:
            self._definition(bound, likely)
        if binding.is_assigned:
            self._add_slot(bound, True, likely)
        if binding.imports:
            self.values |= _of_origins(self.program, names.bound_in(self.program, id, self.name)).values
        return bool(binding.is_defined or binding.is_assigned or binding.imports)

    def _definition(self, id: str, likely: bool) -> None:
        kind = names.defined(self.program, id).kind
        if kind == FUNCTION:
            how = method_kind(self.program, id)
            if how == "property":
                if self.owner.kind != CLASS or "class" in " ".join(self.program.outline(id).decorators):
                    self.getters.setdefault(id, Value(METHOD, id, likely=likely))
                return
            if how == "class" or (how == "plain" and self.owner.kind != CLASS):
                kind = METHOD
        self.values.add(Value(kind, id, likely=likely))

    def _add_slot(self, name: str, on_class: bool, likely: bool) -> None:
        self.slots.setdefault(name, SlotRef(name, on_class, likely))

    def _specialised(self, says: Declared, id: str) -> Values:
        if says.template:
            return filled_in(says.template, type_arguments(self.program, self.owner, id))
        return says.values

    def _is_hidden_by_builtin(self, id: str) -> bool:
        """In `class A(dict, Mixin)`, `get` is the dict's."""
        written = self.program.outline(id).bases
        first = getattr(builtins, written[0][0], None) if len(written) > 1 else None
        return isinstance(first, type) and self.name in vars(first)


def _of_origins(program: Program, origins: names.Origins) -> Member:
    values: set[Value] = set()
    slots, variables = [], []
    for origin in origins:
        if isinstance(origin, Value):
            values.add(origin)
            continue
        binding = program.binding(*origin)
        if program.outline(origin.scope).kind != "function":
            variables.append((ids.member(*origin), False))
        if binding.aliases:  # A slot would forget the name of `svd = np.linalg.svd`.
            aliased = names.dotted(program, *origin)
            values |= {each for each in aliased if isinstance(each, Value) and each.kind == OUTSIDE}
        if binding.annotations:
            says = declared(program, origin.scope, binding.annotations[-1])
            values |= says.values
            if not says.is_vague and says.values != FOREIGN:
                continue
        slots.append(SlotRef(ids.member(*origin)))
    return Member(frozenset(values), tuple(sorted(slots)), variables=tuple(sorted(variables)))
