"""Functions and classes: each becomes a scope, with its outline."""

from collections import deque
from collections.abc import Iterator
from typing import Literal, NamedTuple

from tree_sitter import Node

from atlas_memory.languages.python import steps
from atlas_memory.languages.python.extraction.annotations import annotation
from atlas_memory.languages.python.extraction.scope import Scope
from atlas_memory.languages.python.extraction.statements import StatementReader
from atlas_memory.languages.python.extraction.syntax import parts, text_of
from atlas_memory.languages.python.facts import Binding
from atlas_memory.languages.python.steps import TypeExpr
from atlas_memory.model import ids

IMPLICIT_CLASS_METHODS = ("__new__", "__init_subclass__", "__class_getitem__")
DEFINED = Binding(is_defined=True)


class Parameter(NamedTuple):
    name: str
    annotation: TypeExpr | None
    default: Node | None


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
        self._waiting: deque[tuple[Scope, Node, list[Parameter], tuple[str, ...], int]] = deque()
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
        applied = [(self.read(decorator), decorator) for decorator in decorators]
        names = tuple(text_of(each.child_by_field_name("function") or each) for each in decorators)

        id = ids.member(outer.id, name)
        kind: Literal["class", "function"] = "class" if node.type == "class_definition" else "function"
        scope = self.scopes.get(id) or self.scopes.setdefault(id, Scope(id, kind, outer))
        earlier = self.occurrences.setdefault(id, [])
        is_first = all(each.is_overload for each in earlier)
        earlier.append(Occurrence(node, whole, any(each.endswith("overload") for each in names)))
        scope.outline["decorators"] = (*scope.outline.get("decorators", ()), *names)
        _declare_type_parameters(scope, node.child_by_field_name("type_parameters"))
        if kind == "class":
            self._class(scope, node)
        else:
            self._function(scope, node, names, is_first)

        value = outer.emit(steps.Defined(id, scope.kind == "class"))
        for decorator, where in applied:
            outer.apply(steps.Call(decorator, (value,)), where)
        outer.declare(name, DEFINED)
        outer.assign(name, value)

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

    def _function(self, scope: Scope, node: Node, decorators: tuple[str, ...], is_first: bool) -> None:
        parameters = list(_parameters(node.child_by_field_name("parameters")))
        for name, _, default in parameters:
            self.scope.store(steps.parameter_slot(scope.id, name), self.read(default))
        if is_first:
            starred = (at for at, each in enumerate(parameters) if each.name.startswith("*"))
            positional = next(starred, len(parameters))
            scope.lines[0] = node.start_point[0] + 1
            scope.outline.update(
                parameters=tuple((name, declared) for name, declared, _ in parameters if name != "*"),
                positional=positional,
                returns=annotation(node.child_by_field_name("return_type")),
            )
        self._waiting.append((scope, node, parameters, decorators, self.depth))

    def _read_waiting_functions(self) -> None:
        waiting, self._waiting = self._waiting, deque()
        for scope, node, parameters, decorators, depth in waiting:
            self.scope, self.depth = scope, depth
            scope.start_body()
            for position, (name, declared, _) in enumerate(parameters):
                receiver = _receiver(scope, name, decorators) if position == 0 and name[:1] != "*" else None
                scope.assign(name.lstrip("*"), scope.emit(receiver or steps.Parameter(name, declared)))
            self.block(node.child_by_field_name("body"))
            if self._waiting:
                self._read_waiting_functions()


def _receiver(scope: Scope, name: str, decorators: tuple[str, ...]) -> steps.Receiver | None:
    """What a method's first parameter stands for."""
    if not scope.parent or scope.parent.kind != "class" or "staticmethod" in decorators:
        return None
    is_class = name == "cls" or "classmethod" in decorators or scope.id.endswith(IMPLICIT_CLASS_METHODS)
    return steps.Receiver(scope.parent.id, is_class)


def _parameters(listed: Node | None) -> Iterator[Parameter]:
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
        scope.outline["type_parameters"] = (*scope.outline.get("type_parameters", ()), name.strip())
