"""Reading attributes and making calls: the two things that make edges."""

from collections.abc import Iterable, Sequence

from atlas_memory.languages.python.resolution import classes, library, returned_arguments
from atlas_memory.languages.python.resolution.annotations import filled_in, match, type_arguments
from atlas_memory.languages.python.resolution.arguments import Keywords, by_parameter
from atlas_memory.languages.python.resolution.members import Member, member, special_method
from atlas_memory.languages.python.resolution.program import Program
from atlas_memory.languages.python.resolution.queries import cached, query
from atlas_memory.languages.python.resolution.run import Run
from atlas_memory.languages.python.resolution.signatures import Signature, signature
from atlas_memory.languages.python.resolution.values import (
    CALLABLE,
    CLASS,
    FOREIGN,
    FUNCTION,
    INSTANCE,
    MAPPING,
    METHOD,
    NONE,
    OR_SUBCLASS,
    OUTSIDE,
    PROPERTY,
    RECEIVER,
    SEQUENCE,
    TUPLE,
    Value,
    Values,
    as_likely,
    elements,
    holding,
    one,
    union,
)
from atlas_memory.languages.python.steps import instance_slot

MAX_INDIRECTION = 3  # of `__call__` and `__get__` that lead to further objects with those
CONSTRUCTORS = ("__new__", "__init__", "__post_init__")


class Caller(Run):
    """What the steps of a body do with values."""

    _indirection = 0

    def content(self, found: Member, owners: Values = NONE) -> Values:
        values = found.values
        for name, on_class, likely in found.slots:
            if held := self.load(name):
                if likely:
                    held = as_likely(held)
                if on_class and (bindable := _bindable(self.program, held)):
                    held = held.difference(bindable).union(*[self._bind(each, owners) for each in bindable])
                values = values | held if values else held
        for getter in found.getters:
            values |= self.run_function(getter, (), (), owners)
        return values

    def special(self, operands: Values, name: str, arguments: Sequence[Values] = ()) -> Values:
        """Run a special method of the instances that have it."""
        if not operands or self._indirection >= MAX_INDIRECTION:
            return NONE
        found = special_method(self.program, operands, name)
        if not found.exists:
            return NONE
        self._indirection += 1
        result = self.call(self.content(found, operands) - FOREIGN, arguments, (), operands)
        self._indirection -= 1
        return result

    def call(
        self,
        callees: Values,
        arguments: Sequence[Values],
        keywords: Keywords,
        receivers: Iterable[Value] = (),
    ) -> Values:
        result = NONE
        for callee in callees:
            kind = callee.kind
            if kind in (FUNCTION, METHOD):
                given = self.run_function(callee, arguments, keywords, receivers)
            elif kind == OUTSIDE:
                given = self._call_outside(callee.ref, arguments, keywords)
            elif kind == CLASS:
                given = self._construct(callee, arguments, keywords)
            elif kind == INSTANCE:
                given = self._call_instance(callee, arguments)
            else:
                given = callee.items[0] if kind == CALLABLE else NONE
            result = result | given if result else given
        return result

    def run_function(
        self, function: Value, arguments: Sequence[Values], keywords: Keywords, receivers: Iterable[Value]
    ) -> Values:
        self.link(function.ref, function.likely)
        takes = signature(self.program, function.ref)
        given = (
            by_parameter(takes, function.kind == METHOD, arguments, keywords)
            if keywords or any(arguments)
            else {}
        )
        for name, values in given.items():
            if name in takes.slots:
                self.store(takes.slots[name], as_likely(values))

        result, is_vague, template = takes.returns
        if template:
            learnt = self._learn_type_arguments(takes, given, receivers)
            result, is_vague = filled_in(template, learnt), not any(learnt.values())
        if is_vague:
            if takes.result_slot and (returned := self.load(takes.result_slot)):
                returned = returned_arguments.for_caller(returned, given.values())
                result = result | returned if result else returned
            for name in takes.returned_parameters:
                result |= given.get(name, NONE)
        for value in result:
            if value.extent == RECEIVER and value.ref == takes.owner:
                result = self._as_receiver(result, value.ref, receivers)
                break
        return as_likely(result) if function.likely and result else result

    def iterate(self, iterables: Values, method: str = "__iter__") -> Values:
        if iterators := self.special(iterables, method):
            return _elements(iterables | iterators) | self.special(iterators, method.replace("iter", "next"))
        return _elements(iterables)

    def _bind(self, value: Value, owners: Values) -> Values:
        """What a function, property or descriptor becomes when it is read from a class or an instance."""
        if value.kind == INSTANCE:
            return self.special(frozenset({value}), "__get__")
        objects = frozenset([owner for owner in owners if owner.kind != CLASS])
        unbound = NONE if objects == owners else frozenset({value})
        if not objects:
            return unbound
        if value.kind == FUNCTION:
            return unbound | one(METHOD, value.ref, likely=value.likely)
        return unbound | self.call(value.items[0], (objects,), (), objects)

    def _construct(self, made: Value, arguments: Sequence[Values], keywords: Keywords) -> Values:
        self.link(made.ref, made.likely)
        exact = Value(INSTANCE, made.ref, likely=made.likely)
        for constructor in _constructors(self.program, exact):
            self.run_function(constructor, arguments, keywords, ())
        if (arguments or keywords) and (fields := _fields(self.program, made.ref)):
            for (_, slot), values in zip(fields, arguments, strict=False):
                self.store(slot, as_likely(values))
            for name, values in keywords:
                if slot := dict(fields).get(name, ""):
                    self.store(slot, as_likely(values))
        return one(INSTANCE, made.ref, made.extent, made.likely)

    def _call_instance(self, instance: Value, arguments: Sequence[Values]) -> Values:
        if hook := _call_hook(self.program, instance.ref):
            return self.special(as_likely(frozenset({instance})), hook, arguments)
        return self.special(frozenset({instance}), "__call__", arguments)

    def _call_outside(self, name: str, arguments: Sequence[Values], keywords: Keywords) -> Values:
        for keyword, values in keywords:
            if keyword in library.CALLBACK_KEYWORDS:
                self.call_back(values, [self.iterate(arguments[0])] if keyword == "key" and arguments else [])
        if name not in library.MODELLED:
            return FOREIGN
        first = arguments[0] if arguments else NONE
        if name in library.SPECIAL_METHODS:
            result = self.special(first, library.SPECIAL_METHODS[name])
            return union([result, _elements(first), *arguments[1:]]) if name == "next" else NONE
        if name in library.FIRST_ARGUMENT:
            if name == "functools.partial":
                self.call_back(first, arguments[1:], keywords)
            return first
        if name in library.MAKES_PROPERTY:
            return holding(PROPERTY, first)
        if name == "type":
            found = [each for each in first if each.kind == INSTANCE and len(arguments) == 1]
            return frozenset(Value(CLASS, each.ref, (), each.extent, each.likely) for each in found)
        return NONE if name in library.GIVES_ANYTHING else self._make_container(name, first, arguments)

    def _make_container(self, name: str, first: Values, arguments: Sequence[Values]) -> Values:
        if name in library.MAKES_MAPPING:
            pairs = [each for each in self.iterate(first) if each.kind == TUPLE and len(each.items) == 2]
            copied = frozenset(each for each in first if each.kind == MAPPING)
            return copied | union(holding(MAPPING, *pair.items) for pair in pairs)
        if name == "collections.defaultdict":
            return holding(MAPPING, NONE, self.call_back(first - FOREIGN, ()))
        if name in library.ONE_ELEMENT:
            return self.iterate(first) if len(arguments) == 1 else union(arguments)
        if name in library.SAME_ELEMENTS:
            return holding(SEQUENCE, self.iterate(first))
        each = [self.iterate(argument) for argument in arguments]
        if name in ("enumerate", "zip"):
            return holding(SEQUENCE, holding(TUPLE, *([NONE, *each[:1]] if name == "enumerate" else each)))
        if name in ("map", "filter"):
            results = self.call_back(first, each[1:])
            return holding(SEQUENCE, results if name == "map" else union(each[1:]))
        return holding(SEQUENCE, union(each))

    def call_back(self, functions: Values, arguments: Sequence[Values], keywords: Keywords = ()) -> Values:
        ours = frozenset(each for each in functions if each.kind in (FUNCTION, METHOD, CLASS, CALLABLE))
        return self.call(as_likely(ours), arguments, keywords)

    def _learn_type_arguments(
        self, takes: Signature, given: dict[str, Values], receivers: Iterable[Value]
    ) -> dict[str, Values]:
        learnt: dict[str, Values] = {}
        for receiver in receivers:
            if receiver.kind == INSTANCE:
                for name, values in type_arguments(self.program, receiver, takes.owner or "").items():
                    learnt[name] = learnt.get(name, NONE) | values
                if takes.positional and (declared := takes.templates.get(takes.positional[0])):
                    match(declared.template, frozenset({receiver}), learnt)
        for name, declared in takes.templates.items():
            match(declared.template, given.get(name, NONE), learnt)
        return learnt

    def _as_receiver(self, result: Values, owner: str, receivers: Iterable[Value]) -> Values:
        """A method that returns `self` or `cls()` gives the class that it was called on."""
        known = [
            each
            for each in receivers
            if each.kind in (INSTANCE, CLASS) and owner in classes.mro(self.program, each.ref)
        ]
        found = set()
        for value in result:
            if value.extent != RECEIVER or value.ref != owner:
                found.add(value)
            elif known:
                found.update(each._replace(kind=value.kind) for each in known)
            else:
                found.add(value._replace(extent=OR_SUBCLASS))
        return frozenset(found)


def _elements(values: Values) -> Values:
    return union([elements(each) for each in values if each.kind >= SEQUENCE])


@cached
def _bindable(program: Program, values: Values) -> Values:
    return frozenset(
        value
        for value in values
        if value.kind in (FUNCTION, PROPERTY)
        or (value.kind == INSTANCE and member(program, value, "__get__").exists)
    )


@query
def _fields(program: Program, id: str) -> tuple[tuple[str, str], ...]:
    """A class with no `__init__`, such as a dataclass, keeps its arguments: the slot for each, in order."""
    if member(program, Value(INSTANCE, id), "__init__").exists:
        return ()
    slots = {
        name: instance_slot(each, name)
        for each in reversed(classes.mro(program, id))
        for name, binding in program.bindings(each)
        if any(not written.endswith("ClassVar") for written, _ in binding.annotations)
    }
    return tuple(slots.items())


@query
def _constructors(program: Program, instance: Value) -> tuple[Value, ...]:
    found = [value for name in CONSTRUCTORS for value in member(program, instance, name).values]
    return tuple(sorted(each._replace(kind=METHOD) for each in found if each.kind in (FUNCTION, METHOD)))


@query
def _call_hook(program: Program, id: str) -> str | None:
    if member(program, Value(INSTANCE, id), "__call__").exists:
        return None
    frameworks = sorted(name.partition(".")[0] for name in classes.outside_bases(program, id))
    return next((library.CALL_HOOKS[name] for name in frameworks if name in library.CALL_HOOKS), None)
