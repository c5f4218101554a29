"""Running the steps of one body over sets of values."""

from functools import cached_property

from atlas_memory.languages.python import facts
from atlas_memory.languages.python.facts import Step
from atlas_memory.languages.python.resolution import classes, library, members, returned_arguments
from atlas_memory.languages.python.resolution.annotations import declared
from atlas_memory.languages.python.resolution.arguments import Keywords, unpacked
from atlas_memory.languages.python.resolution.calls import Caller
from atlas_memory.languages.python.resolution.guesses import guess
from atlas_memory.languages.python.resolution.members import member
from atlas_memory.languages.python.resolution.modules import folder_of, is_package
from atlas_memory.languages.python.resolution.narrowing import failing, passing
from atlas_memory.languages.python.resolution.program import Program
from atlas_memory.languages.python.resolution.rounds import GUESSING
from atlas_memory.languages.python.resolution.run import Cells, Readers
from atlas_memory.languages.python.resolution.signatures import has_setter, signature
from atlas_memory.languages.python.resolution.values import (
    CALLABLE,
    CLASS,
    FOREIGN,
    FUNCTION,
    INSTANCE,
    MAPPING,
    MODULE,
    NONE,
    OUTSIDE,
    RECEIVER,
    SEQUENCE,
    SUPER,
    TUPLE,
    Value,
    Values,
    as_likely,
    elements,
    holding,
    mapped,
    one,
    union,
)
from atlas_memory.model import ids


class Body(Caller):
    def __init__(
        self, program: Program, id: str, steps: tuple[Step, ...], cells: Cells, readers: Readers
    ) -> None:
        super().__init__(program, id, steps, cells, readers)
        self.path = ids.path_of(id)
        self._guessed: dict[int, Values] = {}  # the receivers of attribute steps

    def unresolved(self) -> int:
        """How many calls lead nowhere that is known. `x.append()` on an unknown `x` is taken for a list's."""
        steps, values = self.steps, self.values
        lost = [steps[step[1]] for step in steps if step[0] == facts.CALL and not values[step[1]]]
        return sum(step[0] != facts.ATTRIBUTE or step[2] not in library.COMMON_ATTRIBUTES for step in lost)

    def _nothing(self, step: Step) -> None:
        """The first step makes the edges of the definition itself."""
        if self.position:
            return
        if self.id != self.path:
            for target, type in classes.inheritance(self.program, self.id):
                self.link(target, type=type)
        elif (folder := folder_of(self.path)) and is_package(self.program, folder):
            self.link(folder, type="depends_on")

    def _global(self, step: Step) -> Values:
        found = members.global_name(self.program, self.path, step[1])
        return self.content(found) if found.cells else found.values

    def _set_global(self, step: Step) -> None:
        if values := self.values[step[2]]:
            for cell in members.global_name(self.program, self.path, step[1]).cells:
                self.store(cell.name, values)

    def _definition(self, step: Step) -> Values:
        return one(CLASS if step[2] else FUNCTION, step[1])

    def _import(self, step: Step) -> Values:
        found, target = members.imported(self.program, self.path, step[1], step[2])
        if target and step[3]:
            self.link(target, type="imports")
        return self.content(found)

    def _parameter(self, step: Step) -> Values:
        _, name, annotation = step
        if annotation is None:
            return self.load(facts.parameter_cell(self.id, name))
        says = declared(self.program, self.id, annotation)
        values = says.values
        if name.startswith("*"):
            values = holding(MAPPING, NONE, values) if "**" in name else holding(SEQUENCE, values)
        return values | self.load(facts.parameter_cell(self.id, name)) if says.is_vague else values

    def _self(self, step: Step) -> Values:
        return one(CLASS if step[2] else INSTANCE, step[1], RECEIVER)

    def _super(self, step: Step) -> Values:
        named = [each.ref for each in self.values[step[2]] if each.kind == CLASS and not each.likely]
        return one(SUPER, named[0] if len(named) == 1 else step[1])

    def _annotated(self, step: Step) -> Values:
        says = declared(self.program, self.id, step[1])
        return says.values | self.values[step[2]] if says.is_vague or says.values == FOREIGN else says.values

    def _load(self, step: Step) -> Values:
        return self.load(step[1])

    def _store(self, step: Step) -> None:
        self.store(step[1], self.values[step[2]])

    def _return(self, step: Step) -> None:
        values = self.values[step[1]]
        if returned_arguments.may_echo(values):
            passed = map(self.load, signature(self.program, self.id).cells.values())
            values = returned_arguments.marked(values, passed)
        self.store(facts.result_cell(self.id), values)

    def _attribute(self, step: Step) -> Values:
        _, source, name = step
        owners = self.values[source]
        found = members.attribute(self.program, owners, name)
        result = self.content(found, owners) if found.cells or found.getters else found.values
        if found.exists:
            self._guessed.pop(self.position, None)
            return result
        if self.position not in self._guessed:
            used = self._attributes_used[source] if source else frozenset((name,))
            self._guessed[self.position] = guess(
                self.program, self.path, _label(self.steps, source), name, used
            )
        if (owners := self._guessed[self.position]) and self.load(GUESSING):
            result |= self.content(members.attribute(self.program, owners, name), owners)
        return result

    @cached_property
    def _attributes_used(self) -> dict[int, frozenset[str]]:
        used: dict[int, list[str]] = {}
        for step in self.steps:
            if step[0] == facts.ATTRIBUTE:
                used.setdefault(step[1], []).append(step[2])
        return {source: frozenset(names) for source, names in used.items()}

    def _set_attribute(self, step: Step) -> None:
        kind, source, name, value = step
        values = self.values[value]
        for owner in self.values[source]:
            if owner.kind not in (MODULE, CLASS, INSTANCE):
                continue
            found = member(self.program, owner, name)
            for getter in found.getters:
                if kind == facts.SET_ATTRIBUTE and has_setter(self.program, getter.ref):
                    self.link(getter.ref, getter.likely)
            # The first cell is that of the nearest class; those of subclasses are only read.
            own = [cell for cell in found.cells if cell.likely == owner.likely or owner.kind == MODULE]
            if own and values:
                self.store(own[0].name, as_likely(values) if owner.likely else values)

    def _call(self, step: Step) -> Values:
        _, source, positions, named = step
        values, origin = self.values, self.steps[source]
        arguments = [values[position] for position in positions]
        keywords: Keywords = (
            [(name, values[position]) for name, position in named if values[position]] if named else ()
        )
        if keywords:
            arguments, keywords = unpacked(arguments, keywords)
        callees = values[source]
        if origin[0] != facts.ATTRIBUTE:
            return self.call(callees, arguments, keywords)

        receivers, name = values[origin[1]], origin[2]
        if guessed := self._guessed.get(source):
            receivers |= guessed
        result = self.call(callees, arguments, keywords, receivers) if callees else NONE
        for receiver in receivers:
            if receiver.kind >= SEQUENCE:
                result |= library.container_method(receiver, name, arguments)
        if arguments and name in library.CALLBACK_METHODS and callees <= FOREIGN:
            self.call_back(arguments[0], arguments[1:] if name == "submit" else ())
        if not callees:
            self.call_back(union(given for key, given in keywords if key == "key"), ())
            if name in ("get", "pop", "setdefault") and len(arguments) == 2:
                result |= as_likely(arguments[1])
        return result

    def _operator(self, step: Step) -> Values:
        _, source, method, positions = step
        operands, arguments = self.values[source], [self.values[position] for position in positions]
        result = self.special(operands, method, arguments)
        for operand in operands:
            if operand.kind >= SEQUENCE and method in ("__add__", "__radd__", "__or__", "__ror__"):
                result |= {operand, *(each for each in arguments[0] if each.kind >= SEQUENCE)}
            elif operand.kind == OUTSIDE and method in ("__truediv__", "__mul__", "__matmul__", "__sub__"):
                result |= FOREIGN
        return result

    def _either(self, step: Step) -> Values:
        return NONE.union(*[self.values[position] for position in step[1]])

    def _sequence(self, step: Step) -> Values:
        values = self.values[step[1]]
        return values and holding(SEQUENCE, values)

    def _tuple(self, step: Step) -> Values:
        items = [self.values[position] for position in step[1]]
        return holding(TUPLE, *items) if any(items) else NONE

    def _mapping(self, step: Step) -> Values:
        keys, values = self.values[step[2]], self.values[step[3]]
        return (keys or values) and holding(MAPPING, keys, values, ref=step[1])

    def _lambda(self, step: Step) -> Values:
        values = self.values[step[1]]
        return values and holding(CALLABLE, values)

    def _contents(self, step: Step) -> Values:
        return frozenset(each for each in self.values[step[1]] if each.kind >= SEQUENCE)

    def _iterate(self, step: Step) -> Values:
        iterables = self.values[step[1]]
        return iterables and self.iterate(iterables, step[2])

    def _unpack(self, step: Step) -> Values:
        values = self.values[step[1]]
        tuples = [each for each in values if each.kind == TUPLE]
        return self.iterate(values.difference(tuples)).union(*[self._item(each, step[2]) for each in tuples])

    def _item(self, container: Value, position: int) -> Values:
        if container.kind != TUPLE:
            return elements(container)
        found = (
            container.items[position] if -len(container.items) <= position < len(container.items) else NONE
        )
        return as_likely(found) if container.likely else found

    def _subscript(self, step: Step) -> Values:
        _, source, key, index = step
        result = self.special(self.values[source], "__getitem__", (self.values[index],))
        for owner in self.values[source]:
            if owner.kind == MAPPING and key is ...:
                result |= {owner}  # a list that was filled by index
            elif owner.kind == MAPPING:
                result |= mapped((owner,), key if isinstance(key, str) else None)
            elif owner.kind >= SEQUENCE and key is ...:
                result |= holding(SEQUENCE, elements(owner))
            elif owner.kind >= SEQUENCE and not isinstance(key, str):
                result |= elements(owner) if key is None else self._item(owner, key)
            elif owner.kind == CLASS:
                result |= {owner}
        return result

    def _enter(self, step: Step) -> Values:
        managers, prefix = self.values[step[1]], "__a" if step[2] else "__"
        result = self.special(managers, f"{prefix}enter__")
        self.special(managers, f"{prefix}exit__")
        for manager in managers:
            # With no `__enter__` in the project, it is inherited, and most give the object itself.
            if manager.kind == INSTANCE and not member(self.program, manager, f"{prefix}enter__").exists:
                result |= {manager}
            elif manager.kind == SEQUENCE:
                result |= elements(manager)
            elif manager.kind == OUTSIDE:
                result |= FOREIGN
        return result

    def _narrow(self, step: Step) -> Values:
        return passing(self.program, self.values[step[1]], self.values[step[2]])

    def _exclude(self, step: Step) -> Values:
        return failing(self.program, self.values[step[1]], self.values[step[2]])

    def _raise(self, step: Step) -> None:
        self.call(frozenset(each for each in self.values[step[1]] if each.kind == CLASS), (), ())


def _label(steps: tuple[Step, ...], position: int) -> str:
    """The name of the parameter or attribute that a step reads."""
    while (step := steps[position])[0] == facts.EXCLUDE:
        position = step[1]
    return str(step[1] if step[0] == facts.PARAMETER else step[2] if step[0] == facts.ATTRIBUTE else "")


Body.handlers = {
    facts.NOTHING: Body._nothing,
    facts.GLOBAL: Body._global,
    facts.DEFINITION: Body._definition,
    facts.IMPORT: Body._import,
    facts.PARAMETER: Body._parameter,
    facts.SELF: Body._self,
    facts.SUPER: Body._super,
    facts.ANNOTATED: Body._annotated,
    facts.LOAD: Body._load,
    facts.STORE: Body._store,
    facts.RETURN: Body._return,
    facts.SET_GLOBAL: Body._set_global,
    facts.ATTRIBUTE: Body._attribute,
    facts.SET_ATTRIBUTE: Body._set_attribute,
    facts.FILL_ATTRIBUTE: Body._set_attribute,
    facts.CALL: Body._call,
    facts.OPERATOR: Body._operator,
    facts.EITHER: Body._either,
    facts.SEQUENCE: Body._sequence,
    facts.TUPLE: Body._tuple,
    facts.MAPPING: Body._mapping,
    facts.LAMBDA: Body._lambda,
    facts.CONTENTS: Body._contents,
    facts.ITERATE: Body._iterate,
    facts.UNPACK: Body._unpack,
    facts.SUBSCRIPT: Body._subscript,
    facts.ENTER: Body._enter,
    facts.NARROW: Body._narrow,
    facts.EXCLUDE: Body._exclude,
    facts.RAISE: Body._raise,
}
