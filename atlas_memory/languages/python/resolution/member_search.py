"""Looking a name up along a class hierarchy, or in what a scope binds."""

import builtins
from typing import NamedTuple

from atlas_memory.languages.python.facts import Binding
from atlas_memory.languages.python.resolution import classes, names
from atlas_memory.languages.python.resolution.annotations import Declared, declared, filled_in, type_arguments
from atlas_memory.languages.python.resolution.library import (
    BUILTIN_ATTRIBUTES,
)
from atlas_memory.languages.python.resolution.program import Program
from atlas_memory.languages.python.resolution.signatures import method_kind
from atlas_memory.languages.python.resolution.values import (
    CLASS,
    FOREIGN,
    FUNCTION,
    INSTANCE,
    METHOD,
    NONE,
    OUTSIDE,
    SUPER,
    Value,
    Values,
    as_likely,
)
from atlas_memory.languages.python.steps import instance_slot
from atlas_memory.model import ids


class SlotRef(NamedTuple):
    name: str
    on_class: bool = False  # Functions in it bind, and descriptors apply.
    likely: bool = False


class Member(NamedTuple):
    """The values that outlines give, the slots that hold more, and the properties that reading runs."""

    values: Values = NONE
    slots: tuple[SlotRef, ...] = ()
    getters: tuple[Value, ...] = ()
    exists: bool = True
    variables: tuple[tuple[str, bool], ...] = ()  # the id of each that is read, and if that is only likely
    crowd: tuple[str, ...] = ()  # overrides that get an edge, though their values are not followed


def search_classes(program: Program, owner: Value, name: str) -> "Search":
    order = classes.mro(program, owner.ref)
    search = Search(program, owner, name)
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


class Search:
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
                        found = search_classes(self.program, Value(INSTANCE, origin.ref), self.name)
                        self.values |= found.values
                        self.getters |= found.getters
                        self.exists |= found.exists
                return

    def _class_level(self, id: str, binding: Binding, likely: bool) -> bool:
        bound = ids.member(id, self.name)
        if binding.is_defined:
            self._definition(bound, likely)
        if binding.is_assigned:
            self._add_slot(bound, True, likely)
        if binding.imports:
            self.values |= of_origins(self.program, names.bound_in(self.program, id, self.name)).values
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


def of_origins(program: Program, origins: names.Origins) -> Member:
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
