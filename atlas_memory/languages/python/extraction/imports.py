"""What a scope imports, and what a file exports."""

from tree_sitter import Node

from atlas_memory.languages.python import steps
from atlas_memory.languages.python.extraction.scope import Scope
from atlas_memory.languages.python.extraction.syntax import text_of
from atlas_memory.languages.python.facts import Binding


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
        scope.emit(steps.Import(module, None, True), node)
        scope.outline["star_imports"] = (*scope.outline.get("star_imports", ()), module)
    for name, alias in _imported_names(node):
        _bind_import(scope, alias or name, module, name, node, True)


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


def _bind_import(scope: Scope, alias: str, module: str, name: str | None, node: Node, is_edge: bool) -> None:
    scope.declare(alias, Binding(imports=((module, name),)))
    scope.assign(alias, scope.emit(steps.Import(module, name, is_edge), node))


def _imported_names(node: Node) -> list[tuple[str, str]]:
    return [
        (text_of(each.child_by_field_name("name") or each), text_of(each.child_by_field_name("alias")))
        for each in node.children_by_field_name("name")
    ]
