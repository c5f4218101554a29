"""Extracting a scope's imports and a file's exports."""

from tree_sitter import Node

from atlas_memory.languages.python import steps
from atlas_memory.languages.python.extraction.reader import Reader
from atlas_memory.languages.python.extraction.scope import Scope
from atlas_memory.languages.python.extraction.syntax import literal, parts, text_of
from atlas_memory.languages.python.facts import Binding

IMPORTING_METHODS = frozenset({"append", "insert", "extend", "addsitedir", "run_line_magic", "attach"})
_LONGEST_CALLEE = 40
_PATH_CHANGES = ("sys.path.append", "sys.path.insert", "sys.path.extend", "site.addsitedir")


def read_import(scope: Scope, node: Node) -> None:
    for module, alias in _imported_names(node):
        scope.emit(steps.Import(module, None, True), node)
        top = module.partition(".")[0]
        _bind_import(
            scope, alias or top, module if alias else top, None, node, "." not in module or bool(alias)
        )


def read_import_from(scope: Scope, node: Node) -> None:
    module = "".join(text_of(node.child_by_field_name("module_name")).split())
    if node.named_children[-1].type == "wildcard_import":
        _import_all(scope, module, node)
    for name, alias in _imported_names(node):
        _bind_import(scope, alias or name, module, name, node, True)


def read_importing_call(reader: Reader, function: Node, arguments: list[Node]) -> None:
    """Note what `sys.path.append(...)` and its kin, `%run` and `lazy_loader.attach` do to imports."""
    scope = reader.scope
    if not arguments or scope.is_dead or function.end_byte - function.start_byte > _LONGEST_CALLEE:
        return
    called, file = text_of(function), scope.file
    if called.endswith(_PATH_CHANGES):
        reader.search_paths.append((scope, arguments[-1]))
    elif called == "get_ipython().run_line_magic" and literal(arguments[0]) == "run":
        if isinstance(script := literal(arguments[-1]), str) and scope is file:
            _import_all(scope, steps.RUN + script, function)
    elif called.endswith(".attach") and text_of(arguments[0]) == "__name__":
        tables = (each.named_children[-1] if each.type == "keyword_argument" else each for each in arguments)
        for pair in (pair for table in tables for pair in parts(table) if pair.type == "pair"):
            module, *_, names = pair.named_children
            for name in filter(None, map(literal, parts(names))):
                _bind_import(file, str(name), f".{literal(module)}", str(name), pair, True)


def export(scope: Scope, node: Node) -> None:
    """Add the strings within a node to `__all__`. A name in their place makes it a computed one."""
    outline, pending = scope.outline, [node]
    names = dict.fromkeys(outline.get("exports", ()))
    while pending:
        node = pending.pop()
        if node.type == "string_content":
            names[text_of(node)] = None
        elif node.type in ("identifier", "attribute"):
            if not text_of(node).startswith("__all__"):
                names["*"] = None
        else:
            pending += node.named_children
    outline["exports"] = tuple(names)


def _import_all(scope: Scope, module: str, node: Node) -> None:
    scope.emit(steps.Import(module, None, True), node)
    scope.extend("star_imports", module)


def _bind_import(scope: Scope, alias: str, module: str, name: str | None, node: Node, is_edge: bool) -> None:
    scope.declare(alias, Binding(imports=((module, name),)))
    scope.assign(alias, scope.emit(steps.Import(module, name, is_edge), node))


def _imported_names(node: Node) -> list[tuple[str, str]]:
    return [
        (text_of(each.child_by_field_name("name") or each), text_of(each.child_by_field_name("alias")))
        for each in node.children_by_field_name("name")
    ]
