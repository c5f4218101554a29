"""What is surely wrong in a cell, found without running it or importing anything."""

import ast
import builtins
import inspect
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from IPython.core.inputtransformer2 import TransformerManager

from dirt_kernel.chat.context.descriptions.text import cut, has_word
from dirt_kernel.notebook.imports import as_user

MOST_FAULTS = 4
SIGNATURE_CHARS = 300
_UNKNOWN = object()
_STRING = re.compile(r"""(["'])([^"'\n]+)\1""")
_USUAL_IMPORTS = {
    "np": "import numpy as np",
    "pd": "import pandas as pd",
    "plt": "import matplotlib.pyplot as plt",
    "sns": "import seaborn as sns",
    "nn": "from torch import nn",
    "F": "import torch.nn.functional as F",
    "Path": "from pathlib import Path",
}

Definitions = Mapping[str, Mapping[str, Any]]  # rows of `atlas://signatures`, by the name that was asked


@dataclass(frozen=True)
class _Unloaded:
    """What an import would give, from a module that the kernel has not loaded."""

    name: str


@dataclass(frozen=True)
class _Instance:
    """What calling a class would give."""

    kind: Any


def parse(code: str) -> ast.Module:
    """As IPython reads a cell. Raises SyntaxError."""
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(TransformerManager().transform_cell(code))


def syntax_fault(error: SyntaxError) -> str:
    return f"It is not valid Python: {error.msg}, in `{(error.text or '').strip()}`."


class CodeCheck:
    """The `faults` of a cell, and the `usages` of the functions that it calls.

    `unknown` has the names that only Atlas can know. Check again with what it says of them.
    """

    def __init__(self, code: str, variables: Mapping[str, Any], definitions: Definitions) -> None:
        self._values, self._definitions = dict(variables), definitions
        self._touched: set[str] = set()  # by earlier statements, which may have added members
        self._imported: set[str] = set()
        self.unknown: list[str] = []
        self.usages: list[str] = []
        try:
            tree = parse(code)
        except SyntaxError as error:
            self.faults = [syntax_fault(error)]
        else:
            found = [
                *self._undefined(tree),
                *(fault for each in tree.body for fault in self._in_statement(each)),
            ]
            self.faults = list(dict.fromkeys(found))[:MOST_FAULTS]

    def _undefined(self, tree: ast.Module) -> Iterator[str]:
        bound = bound_in(tree)
        read = [node.id for node in ast.walk(tree) if isinstance(node, ast.Name)]
        if "*" in bound or "get_ipython" in read:  # either may define any name
            return
        for name in read:
            if (
                name in bound
                or name in self._values
                or hasattr(builtins, name)
                or re.match(r"(_+i*\d*|In|Out)$", name)
            ):
                continue
            self.unknown.append(name)
            row = self._definitions.get(name, {})
            statement = (
                f"from {row['module']} import {name}" if row.get("name") == name else _USUAL_IMPORTS.get(name)
            )
            statement = statement or (
                f"import {name}" if name in sys.modules or _source_of(name) is not None else ""
            )
            cure = f" Add `{statement}`." if statement else _closest(name, self._values)
            yield f"`{name}` is not defined.{cure}"

    def _in_statement(self, statement: ast.stmt) -> Iterator[str]:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            yield from self._import(statement)
            return
        names = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
        bound = dict.fromkeys(bound_in(statement), _UNKNOWN)
        if not isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Expr):
            self._touched |= names
            self._values |= bound
        inner = (
            node
            for node in ast.walk(statement)
            if isinstance(node, ast.comprehension | ast.Lambda | ast.NamedExpr)
        )
        self._values |= dict.fromkeys((name for node in inner for name in bound_in(node)), _UNKNOWN)
        if not any(isinstance(node, ast.Try) for node in ast.walk(statement)):  # which expects its errors
            for node in ast.walk(statement):
                with suppress(Exception):  # from any object's `__getattr__`, or for want of a signature
                    yield from self._in_expression(node)
        match statement:
            case ast.Assign([ast.Name(name)], ast.Call(function)):
                kind = self._value(function)
                bound[name] = _Instance(kind) if inspect.isclass(kind) else _UNKNOWN
        self._touched |= names
        self._values |= bound

    def _import(self, statement: ast.Import | ast.ImportFrom) -> Iterator[str]:
        for alias in statement.names:
            module = alias.name if isinstance(statement, ast.Import) else statement.module or ""
            self._imported.add(module)
            if isinstance(statement, ast.Import):
                name = module if alias.asname else module.partition(".")[0]
                value = sys.modules.get(name, _Unloaded(name))
            else:
                name = alias.name
                value = getattr(sys.modules.get(module), name, _Unloaded(f"{module}.{name}"))
            self._values[alias.asname or name] = value
            if module not in sys.modules and _source_of(module) is None:
                yield f"There is no module `{module}`."
            elif (
                isinstance(statement, ast.ImportFrom)
                and isinstance(value, _Unloaded)
                and _lacks(module, name)
            ):
                self.unknown.append(name)
                home = self._definitions.get(name, {}).get("module")
                cure = f" It is in `{home}`." if home else _closest(name, dir(sys.modules.get(module)))
                yield f"`{module}` has no `{name}`.{cure}"

    def _in_expression(self, node: ast.AST) -> Iterator[str]:
        match node:
            case ast.Attribute(owner, name, ast.Load()) if self._is_settled(
                owner, value := self._value(owner)
            ):
                if self._value(node) is _UNKNOWN and not _has(value, name):
                    yield f"`{ast.unparse(owner)}` has no attribute `{name}`.{_closest(name, dir(value))}"
            case ast.Subscript(owner, keys, ast.Load()) if self._is_settled(
                owner, value := self._value(owner)
            ):
                yield from _missing_keys(ast.unparse(owner), value, keys)
            case ast.Call(function):
                yield from self._bad_arguments(node, self._value(function))

    def _is_settled(self, node: ast.expr, value: Any) -> bool:
        """Whether the object has now all the members that it will have when the code gets here."""
        if value is _UNKNOWN or isinstance(value, _Unloaded | _Instance):
            return False
        return inspect.ismodule(value) or ast.unparse(node).partition(".")[0] not in self._touched

    def _value(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Name):
            return self._values.get(node.id, getattr(builtins, node.id, _UNKNOWN))
        if not isinstance(node, ast.Attribute) or (owner := self._value(node.value)) is _UNKNOWN:
            return _UNKNOWN
        if isinstance(owner, _Unloaded):
            return _Unloaded(f"{owner.name}.{node.attr}")
        if isinstance(owner, _Instance):
            method = inspect.getattr_static(owner.kind, node.attr, None)
            return method.__get__(owner) if inspect.isfunction(method) else _UNKNOWN
        member = inspect.getattr_static(owner, node.attr, _UNKNOWN)
        if member is _UNKNOWN and inspect.ismodule(owner):
            name = f"{owner.__name__}.{node.attr}"
            return (
                _Unloaded(name)
                if any(f"{each}.".startswith(f"{name}.") for each in self._imported)
                else _UNKNOWN
            )
        is_method = inspect.isfunction(member) or isinstance(
            member, classmethod | staticmethod | type(str.join)
        )
        if is_method:
            return getattr(owner, node.attr)
        is_property = hasattr(type(member), "__get__") and not callable(member)
        return _UNKNOWN if is_property else member

    def _bad_arguments(self, call: ast.Call, function: Any) -> Iterator[str]:
        is_exact = not hasattr(function, "__wrapped__")  # a decorator may add arguments of its own
        if isinstance(function, _Unloaded):
            self.unknown.append(function.name)
            function, is_exact = _stub(self._definitions[function.name]["header"]), False
        if function is _UNKNOWN:
            return
        name, parameters = ast.unparse(call.func), _parameters(function)
        self.usages.append(f"`{name}` takes {parameters}.")
        signature = inspect.signature(function)
        keywords = dict.fromkeys(each.arg for each in call.keywords if each.arg)
        is_spread = len(keywords) < len(call.keywords) or any(
            isinstance(each, ast.Starred) for each in call.args
        )
        try:
            signature.bind_partial(**keywords)
            if is_exact and not is_spread:
                signature.bind(*call.args, **keywords)
        except TypeError as error:
            fault = str(error).replace("missing", "is missing").replace("too many", "got too many")
            yield f"`{name}` {fault}. It takes {parameters}."


def bound_in(tree: ast.AST) -> set[str]:
    """The names that get a value anywhere in it, in any scope."""
    names = set()
    for node in ast.walk(tree):
        match node:
            case ast.Name(name, ast.Store()) | ast.arg(name):
                names.add(name)
            case ast.alias(name, alias):
                names.add(alias or name.partition(".")[0])
            case _ if isinstance(defined := getattr(node, "name", None) or getattr(node, "rest", None), str):
                names.add(defined)
    return names


def _parameters(function: Any) -> str:
    try:
        listed = inspect.signature(function).parameters.values()
        text = str(inspect.Signature([each.replace(annotation=each.empty) for each in listed]))
    except ValueError:  # A compiled function has them at the start of its docstring.
        start = " ".join((inspect.getdoc(function) or "").partition("\n\n")[0].split())
        text = start[start.index("(") :]
    return cut(text, SIGNATURE_CHARS)


def _has(owner: Any, name: str) -> bool:
    """Only `__getattr__` may run, since a property is found without it."""
    with warnings.catch_warnings(action="ignore"):
        return inspect.getattr_static(owner, name, _UNKNOWN) is not _UNKNOWN or hasattr(owner, name)


def misspelt_keys(code: str, error: str, used: Mapping[str, Any]) -> list[str]:
    """The strings of a cell that its error quotes, and that a table or dict which it uses spells otherwise.

    Only the error tells that a string was meant as a column, as in `groupby("mass")` or `plot(x="mass")`.
    """
    quoted = [text for _, text in _STRING.findall(code) if has_word(error, text)]
    faults = (_missing_key(name, value, text) for text in quoted for name, value in used.items())
    return [fault for fault in dict.fromkeys(faults) if fault.endswith("?")][:MOST_FAULTS]


def _missing_keys(name: str, value: Any, keys: ast.expr) -> Iterator[str]:
    for key in keys.elts if isinstance(keys, ast.List) and type(value) is not dict else [keys]:
        if isinstance(key, ast.Constant) and (fault := _missing_key(name, value, key.value)):
            yield fault


def _missing_key(name: str, value: Any, key: object) -> str:
    is_frame = type(value).__name__ == "DataFrame"
    if not (isinstance(key, str) and (is_frame or type(value) is dict)):
        return ""
    present, kind = (value.columns, "column") if is_frame else (value, "key")
    return "" if key in present else f"`{name}` has no {kind} {key!r}.{_closest(key, present)}"


def _source_of(module: str) -> str | None:
    """A module's source, which is empty where it is not Python. None if there is no such module."""
    first, *rest = module.split(".")
    try:
        spec = as_user(partial(find_spec, first))
    except (ImportError, ValueError):
        return ""
    for part in rest:
        if spec and not spec.submodule_search_locations:  # It may make modules of its own, as `os` does.
            return ""
        spec = spec and PathFinder.find_spec(part, list(spec.submodule_search_locations or ()))
    if spec is None:
        return None
    return (
        Path(spec.origin).read_text(errors="replace") if spec.origin and spec.origin.endswith(".py") else ""
    )


def _lacks(module: str, name: str) -> bool:
    """Whether `from module import name` must fail. A loaded module has been asked for the name already."""
    is_package = hasattr(sys.modules.get(module), "__path__")
    submodule = _source_of(f"{module}.{name}")
    if name == "*" or submodule or (is_package and submodule is not None):
        return False
    source = _source_of(module)
    may_have = rf"\b{name}\b|import \*|__getattr__|sys\.modules|globals\("
    return module in sys.modules or bool(source and not re.search(may_have, source))


def _stub(header: str) -> Any:
    """A function with the parameters of a header. No default or annotation is evaluated."""
    [definition] = ast.parse(f"{header}: ...").body
    assert isinstance(definition, ast.FunctionDef | ast.AsyncFunctionDef)
    given, kinds = definition.args, inspect.Parameter
    groups = (
        (given.posonlyargs, kinds.POSITIONAL_ONLY),
        (given.args, kinds.POSITIONAL_OR_KEYWORD),
        ([given.vararg], kinds.VAR_POSITIONAL),
        (given.kwonlyargs, kinds.KEYWORD_ONLY),
        ([given.kwarg], kinds.VAR_KEYWORD),
    )

    def stub() -> None: ...

    parameters = [kinds(each.arg, kind) for group, kind in groups for each in group if each]
    stub.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return stub


def _closest(name: str, among: Iterable[Any]) -> str:
    known = [each for each in among if isinstance(each, str) and not each.startswith("_")]
    holding = (
        each for each in known if name.lower() in each.lower() and (name[2:] or len(each) == len(name))
    )
    close = get_close_matches(name, known, 1, 0.7) or sorted(holding, key=len)
    return f" Did you mean `{close[0]}`?" if close else ""
