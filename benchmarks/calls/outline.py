"""A project's definitions and uses of names, read with `ast` so that the judge shares nothing with Atlas.

Ids read as Atlas's do, but each `def _` has the line of its `def`: `a.py::_[12]`.
"""

import ast
from collections import defaultdict
from pathlib import Path

Function = ast.FunctionDef | ast.AsyncFunctionDef
Mention = ast.Name | ast.Attribute


def path_of(entity: str) -> str:
    return entity.partition("::")[0]


def names_in(entity: str) -> list[str]:
    """`a.py::Flask.run` gives Flask and run; a file gives itself."""
    return entity.rpartition("::")[2].split(".")


def spelling(node: ast.AST) -> str:
    """The name that an expression ends in: `c` for `a.b.c`, `Generic` for `t.Generic[T]`."""
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.Subscript(value=value):
            return spelling(value)
    return ""


def arguments_of(call: ast.Call) -> list[ast.expr]:
    """What a call is handed, with the items of lists, tuples, sets and dicts that are written in place."""
    handed = [*call.args, *(keyword.value for keyword in call.keywords)]
    for node in handed:
        match node:
            case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items) | ast.Dict(values=items):
                handed += items
    return handed


class Outline:
    def __init__(self, root: Path, package: str) -> None:
        self.root = root.resolve()
        self.package = package
        self.functions: dict[str, set[str]] = {}  # id -> the names of its decorators
        self.classes: dict[str, list[str]] = defaultdict(list)  # name -> ids
        self.defined_at: dict[tuple[str, int], str] = {}
        self.mentions: dict[str, list[Mention]] = defaultdict(list)
        self.calls: dict[str, list[ast.Call]] = defaultdict(list)
        self.bases: dict[str, list[ast.expr]] = {}  # of each class, by id
        self._underscores: dict[str, list[tuple[str, range]]] = defaultdict(list)  # id with no line -> each
        self._base_names: dict[str, set[str]] = defaultdict(set)
        for file in sorted((self.root / package).rglob("*.py")):
            self._read(file.relative_to(self.root).as_posix(), ast.parse(file.read_bytes()))

    def lineage(self, class_name: str) -> set[str]:
        """The names of a class and of all its bases."""
        names = [class_name]
        for name in names:
            names += self._base_names[name].difference(names)
        return set(names)

    def is_property(self, entity: str) -> bool:
        decorators = self.functions.get(entity, ())
        return any("property" in word.lower() or word in {"setter", "deleter"} for word in decorators)

    def identify(self, entity: str, line: int) -> str:
        """The id here of a definition that holds this line, given one in which each `def _` is plain `_`."""
        path, _, qualified_name = entity.partition("::")
        found = path
        for name in filter(None, qualified_name.split(".")):
            found = _member(found, name)
            found = next((each for each, lines in self._underscores.get(found, ()) if line in lines), found)
        return found

    def line(self, path: str, number: int) -> str:
        return (self.root / path).read_bytes().splitlines()[number - 1].decode(errors="replace").strip()

    def _read(self, path: str, module: ast.Module) -> None:
        pending: list[tuple[ast.AST, str]] = [(module, path)]
        for node, owner in pending:
            if isinstance(node, Function | ast.ClassDef):
                owner = _member(owner, node.name)
                if node.name == "_":
                    first = min(each.lineno for each in (node, *node.decorator_list))
                    plain, owner = owner, f"{owner}[{node.lineno}]"
                    self._underscores[plain].append((owner, range(first, node.end_lineno + 1)))
                self.defined_at[path, node.lineno] = owner
            if isinstance(node, ast.ClassDef):
                self.classes[node.name].append(owner)
                self.bases[owner] = node.bases
                self._base_names[node.name].update(map(spelling, node.bases))
            elif isinstance(node, Function):
                self.functions.setdefault(owner, set()).update(map(spelling, node.decorator_list))
            elif isinstance(node, Mention):
                self.mentions[owner].append(node)
            elif isinstance(node, ast.Call):
                self.calls[owner].append(node)
            pending += [(child, owner) for child in ast.iter_child_nodes(node)]


def _member(holder: str, name: str) -> str:
    return f"{holder}{'.' if '::' in holder else '::'}{name}"
