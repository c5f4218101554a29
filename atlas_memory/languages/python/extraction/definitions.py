"""Functions and classes: each becomes a scope, with its outline."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from tree_sitter import Node

from atlas_memory.languages.python import steps
from atlas_memory.languages.python.extraction.annotations import annotation
from atlas_memory.languages.python.extraction.decorators import (
    fixture_aliases,
    parametrized,
    type_label,
    used_fixtures,
)
from atlas_memory.languages.python.extraction.scope import Scope
from atlas_memory.languages.python.extraction.statements import StatementReader
from atlas_memory.languages.python.extraction.syntax import parts, text_of
from atlas_memory.languages.python.facts import AUTOUSE, DISPATCHERS, Binding, fixture_alias
from atlas_memory.languages.python.steps import TypeExpr
from atlas_memory.model import ids

IMPLICIT_CLASS_METHODS = ("__new__", "__init_subclass__", "__class_getitem__")
TEST_FILE = re.compile(r"(?:^|/)(?:test[^/]*|[^/]*_test|conftest)\.py$")
DATA_FILE = re.compile(
    rb"\.(?:[ct]sv|jsonl?|parquet|feather|np[yz]|pkl|pickle|joblib|pth?|ckpt|h5(?:ad)?|hdf5?|nc|zarr|mat|xlsx"
    rb"|png|pdf|svg|jpg|tiff?|ya?ml|dat|gz)['\"]"
)
DEFINED = Binding(is_defined=True)


class Parameter(NamedTuple):
    name: str
    annotation: TypeExpr | None
    default: Node | None


class Function(NamedTuple):
    scope: Scope
    node: Node
    parameters: list[Parameter]
    decorators: list[Node]
    depth: int


class Occurrence(NamedTuple):
    """One `def` or `class` statement. `whole` includes its decorators."""

    node: Node
    whole: Node
    is_overload: bool


class FileReader(StatementReader):
    def __init__(self, path: str, root: Node) -> None:
        super().__init__(Scope(path, "file", None))
        self.scopes = {path: self.scope}
        self.occurrences: dict[str, list[Occurrence]] = {}
        for kind in ("function_definition", "class_definition", "decorated_definition"):
            self.statements[kind] = self._definition
        # A function is read after the code around it, when the names that it can capture are known.
        self._waiting: list[Function] = []
        self.names_data = bool(DATA_FILE.search(root.text or b""))
        self._labels: Counter[tuple[str, str]] = Counter()
        self._is_test_file = bool(TEST_FILE.search(path))
        self.block(root)
        self._read_waiting_functions()

    def variables_of(self, scope: Scope) -> dict[str, Node]:
        """By id, without those whose name a function or class has too."""
        return {id: node for id, node in self.variables.get(scope, {}).items() if id not in self.scopes}

    def _definition(self, whole: Node) -> None:
        outer, node = self.scope, whole.child_by_field_name("definition") or whole
        name = text_of(node.child_by_field_name("name"))
        if not name:
            return
        decorators = [each.named_children[0] for each in whole.named_children if each.type == "decorator"]
        applied = [(self.read_callee(decorator), decorator) for decorator in decorators]
        names = _names(decorators)
        if name == "_" and ids.member(outer.id, name) in self.scopes:
            name = self._distinct_name(node, decorators)

        id = ids.member(outer.id, name)
        kind: Literal["class", "function"] = "class" if node.type == "class_definition" else "function"
        scope = self.scopes.get(id) or self.scopes.setdefault(id, Scope(id, kind, outer))
        earlier = self.occurrences.setdefault(id, [])
        is_first = all(each.is_overload for each in earlier)
        earlier.append(Occurrence(node, whole, any(each.endswith("overload") for each in names)))
        scope.extend("decorators", *names)
        _declare_type_parameters(scope, node.child_by_field_name("type_parameters"))
        if kind == "class":
            self._class(scope, node)
        else:
            self._function(scope, node, decorators, is_first)

        value = outer.emit(steps.Defined(id, scope.kind == "class"))
        for decorator, where in applied:
            outer.apply(steps.Call(decorator, (value,), is_decorator=True), where)
        outer.declare(name, DEFINED)
        outer.assign(name, value)
        for alias in fixture_aliases(decorators):
            outer.declare(fixture_alias(alias), Binding(aliases=((name, ()),)))

    def _distinct_name(self, node: Node, decorators: list[Node]) -> str:
        """For a later `def _` of a scope: `_[list]`, after the type that it is registered for, or `_[2]`."""
        label = type_label(node, decorators)
        self._labels[self.scope.id, label] += 1
        number = self._labels[self.scope.id, label] + (not label)
        return f"_[{label}]" if number == 1 else f"_[{label}{'#' if label else ''}{number}]"

    def _class(self, scope: Scope, node: Node) -> None:
        bases = list(scope.outline.get("bases", ()))
        listed = node.child_by_field_name("superclasses")
        for base in parts(listed) if listed else ():
            if base.type != "keyword_argument":
                self.read(base)
                bases.append(annotation(base))
            elif text_of(base.named_children[0]) == "metaclass":
                scope.outline["metaclass"] = text_of(base.named_children[-1])
        scope.outline["bases"] = tuple(bases)
        scope.lines[0] = scope.lines[0] or node.start_point[0] + 1
        outer, self.scope = self.scope, scope
        scope.start_body()
        self.block(node.child_by_field_name("body"))
        self.scope = outer

    def _function(self, scope: Scope, node: Node, decorators: list[Node], is_first: bool) -> None:
        parameters = list(parameters_of(node.child_by_field_name("parameters")))
        for name, _, default in parameters:
            self.scope.store(steps.parameter_slot(scope.id, name), self.read(default))
        for names, cases in parametrized(decorators):
            case = self.scope.apply(steps.Iterate(self.read(cases)))
            for place, name in enumerate(names):
                value = self.scope.apply(steps.Unpack(case, place)) if len(names) > 1 else case
                self.scope.store(steps.parameter_slot(scope.id, name), value)
        if is_first:
            starred = (at for at, each in enumerate(parameters) if each.name.startswith("*"))
            positional = next(starred, len(parameters))
            scope.lines[0] = node.start_point[0] + 1
            scope.outline.update(
                parameters=tuple((name, declared) for name, declared, _ in parameters if name != "*"),
                positional=positional,
                returns=annotation(node.child_by_field_name("return_type")),
            )
        self._waiting.append(Function(scope, node, parameters, decorators, self.depth))

    def _read_waiting_functions(self) -> None:
        waiting, self._waiting = self._waiting, []
        for function in waiting:
            self.scope, self.depth = function.scope, function.depth
            self.scope.start_body()
            self._bind_parameters(function)
            self.block(function.node.child_by_field_name("body"))
            if self._waiting:
                self._read_waiting_functions()

    def _bind_parameters(self, function: Function) -> None:
        scope, node, parameters, decorators, _ = function
        names = _names(decorators)
        is_test = self._is_test_file and ids.name_of(scope.id).startswith("test")
        takes_fixtures = is_test or any(name.endswith("fixture") for name in names)
        filled = {name for names, _ in parametrized(decorators) for name in names}
        values = []
        for position, (name, declared, default) in enumerate(parameters):
            step: steps.Step | None = (
                _receiver(scope, name, names) if position == 0 and name[:1] != "*" else None
            )
            if step is None:
                call = annotation(default) if default and default.type == "call" else None
                step = steps.Parameter(
                    name, declared, call, takes_fixtures and not default and name not in filled
                )
            values.append(scope.emit(step, node))
            scope.assign(name.lstrip("*"), values[-1])
        for name in (*used_fixtures(decorators), AUTOUSE) if is_test else ():
            scope.emit(steps.Parameter(name, None, may_be_fixture=True), node)
        if any(name.endswith(DISPATCHERS) for name in names):
            scope.give(scope.emit(steps.Dispatch(tuple(values[: scope.outline["positional"]])), node))


def _names(decorators: list[Node]) -> tuple[str, ...]:
    return tuple([text_of(each.child_by_field_name("function") or each) for each in decorators])


def _receiver(scope: Scope, name: str, decorators: tuple[str, ...]) -> steps.Receiver | None:
    """What a method's first parameter stands for."""
    if not scope.parent or scope.parent.kind != "class" or "staticmethod" in decorators:
        return None
    is_class = name == "cls" or "classmethod" in decorators or scope.id.endswith(IMPLICIT_CLASS_METHODS)
    return steps.Receiver(scope.parent.id, is_class)


def parameters_of(listed: Node | None) -> Iterator[Parameter]:
    for node in listed.named_children if listed else ():
        kind = node.type
        if kind in ("default_parameter", "typed_parameter", "typed_default_parameter"):
            declared = annotation(node.child_by_field_name("type"))
            yield Parameter(text_of(node.named_children[0]), declared, node.child_by_field_name("value"))
        elif kind != "positional_separator" and not node.is_extra:
            yield Parameter(text_of(node), None, None)


def _declare_type_parameters(scope: Scope, listed: Node | None) -> None:
    for node in parts(listed) if listed else ():
        name, has_bound, _ = text_of(node).partition(":")
        bound = annotation(node.named_children[0].named_children[-1]) if has_bound else None
        scope.declare(name.strip(), Binding(bounds=(bound,)))
        scope.extend("type_parameters", name.strip())
