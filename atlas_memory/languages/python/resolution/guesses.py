"""Guessing an object's class from its name and the attributes used on it, when nothing else tells."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice, takewhile
from operator import eq

from atlas_memory.languages.python.resolution import classes
from atlas_memory.languages.python.resolution.library import BUILTIN_ATTRIBUTES, COMMON_ATTRIBUTES
from atlas_memory.languages.python.resolution.modules import package_of, packages_used
from atlas_memory.languages.python.resolution.program import Program
from atlas_memory.languages.python.resolution.project import plain_name
from atlas_memory.languages.python.resolution.queries import cached, query
from atlas_memory.languages.python.resolution.values import EXACT, INSTANCE, NONE, OR_SUBCLASS, Values, one
from atlas_memory.model import ids

MAX_CANDIDATES = 2
MAX_CONSIDERED = 100  # An attribute that more classes than this introduce tells nothing.

ByPackage = dict[str, list[str]]


@cached
def guess(program: Program, path: str, label: str, name: str, used: frozenset[str]) -> Values:
    """The class that an object probably has, when `name` is one of the attributes `used` on it.

    `label` is the parameter or attribute that holds the object. Only classes within the file's reach
    count, and only those that have all of the attributes.
    """
    if label and not used <= BUILTIN_ATTRIBUTES:  # A `config` that only serves `get` may be a dict.
        fitting = _fitting(program, path, _namesakes(program, plain_name(label)), used)
        if id := _nearest(path, [id for id in fitting if classes.has(program, id, name)]):
            return one(INSTANCE, id, EXACT, True)  # A name is too little to go on to every override.
    telling = used - COMMON_ATTRIBUTES
    if len(telling) > 1 or any(map(_is_distinctive, telling)):
        fitting = list(
            islice(_fitting(program, path, _introducers(program, name), used - {name}), MAX_CANDIDATES + 1)
        )
        if len(fitting) <= MAX_CANDIDATES and (id := _nearest(path, fitting)):
            return one(INSTANCE, id, OR_SUBCLASS, True)
    return NONE


def _fitting(program: Program, path: str, candidates: ByPackage, used: frozenset[str]) -> Iterable[str]:
    if not candidates:
        return []
    names = sorted(name for name in used if not name.startswith("__"))
    if not all(classes.is_bound(program, name) for name in names):
        return []
    within_reach = [
        id for package in sorted(packages_used(program, path)) for id in candidates.get(package, ())
    ]
    if len(within_reach) > MAX_CONSIDERED:
        return []
    return (id for id in within_reach if all(classes.may_have(program, id, name) for name in names))


def _nearest(path: str, candidates: list[str]) -> str | None:
    """The class that shares more of its path with a file than any other does."""
    shared = [sum(takewhile(bool, map(eq, path.split("/"), ids.path_of(id).split("/")))) for id in candidates]
    return candidates[shared.index(max(shared))] if shared and shared.count(max(shared)) == 1 else None


@query
def _namesakes(program: Program, plain: str) -> ByPackage:
    return _by_package(program, program.namesakes(plain))


@query
def _introducers(program: Program, name: str) -> ByPackage:
    """The classes that bind a name without inheriting it."""
    owners = program.owners(name)
    return _by_package(program, [id for id in owners if owners.isdisjoint(classes.mro(program, id)[1:])])


def _by_package(program: Program, class_ids: Iterable[str]) -> ByPackage:
    grouped: ByPackage = defaultdict(list)
    for id in sorted(class_ids):
        grouped[package_of(program, ids.path_of(id))].append(id)
    return grouped


def _is_distinctive(name: str) -> bool:
    """Several words, or private. `fit` and `save` could be anybody's."""
    return "_" in name or not name.islower()
