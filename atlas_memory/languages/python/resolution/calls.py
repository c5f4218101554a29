"""Reading attributes and making calls: the two things that make edges."""

from collections.abc import Iterable, Sequence

from atlas_memory.languages.python.resolution import classes, frameworks, returned_arguments
from atlas_memory.languages.python.resolution.annotations import filled_in, match, type_arguments
from atlas_memory.languages.python.resolution.arguments import Keywords, by_parameter, held_by
from atlas_memory.languages.python.resolution.member_search import Member
from atlas_memory.languages.python.resolution.members import member, methods, special_method
from atlas_memory.languages.python.resolution.program import Program
from atlas_memory.languages.python.resolution.queries import cached, query
from atlas_memory.languages.python.resolution.rounds import GUESSING
from atlas_memory.languages.python.resolution.run import Run
from atlas_memory.languages.python.resolution.signatures import Signature, signature
from atlas_memory.languages.python.resolution.stand_ins import stand_ins
from atlas_memory.languages.python.resolution.values import (
    CALLABLE,
    CLASS,
    FOREIGN,
    FUNCTION,
    INSTANCE,
    METHOD,
    NONE,
    OR_SUBCLASS,
    OUTSIDE,
    PROPERTY,
    RECEIVER,
    RECORD_TYPE,
    REGISTRAR,
    SEQUENCE,
    TUPLE,
    WRAPPER,
    Value,
    Values,
    as_likely,
    elements,
    flattened,
    has_objects,
    holding,
    one,
    union,
)
from atlas_memory.languages.python.steps import implementations_slot, instance_slot

MAX_INDIRECTION = 3  # of `__call__` and `__get__` that lead to further objects with those
READERS = ("__getitem__", "__getitems__", "__iter__", "__len__")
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
                given = self.call_outside("" if callee.extent else callee.ref, arguments, keywords)
            elif kind == CLASS:
                given = self._construct(callee, arguments, keywords)
            elif kind == INSTANCE:
                given = self._call_instance(callee, arguments, keywords)
            else:
                given = self._call_other(callee, arguments, keywords)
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

        if takes.context_slot and takes.owner and function.kind == METHOD:
            self.store(takes.context_slot, one(INSTANCE, takes.owner, likely=True))
        if takes.implementations_slot:
            self.dispatch(takes.implementations_slot, function.kind, arguments, keywords)

        result, is_vague, template, _ = takes.returns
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

    def widened(self, values: Values) -> Values:
        """With all that stands in for them when they are used."""
        if not has_objects(values) or not (found := stand_ins(self.program, values)):
            return values
        guesses = found.guesses if found.guesses and self.load(GUESSING) else NONE
        return values.union(found.values, guesses, *map(self.load, found.slots))

    def iterate(self, iterables: Values, method: str = "__iter__") -> Values:
        iterables = self.widened(iterables)
        for each in iterables:
            if each.kind == WRAPPER:
                self._load_batches(each.items[0])
        if iterators := self.special(iterables, method):
            return elements_of(iterables | iterators) | self.special(
                iterators, method.replace("iter", "next")
            )
        return elements_of(iterables)

    def _load_batches(self, wrapped: Values) -> None:
        """Iterating over a wrapper, such as a data loader, reads what it wraps and runs its functions."""
        instances = (each for each in wrapped if each.kind == INSTANCE)
        if found := union(methods(self.program, each, READERS) for each in instances):
            self.call(found | {each for each in wrapped if each.kind in (FUNCTION, METHOD)}, (), ())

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
        constructors = _constructors(self.program, exact)
        for constructor in constructors:
            self.run_function(constructor, arguments, keywords, ())
        if (arguments or keywords) and (fields := record_fields(self.program, made.ref)):
            for (_, slot), values in zip(fields, arguments, strict=False):
                self.store(slot, as_likely(values))
            for name, values in keywords:
                if slot := dict(fields).get(name, ""):
                    self.store(slot, as_likely(values))
        if not constructors and (contents := frameworks.contents_slot(self.program, made.ref)):
            self.store(contents, as_likely(held_by(arguments, keywords)))
        return one(INSTANCE, made.ref, made.extent, made.likely)

    def _call_instance(self, instance: Value, arguments: Sequence[Values], keywords: Keywords) -> Values:
        itself = frozenset({instance})
        if hooks := _call_hooks(self.program, instance):
            return self.call(hooks, arguments, keywords, itself)
        if result := self.special(itself, "__call__", arguments):
            return result
        slot = frameworks.contents_slot(self.program, instance.ref)
        return self._call_held(self.load(slot), arguments, keywords) if slot else NONE

    def _call_held(self, held: Values, arguments: Sequence[Values], keywords: Keywords) -> Values:
        """Only an outside object, such as a `Sequential`, is called while it holds others. It calls them."""
        if self._indirection >= MAX_INDIRECTION:
            return NONE
        self._indirection += 1
        result = self.call(as_likely(flattened(held)) - FOREIGN, arguments, keywords)
        self._indirection -= 1
        return result

    def _call_other(self, callee: Value, arguments: Sequence[Values], keywords: Keywords) -> Values:
        if callee.kind == CALLABLE:
            return callee.items[0]
        if callee.kind == WRAPPER:
            return self._call_held(callee.items[0], arguments, keywords)
        if callee.kind == REGISTRAR:
            given = frozenset(each for values in arguments for each in values if each.kind == FUNCTION)
            self.store(implementations_slot(callee.ref), given)
            return given or frozenset({callee})
        if callee.kind == RECORD_TYPE:
            fields = callee.ref.split()
            named = dict(zip(fields, arguments, strict=False)) | dict(keywords)
            return holding(TUPLE, *(named.get(field, NONE) for field in fields), ref=callee.ref)
        if callee.kind >= SEQUENCE:
            held = flattened(frozenset({callee}))
            return self._call_held(
                frozenset(each for each in held if each.kind in (INSTANCE, WRAPPER)), arguments, ()
            )
        return NONE

    def dispatch(self, slot: str, kind: int, arguments: Sequence[Values], keywords: Keywords) -> Values:
        """Run the implementations of a single-dispatch function."""
        if self._indirection >= MAX_INDIRECTION:
            return NONE
        self._indirection += 1
        result = self.call(
            frozenset(Value(kind, each.ref, likely=True) for each in self.load(slot)), arguments, keywords
        )
        self._indirection -= 1
        return result

    def call_outside(self, name: str, arguments: Sequence[Values], keywords: Keywords) -> Values:
        """`name` is dotted, or empty where it is not known."""
        raise NotImplementedError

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


def elements_of(values: Values) -> Values:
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
def record_fields(program: Program, id: str) -> tuple[tuple[str, str], ...]:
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
def _call_hooks(program: Program, instance: Value) -> Values:
    """What calling an instance runs, if it inherits `__call__` from a library."""
    names = frameworks.rules(program, instance.ref).call
    if not names or classes.has(program, instance.ref, "__call__"):
        return NONE
    return methods(program, instance, names)
