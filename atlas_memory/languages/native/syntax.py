"""Reading names, types and expressions off the tree, as routes."""

import re
from collections import ChainMap
from dataclasses import dataclass, replace
from typing import NamedTuple

from tree_sitter import Node

from atlas_memory.languages.base import UnreadableError
from atlas_memory.languages.grammars import text_of
from atlas_memory.languages.native.facts import GLOBAL, POINTER, UNKNOWN, Route

MAX_STEPS = 12
MAX_NESTING = 200
NAMES = ("identifier", "type_identifier", "field_identifier", "namespace_identifier", "destructor_name")
_TEMPLATES = ("template_type", "template_function", "template_method")
_SPECIFIERS = ("class_specifier", "struct_specifier", "union_specifier")
MAKERS = ("make_unique", "make_shared", "make_intrusive")
_POINTERS = ("unique_ptr", "shared_ptr", "intrusive_ptr", "vector", "array", "optional", *MAKERS)
CASTS = ("static_cast", "dynamic_cast", "reinterpret_cast", "const_cast")


@dataclass(frozen=True, slots=True)
class Place:
    """Where in the code a node stands."""

    entity: str
    scope: str  # the namespace or class in which names are looked up
    locals: ChainMap[str, Route]  # for `x`, the route to its type; for `&x`, what calling it calls
    in_function: bool = False
    is_private: bool = False  # in a namespace with no name

    def nested(self) -> "Place":
        if len(self.locals.maps) > MAX_NESTING:
            raise UnreadableError(f"the code is nested over {MAX_NESTING} deep")
        return replace(self, locals=self.locals.new_child())


class Declarator(NamedTuple):
    name: Route
    pointers: Route
    parameters: Node | None  # if it declares a function
    value: Node | None
    unpacked: Route  # the names of `auto [a, b]`


def field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def children(node: Node | None) -> list[Node]:
    return node.named_children if node else []


def name_of(node: Node | None) -> Route:
    """The parts of a qualified name, without template arguments."""
    parts: list[str] = []
    while node:
        if node.type == "qualified_identifier":
            scope = field(node, "scope")
            if any(child.is_missing for child in node.children):  # A macro was taken for the return type.
                parts.clear()
            else:
                parts += (name_of(scope) or (UNKNOWN,)) if scope else (GLOBAL,)
            node = field(node, "name")
        elif node.type in _TEMPLATES + _SPECIFIERS:
            node = field(node, "name")
        elif node.type in ("dependent_name", "dependent_type", "type_descriptor"):
            node = field(node, "type") or node.named_children[-1]
        elif node.type in (*NAMES, "operator_name"):
            return (*parts, "".join(text_of(node).split()).removesuffix("()"))
        elif node.type == "operator_cast":
            return (*parts, "_".join(["operator", *re.findall(r"\w+", text_of(field(node, "type")))]))
        else:
            break
    return ()


def template_argument(node: Node | None) -> Node | None:
    """The first one after a name."""
    while node and node.type not in _TEMPLATES:
        node = field(node, "name") or field(node, "field") or field(node, "type")
    return next(iter(children(field(node, "arguments"))), None)


def declarator(node: Node | None) -> Declarator:
    pointers: Route = ()
    parameters = value = None
    while node and node.type.endswith("_declarator"):
        if node.type == "structured_binding_declarator":
            return Declarator((), (), None, value, tuple(map(text_of, node.named_children)))
        if node.type == "init_declarator":
            value = field(node, "value")
        elif node.type == "function_declarator":
            parameters = field(node, "parameters")
        elif node.type.endswith(("pointer_declarator", "array_declarator")):
            parameters, pointers = None, (*pointers, POINTER)  # `(*f)(int)` is a variable
        node = field(node, "declarator") or next(iter(children(node)[-1:]), None)
    if node and node.type == "operator_cast":
        parameters = field(field(node, "declarator"), "parameters")
    return Declarator(name_of(node), pointers, parameters, value, ())


def type_of(node: Node | None, place: Place, depth: int = 0) -> Route:
    name = name_of(node)
    if not name or depth > MAX_STEPS:
        return ()
    if name[-1] in _POINTERS + CASTS and (argument := template_argument(node)):
        inner = then(type_of(argument, place, depth + 1), *declarator(field(argument, "declarator")).pointers)
        return inner if name[-1] in CASTS else then(inner, POINTER)
    return then(place.locals[name[0]], *name[1:]) if name[0] in place.locals else name


def route_of(node: Node | None, place: Place, depth: int = 0) -> Route:
    """The way to an expression's type, or to the function that it names."""
    if not node or depth > MAX_STEPS:
        return ()
    operator = text_of(field(node, "operator"))
    match node.type:
        case "this":
            return (GLOBAL, *place.scope.split("."), POINTER) if place.scope else ()
        case "call_expression":
            function = field(node, "function")
            is_variable = function and function.type == "identifier" and text_of(function) in place.locals
            return () if is_variable else route_of(function, place, depth + 1)
        case "field_expression":
            member = name_of(field(node, "field"))
            steps = ("operator->", *member) if operator == "->" else member
            return then(route_of(field(node, "argument"), place, depth + 1), *steps) if member else ()
        case "subscript_expression":
            return then(route_of(field(node, "argument"), place, depth + 1), "operator[]")
        case "pointer_expression":
            step = POINTER if operator == "&" else "operator*"
            return then(route_of(field(node, "argument"), place, depth + 1), step)
        case "parenthesized_expression":
            return route_of(node.named_child(0) if node.named_child_count else None, place, depth + 1)
        case "new_expression":
            return then(type_of(field(node, "type"), place), POINTER)
        case "compound_literal_expression":
            return type_of(field(node, "type"), place)
    return type_of(node, place)


def function_in(value: Node | None, place: Place) -> Route:
    """What a variable calls that was given this value, as in `auto kernel = &scan<float>`."""
    if value and value.type == "pointer_expression":
        value = field(value, "argument")
    name = name_of(value)
    return () if name and name[0] in place.locals else name


def then(route: Route, *steps: str) -> Route:
    return (*route, *steps) if 0 < len(route) < 2 * MAX_STEPS else ()


def count(arguments: Node | None) -> int | None:
    """None if a pack or a macro may stand for any number."""
    given = children(arguments)
    for each in given:
        if each.type in ("parameter_pack_expansion", "ERROR") or (
            each.type == "identifier" and each.text == b"__VA_ARGS__"
        ):
            return None
    return len(given)
