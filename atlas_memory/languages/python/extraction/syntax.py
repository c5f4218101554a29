"""Parsing with tree-sitter, and cutting out what does not parse so that the rest of a file survives."""

import ast
import re
import sys
import warnings
from itertools import pairwise
from types import EllipsisType
from typing import Any

import tree_sitter_python
from tree_sitter import Language, Node, Parser

from atlas_memory.languages.base import UnreadableError

LANGUAGE = Language(tree_sitter_python.language())
MAX_NESTING = 120
MAX_CUTS = 8  # in one top-level statement, before all of it is given up
MAX_STRING_PIECES = 50

TOP_LEVEL = re.compile(r"^(?=(?:def|class|async def|import|from) |@\w|[^\W\d]\w* = )", re.MULTILINE)
# Syntax newer than the grammar: defaults of type parameters (3.13) and lazy imports (3.15).
TYPE_PARAMETERS = re.compile(r"\b(?:def|class|type) +\w+\[(?:[^][]|\[(?:[^][]|\[[^][]*\])*\])*\]")
TYPE_DEFAULT = re.compile(r"=(?:[^][,]|\[(?:[^][]|\[[^][]*\])*\])+")
LAZY_IMPORT = re.compile(r"^([ \t]*)lazy +(?=import |from )", re.MULTILINE)
_LITERALS = ("true", "false", "none", "integer", "string")
_CONSTANTS = {"True": True, "1": True, "False": False, "0": False, "None": False, "''": False, '""': False}


class TooDeepError(UnreadableError):
    def __init__(self) -> None:
        super().__init__(f"nested more than {MAX_NESTING} levels deep")


def text_of(node: Node | None) -> str:
    return sys.intern(node.text.decode()) if node and node.text else ""


def parts(node: Node) -> list[Node]:
    """The named children, without comments."""
    return [child for child in node.named_children if not child.is_extra]


def operator_of(node: Node) -> str:
    operator = node.child_by_field_name("operator")
    return operator.type if operator else ""


def literal(node: Node) -> int | str | EllipsisType | None:
    """A small index, a plain string's text, or `...` for a slice."""
    kind = node.type
    if kind == "string" and node.named_child_count == 3:
        content = node.named_children[1]
        return text_of(content) if content.type == "string_content" else None
    if kind in ("integer", "unary_operator"):
        text = text_of(node)
        return int(text) if len(text) < 4 and text.removeprefix("-").isdecimal() else None
    return ... if kind == "slice" else None


def truth_of(node: Node | None) -> bool | None:
    """Whether a condition holds, if its own text decides that."""
    is_negated = False
    while (
        node and node.type in ("not_operator", "parenthesized_expression") and len(inner := parts(node)) == 1
    ):
        is_negated ^= node.type == "not_operator"
        node = inner[0]
    if node and node.type == "boolean_operator":
        deciding = operator_of(node) == "or"
        sides = [_CONSTANTS.get(text_of(side)) for side in parts(node) if side.type in _LITERALS]
        return deciding != is_negated if deciding in sides else None
    truth = _CONSTANTS.get(text_of(node)) if node and node.type in _LITERALS else None
    return None if truth is None else truth != is_negated


def parse(text: str) -> tuple[Node, int | None]:
    """The tree, and the first line that had to be left out of it. Lines keep their numbers."""
    root = _tree(text)
    if not root.has_error:
        return root, None
    text = LAZY_IMPORT.sub(r"\1", TYPE_PARAMETERS.sub(_without_defaults, text))
    if not (root := _tree(text)).has_error:
        return root, None
    mended, first_error, line = [], None, 0
    for piece in _top_level_pieces(text):
        if _tree(piece).has_error and (error := _error_line(piece)):
            first_error = first_error or line + error
            piece = _mend(piece, error)
        mended.append(piece)
        line += piece.count("\n")
    return _tree("".join(mended)), first_error


def parse_with_python(text: str, mode: str = "exec") -> Any:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text, mode=mode)


def _tree(text: str) -> Node:
    return Parser(LANGUAGE).parse(text.encode(errors="replace")).root_node


def _without_defaults(header: re.Match[str]) -> str:
    return TYPE_DEFAULT.sub(lambda default: "\n" * default[0].count("\n"), header[0])


def _top_level_pieces(text: str) -> list[str]:
    """Split where a top-level statement seems to start, unless that is within a string that parses."""
    starts = sorted({0, len(text), *(match.start() for match in TOP_LEVEL.finditer(text))})
    candidates = [text[start:end] for start, end in pairwise(starts)]
    pieces, first = [], 0
    while first < len(candidates):
        end = first + 1
        while end < len(candidates) and candidates[end - 1].startswith("@"):
            end += 1
        piece = "".join(candidates[first:end])
        if _ends_in_string(piece):
            for longer in range(end + 1, min(end + MAX_STRING_PIECES, len(candidates)) + 1):
                joined = "".join(candidates[first:longer])
                if not _ends_in_string(joined):
                    if not _error_line(joined):
                        piece, end = joined, longer
                    break
        pieces.append(piece)
        first = end
    return pieces


def _ends_in_string(text: str) -> bool:
    return bool(text.count('"""') % 2 or text.count("'''") % 2)


def _error_line(text: str) -> int | None:
    """Python's own parser says better than tree-sitter where an error starts, and if it is one."""
    try:
        parse_with_python(text)
    except SyntaxError as error:
        return error.lineno or 1
    except (RecursionError, MemoryError):
        raise TooDeepError from None
    return None


def _mend(piece: str, error: int) -> str:
    """Replace each faulty line, with whatever is indented under it, by `...`."""
    lines = piece.split("\n")
    for _ in range(MAX_CUTS):
        row = min(error - 1, len(lines) - 1 - piece.endswith("\n"))
        while row and lines[row].strip() in ("", "..."):
            lines[row] = ""
            row -= 1
        depth = _indentation(lines[row])
        lines[row] = lines[row][:depth] + "..."
        for below in range(row + 1, len(lines)):
            if lines[below].strip() and _indentation(lines[below]) <= depth:
                break
            lines[below] = ""
        text = "\n".join(lines)
        if not _tree(text).has_error:
            return text
        error = _error_line(text) or error
    return "\n" * piece.count("\n")


def _indentation(line: str) -> int:
    return len(line) - len(line.lstrip())
