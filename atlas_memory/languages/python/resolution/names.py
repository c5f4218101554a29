"""Resolving a name through scopes, imports, re-exports and aliases."""

import builtins
from typing import NamedTuple

from atlas_memory.languages.python.facts import UNBOUND, Binding, Outline
from atlas_memory.languages.python.resolution.modules import absolute_name, find_module, submodule
from atlas_memory.languages.python.resolution.program import Program
from atlas_memory.languages.python.resolution.queries import query
from atlas_memory.languages.python.resolution.values import CLASS, FUNCTION, MODULE, OUTSIDE, Value
from atlas_memory.languages.python.steps import RUN
from atlas_memory.model import ids

MAX_ALIASES = 6
BUILTINS = frozenset(vars(builtins))


class Variable(NamedTuple):
    scope: str
    name: str


Origin = Value | Variable
Origins = frozenset[Origin]


def defined(program: Program, id: str) -> Value:
    return Value(CLASS if program.outline(id).kind == "class" else FUNCTION, id)


@query
def bound_in(program: Program, scope: str, name: str) -> Origins:
    """What a module, class or function binds a name to. A loop, since imports may go in circles."""
    found: set[Origin] = set()
    seen = set()
    pending, asked = [(scope, name)], []
    while pending:
        if (place := pending.pop()) in seen:
            continue
        seen.add(place)
        scope, name = place
        binding = program.binding(scope, name)
        if binding.is_defined:
            found.add(defined(program, ids.member(scope, name)))
        if binding.is_variable:
            found.add(Variable(scope, name))
        for written, member in binding.imports:
            if (module := find_module(program, scope, written)) is None or member is None:
                found.add(Value(MODULE, module) if module else _outside(program, scope, written, member))
            elif (module, member) == (scope.replace(".pyi", ".py"), name) and (
                inner := submodule(program, module, name)
            ):
                found.add(Value(MODULE, inner))
            else:
                pending.append((module, member))
                asked.append((module, member))
        if binding == UNBOUND:
            if scope.endswith("__init__.py") and _is_in_stub(program, f"{scope}i", name):
                pending.append((f"{scope}i", name))
            elif inner := submodule(program, scope, name):
                found.add(Value(MODULE, inner))
            else:
                pending += [(module, name) for module in _star_sources(program, scope, name)]
    # `except ImportError: _C = None` makes a variable beside the import.
    if asked and all(isinstance(each, Variable) and program.binding(*each).imports for each in found):
        found |= _compiled(program, *asked[-1])
    return frozenset(found)


def member_of(program: Program, scope: str, name: str) -> Origins:
    """What other code reads from a module, class or function."""
    return bound_in(program, scope, name) or _compiled(program, scope, name)


def _compiled(program: Program, module: str, name: str) -> Origins:
    """What a module has that no Python source explains is taken to be compiled."""
    binding = program.binding(module, name)
    if ids.is_definition(module) or (binding != UNBOUND and not binding.imports) or name.startswith("__"):
        return frozenset()
    if not name.startswith("_"):
        if stars := _outside_stars(program, module, name):
            return stars
        if program.binding(module, "__getattr__") != UNBOUND:
            return frozenset()
    file = f"{module}__init__.py".lstrip("/") if ids.is_package(module) else module
    return frozenset({_outside(program, file, ".", name)} if file.endswith("__init__.py") else ())


def imported(program: Program, importer: str, module: str, name: str | None) -> Origins:
    target = find_module(program, importer, module)
    if target and name:
        return member_of(program, target, name)
    return frozenset({Value(MODULE, target) if target else _outside(program, importer, module, name)})


def visible(program: Program, scope: str, name: str) -> Origins:
    """What a name means within a scope, as far as outlines tell."""
    outline = program.outline(scope)
    while outline.parent and not _is_static(outline, name, program.binding(scope, name)):
        scope = outline.parent
        outline = program.outline(scope)
    if found := bound_in(program, scope, name):
        return found
    if name in BUILTINS:
        return frozenset({Value(OUTSIDE, name)})
    return _outside_stars(program, scope, name)


def _outside_stars(program: Program, scope: str, name: str) -> Origins:
    stars = [star for star in program.outline(scope).star_imports if not star.startswith(RUN)]
    unread = (star for star in stars if ids.is_package(find_module(program, scope, star) or "/"))
    return frozenset(_outside(program, scope, star, name) for star in unread)


@query
def naming_scope(program: Program, scope: str) -> str:
    """The nearest scope that gives any name a meaning of its own, as few functions do."""
    definition = program.outline(scope)
    if definition.kind == "function" and not program.bindings(scope):
        return naming_scope(program, definition.parent or "")
    return scope


def dotted(program: Program, scope: str, name: str) -> Origins:
    """What `a.b.C` means within a scope, with plain aliases followed."""
    return _dotted(program, scope, name, MAX_ALIASES)


@query
def _dotted(program: Program, scope: str, name: str, aliases_left: int) -> Origins:
    first, *rest = name.split(".")
    return within(program, visible(program, scope, first), rest, aliases_left)


def within(program: Program, origins: Origins, parts: list[str], aliases_left: int = MAX_ALIASES) -> Origins:
    """What the further parts of a dotted name lead to."""
    found = _unaliased(program, origins, aliases_left)
    for part in parts:
        inner: set[Origin] = set()
        for origin in found:
            if isinstance(origin, Value) and origin.kind == OUTSIDE:
                inner.add(Value(OUTSIDE, f"{origin.ref}.{part}"))
            elif isinstance(origin, Value):
                inner |= member_of(program, origin.ref, part)
        found = _unaliased(program, frozenset(inner), aliases_left)
    return found


def _unaliased(program: Program, origins: Origins, aliases_left: int) -> Origins:
    found = set(origins)
    for origin in origins:
        if isinstance(origin, Variable) and aliases_left:
            for alias, arguments in program.binding(*origin).aliases:
                if not arguments and alias != origin.name:
                    found |= _dotted(program, origin.scope, alias, aliases_left - 1)
    return frozenset(found)


def _is_static(outline: Outline, name: str, binding: Binding) -> bool:
    """Within a class, a method or attribute called `list` or `Request` does not hide the type."""
    if outline.kind != "class":
        return binding != UNBOUND
    types = {*binding.aliases, *binding.annotations, *binding.bounds} - {None, (name, ())}
    return name.lstrip("_")[:1].isupper() and bool(binding.is_defined or binding.imports or types)


def _is_in_stub(program: Program, stub: str, name: str) -> bool:
    return program.exists(stub) and program.binding(stub, name) != UNBOUND


def _star_sources(program: Program, scope: str, name: str) -> list[str]:
    sources = []
    for star in reversed(program.outline(scope).star_imports):
        if module := find_module(program, scope, star):
            outline = program.outline(module)
            listed = ("*",) if outline.exports is None else outline.exports
            if star.startswith(RUN) or name in listed or ("*" in listed and not name.startswith("_")):
                sources.append(module)
                if program.binding(module, name) != UNBOUND:
                    break  # A later import hides the earlier ones.
    return sources


def _outside(program: Program, importer: str, module: str, name: str | None) -> Value:
    module = absolute_name(program, importer, module).replace("typing_extensions", "typing")
    return Value(OUTSIDE, f"{module}.{name}" if name else module)
