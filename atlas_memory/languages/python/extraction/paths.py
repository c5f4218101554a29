"""Extracting the file path that an expression builds, as far as its own source file tells."""

import posixpath
import re
import sys
from collections.abc import Iterable
from functools import cache
from itertools import chain

from tree_sitter import Node

from atlas_memory.languages.python.extraction.assignments import (
    MAX_ASSIGNMENTS,
    brief_binding,
    holds,
    reaching,
)
from atlas_memory.languages.python.extraction.definitions import FileReader, parameters_of
from atlas_memory.languages.python.extraction.scope import Scope
from atlas_memory.languages.python.extraction.syntax import literal, operator_of, parts, text_of
from atlas_memory.languages.python.paths import ANY, MAX_ALTERNATIVES, MAX_LENGTH, ROOT, Term

MAX_NODES = 120  # for one term, with those of the variables in it
PATH_WORD = re.compile(r"path|dir|file|root|folder|fname", re.IGNORECASE)
TEMPORARY = "/tmp"  # outside any project

_TEMPORARY_NAME = re.compile(r"te?mp_?(?:dir|path|folder)|mk[ds]temp|temporary", re.IGNORECASE)
_OPTIONS = re.compile(r"(?:^|[._])(?:args|opts?|options|flags)$", re.IGNORECASE)
_JOINS = ("join", "joinpath", "Path", "PurePath", "PosixPath")
_SAME = (
    "str", "fspath", "abspath", "realpath", "normpath", "expanduser", "resolve", "absolute", "as_posix",
    "sorted", "list", "tuple", "reversed", "tqdm",
)  # fmt: skip
_METHODS = ("joinpath", "glob", "rglob", "iterdir", "replace", "with_name", "with_suffix")
_OPERANDS = {"basename": 1, "with_suffix": 2, "replace": 3}  # of the calls that are operations


def arguments_of(call: Node) -> dict[str, Node]:
    """By keyword, or by place as a numeral. After `*args` no place is known."""
    found, given, is_in_place = dict[str, Node](), call.named_children[-1], True
    for place, each in enumerate(parts(given) if given.type == "argument_list" else ()):
        is_in_place = is_in_place and each.type not in ("list_splat", "dictionary_splat")
        if each.type == "keyword_argument":
            found[text_of(each.named_children[0])] = each.named_children[-1]
        elif is_in_place:
            found[str(place)] = each
        else:
            found["*"] = each
    return found


def either(terms: Iterable[Term]) -> Term:
    known = [each for each in dict.fromkeys(terms) if each != ANY]
    return ("|", *known) if len(known) > 1 else known[0] if known else ANY


def _operation(name: str, *operands: Term) -> Term:
    return ANY if all(each == ANY for each in operands) else (name, *operands)


class Paths:
    """For a file that has been read. `options` has the default of each of its command-line options."""

    def __init__(self, reader: FileReader) -> None:
        self.options: dict[str, Term] = {}
        self._reader = reader
        self._nodes_left = 0
        self._defaults = cache(_defaults)

    def term(self, scope: Scope, node: Node) -> Term:
        self._nodes_left = MAX_NODES
        return self._term(scope, node)

    def final_value(self, scope: Scope, name: str) -> Term:
        """Of a variable of a file or class."""
        self._nodes_left, targets = MAX_NODES, scope.targets.get(name, [])
        return self._values(scope, reaching(targets, self._end(scope))[0] if targets[1:] else targets)

    def _end(self, scope: Scope) -> int:
        return self._reader.occurrences[scope.id][-1].node.end_byte if scope.parent else sys.maxsize

    def _term(self, scope: Scope, node: Node | None) -> Term:
        self._nodes_left -= 1
        if node is None or self._nodes_left < 0:
            return ANY
        match node.type:
            case "string":
                return self._string(scope, node)
            case "identifier":
                return self._variable(scope, node)
            case "attribute":
                return self._attribute(scope, node)
            case "call":
                return self._call(scope, node)
            case "subscript":
                return self._subscript(scope, node)
            case "binary_operator":
                left, *_, right = parts(node)
                return self._operator(scope, self._term(scope, left), operator_of(node), right)
            case "concatenated_string":
                return _operation("+", *self._terms(scope, parts(node)))
            case "parenthesized_expression" | "boolean_operator" | "return_statement":
                return either(self._terms(scope, parts(node)))
            case "conditional_expression":
                return either(self._terms(scope, parts(node)[::2]))
            case "list" | "tuple" | "set" | "expression_list" if node.named_child_count <= MAX_ALTERNATIVES:
                return _operation("[]", *self._terms(scope, parts(node)))
            case "list_comprehension":
                return _operation("[]", self._term(scope, parts(node)[0]))
            case "dictionary" if node.named_child_count <= MAX_ALTERNATIVES:
                pairs = [self._terms(scope, parts(each)) for each in parts(node) if each.type == "pair"]
                return ("{}", *chain.from_iterable(pairs))
        return ANY

    def _terms(self, scope: Scope, nodes: Iterable[Node]) -> list[Term]:
        return [self._term(scope, node) for node in nodes]

    def _string(self, scope: Scope, node: Node) -> Term:
        if node.end_byte - node.start_byte > MAX_LENGTH:
            return ANY
        pieces: list[Term] = []
        for each in node.named_children:
            if each.type == "string_content":
                text = text_of(each)
                pieces.append(ANY if text.endswith("\\n") else re.sub(r"\\+", "/", text))
            elif each.type == "interpolation":
                is_plain = each.named_child_count == 1
                pieces.append(self._term(scope, each.named_children[0]) if is_plain else ANY)
        return _operation("+", *pieces) if pieces[1:] else pieces[0] if pieces else ""

    def _operator(self, scope: Scope, left: Term, operator: str, right: Node) -> Term:
        if operator == "%" and left != ANY:
            return ("%", left, *self._terms(scope, parts(right) if right.type == "tuple" else [right]))
        if operator not in ("/", "+"):
            return ANY
        other = self._term(scope, right)
        return _operation("[]" if _is(left, "[]") or _is(other, "[]") else operator, left, other)

    def _variable(self, scope: Scope, use: Node) -> Term:
        name = text_of(use)
        if name == "__file__":
            return f"{ROOT}/{scope.file.id}"
        if name in scope.brief_names and (clause := brief_binding(use)):
            return self._values(scope, clause.named_children[:1]) if clause.type != "lambda" else ANY
        found = self._in_scopes(scope, name, use)
        is_open = found == ANY or (_is(found, "parameter") and found[3] == ANY)
        return TEMPORARY if is_open and _TEMPORARY_NAME.search(name) else found

    def _in_scopes(self, start: Scope, name: str, use: Node) -> Term:
        scope: Scope | None = start
        while scope:
            targets = scope.targets.get(name, []) if scope is start or scope.kind != "class" else []
            function = self._function_around(scope, use)
            found, is_certain = reaching(targets, use.start_byte)
            if function:  # Functions of one name share a scope.
                own = [each for each in found if holds(function, each)]
                found, is_certain = own, is_certain and own == found
                if not is_certain and name in (defaults := self._defaults(function)):
                    default = self._term(scope.parent or scope, defaults[name])
                    return either((self._values(scope, found), ("parameter", scope.id, name, default)))
            if targets:
                return self._values(scope, found or ([] if scope is start else targets[:1]))
            scope = scope.parent
        return ("name", name)

    def _function_around(self, scope: Scope, node: Node) -> Node | None:
        occurrences = self._reader.occurrences[scope.id] if scope.kind == "function" else ()
        return next((each.node for each in occurrences if holds(each.node, node)), None)

    def _values(self, scope: Scope, targets: list[Node]) -> Term:
        return either(self._value(scope, target) for target in targets)

    def _value(self, scope: Scope, target: Node) -> Term:
        """What the statement gives that has this node as a target."""
        statement = target.parent
        if statement is None or (right := statement.child_by_field_name("right")) is None:
            return self._unpacked(scope, target, statement) if statement else ANY
        if statement.type == "augmented_assignment":
            return self._operator(scope, self._term(scope, target), operator_of(statement)[:-1], right)
        value = self._term(scope, right)
        return value if statement.type == "assignment" else _element(value)

    def _unpacked(self, scope: Scope, target: Node, pattern: Node) -> Term:
        statement = pattern.parent if pattern.type in ("pattern_list", "tuple_pattern") else None
        if statement is None or (right := statement.child_by_field_name("right")) is None:
            return ANY
        targets, given = parts(pattern), parts(right)
        if statement.type == "assignment":
            is_paired = right.type in ("expression_list", "tuple") and len(given) == len(targets)
            return self._term(scope, given[targets.index(target)]) if is_paired else ANY
        if right.type == "call" and text_of(given[0]) == "enumerate" and target == targets[-1]:
            return _element(self._term(scope, arguments_of(right).get("0")))
        return ANY

    def _attribute(self, scope: Scope, node: Node) -> Term:
        owner, name = node.named_children[0], text_of(node.named_children[-1])
        written = text_of(owner)
        if written in ("os", "os.path") and name in ("pardir", "curdir", "sep"):
            return str(getattr(posixpath, name))
        if name in self.options and _OPTIONS.search(written):
            return self.options[name]
        if written in ("self", "cls") and (holder := scope.enclosing_class()):
            assigned = holder.attribute_targets.get(name, [])[:MAX_ASSIGNMENTS]
            values = [self._value(method, target) for method, target in assigned]
            return either([*values, self._values(holder, holder.targets.get(name, [])[-1:])])
        value = self._term(scope, owner)
        if name in ("parent", "name", "stem"):
            if value == ANY or (name == "name" and _is(value, "name", "parameter", "call")):
                return ANY
            return ("/", value, "..") if name == "parent" else ("basename" if name == "name" else name, value)
        return ("name", f"{value[1]}.{name}") if _is(value, "name", "call") else ANY

    def _subscript(self, scope: Scope, node: Node) -> Term:
        owner, key = node.named_children[0], literal(node.named_children[-1])
        if text_of(owner.child_by_field_name("attribute")) == "parents" and isinstance(key, int):
            path = self._term(scope, owner.named_children[0])
            return ANY if path == ANY or key < 0 else ("/", path, *[".."] * (key + 1))
        value = self._term(scope, owner)
        if _is(value, "{}"):
            entries = dict(zip(value[1::2], value[2::2], strict=False))
            return either(entries.values()) if key is None else entries.get(key, ANY)
        if not _is(value, "[]") or key is ...:
            return value if _is(value, "[]") else ANY
        elements = value[1:]
        is_listed = isinstance(key, int) and -len(elements) <= key < len(elements)
        return elements[key] if isinstance(key, int) and is_listed else either(elements)

    def _call(self, scope: Scope, node: Node) -> Term:
        function, arguments = node.named_children[0], arguments_of(node)
        owner = function.named_children[0] if function.type == "attribute" else None
        name = text_of(function.named_children[-1] if owner else function)
        positional = [each for key, each in arguments.items() if key.isdecimal() or key == "*"]
        if name == "format" and owner:
            return self._formatted(scope, owner, arguments)
        if name == "join" and owner and len(positional) == 1 and "*" not in arguments:
            return self._separated(scope, owner, positional[0])
        is_method = text_of(owner) != "glob" and (name in _METHODS or (name in _SAME and not positional))
        nodes = [owner, *positional] if owner and is_method else positional
        if name in _JOINS:
            return _operation("/", *self._terms(scope, nodes)) if nodes else "."
        if name in _SAME:
            return self._term(scope, nodes[0]) if nodes else ANY
        if name in ("glob", "iglob", "rglob", "iterdir"):
            pieces = self._terms(scope, nodes)
            pieces[1:1] = {"rglob": ["**"], "iterdir": ["*"]}.get(name, [])
            return ("[]", ("glob", ("/", *pieces)))
        if name in ("dirname", "with_name") and nodes:
            path, *rest = self._terms(scope, nodes)
            return ANY if path == ANY and not rest else ("/", path, "..", *rest)
        if _OPERANDS.get(name) == len(nodes):
            return _operation(name, *self._terms(scope, nodes))
        if name == "getenv" or (name == "get" and text_of(owner).endswith("environ")):
            return self._term(scope, arguments.get("1") or arguments.get("default"))
        if name == "here":  # of pyprojroot
            return ("/", ROOT, *self._terms(scope, positional))
        if name in ("getcwd", "cwd", "home") or _TEMPORARY_NAME.search(name):
            return "~" if name == "home" else "." if name.endswith("cwd") else TEMPORARY
        dotted = text_of(function)
        if not dotted.replace(".", "_").isidentifier() or not (PATH_WORD.search(name) or "onfig" in name):
            return ANY
        return ("call", dotted, " ".join(arguments), *self._terms(scope, arguments.values()))

    def _formatted(self, scope: Scope, template: Node, arguments: dict[str, Node]) -> Term:
        if (text := self._term(scope, template)) == ANY:
            return ANY
        return ("format", text, " ".join(arguments), *self._terms(scope, arguments.values()))

    def _separated(self, scope: Scope, separator: Node, pieces: Node) -> Term:
        """For `"_".join([a, b])`."""
        if pieces.type not in ("list", "tuple"):
            return ANY
        between = self._term(scope, separator)
        return _operation(
            "+", *[x for each in self._terms(scope, parts(pieces)) for x in (between, each)][1:]
        )


def _defaults(function: Node) -> dict[str, Node | None]:
    return {each.name: each.default for each in parameters_of(function.child_by_field_name("parameters"))}


def _is(term: Term, *operations: str) -> bool:
    return not isinstance(term, str) and term[0] in operations


def _element(collection: Term) -> Term:
    """An imported name may be a list too."""
    if _is(collection, "|"):
        return either(map(_element, collection[1:]))
    return either(collection[1:]) if _is(collection, "[]") else collection if _is(collection, "name") else ANY
