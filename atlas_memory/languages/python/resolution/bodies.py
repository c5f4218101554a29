"""Running the steps of one body over sets of values."""

from collections.abc import Iterable

from atlas_memory.languages.python import steps
from atlas_memory.languages.python.resolution import (
    classes,
    files,
    library,
    members,
    returned_arguments,
    uses,
)
from atlas_memory.languages.python.resolution.annotations import UNDECLARED, declared
from atlas_memory.languages.python.resolution.arguments import Keywords, held_by, unpacked
from atlas_memory.languages.python.resolution.calls import elements_of
from atlas_memory.languages.python.resolution.container_steps import ContainerSteps
from atlas_memory.languages.python.resolution.guesses import guess
from atlas_memory.languages.python.resolution.injection import fixture
from atlas_memory.languages.python.resolution.members import member
from atlas_memory.languages.python.resolution.modules import is_package
from atlas_memory.languages.python.resolution.narrowing import failing, passing
from atlas_memory.languages.python.resolution.program import Program
from atlas_memory.languages.python.resolution.project import folder_of
from atlas_memory.languages.python.resolution.rounds import GUESSING
from atlas_memory.languages.python.resolution.run import Link
from atlas_memory.languages.python.resolution.signatures import has_setter, signature
from atlas_memory.languages.python.resolution.slots import Slots
from atlas_memory.languages.python.resolution.values import (
    CALLABLE,
    CLASS,
    FOREIGN,
    FUNCTION,
    INSTANCE,
    MAPPING,
    MODULE,
    NATIVE,
    NONE,
    OUTSIDE,
    RECEIVER,
    SEQUENCE,
    SUPER,
    Value,
    Values,
    as_likely,
    containers,
    holding,
    is_foreign,
    one,
    union,
)
from atlas_memory.languages.python.steps import implementations_slot, parameter_slot, result_slot
from atlas_memory.model import ids


class Body(ContainerSteps):
    def __init__(self, program: Program, id: str, slots: Slots) -> None:
        super().__init__(program, id, slots)
        self.path = ids.path_of(id)
        self._guessed: dict[int, Values] = {}  # the receivers of attribute steps

    def result(self) -> tuple[set[Link], int]:
        """Its links, and how many of its calls lead nowhere that is known."""
        self.program.asker = self.id
        links, unresolved = set(self.links), 0
        for position, step in enumerate(self.steps):
            if type(step) is steps.Call and not self.values[step.callee]:
                callee = self.steps[step.callee]
                name = callee.name if type(callee) is steps.Attribute or type(callee) is steps.Global else ""
                # `x.append()` on an unknown `x` is taken for a list's.
                is_common = type(callee) is steps.Attribute and name in library.COMMON_ATTRIBUTES
                unresolved += not is_common
                if (
                    name
                    and not self._is_on_container(callee)
                    and (not is_common or classes.is_bound(self.program, name))
                ):
                    links.add((position, name, "unplaced", True))
            elif type(step) in uses.NAMING_STEPS:
                for id, likely in self._used(position, step):
                    links.add((position, id, "uses", likely))
            elif type(step) is steps.Access:
                found = files.accessed(self.program, self.id, step, self.values[step.callee])
                links.update((position, *each) for each in found)
        return links, unresolved

    def _is_on_container(self, callee: steps.Step) -> bool:
        return type(callee) is steps.Attribute and bool(containers(self.values[callee.owner]))

    def _used(self, position: int, step: steps.Step) -> Iterable[uses.Use]:
        program = self.program
        if type(step) is steps.Attribute or type(step) is steps.SetAttribute:
            owners = self.values[step.owner]
            if guessed := self._guessed.get(position):
                owners |= guessed
            is_called = type(step) is not steps.Attribute or step.is_called
            return uses.of_member(members.attribute(program, owners, step.name), is_called) if owners else ()
        if type(step) is steps.Global:
            return uses.of_member(members.global_name(program, self.path, step.name), step.is_called)
        if type(step) is steps.Mention:
            return uses.of_member(members.local_name(program, step.scope, step.name), step.is_called)
        return uses.of_annotation(program, self.id, step.annotation) if type(step) is steps.Annotated else ()

    def _nothing(self, step: steps.Nothing) -> None:
        """The first step makes the edges of the definition itself."""
        if self.position:
            return
        for id, likely in uses.of_outline(self.program, self.id):
            self.link(id, likely, "uses")
        if self.id != self.path:
            for target, type in classes.inheritance(self.program, self.id):
                self.link(target, type=type)
        elif (folder := folder_of(self.path)) and is_package(self.program, folder):
            self.link(folder, type="depends_on")

    def _mention(self, step: steps.Mention | steps.Access) -> None:
        """It gives no value. `result` makes its link."""

    def _names(self, step: steps.Names) -> None:
        self.link(step.target, type="uses")

    def _global(self, step: steps.Global) -> Values:
        found = members.global_name(self.program, self.path, step.name)
        return self.content(found) if found.slots else found.values

    def _set_global(self, step: steps.SetGlobal) -> None:
        if values := self.values[step.value]:
            for slot in members.global_name(self.program, self.path, step.name).slots:
                self.store(slot.name, values)

    def _definition(self, step: steps.Defined) -> Values:
        return one(CLASS if step.is_class else FUNCTION, step.id)

    def _import(self, step: steps.Import) -> Values:
        found, target = members.imported(self.program, self.path, step.module, step.name)
        if target and step.makes_edge:
            self.link(target, type="imports")
        return self.content(found)

    def _parameter(self, step: steps.Parameter) -> Values:
        name, annotation, default, may_be_fixture = step
        says = declared(self.program, self.id, annotation) if annotation else UNDECLARED
        values, providers = says.values, says.providers
        if default:
            providers |= declared(self.program, self.id, default).providers
        if may_be_fixture:
            providers |= fixture(self.program, self.id, name)
        if annotation and name.startswith("*"):
            values = holding(MAPPING, NONE, values) if "**" in name else holding(SEQUENCE, values)
        provided = union(map(self._provided, providers)) if providers else NONE
        if not says.is_vague:
            return values
        passed = self.load(parameter_slot(self.id, name))
        return values.union(passed, provided) if values or provided else passed

    def _provided(self, provider: Value) -> Values:
        """What a framework passes on from a function. It takes what a generator yields."""
        given = self.call(as_likely(frozenset({provider})), (), ())
        return elements_of(given) if self.program.outline(provider.ref).is_generator else given

    def _self(self, step: steps.Receiver) -> Values:
        return one(CLASS if step.is_class else INSTANCE, step.class_id, RECEIVER)

    def _super(self, step: steps.Super) -> Values:
        named = [each.ref for each in self.values[step.named] if each.kind == CLASS and not each.likely]
        return one(SUPER, named[0] if len(named) == 1 else step.class_id)

    def _annotated(self, step: steps.Annotated) -> Values:
        says = declared(self.program, self.id, step.annotation)
        return (
            says.values | self.values[step.value] if says.is_vague or says.values == FOREIGN else says.values
        )

    def _load(self, step: steps.Load) -> Values:
        return self.load(step.slot)

    def _store(self, step: steps.Store) -> None:
        self.store(step.slot, self.values[step.value])

    def _return(self, step: steps.Return) -> None:
        values = self.values[step.value]
        if returned_arguments.may_echo(values):
            passed = map(self.load, signature(self.program, self.id).slots.values())
            values = returned_arguments.marked(values, passed)
        self.store(result_slot(self.id), values)

    def _attribute(self, step: steps.Attribute) -> Values:
        source, name, is_called = step
        owners = self.widened(self.values[source])
        found = members.attribute(self.program, owners, name)
        result = self.content(found, owners) if found.slots or found.getters else found.values
        for override in found.crowd if is_called else ():
            self.link(override, likely=True)
        if found.exists:
            self._guessed.pop(self.position, None)
            return result
        if self.position not in self._guessed:
            used = self._attributes_used(source) if source else frozenset((name,))
            self._guessed[self.position] = guess(
                self.program, self.path, _label(self.steps, source), name, used
            )
        if (owners := self._guessed[self.position]) and self.load(GUESSING):
            result |= self.content(members.attribute(self.program, owners, name), owners)
        return result

    def _attributes_used(self, source: int) -> frozenset[str]:
        """On the value of one step."""
        users = (self.steps[position] for position in self.users_of(source))
        return frozenset([step.name for step in users if type(step) is steps.Attribute])

    def _set_attribute(self, step: steps.SetAttribute) -> None:
        source, name, value, only_fills = step
        values = self.values[value]
        for owner in self.values[source]:
            if owner.kind not in (MODULE, CLASS, INSTANCE):
                continue
            found = member(self.program, owner, name)
            for getter in found.getters:
                if not only_fills and has_setter(self.program, getter.ref):
                    self.link(getter.ref, getter.likely)
            # The first slot is that of the nearest class; those of subclasses are only read.
            own = [slot for slot in found.slots if slot.likely == owner.likely or owner.kind == MODULE]
            if own and values:
                self.store(own[0].name, as_likely(values) if owner.likely else values)

    def _call(self, step: steps.Call) -> Values:
        source, positions, names, named, self.is_decorating = step
        values, origin = self.values, self.steps[source]
        arguments = [values[position] for position in positions]
        keywords: Keywords = ()
        if named:
            given = [
                (name, values[position])
                for name, position in zip(names, named, strict=True)
                if values[position]
            ]
            arguments, keywords = unpacked(arguments, given)
        callees = self.widened(values[source])
        if not (
            callees
            or keywords
            or any(arguments)
            or (type(origin) is steps.Attribute and values[origin.owner])
        ):
            return NONE
        if type(origin) is not steps.Attribute:
            if is_foreign(callees) and not step.is_decorator:
                self.hand_over("", arguments, keywords)
            return self.call(callees, arguments, keywords)

        receivers, name = self.widened(values[origin.owner]), origin.name
        if guessed := self._guessed.get(source):
            receivers |= guessed
        result = self.call(callees, arguments, keywords, receivers) if callees else NONE
        for receiver in receivers:
            if receiver.kind >= SEQUENCE:
                result |= library.container_method(receiver, name, arguments)
                if (
                    name in self.program.project.libraries.all.call
                ):  # as `super().forward(x)` in a `Sequential`
                    result |= self.call(frozenset({receiver}), arguments, keywords)
            elif receiver.extent == NATIVE:
                result |= self.link_outside(f"{receiver.ref}.{name}")
        if (keywords or any(arguments)) and (not callees or _is_anonymous(callees)) and not step.is_decorator:
            contents = held_by(arguments, keywords) if name == "__init__" else library.added(name, arguments)
            if not self._fill(receivers, contents):
                result |= self.call_unknown_method(name, arguments, keywords)
        if not callees and name in ("get", "pop", "setdefault") and len(arguments) == 2:
            result |= as_likely(arguments[1])
        return result

    def _extension(self, step: steps.Extension) -> Values:
        is_built = any(each.ref.startswith("torch.utils.cpp_extension.") for each in self.values[step.loader])
        return FOREIGN | one(OUTSIDE, step.name, NATIVE) if is_built else NONE

    def _dispatch(self, step: steps.Dispatch) -> Values:
        arguments = [self.values[position] for position in step.arguments]
        return self.dispatch(implementations_slot(self.id), FUNCTION, arguments, ())

    def _either(self, step: steps.Either) -> Values:
        return NONE.union(*[self.values[position] for position in step.values])

    def _lambda(self, step: steps.Lambda) -> Values:
        values = self.values[step.result]
        return values and holding(CALLABLE, values)

    def _narrow(self, step: steps.Narrow) -> Values:
        keep = passing if step.holds else failing
        return keep(self.program, self.values[step.value], self.values[step.classes])

    def _raise(self, step: steps.Raise) -> None:
        self.call(frozenset(each for each in self.values[step.exception] if each.kind == CLASS), (), ())


def _is_anonymous(callees: Values) -> bool:
    """Whether a method comes from outside, with no name to tell what it does."""
    return callees >= FOREIGN and all(
        each.likely or each in FOREIGN or each.kind == CALLABLE for each in callees
    )


def _label(body: tuple[steps.Step, ...], position: int) -> str:
    """The name of the parameter or attribute that a step reads."""
    while isinstance(step := body[position], steps.Narrow) and not step.holds:
        position = step.value
    return step.name if isinstance(step, steps.Parameter | steps.Attribute) else ""


Body.handlers = {
    steps.Nothing: Body._nothing,
    steps.Global: Body._global,
    steps.Mention: Body._mention,
    steps.Access: Body._mention,
    steps.Names: Body._names,
    steps.Dispatch: Body._dispatch,
    steps.Extension: Body._extension,
    steps.RecordType: Body._record_type,
    steps.SetGlobal: Body._set_global,
    steps.Defined: Body._definition,
    steps.Import: Body._import,
    steps.Parameter: Body._parameter,
    steps.Receiver: Body._self,
    steps.Super: Body._super,
    steps.Annotated: Body._annotated,
    steps.Load: Body._load,
    steps.Store: Body._store,
    steps.Return: Body._return,
    steps.Attribute: Body._attribute,
    steps.SetAttribute: Body._set_attribute,
    steps.Call: Body._call,
    steps.Operator: Body._operator,
    steps.Either: Body._either,
    steps.Sequence: Body._sequence,
    steps.Tuple: Body._tuple,
    steps.Entry: Body._mapping,
    steps.Lambda: Body._lambda,
    steps.Contents: Body._contents,
    steps.Iterate: Body._iterate,
    steps.Unpack: Body._unpack,
    steps.Subscript: Body._subscript,
    steps.Enter: Body._enter,
    steps.Narrow: Body._narrow,
    steps.Raise: Body._raise,
}
