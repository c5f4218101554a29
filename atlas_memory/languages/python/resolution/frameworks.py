"""Applying library rules to the project's classes that derive from outside ones."""

import sys
from collections.abc import Iterable
from fnmatch import fnmatchcase

from atlas_memory.languages.python.libraries import Library, Patterns, merged
from atlas_memory.languages.python.resolution import classes
from atlas_memory.languages.python.resolution.library import CONTAINER_BASES
from atlas_memory.languages.python.resolution.names import BUILTINS
from atlas_memory.languages.python.resolution.program import Program
from atlas_memory.languages.python.resolution.queries import cached, query
from atlas_memory.languages.python.steps import instance_slot

MAX_UNKNOWN_HOOKS = 12


@query
def rules(program: Program, id: str) -> Library:
    """Those of the libraries from which a class derives."""
    libraries = program.project.libraries
    return _rules(program, frozenset(map(libraries.name_of, classes.outside_bases(program, id))))


@cached
def _rules(program: Program, names: frozenset[str]) -> Library:
    libraries, found = program.project.libraries, []
    for name in sorted(names):
        if library := libraries.of(name):
            found += [library, *filter(None, map(libraries.of, sorted(library.extends)))]
        elif is_third_party(name):
            # Many libraries build on those that are known, and are called in the same way.
            found.append(Library(call=libraries.all.call, returns_self=libraries.all.returns_self))
    return merged(found)


def fills_in(program: Program, id: str, name: str) -> bool:
    """Whether a class has `_name`, which by custom is what a library's public `name` leaves to subclasses."""
    packages = map(program.project.libraries.name_of, classes.outside_bases(program, id))
    return (
        not name.startswith("_")
        and any(map(is_third_party, packages))
        and classes.may_have(program, id, f"_{name}")
    )


def is_third_party(package: str) -> bool:
    return package not in sys.stdlib_module_names and package not in BUILTINS


def matching(program: Program, id: str, patterns: Patterns) -> list[str]:
    """The names that patterns stand for in a class. One without a `*` need not exist there."""
    wild = [each for each in patterns if "*" in each]
    names = _method_names(program, id) if wild else ()
    return sorted(
        {*patterns, *(name for name in names for each in wild if fnmatchcase(name, each))} - {*wild}
    )


@query
def hooks(program: Program, id: str, package: str) -> tuple[str, ...]:
    """The methods that the code of an outside package may run on an instance that it is given.

    `package` is empty where that is not known.
    """
    libraries, own = program.project.libraries, rules(program, id)
    patterns = own.hooks
    if not classes.outside_bases(program, id):
        patterns = (libraries.of(package) or own).hooks  # It may have the right methods and no base.
    elif not libraries.of(package) and _derives_from(program, id, package):
        public = [name for name in _method_names(program, id) if not name.startswith("_")]
        patterns += tuple(public) if len(public) <= MAX_UNKNOWN_HOOKS else ()
    return tuple(name for name in matching(program, id, patterns) if classes.may_have(program, id, name))


@query
def contents_slot(program: Program, id: str) -> str | None:
    """Where the contents of a subclass of `dict`, `list` or a library's container are kept."""
    for each in reversed(classes.mro(program, id)):
        if any(is_container(program, base) for base in program.direct_outside_bases(each)):
            return instance_slot(each, "[]")
    return None


def is_container(program: Program, name: str) -> bool:
    library = program.project.libraries.of(name)
    return name in CONTAINER_BASES or bool(library and name.rpartition(".")[2] in library.containers)


def subclassed(program: Program, name: str) -> str | None:
    """The short name of an outside class, if as an annotation it may mean a subclass in the project."""
    libraries = program.project.libraries
    library, short = libraries.of(name), libraries.short_name(name)
    if "." not in name or (library and not library.concrete.isdisjoint(("*", name.rpartition(".")[2]))):
        return None
    return short if _has_subclasses(program, short) else None


@query
def _has_subclasses(program: Program, name: str) -> bool:
    return bool(program.subclasses(name))


def _derives_from(program: Program, id: str, package: str) -> bool:
    packages: Iterable[str] = map(program.project.libraries.name_of, classes.outside_bases(program, id))
    return is_third_party(package) and package in packages


@query
def _method_names(program: Program, id: str) -> frozenset[str]:
    bindings = (pair for each in classes.mro(program, id) for pair in program.bindings(each))
    return frozenset(name for name, binding in bindings if binding.is_defined)
