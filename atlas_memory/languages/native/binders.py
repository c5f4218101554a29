"""The Python names that pybind11, nanobind and PyTorch's libraries give to functions and classes."""

import re
from typing import NamedTuple

from tree_sitter import Node

from atlas_memory.languages.grammars import text_of
from atlas_memory.languages.native import syntax
from atlas_memory.languages.native.facts import Binding, Route, joined
from atlas_memory.languages.native.syntax import Declarator, Place, children, field, name_of
from atlas_memory.model import ids

OPERATORS = "torch.ops"
CLASSES = "torch.classes"
_MODULE_MACROS = ("PYBIND11_MODULE", "PYBIND11_EMBEDDED_MODULE", "NB_MODULE")
_LIBRARY_MACRO = re.compile(r"(STABLE_)?TORCH_LIBRARY(_IMPL|_FRAGMENT)?(_EXPAND)?")
_BINDER_TYPES = ("module", "module_", "class_", "Library")
_DEFINERS = ("def", "def_static", "impl", "op")


class Binder(NamedTuple):
    """An object whose `def` binds names: a module, a submodule or a class."""

    module: str  # as in a Binding
    name: str = ""


class Binders:
    """Follows such objects through one file, and adds what they bind to a list."""

    def __init__(self, bindings: list[Binding]) -> None:
        self.lambdas: dict[int, str] = {}  # the qualified name for each one that is bound, by its node
        self._bindings = bindings
        self._variables: dict[str, Binder] = {}
        self._chains: dict[int, Binder | None] = {}  # what each call gives, by its node

    def enter(self, function: Declarator, place: Place) -> None:
        """A function starts. It may be a module's macro, or be handed a module."""
        self._variables.clear()
        name, parameters = joined(*function.name), children(function.parameters)
        if parameters[1:] and name in _MODULE_MACROS:
            self._variables[text_of(parameters[1])] = Binder(text_of(parameters[0]))
        elif parameters[1:] and _LIBRARY_MACRO.fullmatch(name):
            self._variables[text_of(parameters[-1])] = Binder(joined(OPERATORS, text_of(parameters[0])))
        elif ids.is_definition(place.entity):
            for parameter in parameters:
                if joined(*name_of(field(parameter, "type"))[-1:]) in _BINDER_TYPES:
                    variable = joined(*syntax.declarator(field(parameter, "declarator")).name)
                    self._variables[variable] = Binder(place.entity)
                    break

    def assign(self, variable: Declarator, type: Node | None, place: Place) -> None:
        value = variable.value
        if value and value.type.endswith("_list"):
            binder = self._construct(type, children(value), place)
        else:
            binder = self._binder(value, place)
        if binder:
            self._variables[joined(*variable.name)] = binder

    def visit(self, call: Node, place: Place) -> None:
        self._binder(call, place)

    def _binder(self, node: Node | None, place: Place) -> Binder | None:
        """What an expression gives. Each call of a chain is followed once, from the innermost."""
        chain = []
        while node and node.type == "call_expression" and node.id not in self._chains:
            chain.append(node)
            function = field(node, "function")
            node = field(function, "argument") if function and function.type == "field_expression" else None
        binder = self._chains.get(node.id) if node else None
        if node and node.type == "identifier":
            binder = self._variables.get(text_of(node))
        for call in reversed(chain):
            function, arguments = field(call, "function"), children(field(call, "arguments"))
            if function and function.type == "field_expression":
                binder = self._method(binder, function, arguments, place) if binder else None
            else:
                binder = self._construct(function, arguments, place)
            self._chains[call.id] = binder
        return binder

    def _construct(self, function: Node | None, arguments: list[Node], place: Place) -> Binder | None:
        name = name_of(function)
        if name[-1:] == ("RegisterOperators",):
            self._define(Binder(OPERATORS), arguments, place)
            return Binder(OPERATORS)
        if name[-1:] == ("class_",) and arguments[1:]:
            namespace = _string(arguments[0])
            owner = Binder(joined(CLASSES, namespace)) if namespace else self._binder(arguments[0], place)
            return self._class(owner, function, arguments[1], place)
        for argument in arguments if name and self._variables else ():
            is_plain = argument.type == "identifier" or "def_submodule" in text_of(
                field(argument, "function")
            )
            if is_plain and (handed := self._binder(argument, place)):
                self._bindings.append(Binding(*handed, place.scope, name, is_handover=True))
        return None

    def _method(self, binder: Binder, function: Node, arguments: list[Node], place: Place) -> Binder | None:
        method = joined(*name_of(field(function, "field")))
        if method == "def_submodule" and arguments:
            name = _string(arguments[0])
            return Binder(binder.module, joined(binder.name, name)) if name else None
        if method == "class_" and arguments:
            owner = Binder(binder.module.replace(OPERATORS, CLASSES))
            return self._class(owner, function, arguments[0], place)
        if method in _DEFINERS:
            self._define(binder, arguments, place)
        return None if method == "attr" else binder

    def _class(self, owner: Binder | None, template: Node | None, name: Node, place: Place) -> Binder | None:
        if not owner or not _string(name):
            return None
        binder = Binder(owner.module, joined(owner.name, _string(name)))
        if route := syntax.type_of(syntax.template_argument(template), place):
            self._bindings.append(Binding(*binder, place.scope, route))
        return binder

    def _define(self, binder: Binder, arguments: list[Node], place: Place) -> None:
        if not arguments:
            return
        if name_of(field(arguments[0], "function"))[-1:] in (("init",), ("new_",)):
            name, target = "__init__", _function_among(children(field(arguments[0], "arguments")))
        else:
            # An operator's schema reads `space::name.overload(Tensor x) -> Tensor`.
            name = re.split(r"[.(]", _string(arguments[0]))[0].strip()
            target = _function_among(arguments[1:])
        if not name or not target:
            return
        if "::" in name:
            space, _, name = name.rpartition("::")
            binder = Binder(joined(OPERATORS, space))
        called = binder.name if name == "__init__" else joined(binder.name, name)
        if target.type == "lambda_expression":
            holder = ids.qualified_name_of(binder.module) or binder.module.rpartition(".")[2]
            self.lambdas[target.id] = joined(holder, binder.name, name)
            id = ids.join(ids.path_of(place.entity), self.lambdas[target.id])
            self._bindings.append(Binding(binder.module, called, place.scope, (), id))
        elif route := _named(target, place):
            self._bindings.append(Binding(binder.module, called, place.scope, route))


def _string(node: Node) -> str:
    """The text of a literal, also within a macro such as TORCH_SELECTIVE_NAME."""
    if node.type == "call_expression" and text_of(field(node, "function")).startswith("TORCH_SELECTIVE"):
        node = next(iter(children(field(node, "arguments"))), node)
    is_string = node.type in ("string_literal", "concatenated_string")
    return "".join(re.findall(r'"([^"]*)"', text_of(node))) if is_string else ""


def _function_among(arguments: list[Node]) -> Node | None:
    """The name or lambda in the arguments, without the casts and wrappers around it."""
    for _ in range(syntax.MAX_STEPS):
        node = next((each for each in arguments if not _is_dispatch_key(each)), None)
        if not node or node.type == "lambda_expression" or name_of(node):
            return node
        if node.type == "call_expression":
            arguments = children(field(node, "arguments"))
        else:
            arguments = children(node)[-1:]
    return None


def _is_dispatch_key(node: Node) -> bool:
    """PyTorch takes one before the function."""
    name = name_of(node)
    return "DispatchKey" in name or (name[:1] in (("torch",), ("at",), ("c10",)) and name[-1][:1] == "k")


def _named(node: Node, place: Place) -> Route:
    name = name_of(node)
    return () if len(name) == 1 and name[0] in place.locals else syntax.type_of(node, place)
