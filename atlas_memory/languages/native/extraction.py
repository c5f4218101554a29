"""One walk over a file's tree, which finds its definitions, declarations and calls."""

import re
from collections import ChainMap
from collections.abc import Callable, Iterable
from dataclasses import replace

from tree_sitter import Node

from atlas_memory.languages import grammars
from atlas_memory.languages.grammars import lines_of, one_line, text_of
from atlas_memory.languages.native import syntax
from atlas_memory.languages.native.binders import Binders
from atlas_memory.languages.native.facts import (
    ANY_NUMBER,
    CONSTRUCTOR,
    GLOBAL,
    UNKNOWN,
    Body,
    Call,
    Interface,
    Route,
    Symbol,
    dump,
    joined,
    outer,
)
from atlas_memory.languages.native.method_tables import table_bindings
from atlas_memory.languages.native.preprocessor import Directive, is_balanced, preprocessed
from atlas_memory.languages.native.syntax import Place, children, declarator, field, name_of, then, type_of
from atlas_memory.languages.outline import Outline
from atlas_memory.model import EntityType, ids

GRAMMAR = "tree_sitter_cuda"
_INCLUDE = re.compile(rb'\s*(["<][^">\n]+)')
_MACRO = re.compile(rb"[ \t]+(\w+)\(([^)]*)\)(.*)", re.DOTALL)
_PASTED = re.compile(rb"\b\w++(?:[ \t]*##[ \t]*\w++)++|#+")

Visits = Iterable[tuple[Node, Place]]


def extract(text: str, found: Outline) -> bytes:
    """Add the entities of a file, and give its facts."""
    code, directives = preprocessed(text.encode(errors="replace"))
    walk = _Walk(found)
    root = grammars.parse(grammars.grammar(GRAMMAR), code)
    walk.run(root, Place(found.path, "", ChainMap()))
    for directive in directives:
        walk.directive(directive)
    walk.interface.bindings.extend(table_bindings(code, walk.namespace_at))
    if root.has_error and not found.problem and not is_balanced(code):
        found.problem = "a bracket is unmatched, so part of the file may be missing"
    return dump(walk.interface, walk.body)


class _Walk:
    """Each visitor gives the nodes to visit next. Call chains are too long for recursion."""

    def __init__(self, found: Outline) -> None:
        self.interface = Interface([], [], [], [])
        self.body = Body([], [], [])
        self._found = found
        self._classes: set[str] = set()
        self._namespaces: list[tuple[range, str]] = []
        self._binders = Binders(self.interface.bindings)
        self._lines_before = 0  # of the tree that is walked: a macro has its own
        self._visitors: dict[str, Callable[[Node, Place], Visits]] = {
            "namespace_definition": self._namespace,
            "template_declaration": self._template,
            "function_definition": self._function,
            "lambda_expression": self._lambda,
            "for_range_loop": self._loop,
            "using_declaration": self._using,
            "ERROR": self._error,
            **dict.fromkeys(("class_specifier", "struct_specifier", "union_specifier"), self._class),
            **dict.fromkeys(("declaration", "field_declaration", "type_definition"), self._declaration),
            **dict.fromkeys(("alias_declaration", "namespace_alias_definition"), self._alias),
            **dict.fromkeys(("compound_statement", "for_statement", "catch_clause"), self._block),
            **dict.fromkeys(("call_expression", "new_expression", "compound_literal_expression"), self._call),
        }

    def run(self, root: Node, place: Place) -> None:
        pending = [(root, place)]
        while pending:
            node, place = pending.pop()
            if visitor := self._visitors.get(node.type):
                pending += reversed(list(visitor(node, place)))
            elif node.named_child_count:
                pending += [(child, place) for child in reversed(node.named_children)]

    def directive(self, directive: Directive) -> None:
        if directive.word == b"include" and (included := _INCLUDE.match(directive.rest)):
            self.interface.includes.append(included[1].decode(errors="replace"))
            self.body.include_lines.append(directive.line)
        elif directive.word == b"define" and (macro := _MACRO.match(directive.rest)):
            self._macro(directive, macro[1].decode(), macro[2], macro[3])

    def namespace_at(self, position: int) -> str:
        return next((name for span, name in reversed(self._namespaces) if position in span), "")

    def _macro(self, directive: Directive, name: str, parameters: bytes, body: bytes) -> None:
        """One with parameters is a function to its reader, and often holds a kernel's launch."""
        lines = directive.line, directive.line + directive.rest.rstrip().count(b"\n")
        signature = one_line(b"#define %b(%b)" % (name.encode(), parameters.replace(b"\\", b"")))
        id = self._define("function", name, lines, signature)
        self.interface.symbols.append(Symbol(name, "macro", id, is_private=True))
        if b"(" in body:
            unknown: dict[str, Route] = dict.fromkeys(
                ["_", *re.findall(r"\w+", parameters.decode("latin-1"))], ()
            )
            code = _PASTED.sub(lambda found: b"_" * (found[0][:1] != b"#"), body.replace(b"\\\n", b"\n"))
            root = grammars.parse(grammars.grammar(GRAMMAR), b"void _() {%b;}" % code)
            self._lines_before = directive.line - 1 + parameters.count(b"\n")
            self.run(root, Place(id, self.namespace_at(directive.start), ChainMap(unknown), in_function=True))

    def _define(self, type: EntityType, name: str, lines: tuple[int, int], signature: str) -> str:
        holder = ids.join(self._found.path, outer(name) if outer(name) in self._classes else "")
        if (id := ids.join(self._found.path, name)) not in self._found.entities:
            comment = grammars.comment_above(self._found.lines, lines[0])
            self._found.define(type, name, *lines, holder=holder, signature=signature, docstring=comment)
            self.body.holders.append((id, holder))
        return id

    def _define_node(self, type: EntityType, name: str, node: Node) -> str:
        whole = node.parent if node.parent and node.parent.type == "template_declaration" else node
        ends = (each for each in node.children if each.type == "field_initializer_list")
        end = next(ends, field(node, "body"))
        head = (whole.text or b"")[: end.start_byte - whole.start_byte if end else None]
        first, last = (line + self._lines_before for line in lines_of(whole))
        return self._define(type, name, (first, last), one_line(head))

    def _error(self, node: Node, place: Place) -> Visits:
        """Within a function it is mostly a macro that takes a type, which loses nothing."""
        if not place.in_function and not self._found.problem and b"{" in (node.text or b""):
            self._found.problem = (
                f"line {lines_of(node)[0]} has a syntax error, or a macro that hides the syntax"
            )
        return _within(node, place)

    def _block(self, node: Node, place: Place) -> Visits:
        return _within(node, replace(place.nested(), in_function=True))

    def _namespace(self, node: Node, place: Place) -> Visits:
        names = re.findall(r"\w+", text_of(field(node, "name")))
        place = replace(place.nested(), is_private=place.is_private or not names)
        for name in names if node.children[0].type != "inline" else ():
            place = replace(place, scope=joined(place.scope, name))
            self.interface.symbols.append(Symbol(place.scope, "namespace"))
        self._namespaces.append((range(*node.byte_range), place.scope))
        return _within(field(node, "body"), place)

    def _template(self, node: Node, place: Place) -> Visits:
        place = place.nested()
        for parameter in children(field(node, "parameters")):
            names = (each for each in parameter.named_children if each.type in syntax.NAMES)
            name = declarator(field(parameter, "declarator")).name or name_of(next(names, None))
            place.locals.update(dict.fromkeys(name, ()))
        return _within(node, place)[1:]

    def _class(self, node: Node, place: Place) -> Visits:
        name, body = name_of(field(node, "name")), field(node, "body")
        if not name and node.parent and node.parent.type == "type_definition":
            name = declarator(field(node.parent, "declarator")).name
        if not body or not name:
            return ()
        if place.in_function:  # Its methods count as part of the function.
            place.locals[name[-1]] = ()
            return _within(body, place.nested())
        scope = _qualified(place, name)
        clauses = (each for each in node.children if each.type == "base_class_clause")
        bases = tuple(filter(None, (type_of(base, place) for base in children(next(clauses, None)))))
        id = self._define_node("class", scope, node)
        self._classes.add(scope)
        self.interface.symbols.append(Symbol(scope, "class", id, bases))
        return _within(body, replace(place.nested(), entity=id, scope=scope))

    def _function(self, node: Node, place: Place) -> Visits:
        found = declarator(field(node, "declarator"))
        inner = replace(place.nested(), in_function=True)
        name = _qualified(place, found.name)
        # With no return type it is a constructor, or a macro such as PYBIND11_MODULE or TEST.
        is_real = field(node, "type") or outer(name) in self._classes or found.name[1:]
        if place.in_function:
            place.locals.update(dict.fromkeys(found.name[-1:], ()))
        elif found.name and found.parameters and is_real:
            is_defined = not any(each.type.endswith("_method_clause") for each in node.children)
            id = self._define_node("function", name, node) if is_defined else ""
            self._declare_function(node, found, place, id)
            inner = replace(inner, entity=id or place.entity, scope=outer(name))
        self._declare_parameters(found.parameters, inner)
        self._binders.enter(found, inner)
        return [(each, inner) for each in node.named_children if each != field(node, "declarator")]

    def _declare_function(self, node: Node, found: syntax.Declarator, place: Place, id: str) -> None:
        name = _qualified(place, found.name)
        if found.name[-1] == outer(name).rpartition(".")[2] and not field(node, "type"):
            name = joined(outer(name), CONSTRUCTOR)
        parameters = [each for each in children(found.parameters) if each.text != b"void"]
        words = tuple(text_of(field(each, "type")).rpartition("::")[2] for each in parameters)
        least = sum(each.type == "parameter_declaration" for each in parameters)
        most = ANY_NUMBER if "..." in text_of(found.parameters) else len(parameters)
        is_static = any(each.text == b"static" for each in node.children if each.type.startswith("storage"))
        is_private = place.is_private or (is_static and place.scope not in self._classes)
        gives = then(type_of(field(node, "type"), place), *found.pointers)
        self.interface.symbols.append(Symbol(name, "function", id, (gives,), words, least, most, is_private))

    def _declare_parameters(self, parameters: Node | None, place: Place) -> None:
        for parameter in children(parameters):
            found = declarator(field(parameter, "declarator"))
            type = then(type_of(field(parameter, "type"), place), *found.pointers)
            self._declare(found.name, type, place)

    def _lambda(self, node: Node, place: Place) -> Visits:
        place = replace(place.nested(), in_function=True)
        self._declare_parameters(field(field(node, "declarator"), "parameters"), place)
        if name := self._binders.lambdas.pop(node.id, None):
            place = replace(place, entity=self._define_node("function", name, node))
        return _within(node, place)

    def _loop(self, node: Node, place: Place) -> Visits:
        found, inner = declarator(field(node, "declarator")), place.nested()
        type = then(type_of(field(node, "type"), place), *found.pointers)
        item = then(syntax.route_of(field(node, "right"), place), "operator[]")
        self._declare(found.name, type or item, inner)
        inner.locals.update(dict.fromkeys(found.unpacked, ()))
        return _within(node, inner)

    def _declaration(self, node: Node, place: Place) -> Visits:
        written = field(node, "type")
        type = type_of(written, place)
        for each in node.children_by_field_name("declarator"):
            found = declarator(each)
            if not found.name:
                place.locals.update(dict.fromkeys(found.unpacked, ()))
            elif found.parameters and not place.in_function and node.type != "type_definition":
                is_pure = field(node, "default_value") is not None  # `= 0`, which has no other definition
                id = self._define_node("function", _qualified(place, found.name), node) if is_pure else ""
                self._declare_function(node, found, place, id)
            elif written and written.type == "placeholder_type_specifier":
                function = syntax.function_in(found.value, place)
                self._declare(found.name, syntax.route_of(found.value, place), place)
                place.locals[f"&{found.name[-1]}"] = function
            elif found.name != type:  # not `typedef struct S S`
                is_alias = node.type == "type_definition"
                if type or not (is_alias and field(written, "body")):
                    self._declare(found.name, then(type, *found.pointers), place, is_alias=is_alias)
                given = found.parameters or found.value
                if given and given.type.endswith("_list") and not found.pointers:
                    self._add_call(type, given, each, place)
            self._binders.assign(found, written, place)
        return _within(node, place)

    def _declare(self, name: Route, type: Route, place: Place, *, is_alias: bool = False) -> None:
        if name and place.in_function:
            place.locals.update({name[-1]: type, f"&{name[-1]}": type if is_alias else ()})
        elif name:
            symbol = Symbol(_qualified(place, name), "alias" if is_alias else "variable", types=(type,))
            self.interface.symbols.append(symbol)

    def _alias(self, node: Node, place: Place) -> Visits:
        if written := field(node, "type"):
            type = then(type_of(written, place), *declarator(field(written, "declarator")).pointers)
        else:
            type = tuple(re.findall(r"\w+", text_of(node.named_children[-1])))
        self._declare((text_of(field(node, "name")),), type, place, is_alias=True)
        return ()

    def _using(self, node: Node, place: Place) -> Visits:
        name = name_of(node.named_children[-1]) if node.named_children else ()
        if name and any(each.type == "namespace" for each in node.children):
            self.interface.usings.append((place.scope, name))
        elif name and (place.in_function or place.scope not in self._classes):
            self._declare(name[-1:], name, place, is_alias=True)
        return ()

    def _call(self, node: Node, place: Place) -> Visits:
        function = field(node, "function") or field(node, "type")
        name = name_of(function)
        if name and name[-1] in syntax.MAKERS:
            route = type_of(syntax.template_argument(function), place)
        elif len(name) == 1 and name[0] in place.locals:
            route = place.locals.get(f"&{name[0]}", ())
        elif function and function.type == "field_expression":
            route = syntax.route_of(function, place) or then((UNKNOWN,), *name_of(field(function, "field")))
        else:
            route = type_of(function, place) if name and name[-1] not in syntax.CASTS else ()
        self._add_call(route, field(node, "arguments") or field(node, "value"), function or node, place)
        self._binders.visit(node, place)
        return _within(node, place)

    def _add_call(self, route: Route, arguments: Node | None, node: Node, place: Place) -> None:
        if route:
            line = self._lines_before + lines_of(field(node, "field") or node)[0]
            self.body.calls.append(Call(place.entity, place.scope, route, syntax.count(arguments), line))


def _within(node: Node | None, place: Place) -> list[tuple[Node, Place]]:
    return [(child, place) for child in children(node)]


def _qualified(place: Place, name: Route) -> str:
    return joined(*name[1:]) if name[:1] == (GLOBAL,) else joined(place.scope, *name)
