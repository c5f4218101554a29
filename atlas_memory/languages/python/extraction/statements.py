"""Statements as steps. Branches are followed, so a name stands for what can reach that line."""

from collections.abc import Callable

from tree_sitter import Node

from atlas_memory.languages.python import steps
from atlas_memory.languages.python.extraction.annotations import annotation
from atlas_memory.languages.python.extraction.expressions import OPERATORS, ExpressionReader
from atlas_memory.languages.python.extraction.imports import (
    export,
    read_import,
    read_import_from,
)
from atlas_memory.languages.python.extraction.scope import Scope, Variables
from atlas_memory.languages.python.extraction.syntax import (
    MAX_NESTING,
    TooDeepError,
    parts,
    text_of,
    truth_of,
)
from atlas_memory.languages.python.facts import Binding
from atlas_memory.languages.python.steps import UNKNOWN
from atlas_memory.model import ids

LEAVES_BLOCK = frozenset({"return_statement", "raise_statement", "continue_statement", "break_statement"})
MAY_BE_TYPE = frozenset({"identifier", "attribute", "subscript", "binary_operator"})
ASSIGNED = Binding(is_assigned=True)


class StatementReader(ExpressionReader):
    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self.variables: dict[Scope, dict[str, Node]] = {}  # each with the statement that first assigns it
        self.statements: dict[str, Callable[[Node], object]] = {
            "expression_statement": self._expression_statement,
            "return_statement": self._return,
            "if_statement": self._if,
            "for_statement": self._loop,
            "while_statement": self._loop,
            "try_statement": self._try,
            "with_statement": self._with,
            "match_statement": self._match,
            "raise_statement": self._raise,
            "assert_statement": self._assert,
            "delete_statement": self._delete,
            "import_statement": lambda node: read_import(self.scope, node),
            "import_from_statement": lambda node: read_import_from(self.scope, node),
            "future_import_statement": lambda node: None,
            "global_statement": self._share,
            "nonlocal_statement": self._share,
            "type_alias_statement": self._type_alias,
            "ERROR": self.block,
        }

    def block(self, node: Node | None) -> bool:
        """Read a block, and say whether control can run off its end."""
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise TooDeepError
        falls_through, was_dead = True, self.scope.is_dead
        for statement in node.named_children if node else ():
            kind = statement.type
            self.statements.get(kind, self.read)(statement)
            if kind in LEAVES_BLOCK:
                falls_through, self.scope.is_dead = False, self.scope.kind == "function" or was_dead
        self.scope.is_dead = was_dead
        self.depth -= 1
        return falls_through

    def bind(self, name: Node, value: int) -> None:
        scope, text = self.scope, text_of(name)
        scope.assign(text, value)
        if not scope.is_dead:
            scope.targets.setdefault(text, []).append(name)
        if scope.shared.get(text) == "global":
            scope.emit(steps.Mention(scope.file.id, text), name)
        if scope.kind != "function":
            scope.store(ids.member(scope.id, text), value)
            if text not in scope.names:
                scope.declare(text, ASSIGNED)

    def _note_variable(self, name: str, statement: Node) -> None:
        if name:
            self.variables.setdefault(self.scope, {}).setdefault(ids.member(self.scope.id, name), statement)

    def _expression_statement(self, node: Node) -> None:
        for child in node.named_children:
            if (kind := child.type) == "assignment":
                self._assignment(child)
            elif kind == "augmented_assignment":
                self._augmented_assignment(child)
            else:
                self.read(child)
                if self.scope.kind == "file" and text_of(child).startswith("__all__."):
                    export(self.scope, child)

    def _assignment(self, node: Node) -> None:
        scope, targets = self.scope, [node.child_by_field_name("left")]
        right = node.child_by_field_name("right")
        while right and right.type == "assignment":
            targets.append(right.child_by_field_name("left"))
            right = right.child_by_field_name("right")
        value = self.read(right)
        declared = annotation(node.child_by_field_name("type"))
        if declared and declared[0].endswith("TypeAlias"):
            declared = None
        if declared:
            self._declare_type(targets[0], declared)
            if scope.kind == "function":
                value = scope.emit(steps.Annotated(value, declared))

        def bind_variable(name: Node, value: int) -> None:
            self._note_variable(text_of(name), node)
            scope.declare(text_of(name), _binding(right if name in targets else None, node))
            self.bind(name, value)
            if declared:
                scope.set(text_of(name), scope.emit(steps.Annotated(value, declared)))

        for target in targets:
            self.assign(target, value, self.bind if scope.kind == "function" else bind_variable)
        if scope.kind == "file" and right:
            self._note_global(text_of(targets[0]), right)

    def _note_global(self, target: str, value: Node) -> None:
        if target == "__all__":
            export(self.scope, value)
        elif target.startswith("sys.path"):
            self.search_paths.append((self.scope, value))

    def _declare_type(self, target: Node | None, declared: steps.TypeExpr) -> None:
        if target and target.type == "attribute":
            step = self.scope.steps[self.field(target, "object")]
            if isinstance(step, steps.Receiver) and (holder := self.scope.enclosing_class()):
                holder.declare(text_of(target.named_children[-1]), Binding(annotations=(declared,)))
        elif self.scope.kind != "function":
            self.scope.declare(text_of(target), Binding(annotations=(declared,)))

    def _augmented_assignment(self, node: Node) -> None:
        target, operator, right = node.children[0], node.child_by_field_name("operator"), node.children[-1]
        before, value = self.read(target), self.read(right)
        name = OPERATORS.get(text_of(operator).removesuffix("="))
        result = self.scope.apply(steps.Operator(before, f"__i{name}__", (value,)), node)
        added = self.scope.apply(steps.Contents(value))
        self.assign(target, self.scope.either((before, result, added)), self.bind)
        if self.scope.kind == "file" and text_of(target) in ("__all__", "sys.path"):
            self._note_global(text_of(target), right)

    def _type_alias(self, node: Node) -> None:
        left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
        name = text_of(left).partition("[")[0]
        if not name.isidentifier():  # The grammar takes `type(x).y = z` for an alias.
            self.read(right)
        elif self.scope.kind != "function":
            self._note_variable(name, node)
            self.scope.declare(name, _alias(right))

    def _return(self, node: Node) -> None:
        scope, value = self.scope, self._inner(node)
        scope.results.append(node)
        step = scope.steps[value]
        kept = []
        for each in step.values if isinstance(step, steps.Either) else (value,):
            step = scope.steps[each]
            if isinstance(step, steps.Parameter):
                # Each caller gets back its own argument, and not those of all the others.
                returned = scope.outline.get("returned_parameters", ())
                scope.outline["returned_parameters"] = tuple(dict.fromkeys((*returned, step.name)))
            else:
                kept.append(each)
            if isinstance(step, steps.Call) and scope.steps[step.callee] == steps.Global(
                "property", is_called=True
            ):
                scope.outline["makes_property"] = True
        scope.give(scope.either(kept))

    def _if(self, node: Node) -> None:
        scope, branches = self.scope, list[Variables]()
        scope.begin_branch()
        passed: Variables = {}  # what the conditions so far have assigned and narrowed
        was_dead = scope.is_dead
        for clause in (node, *node.children_by_field_name("alternative")):
            condition = clause.child_by_field_name("condition")
            self.read(condition)
            passed = scope.end_branch()
            scope.begin_branch()
            scope.join([passed])
            scope.begin_branch()
            self.narrow(condition, True)
            truth, is_late = truth_of(condition), scope.is_dead
            scope.is_dead = is_late or truth is False
            falls_through = self.block(clause.child_by_field_name("consequence" if condition else "body"))
            assigned = scope.end_branch()
            if falls_through and not scope.is_dead:
                branches.append(passed | assigned)
            scope.is_dead = is_late or truth is True
            self.narrow(condition, False)
        scope.is_dead = was_dead
        passed = scope.end_branch()
        scope.join([*branches, passed] if condition else branches)

    def _loop(self, node: Node) -> None:
        scope, condition = self.scope, node.child_by_field_name("condition")
        self.read(condition)
        element = UNKNOWN if condition else self.iterate(node)
        scope.begin_branch()
        self.narrow(condition, True)
        self.assign(node.child_by_field_name("left"), element, self.bind)
        was_dead, scope.is_dead = scope.is_dead, scope.is_dead or truth_of(condition) is False
        self.block(node.child_by_field_name("body"))
        scope.is_dead = was_dead
        scope.join([scope.end_branch(), {}])
        if otherwise := node.child_by_field_name("alternative"):
            self._optional(otherwise.child_by_field_name("body"))

    def _optional(self, block: Node | None) -> None:
        self.scope.begin_branch()
        self.block(block)
        self.scope.join([self.scope.end_branch(), {}])

    def _try(self, node: Node) -> None:
        scope = self.scope
        for clause in parts(node):
            if clause.type != "except_clause":
                self.block(clause if clause.type == "block" else clause.named_children[-1])
                continue
            scope.begin_branch()
            for caught in clause.children_by_field_name("value"):
                classes, target = self._aliased(caught)
                if target:
                    self.assign(target, scope.emit(steps.Narrow(UNKNOWN, classes)), self.bind)
            falls_through = self.block(clause.named_children[-1])
            assigned = scope.end_branch()
            if falls_through:
                scope.join([assigned, {}])

    def _aliased(self, node: Node) -> tuple[int, Node | None]:
        if node.type == "parenthesized_expression" and len(inner := parts(node)) == 1:
            node = inner[0]
        if node.type == "as_pattern":
            return self.read(node.named_children[0]), node.child_by_field_name("alias")
        return self.read(node), None

    def _with(self, node: Node) -> None:
        is_async = node.children[0].type == "async"
        for item in parts(node.named_children[0]):
            manager, target = self._aliased(item.child_by_field_name("value") or item)
            self.assign(target, self.scope.apply(steps.Enter(manager, is_async), item), self.bind)
        self.block(node.child_by_field_name("body"))

    def _match(self, node: Node) -> None:
        scope, branches = self.scope, [Variables()]
        subject, *others, body = parts(node)
        for each in (subject, *others):
            self.read(each)
        for case in body.children_by_field_name("alternative"):
            scope.begin_branch()
            for pattern in case.named_children:
                if pattern.type == "case_pattern":
                    self._pattern(pattern, None if others else subject)
            self.field(case, "guard")
            self.block(case.child_by_field_name("consequence"))
            branches.append(scope.end_branch())
        scope.join(branches)

    def _pattern(self, pattern: Node, subject: Node | None) -> None:
        """Narrow the subject by a class pattern, and bind the names that a pattern captures."""
        scope, pending = self.scope, [(pattern, self.read(subject), subject)]
        while pending:
            node, value, subject = pending.pop()
            kind, inner = node.type, parts(node)
            if kind == "class_pattern":
                first, *rest = text_of(inner[0]).split(".")
                classes = scope.read(first, node)
                for name in rest:
                    classes = scope.emit(steps.Attribute(classes, name), node)
                value = (
                    self.narrow_to(subject, classes) if subject else scope.emit(steps.Narrow(value, classes))
                )
                if (whole := node.parent and node.parent.parent) and whole.type == "as_pattern":
                    self.bind(whole.named_children[-1], value)
                for each in inner[1:]:
                    by_keyword = each.named_children and each.named_children[0].type == "keyword_pattern"
                    pending.append((each, value if by_keyword else UNKNOWN, None))
            elif kind == "keyword_pattern":
                field = scope.emit(steps.Attribute(value, text_of(inner[0])), node)
                pending += [(each, field, None) for each in inner[1:]]
            elif kind == "identifier" or (kind == "dotted_name" and len(inner) == 1):
                self.bind(node, value)
            elif kind in ("case_pattern", "as_pattern"):
                pending += [(each, value, subject) for each in inner]
            elif kind != "dotted_name":
                pending += [(each, UNKNOWN, None) for each in inner]

    def _raise(self, node: Node) -> None:
        for child in node.named_children:
            value = self.read(child)
            if child.type != "call":
                self.scope.apply(steps.Raise(value), child)

    def _assert(self, node: Node) -> None:
        self._children(node)
        self.narrow(node.named_children[0], True)

    def _delete(self, node: Node) -> None:
        for listed in parts(node):
            for target in parts(listed) if listed.type == "expression_list" else (listed,):
                if target.type == "subscript":
                    owner, index = self.field(target, "value"), self.field(target, "subscript")
                    self.scope.apply(steps.Operator(owner, "__delitem__", (index,)), target)
                else:
                    self.read(target)

    def _share(self, node: Node) -> None:
        if self.scope.kind != "function":
            return
        for name in map(text_of, parts(node)):
            self.scope.shared[name] = node.children[0].type
            if node.type == "global_statement":
                self.scope.file.declare(name, ASSIGNED)


def _alias(value: Node | None) -> Binding:
    written = annotation(value)
    return Binding(is_assigned=True, aliases=(written,) if written else ())


def _binding(value: Node | None, assignment: Node) -> Binding:
    """How a variable of a file or class is bound: to a type variable, to what may be a type, or plainly."""
    if value is None:
        return ASSIGNED
    if value.type == "call" and text_of(value.named_children[0]).rpartition(".")[2] == "TypeVar":
        arguments = parts(value.named_children[-1])
        bounds = [each for each in arguments if text_of(each.child_by_field_name("name")) == "bound"]
        return Binding(bounds=(annotation(bounds[0].child_by_field_name("value")) if bounds else None,))
    if value.type in MAY_BE_TYPE or text_of(assignment.child_by_field_name("type")).endswith("TypeAlias"):
        return _alias(value)
    return ASSIGNED
