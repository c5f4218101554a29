"""A definition while it is being read: its steps so far, and which step each name stands for."""

from collections.abc import Iterable
from typing import Any, Literal

from tree_sitter import Node

from atlas_memory.languages.python import steps
from atlas_memory.languages.python.facts import Binding, Definition, Outline
from atlas_memory.languages.python.paths import Term
from atlas_memory.languages.python.steps import UNKNOWN, Action, Step
from atlas_memory.model import ids

# Keys are names, or the positions of attribute steps that `isinstance` has narrowed.
Variables = dict[str | int, int]
SAME_IN_ANY_SCOPE = (steps.Defined, steps.Import, steps.Receiver)


class Scope:
    def __init__(self, id: str, kind: Literal["file", "class", "function"], parent: "Scope | None") -> None:
        self.id = id
        self.kind = kind
        self.parent = parent
        self.outline: dict[str, Any] = {}
        self.names: dict[str, dict[Binding, None]] = {}
        self.steps: list[Step] = [steps.Nothing()]
        self.lines = [0]
        self.repeats: dict[int, list[int]] = {}
        # For working out paths, once the whole file has been read.
        self.targets: dict[str, list[Node]] = {}  # by name, in the order of the source
        self.attribute_targets: dict[str, list[tuple[Scope, Node]]] = {}  # of a class, each with its method
        self.brief_names: set[str] = set()  # those that a comprehension or lambda binds
        self.results: list[Node] = []
        self.paths: dict[str, Term] = {}
        self.is_dead = False  # while a branch is read that never runs
        self._positions: dict[
            tuple[type, tuple[Any, ...]], int
        ] = {}  # Steps of two kinds may be equal as tuples.
        self.start_body()

    def start_body(self) -> None:
        """Definitions that share a name share a scope, but not their variables."""
        self.variables: Variables = {}
        self.shared: dict[str, str] = {}  # name -> "global" or "nonlocal"
        self._assigned: dict[str, list[int]] = {}
        self._overwritten: list[dict[str | int, int | None]] = []

    def emit(self, step: Step, node: Node | None = None) -> int:
        """Add a step, unless it is already there, and give its position."""
        if self.is_dead:
            return UNKNOWN
        position = self._positions.setdefault((type(step), step), len(self.steps))
        if position == len(self.steps):
            self.steps.append(step)
            self.lines.append(node.start_point[0] + 1 if node else 0)
        elif node:
            self.repeats.setdefault(position, []).append(node.start_point[0] + 1)
        return position

    def either(self, values: Iterable[int]) -> int:
        known = sorted(set(values) - {UNKNOWN})
        if len(known) > 1:
            return self.emit(steps.Either(tuple(known)))
        return known[0] if known else UNKNOWN

    def apply(self, step: Action, node: Node | None = None) -> int:
        """Add a step on a value, unless nothing can be known of that value."""
        return step[0] and self.emit(step, node)

    def store(self, slot: str, value: int) -> None:
        if value:
            self.emit(steps.Store(value, slot))

    def give(self, result: int) -> None:
        if result:
            self.outline["has_result"] = True
            self.emit(steps.Return(result))

    def declare(self, name: str, binding: Binding) -> None:
        self.names.setdefault(name, {})[binding] = None

    def read(self, name: str, node: Node | None = None, is_called: bool = False) -> int:
        value = self.variables.get(name)
        if value or (value is not None and self.kind != "file"):
            if name in self.names:
                self.emit(steps.Mention(self.id, name, is_called), node)
            return value
        if name in self._assigned and self.kind == "function":
            return self.either(self._assigned[name])
        if owner := self._closure_of(name):
            if name in owner.names:
                self.emit(steps.Mention(owner.id, name, is_called), node)
            return self._capture(owner, name)
        return self.emit(steps.Global(name, is_called), node)

    def attribute(self, owner: int, name: str, node: Node, is_called: bool = False) -> int:
        """Read an attribute, as `isinstance` has narrowed it."""
        position = self.emit(steps.Attribute(owner, name, is_called), node)
        plain = (
            self._positions.get((steps.Attribute, (owner, name, False)), position) if is_called else position
        )
        return self.variables.get(plain, position)

    def assign(self, name: str, value: int) -> None:
        if name in self.shared:
            self._assign_outside(name, value)
        elif self.kind == "function":
            if name not in self._assigned:
                self._forget_global(name)
            self._assigned.setdefault(name, []).append(value)
        self.set(name, value)

    def grow(self, name: str, value: int) -> None:
        """Let a name stand for one more value, as `name.append(x)` does."""
        if self.kind == "function" and name in self._assigned:
            self.assign(name, self.either((self.read(name), value)))
            return
        self._assign_outside(name, value)
        if self.variables.get(name):
            self.set(name, self.either((self.variables[name], value)))

    def set(self, key: str | int, value: int) -> None:
        if self._overwritten:
            self._overwritten[-1].setdefault(key, self.variables.get(key))
        self.variables[key] = value

    def forget_narrowing(self, owner: int, name: str) -> None:
        """What `isinstance` told of an attribute ends when that is assigned."""
        position = self._positions.get((steps.Attribute, steps.Attribute(owner, name)))
        if position and position in self.variables:
            self.set(position, position)

    def begin_branch(self) -> None:
        self._overwritten.append({})

    def end_branch(self) -> Variables:
        """Undo what the branch assigned, and give it."""
        assigned = {}
        for key, before in self._overwritten.pop().items():
            assigned[key] = self.variables.pop(key)
            if before is not None:
                self.variables[key] = before
        return assigned

    def join(self, branches: list[Variables]) -> None:
        """Go on after exactly one of these branches."""
        outcomes: dict[str | int, list[int]] = {}
        for branch in branches:
            for key, value in branch.items():
                outcomes.setdefault(key, []).append(value)
        for key, values in outcomes.items():
            if len(values) < len(branches):
                values.append(self.variables.get(key, key if isinstance(key, int) else UNKNOWN))
            self.set(key, self.either(values))

    @property
    def file(self) -> "Scope":
        return self.parent.file if self.parent else self

    def extend(self, field: str, *values: object) -> None:
        """Add to a field of the outline that is a tuple."""
        self.outline[field] = (*self.outline.get(field, ()), *values)

    def enclosing_class(self) -> "Scope | None":
        scope = self.parent
        while scope and scope.kind != "class":
            scope = scope.parent
        return scope

    def finish(self, variables: Iterable[str]) -> Definition:
        names = {
            name: Binding.merged(ways) if len(ways) > 1 else next(iter(ways))
            for name, ways in self.names.items()
        }
        outline = Outline(self.kind, self.parent.id if self.parent else None, **self.outline)
        body = steps.dump_steps(self.steps)
        return Definition(outline, names, body, tuple(self.lines), self.repeats, tuple(variables), self.paths)

    def _closure_of(self, name: str) -> "Scope | None":
        scope = None if self.shared.get(name) == "global" else self.parent
        while scope and not (scope.kind == "function" and name in scope._assigned):
            scope = scope.parent
        return scope

    def _capture(self, owner: "Scope", name: str) -> int:
        value = owner.either(owner._assigned[name])
        if isinstance(owner.steps[value], SAME_IN_ANY_SCOPE):
            if position := self.emit(owner.steps[value]):
                self.lines[position] = owner.lines[value]
            return position
        owner.store(ids.member(owner.id, name), value)
        return self.emit(steps.Load(ids.member(owner.id, name)))

    def _assign_outside(self, name: str, value: int) -> None:
        if owner := self._closure_of(name):
            self.store(ids.member(owner.id, name), value)
        elif value:
            self.emit(steps.SetGlobal(value, name))

    def _forget_global(self, name: str) -> None:
        """A name that a loop reads before assigning it was local all along."""
        for is_called in (False, True):
            if position := self._positions.pop((steps.Global, (name, is_called)), None):
                self.steps[position] = steps.Nothing()
