"""C++ name lookup, among what one file declares or includes."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from atlas_memory.languages.native.facts import (
    CONSTRUCTOR,
    GLOBAL,
    POINTER,
    UNKNOWN,
    Interface,
    Route,
    Symbol,
    joined,
    outer,
)
from atlas_memory.model import Confidence, ids

_DEREFERENCES = ("operator->", "operator*", "operator[]")
MAX_DEPTH = 40  # of aliases and bases that lead to one another


class Declared(NamedTuple):
    path: str
    symbol: Symbol


class Value(NamedTuple):
    """Something whose members can be looked up, once its pointers are followed."""

    scope: str
    pointers: int = 0


class Project:
    """All files' declarations by qualified name, and which file includes which."""

    def __init__(self, files: Mapping[str, Interface]) -> None:
        self.files = files
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        for path in files:
            self._by_name[ids.name_of(path)].append(path)
        self.includes = {
            path: [self._included(path, each) for each in files[path].includes] for path in files
        }
        self._scopes = {
            symbol.name
            for each in files.values()
            for symbol in each.symbols
            if symbol.kind in ("class", "namespace")
        }
        self.full_scope = cache(self._full_scope)
        self.symbols: dict[str, list[Declared]] = {}
        for path, interface in files.items():
            for symbol in interface.symbols:
                name = joined(self.full_scope(path, outer(symbol.name)), symbol.name.rpartition(".")[2])
                self.symbols.setdefault(name, []).append(Declared(path, symbol._replace(name=name)))
        self.function_names = {
            name.rpartition(".")[2]
            for name, found in self.symbols.items()
            if any(each.symbol.entity for each in found)
        }

    def _full_scope(self, path: str, scope: str) -> str:
        """After `using namespace a`, the methods of `a::B` may be defined as those of `B`."""
        if not scope or scope in self._scopes:
            return scope
        usings = (using for each in sorted(self.seen_from(path)) for using in self.files[each].usings)
        return next((name for _, used in usings if (name := joined(*used, scope)) in self._scopes), scope)

    def seen_from(self, path: str) -> set[str]:
        seen, pending = {path}, [path]
        while pending:
            new = set(filter(None, self.includes[pending.pop()])) - seen
            seen |= new
            pending += new
        return seen

    def _included(self, path: str, written: str) -> str | None:
        """The build's search path is unknown, so this is the nearest file whose path ends that way."""
        name = posixpath.normpath(written[1:].replace("\\", "/"))
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
        if written[0] == '"' and beside in self.files:
            return beside
        fitting = [
            each for each in self._by_name.get(ids.name_of(name), ()) if f"/{each}".endswith(f"/{name}")
        ]
        # `<math.h>` is not the project's `ops/math.h`. The system's headers have short names.
        if written[0] == "<" and not re.search(r"[/_]", name):
            fitting = [each for each in fitting if f"/{each}".endswith(f"/include/{name}")]
        return nearest(path, [each for each in fitting if each != path])


def nearest(path: str, others: list[str]) -> str | None:
    """The one that shares the most folders with a path, unless several do."""
    folders = path.split("/")[:-1]
    shared = [len(posixpath.commonprefix([folders, each.split("/")[:-1]])) for each in others]
    return _best(others, shared)


def _alike(path: str, others: list[str]) -> str | None:
    """The one whose folders the path names, as `module_linux.c` does those of `arch/linux/disk.c`."""
    words = set(re.split(r"[\W_]", path))
    return _best(others, [len(words.intersection(each.split("/")[:-1])) for each in others])


def _best(paths: list[str], scores: list[int]) -> str | None:
    return paths[scores.index(max(scores))] if scores and scores.count(max(scores)) == 1 else None


class View:
    """The project as one file sees it."""

    def __init__(self, project: Project, path: str) -> None:
        self._project = project
        self._path = path
        self._seen = project.seen_from(path)
        self._usings: defaultdict[str, dict[Route, None]] = defaultdict(dict)
        for each in sorted(self._seen):
            for scope, route in project.files[each].usings:
                self._usings[scope][route] = None
        self._declared: dict[str, list[Declared]] = {}
        self._members: dict[tuple[str, str], list[Declared]] = {}
        self._values: dict[tuple[str, Route], Value | None] = {}
        self._depth = 0

    def callee(self, scope: str, route: Route, arguments: int | None) -> tuple[str, Confidence] | None:
        """The entity that a call reaches, if only one can be meant."""
        macros = [each for each in self._visible(route[0]) if each.symbol.kind == "macro"]
        found = self._find(self._project.full_scope(self._path, scope), route)
        if len(route) == 1 and macros:
            found = macros
        for _ in range(MAX_DEPTH):
            if not found or any(each.symbol.kind != "alias" for each in found):
                break
            found = self._agreed(
                [self._find(outer(each.symbol.name), each.symbol.types[0]) for each in found]
            )
        if functions := [each for each in found if each.symbol.kind in ("function", "macro")]:
            return self._definition(functions, arguments)
        if classes := [each for each in found if each.symbol.kind == "class"]:
            constructors = self._visible(joined(classes[0].symbol.name, CONSTRUCTOR))
            return self._definition(constructors, arguments) or self._definition(classes, None)
        return None

    def is_outside(self, scope: str, route: Route) -> bool:
        """Whether a route starts at a name that the project does not declare, such as `std`."""
        return route[0] != UNKNOWN and not self._find(self._project.full_scope(self._path, scope), route[:1])

    def bases(self, symbol: Symbol) -> Iterator[str]:
        """The entities of a class's bases."""
        for route in symbol.types:
            value = self._value(outer(symbol.name), route)
            classes = (
                [each for each in self._visible(value.scope) if each.symbol.kind == "class"] if value else []
            )
            if (found := self._definition(classes, None)) and found[0] != symbol.entity:
                yield found[0]

    def _definition(self, declared: list[Declared], arguments: int | None) -> tuple[str, Confidence] | None:
        fitting = [
            each
            for each in declared
            if arguments is None or each.symbol.least <= arguments <= each.symbol.most
        ]
        if not fitting:
            return None
        defined = [each for each in declared if each.symbol.entity]
        elsewhere = [
            each
            for each in self._project.symbols[fitting[0].symbol.name]
            if each.symbol.entity and each.symbol.kind == "function" and not each.symbol.is_private
        ]
        found: set[str] = set()
        for _, symbol in fitting:
            found.update([symbol.entity] if symbol.entity else _defining(symbol, defined, elsewhere))
        if len(found) <= 1:
            return (found.pop(), "resolved") if found else None
        if len({each.symbol.parameters for each in fitting}) > 1:
            return None  # Overloads, which only the arguments' types tell apart.
        # One function, written for each of several programs or systems.
        paths = {ids.path_of(id): id for id in sorted(found)}
        chosen = self._path if self._path in paths else nearest(self._path, list(paths))
        chosen = chosen or _alike(self._path, list(paths))
        return (paths[chosen], "inferred") if chosen else None

    def _visible(self, name: str) -> list[Declared]:
        if name not in self._declared:
            everywhere = self._project.symbols.get(name, ())
            self._declared[name] = [each for each in everywhere if each.path in self._seen]
        return self._declared[name]

    def _find(self, scope: str, route: Route) -> list[Declared]:
        """The declarations that a route's last step names."""
        if len(route) > 1:
            holder = self._value(scope, route[:-1])
            return self._member(holder.scope, route[-1]) if holder and not holder.pointers else []
        while route and not (found := self._member(scope, route[0])) and scope:
            scope = outer(scope)
        return found if route else []

    def _member(self, scope: str, name: str) -> list[Declared]:
        """In a class or its bases; in a namespace or those that it uses."""
        if (scope, name) not in self._members:
            self._members[scope, name] = found = self._visible(joined(scope, name))
            if not found and self._depth < MAX_DEPTH:
                self._depth += 1
                classes = [each.symbol for each in self._visible(scope) if each.symbol.kind == "class"]
                wider = [self._value(outer(scope), base) for each in classes for base in each.types]
                wider += [self._value(scope, used) for used in self._usings.get(scope, ())]
                options = [self._member(each.scope, name) for each in wider if each]
                self._members[scope, name] = self._agreed(list(filter(None, options)))
                self._depth -= 1
        return self._members[scope, name]

    def _value(self, scope: str, route: Route) -> Value | None:
        if not route or route == (GLOBAL,):
            return Value("") if route else None
        if (scope, route) not in self._values and self._depth < MAX_DEPTH:
            self._values[scope, route] = None
            self._depth += 1
            self._values[scope, route] = self._evaluate(scope, route)
            self._depth -= 1
        return self._values.get((scope, route))

    def _evaluate(self, scope: str, route: Route) -> Value | None:
        if route[-1] == POINTER or route[-1] in _DEREFERENCES:
            before = self._value(scope, route[:-1])
            if before and (route[-1] == POINTER or before.pointers):
                return Value(before.scope, before.pointers + (1 if route[-1] == POINTER else -1))
        values = {
            Value(symbol.name)
            if symbol.kind in ("class", "namespace")
            else self._value(outer(symbol.name), symbol.types[0])
            for _, symbol in self._find(scope, route)
            if symbol.kind != "macro"
        }
        value = values.pop() if len(values) == 1 else None
        if value and route[-1] == "operator->":
            return Value(value.scope) if value.pointers == 1 else None
        return value

    @staticmethod
    def _agreed(options: list[list[Declared]]) -> list[Declared]:
        return options[0] if options and all(each == options[0] for each in options) else []


def _defining(declaration: Symbol, visible: list[Declared], elsewhere: list[Declared]) -> list[str]:
    """The entities that may define a declaration. Types may be spelt differently, but not their number."""
    for definitions in (visible, elsewhere):
        if same := [each.entity for _, each in definitions if each.parameters == declaration.parameters]:
            return same
    return [each.entity for _, each in visible + elsewhere if each.most == declaration.most]
