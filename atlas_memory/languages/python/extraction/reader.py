"""The base of the expression and statement readers: reading, assigning to and narrowing a node."""

from collections.abc import Callable
from typing import NamedTuple

from tree_sitter import Node

from atlas_memory.languages.python import steps
from atlas_memory.languages.python.extraction.scope import Scope
from atlas_memory.languages.python.extraction.syntax import (
    MAX_NESTING,
    TooDeepError,
    literal,
    operator_of,
    parts,
    text_of,
)
from atlas_memory.languages.python.facts import Binding
from atlas_memory.languages.python.steps import UNKNOWN

LITERALS = frozenset({"integer", "float", "true", "false", "none", "comment", "ellipsis", "string_content"})
PATTERNS = frozenset({"pattern_list", "tuple_pattern", "list_pattern", "tuple", "list", "expression_list"})
STARRED = frozenset({"list_splat", "list_splat_pattern", "parenthesized_list_splat"})
ADDS_ELEMENT = frozenset({"append", "appendleft", "add", "insert", "put", "put_nowait", "add_module"})
ADDS_CONTENTS = frozenset({"extend", "update"})
ON_SELF = Binding(is_on_self=True)


class FileCall(NamedTuple):
    """A call that may be given a path."""

    scope: Scope
    node: Node
    callee: int
    name: str


class Reader:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.depth = 0
        self.file_calls: list[FileCall] = []
        self.search_paths: list[tuple[Scope, Node]] = []  # what is added to `sys.path`
        self.names_data = False  # whether the file has the name of a data file in a string
        self._readers: dict[str, Callable[[Node], int]] = {}  # by type of node

    def read(self, node: Node | None) -> int:
        if node is None or (kind := node.type) in LITERALS:
            return UNKNOWN
        if kind == "identifier":
            return self.scope.read(text_of(node), node)
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise TooDeepError
        value = self._readers.get(kind, self._children)(node)
        self.depth -= 1
        return value

    def field(self, node: Node, name: str) -> int:
        return self.read(node.child_by_field_name(name))

    def _children(self, node: Node) -> int:
        for child in node.named_children:
            self.read(child)
        return UNKNOWN

    def _inner(self, node: Node) -> int:
        return self.scope.either([self.read(child) for child in node.named_children])

    def assign(self, target: Node | None, value: int, bind: Callable[[Node, int], None]) -> None:
        """Give a value to a target of any shape. `bind` takes each plain name within it."""
        pending = [(target, value)] if target else []
        while pending:
            target, value = pending.pop()
            if (kind := target.type) == "identifier":
                bind(target, value)
            elif kind in PATTERNS:
                pending += reversed(self._unpack(target, value))
            elif kind in ("attribute", "subscript"):
                self._assign_into(target, value)
            else:
                pending += [(inner, value) for inner in parts(target)]

    def _assign_into(self, target: Node, value: int) -> None:
        scope, children = self.scope, target.named_children
        owner = self.read(children[0])
        if target.type == "subscript":
            self.read(children[-1])
            scope.apply(steps.Operator(owner, "__setitem__", (UNKNOWN, value)), target)
            if value and children[-1].type == "slice":
                self._grow(children[0], scope.emit(steps.Contents(value)))
            elif value:
                self._grow(target, value)
            return
        self.set_attribute(owner, text_of(children[-1]), value, target)

    def set_attribute(self, owner: int, name: str, value: int, node: Node) -> None:
        scope = self.scope
        scope.apply(steps.SetAttribute(owner, name, value), node)
        scope.forget_narrowing(owner, name)
        if isinstance(scope.steps[owner], steps.Receiver) and (holder := self.scope.enclosing_class()):
            holder.declare(name, ON_SELF)
            holder.attribute_targets.setdefault(name, []).append((scope, node))

    def _unpack(self, pattern: Node, value: int) -> list[tuple[Node, int]]:
        scope, targets, position = self.scope, parts(pattern), 0
        if len(targets) == 1 and pattern.type == "tuple_pattern" and pattern.child_count == 3:
            return [(targets[0], value)]  # `(a) = b`
        unpacked = []
        for target in targets:
            if target.type in STARRED:
                unpacked.append((target, scope.apply(steps.Subscript(value, ..., UNKNOWN))))
                position -= len(targets)
            else:
                unpacked.append((target, scope.apply(steps.Unpack(value, position), pattern)))
            position += 1
        return unpacked

    def _note_mutation(self, container: Node, method: str, arguments: tuple[int, ...]) -> None:
        if method in ADDS_ELEMENT:
            self._grow(container, self.scope.emit(steps.Sequence(arguments[-1])))
        elif method in ADDS_CONTENTS:
            self._grow(container, self.scope.emit(steps.Contents(arguments[-1])))
        elif method == "setdefault" and len(arguments) == 2:
            self._grow(container, self.scope.emit(steps.Entry("", UNKNOWN, arguments[1])))

    def _grow(self, container: Node, contents: int) -> None:
        """Filling a container counts as assigning a filled one to wherever it is kept."""
        scope = self.scope
        while container.type in ("subscript", "call"):
            inner, key = container.named_children[0], None
            if container.type == "subscript":
                key = literal(container.named_children[-1])
            elif text_of(inner.child_by_field_name("attribute")) in ("setdefault", "get"):
                inner = inner.named_children[0]
            else:
                return
            contents = scope.emit(steps.Entry(key if isinstance(key, str) else "", UNKNOWN, contents))
            container = inner
        if container.type == "identifier":
            scope.grow(text_of(container), contents)
        elif container.type == "attribute":
            owner, name = self.field(container, "object"), text_of(container.named_children[-1])
            scope.apply(steps.SetAttribute(owner, name, contents, only_fills=True))

    def narrow(self, condition: Node | None, holds: bool) -> None:
        """Apply what `isinstance` tells where the condition is known to hold, or not to."""
        pending = [(condition, holds)] if condition and b"isinstance" in (condition.text or b"") else []
        while pending:
            node, holds = pending.pop()
            if node.type in ("not_operator", "parenthesized_expression"):
                pending += [(inner, holds != (node.type == "not_operator")) for inner in parts(node)]
            elif node.type == "boolean_operator" and operator_of(node) == ("and" if holds else "or"):
                pending += [(side, holds) for side in parts(node)]
            elif text_of(node.child_by_field_name("function")) == "isinstance":
                arguments = parts(node.named_children[-1])
                if len(arguments) == 2:
                    self.narrow_to(arguments[0], self.read(arguments[1]), holds)

    def narrow_to(self, subject: Node, classes: int, holds: bool = True) -> int:
        value = self.read(subject)
        narrowed = self.scope.emit(steps.Narrow(value, classes, holds))
        if subject.type in ("identifier", "attribute") and (value or holds):
            self.scope.set(text_of(subject) if subject.type == "identifier" else value, narrowed)
        return narrowed
