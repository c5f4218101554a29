"""Expressions as steps. Reading one gives the position of the step that stands for its value."""

import re

from tree_sitter import Node

from atlas_memory.languages.python import steps
from atlas_memory.languages.python.extraction.annotations import ANY, annotation
from atlas_memory.languages.python.extraction.imports import IMPORTING_METHODS, read_importing_call
from atlas_memory.languages.python.extraction.reader import STARRED, FileCall, Reader
from atlas_memory.languages.python.extraction.scope import Scope
from atlas_memory.languages.python.extraction.syntax import literal, operator_of, parts, text_of, truth_of
from atlas_memory.languages.python.libraries import may_take_path
from atlas_memory.languages.python.steps import UNKNOWN
from atlas_memory.model import ids

MAX_DISTINCT_ITEMS = 12  # A longer tuple or dict is one kind of thing, whatever the index.
OPERATORS = {
    "+": "add", "-": "sub", "*": "mul", "/": "truediv", "//": "floordiv", "%": "mod", "**": "pow",
    "@": "matmul", "&": "and", "|": "or", "^": "xor", "<<": "lshift", ">>": "rshift",
    "==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge",
}  # fmt: skip
SETS_ATTRIBUTE = ("add_module", "register_module")
BUILDS_EXTENSION = ("load", "load_inline")
UNARY_OPERATORS = {"-": "__neg__", "+": "__pos__", "~": "__invert__"}


class ExpressionReader(Reader):
    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self._readers = {
            "attribute": self._attribute,
            "call": self._call,
            "subscript": self._subscript,
            "binary_operator": self._arithmetic,
            "unary_operator": self._unary,
            "comparison_operator": self._comparison,
            "boolean_operator": self._boolean,
            "conditional_expression": self._conditional,
            "named_expression": self._walrus,
            "lambda": self._lambda,
            "dictionary": self._dictionary,
            "string": self._string,
            **dict.fromkeys(("parenthesized_expression", "await"), self._inner),
            **dict.fromkeys(("list", "set", "tuple", "expression_list"), self._collection),
            **dict.fromkeys(("list_comprehension", "set_comprehension"), self._comprehension),
            **dict.fromkeys(("generator_expression", "dictionary_comprehension"), self._comprehension),
            "yield": self._yield,
        }

    def iterate(self, loop: Node) -> int:
        method = "__aiter__" if loop.children[0].type == "async" else "__iter__"
        iterable = loop.child_by_field_name("right")
        return self.scope.apply(steps.Iterate(self.read(iterable), method), iterable)

    def _string(self, node: Node) -> int:
        if node.named_child_count > 2 and b"{" in (node.text or b""):
            for child in node.named_children:
                if child.type == "interpolation":
                    self._children(child)
        return UNKNOWN

    def _attribute(self, node: Node, is_called: bool = False) -> int:
        children = node.named_children
        owner, name = self.read(children[0]), children[-1]
        return self.scope.attribute(owner, text_of(name), name, is_called)

    def read_callee(self, node: Node) -> int:
        if (kind := node.type) == "identifier":
            return self.scope.read(text_of(node), node, is_called=True)
        return self._attribute(node, is_called=True) if kind == "attribute" else self.read(node)

    def _call(self, node: Node) -> int:
        children = node.named_children
        function, given = children[0], children[-1]
        arguments = [given] if given.type == "generator_expression" else parts(given)
        name = text_of(function) if function.type == "identifier" else ""
        if name == "super" and (owner := self.scope.enclosing_class()):
            is_own = not arguments or owner.id.endswith(ids.endings(text_of(arguments[0])))
            return self.scope.emit(steps.Super(owner.id, UNKNOWN if is_own else self.read(arguments[0])))
        callee = self.read_callee(function)
        if name == "getattr" and len(arguments) > 1 and isinstance(key := literal(arguments[1]), str):
            found = self.scope.emit(steps.Attribute(self.read(arguments[0]), key), node)
            return self.scope.either([found, *map(self.read, arguments[2:])])
        step = self.scope.steps[callee]
        method = step.name if isinstance(step, steps.Attribute) else ""
        if method in IMPORTING_METHODS:
            read_importing_call(self, function, arguments)
        if (may_take_path(name or method) or (self.names_data and arguments)) and not self.scope.is_dead:
            self.file_calls.append(FileCall(self.scope, node, callee, name or method))
        if "namedtuple" in (name, method) and len(arguments) > 1:
            return self.scope.emit(steps.RecordType(" ".join(re.findall(r"\w+", text_of(arguments[1])))))
        call = self._with_arguments(callee, arguments)
        value, positional = self.scope.emit(call, given), call.arguments
        if "cast" in (name, method) and len(positional) == 2 and self._is_imported(function):
            return self.scope.emit(steps.Annotated(positional[1], annotation(arguments[0]) or ANY))
        if (name or method) in BUILDS_EXTENSION and (built := _extension_name(arguments)):
            return self.scope.either((value, self.scope.emit(steps.Extension(callee, built))))
        if isinstance(step, steps.Attribute) and method in SETS_ATTRIBUTE and len(positional) == 2:
            self._set_named(step.owner, arguments[0], positional[1])
        elif name == "setattr" and len(positional) == 3:
            self._set_named(positional[0], arguments[1], positional[2])
        if method and positional and positional[-1] and function.type == "attribute":
            self._note_mutation(function.named_children[0], method, positional)
        return value

    def _set_named(self, owner: int, name: Node, value: int) -> None:
        if isinstance(text := literal(name), str) and text.isidentifier():
            self.set_attribute(owner, text, value, name)

    def _with_arguments(self, callee: int, arguments: list[Node]) -> steps.Call:
        positional, keywords, is_in_place = [], [], True
        for argument in arguments:
            kind = argument.type
            if kind == "keyword_argument":
                children = argument.named_children
                keywords.append((text_of(children[0]), self.read(children[-1])))
            elif kind == "dictionary_splat":
                keywords.append(("**", self._inner(argument)))
            elif kind in STARRED:
                keywords.append(("*" if is_in_place else "", self._inner(argument)))
                is_in_place = False
            elif is_in_place:
                positional.append(self.read(argument))
            else:
                keywords.append(("", self.read(argument)))
        if not keywords:
            return steps.Call(callee, tuple(positional))
        names = tuple([name for name, value in keywords if value])
        return steps.Call(callee, tuple(positional), names, tuple([value for _, value in keywords if value]))

    def _is_imported(self, function: Node) -> bool:
        """Whether `cast` or `x.cast` is the one of the typing module."""
        head = text_of(function).partition(".")[0]
        scope: Scope | None = self.scope
        while scope and head not in scope.names:
            scope = scope.parent
        bindings = scope.names[head] if scope else {}
        return any(module.startswith("typing") for each in bindings for module, _ in each.imports)

    def _subscript(self, node: Node) -> int:
        container, *indexes = node.named_children
        owner, index = self.read(container), UNKNOWN
        for each in indexes:
            index = self.read(each)
        key = literal(indexes[0]) if len(indexes) == 1 else None
        return self.scope.apply(steps.Subscript(owner, key, index), node)

    def _arithmetic(self, node: Node) -> int:
        chain = _left_chain(node)
        value = self.field(chain[0], "left")
        for link in chain:
            value = self.operate(value, operator_of(link), self.field(link, "right"), link)
        return value

    def operate(self, left: int, operator: str, right: int, node: Node) -> int:
        if operator in ("in", "not in"):
            return self.scope.apply(steps.Operator(right, "__contains__", (left,)), node)
        if name := OPERATORS.get(operator):
            if left or operator == "%":
                return self.scope.apply(steps.Operator(left, f"__{name}__", (right,)), node)
            return self.scope.apply(steps.Operator(right, f"__r{name}__", (left,)), node)
        return UNKNOWN

    def _unary(self, node: Node) -> int:
        method = UNARY_OPERATORS.get(operator_of(node), "")
        return self.scope.apply(steps.Operator(self.field(node, "argument"), method, ()), node)

    def _comparison(self, node: Node) -> int:
        operands = [self.read(operand) for operand in parts(node)]
        operators = node.children_by_field_name("operators")
        for left, operator, right in zip(operands, operators, operands[1:], strict=False):
            self.operate(left, operator.type, right, node)
        return UNKNOWN

    def _boolean(self, node: Node) -> int:
        chain = _left_chain(node)
        previous = chain[0].child_by_field_name("left")
        values = [self.read(previous)]
        for link in chain:
            operand = link.child_by_field_name("right")
            if operator_of(link) == "and":
                values.clear()
            values.append(self._given(previous, operator_of(link) == "and", operand))
            previous = operand if len(chain) > MAX_DISTINCT_ITEMS else link
        return self.scope.either(values)

    def _conditional(self, node: Node) -> int:
        if len(children := parts(node)) != 3:
            return self._children(node)
        chosen, condition, otherwise = children
        self.read(condition)
        return self.scope.either(
            (self._given(condition, True, chosen), self._given(condition, False, otherwise))
        )

    def _given(self, condition: Node | None, holds: bool, node: Node | None) -> int:
        self.scope.begin_branch()
        self.narrow(condition, holds)
        was_dead, self.scope.is_dead = (
            self.scope.is_dead,
            self.scope.is_dead or truth_of(condition) == (not holds),
        )
        value = self.read(node)
        self.scope.is_dead = was_dead
        self.scope.join([self.scope.end_branch(), {}])
        return value

    def _walrus(self, node: Node) -> int:
        value = self.field(node, "value")
        self.scope.assign(text_of(node.child_by_field_name("name")), value)
        return value

    def _lambda(self, node: Node) -> int:
        """What a lambda calls counts as called by the definition around it."""
        self.scope.begin_branch()
        parameters = node.child_by_field_name("parameters")
        for parameter in parts(parameters) if parameters else ():
            name = text_of(parameter.child_by_field_name("name") or parameter)
            self.scope.brief_names.add(name)
            self.scope.set(name.lstrip("*"), self.field(parameter, "value") or self._opaque())
        result = self.field(node, "body")
        self.scope.end_branch()
        return self.scope.apply(steps.Lambda(result))

    def _opaque(self) -> int:
        """An unknown value that hides a global of the same name, even at the top of a file."""
        return self.scope.emit(steps.Either(()))

    def _collection(self, node: Node) -> int:
        scope, elements, fixed = self.scope, [], node.type in ("tuple", "expression_list")
        for child in parts(node):
            if child.type in STARRED:
                elements.append(scope.apply(steps.Iterate(self._inner(child)), child))
                fixed = False
            else:
                elements.append(self.read(child))
        if fixed and len(elements) <= MAX_DISTINCT_ITEMS and any(elements):
            return scope.emit(steps.Tuple(tuple(elements)))
        return scope.apply(steps.Sequence(scope.either(elements)))

    def _dictionary(self, node: Node) -> int:
        scope, entries, pairs = self.scope, [], []
        for child in node.named_children:
            if child.type == "pair":
                key, *_, value = child.named_children
                pairs.append((key, self.read(key), self.read(value)))
            else:
                entries.append(self._inner(child))
        if len(pairs) > MAX_DISTINCT_ITEMS:
            _, keys, values = zip(*pairs, strict=True)
            entries.append(self._entry(None, scope.either(keys), scope.either(values)))
        else:
            entries += [self._entry(*pair) for pair in pairs]
        return scope.either(entries)

    def _entry(self, key_node: Node | None, key: int, value: int) -> int:
        if not (key or value):
            return UNKNOWN
        text = key_node and literal(key_node)
        return self.scope.emit(steps.Entry(text if isinstance(text, str) else "", key, value))

    def _comprehension(self, node: Node) -> int:
        scope = self.scope
        body, *clauses = parts(node)
        scope.begin_branch()
        for clause in clauses:
            if clause.type == "for_in_clause":
                self.assign(clause.child_by_field_name("left"), self.iterate(clause), self._bind_briefly)
            else:
                self.read(clause)
                self.narrow(clause.named_children[-1] if clause.named_children else None, True)
        if body.type == "pair":
            value = self._entry(None, self.field(body, "key"), self.field(body, "value"))
        else:
            value = scope.apply(steps.Sequence(self.read(body)))
        scope.end_branch()
        return value

    def _bind_briefly(self, name: Node, value: int) -> None:
        self.scope.brief_names.add(text_of(name))
        self.scope.set(text_of(name), value or self._opaque())

    def _yield(self, node: Node) -> int:
        scope, value = self.scope, self._inner(node)
        if node.child_count > 1 and node.children[1].type == "from":
            value = scope.apply(steps.Iterate(value), node)
        scope.outline["is_generator"] = True
        scope.give(scope.apply(steps.Sequence(value)))
        return UNKNOWN


def _extension_name(arguments: list[Node]) -> str:
    named = [
        each.named_children[-1] for each in arguments if text_of(each.child_by_field_name("name")) == "name"
    ]
    name = literal((named or arguments)[0]) if len(arguments) > 1 else None
    return name if isinstance(name, str) and name.isidentifier() else ""


def _left_chain(node: Node) -> list[Node]:
    """The operations of `a + b + c`, innermost first. A long sum is not deep nesting."""
    chain = [node]
    while (left := chain[-1].child_by_field_name("left")) and left.type == node.type:
        chain.append(left)
    return chain[::-1]
