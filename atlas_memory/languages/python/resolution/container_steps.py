"""The steps that make, fill and read containers, and the syntax that runs special methods."""

from atlas_memory.languages.python import steps
from atlas_memory.languages.python.resolution import classes, library
from atlas_memory.languages.python.resolution.calls import record_fields
from atlas_memory.languages.python.resolution.members import member
from atlas_memory.languages.python.resolution.outside import OutsideCaller
from atlas_memory.languages.python.resolution.stand_ins import stand_ins
from atlas_memory.languages.python.resolution.values import (
    CLASS,
    FOREIGN,
    INSTANCE,
    MAPPING,
    NONE,
    OUTSIDE,
    RECORD_TYPE,
    SEQUENCE,
    TUPLE,
    WRAPPER,
    Values,
    as_likely,
    containers,
    elements,
    holding,
    item,
    mapped,
    one,
)


class ContainerSteps(OutsideCaller):
    def _fill(self, receivers: Values, contents: Values) -> bool:
        """Add to those that are instances of a container's subclass, and say if there are any."""
        found = stand_ins(self.program, receivers) if contents else None
        for slot in found.slots if found else ():
            self.store(slot, as_likely(contents))
        return bool(found and found.slots)

    def _record_type(self, step: steps.RecordType) -> Values:
        return one(RECORD_TYPE, step.fields)

    def _operator(self, step: steps.Operator) -> Values:
        source, method, positions = step
        operands, arguments = self.values[source], [self.values[position] for position in positions]
        result = self.special(operands, method, arguments)
        if method == "__setitem__":
            self._fill(operands, library.added(method, arguments))
        for operand in operands:
            if operand.kind >= SEQUENCE and method in ("__add__", "__radd__", "__or__", "__ror__"):
                result |= {operand, *(each for each in arguments[0] if each.kind >= SEQUENCE)}
            elif operand.kind == OUTSIDE and method in ("__truediv__", "__mul__", "__matmul__", "__sub__"):
                result |= FOREIGN
        return result

    def _sequence(self, step: steps.Sequence) -> Values:
        values = self.values[step.element]
        return values and holding(SEQUENCE, values)

    def _tuple(self, step: steps.Tuple) -> Values:
        items = [self.values[position] for position in step.elements]
        return holding(TUPLE, *items) if any(items) else NONE

    def _mapping(self, step: steps.Entry) -> Values:
        keys, values = self.values[step.key], self.values[step.value]
        return (keys or values) and holding(MAPPING, keys, values, ref=step.literal)

    def _contents(self, step: steps.Contents) -> Values:
        return containers(self.values[step.value])

    def _iterate(self, step: steps.Iterate) -> Values:
        iterables = self.values[step.iterable]
        return iterables and self.iterate(iterables, step.method)

    def _unpack(self, step: steps.Unpack) -> Values:
        values = self._indexed(self.values[step.iterable])
        tuples = [each for each in values if each.kind == TUPLE]
        parts = [each for each in values if each.kind == WRAPPER]  # as from `random_split(data)`
        return self.iterate(values.difference(tuples, parts)).union(
            parts, *[item(each, step.place) for each in tuples]
        )

    def _indexed(self, values: Values) -> Values:
        """Widened, and with the fields of each named tuple as a plain one."""
        values = self.widened(values)
        for each in values:
            if each.kind == INSTANCE and "typing.NamedTuple" in classes.outside_bases(self.program, each.ref):
                names = (name for name, _ in record_fields(self.program, each.ref))
                values |= holding(TUPLE, *(self.content(member(self.program, each, name)) for name in names))
        return values

    def _subscript(self, step: steps.Subscript) -> Values:
        source, key, index = step
        owners = self._indexed(self.values[source])
        result = self.special(owners, "__getitem__", (self.values[index],))
        for owner in owners:
            if owner.kind == MAPPING and key is ...:
                result |= {owner}  # a list that was filled by index
            elif owner.kind == MAPPING:
                result |= mapped((owner,), key if isinstance(key, str) else None)
            elif owner.kind >= SEQUENCE and key is ...:
                result |= holding(SEQUENCE, elements(owner))
            elif owner.kind >= SEQUENCE and not isinstance(key, str):
                result |= item(owner, key) if isinstance(key, int) else elements(owner)
            elif owner.kind == CLASS:
                result |= {owner}
        return result

    def _enter(self, step: steps.Enter) -> Values:
        managers, prefix = self.values[step.manager], "__a" if step.is_async else "__"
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
