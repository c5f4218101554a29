"""Working out the path that an expression gives, as far as the file's own text tells."""

import ast
import posixpath
from collections.abc import Callable

from atlas_memory.languages.python.extraction.syntax import parse_with_python
from atlas_memory.languages.python.paths import ROOT, candidates

MAX_LENGTH = 1000
MAX_VARIABLES = 8  # that lead to one another

_SAME = frozenset(
    {"str", "fspath", "abspath", "realpath", "normpath", "expanduser", "resolve", "absolute", "as_posix"}
)
_JOINS = frozenset({"join", "joinpath", "Path", "PurePath", "PosixPath"})


class Paths:
    """For one file. `variable` gives the text of what is assigned to a name, if anything is."""

    def __init__(self, path: str, variable: Callable[[str], str | None]) -> None:
        self._path = path
        self._variable = variable
        self._depth = 0

    def candidates(self, expression: str) -> list[str]:
        """The paths from the project's root that an expression may mean, the likeliest first."""
        found = self._evaluate_text(expression)
        return [] if found is None else candidates(self._path, found)

    def _evaluate_text(self, text: str | None) -> str | None:
        if not text or len(text) > MAX_LENGTH or self._depth >= MAX_VARIABLES:
            return None
        self._depth += 1
        try:
            found = self._evaluate(parse_with_python(f"({text})", "eval").body)
        except (SyntaxError, ValueError, RecursionError):
            return None
        finally:
            self._depth -= 1
        return found if found is None or len(found) <= MAX_LENGTH else None

    def _evaluate(self, node: ast.expr) -> str | None:
        match node:
            case ast.Constant(value=str(text)):
                return text.replace("\\", "/")
            case ast.Name(id="__file__"):
                return f"{ROOT}/{self._path}"
            case ast.Name(id=name):
                return self._evaluate_text(self._variable(name))
            case ast.Attribute(attr="pardir" | "curdir" | "sep" as name):
                return str(getattr(posixpath, name))
            case ast.Attribute(value=path, attr="parent"):
                return self._joined([path], "..")
            case ast.Subscript(
                value=ast.Attribute(value=path, attr="parents"), slice=ast.Constant(value=int(up))
            ):
                return self._joined([path], *[".."] * min(up + 1, MAX_LENGTH))
            case ast.BinOp(left=left, op=ast.Div(), right=right):
                return self._joined([left, right])
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                return self._concatenated([left, right])
            case ast.JoinedStr(values=pieces):
                return self._concatenated(pieces)
            case ast.FormattedValue(value=value):
                return self._evaluate(value)
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name) as function, args=arguments):
                return self._call(name, function, arguments)
        return None

    def _call(self, name: str, function: ast.expr, arguments: list[ast.expr]) -> str | None:
        if isinstance(function, ast.Attribute) and (name == "joinpath" or (name in _SAME and not arguments)):
            arguments = [function.value, *arguments]
        if name in _SAME or name in _JOINS:
            return self._joined(arguments)
        if name == "dirname":
            return self._joined(arguments, "..")
        return "." if name in ("getcwd", "cwd") else None

    def _joined(self, nodes: list[ast.expr], *more: str) -> str | None:
        pieces = self._all(nodes)
        return None if pieces is None else posixpath.normpath(posixpath.join("", *pieces, *more))

    def _concatenated(self, nodes: list[ast.expr]) -> str | None:
        pieces = self._all(nodes)
        return None if pieces is None else "".join(pieces)

    def _all(self, nodes: list[ast.expr]) -> list[str] | None:
        pieces = [piece for node in nodes if (piece := self._evaluate(node)) is not None]
        return pieces if len(pieces) == len(nodes) else None
