"""Helpers for tree-sitter: loading a grammar, and reading its nodes."""

import re
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from atlas_memory.languages.base import UnreadableError
from atlas_memory.languages.outline import MAX_COMMENT_LENGTH

if TYPE_CHECKING:
    from tree_sitter import Language, Node

MAX_SIGNATURE = 300
_COMMENT = r"/[/*]|\*( |/|$)|!( |>|!|$)|#( (?! *(if|el|endif|include|define|undef|pragma))|$)"


@cache
def grammar(module: str, function: str = "language") -> "Language":
    from tree_sitter import Language

    try:
        return Language(getattr(import_module(module), function)())
    except (ImportError, ValueError) as error:
        raise UnreadableError(f"its grammar does not load ({error}); {cure(module)}") from error


def cure(module: str) -> str:
    return f"run `pip install -U {module.replace('_', '-')}`"


def parse(language: "Language", data: bytes) -> "Node":
    from tree_sitter import Parser

    return Parser(language).parse(data).root_node


def text_of(node: "Node | None") -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def lines_of(node: "Node") -> tuple[int, int]:
    """The first and the last, from 1."""
    first, (row, column) = node.start_point[0] + 1, node.end_point
    return first, max(first, row + (column > 0))


def one_line(signature: bytes) -> str:
    return " ".join(signature[: 4 * MAX_SIGNATURE].decode(errors="replace").split())[:MAX_SIGNATURE]


def comment_above(lines: list[str], line: int) -> str | None:
    """The text of the comment that ends just before a line."""
    found = []
    for row in range(line - 2, -1, -1):
        text = lines[row].strip()
        if text.startswith(("#[", "@")):  # an attribute or a decorator
            continue
        if not re.match(_COMMENT, text):
            break
        found.append(text.removesuffix("*/").lstrip("/*!>#").strip())
    return "\n".join(reversed(found)).strip()[:MAX_COMMENT_LENGTH] or None
