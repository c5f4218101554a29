"""Annotations as type expressions. They are read as text, so quoted ones need no other path."""

import ast
from functools import lru_cache

from tree_sitter import Node

from atlas_memory.languages.python.extraction.syntax import parse_with_python, text_of
from atlas_memory.languages.python.steps import TypeExpr

MAX_ANNOTATION_LENGTH = 2000
MAX_TYPE_DEPTH = 12
ANY: TypeExpr = ("?", ())


def annotation(node: Node | None) -> TypeExpr | None:
    return _from_text(text_of(node)) if node else None


@lru_cache(maxsize=4096)
def _from_text(text: str) -> TypeExpr:
    if text.replace(".", "_").isidentifier():
        return (text, ())
    if len(text) > MAX_ANNOTATION_LENGTH:
        return ANY
    try:
        return _convert(parse_with_python(f"({text})", "eval").body, 0)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ANY


def _convert(node: ast.expr, depth: int) -> TypeExpr:
    if depth > MAX_TYPE_DEPTH:
        return ANY
    match node:
        case ast.Name() | ast.Attribute():
            return (ast.unparse(node), ())
        case ast.Constant(value=str(quoted)):
            return _from_text(quoted)
        case ast.Constant(value=value):
            return ("..." if value is ... else "None", ())
        case ast.BinOp(op=ast.BitOr()):
            members = []
            while isinstance(node, ast.BinOp):
                members.append(_convert(node.right, depth + 1))
                node = node.left
            return ("|", (_convert(node, depth + 1), *reversed(members)))
        case ast.Subscript(value=generic, slice=index):
            arguments = index.elts if isinstance(index, ast.Tuple) else [index]
            return (ast.unparse(generic), tuple(_convert(each, depth + 1) for each in arguments))
        case ast.Call(func=called, args=given, keywords=keywords):
            first = [*given, *(keyword.value for keyword in keywords)][:1]
            return ("()", tuple(_convert(each, depth + 1) for each in (called, *first)))
        case ast.List(elts=elements):
            return ("", tuple(_convert(each, depth + 1) for each in elements))
    return ANY
