"""Duck typing in reverse: the class of an object that nothing else explains, from its name and its use."""

from itertools import takewhile
from operator import eq

from atlas_memory.analysis.resolution import classes
from atlas_memory.analysis.resolution.library import BUILTIN_ATTRIBUTES, COMMON_ATTRIBUTES
from atlas_memory.analysis.resolution.modules import file_of, package_of, packages_used
from atlas_memory.analysis.resolution.program import Program, query
from atlas_memory.analysis.resolution.values import INSTANCE, NONE, OR_SUBCLASS, Value, Values

MAX_CANDIDATES = 2


@query
def guess(program: Program, path: str, label: str, name: str, used: frozenset[str]) -> Values:
    """The classes that an object probably has, when `name` is one of the attributes `used` on it.

    `label` is the parameter or attribute that holds the object. Only classes within the file's reach
    count, and only those that have all of the attributes.
    """
    found = _by_label(program, path, label, used) or _by_use(program, path, name, used)
    return frozenset(Value(INSTANCE, id, (), OR_SUBCLASS, True) for id in found) or NONE


def plain_name(name: str) -> str:
    """What `_data_loader` and `DataLoader` share."""
    return name.replace("_", "").lower()


def _by_label(program: Program, path: str, label: str, used: frozenset[str]) -> list[str]:
    """The nearest class that the object is named after. A `config` that only serves `get` may be a dict."""
    namesakes = program.namesakes[plain_name(label)]
    if not namesakes or used <= BUILTIN_ATTRIBUTES:
        return []
    nearness = {id: _shared_parts(path, file_of(id)) for id in _fitting(program, path, namesakes, used)}
    nearest = [id for id, shared in nearness.items() if shared == max(nearness.values())]
    return nearest if len(nearest) == 1 else []


def _by_use(program: Program, path: str, name: str, used: frozenset[str]) -> list[str]:
    """The few classes that fit, unless the names are such as any object might have."""
    telling = used - COMMON_ATTRIBUTES
    if len(telling) < 2 and not any(map(_is_distinctive, telling)):
        return []
    fitting = _fitting(program, path, _introducers(program, name), used)
    return fitting if len(fitting) <= MAX_CANDIDATES else []


def _fitting(program: Program, path: str, candidates: frozenset[str], used: frozenset[str]) -> list[str]:
    owners = [program.owners[name] for name in used if not name.startswith("__")]
    if not all(owners):
        return []
    reach, fitting = packages_used(program, path), []
    for id in candidates:
        package, family = _kin(program, id)
        if package in reach and not any(map(family.isdisjoint, owners)):
            fitting.append(id)
    return fitting


@query
def _introducers(program: Program, name: str) -> frozenset[str]:
    """The classes that bind a name without inheriting it."""
    owners = program.owners[name]
    return frozenset(id for id in owners if owners.isdisjoint(classes.mro(program, id)[1:]))


@query
def _kin(program: Program, id: str) -> tuple[str, frozenset[str]]:
    """A class's package, and the classes whose attributes one of its instances may have."""
    return package_of(program, file_of(id)), classes.relatives(program, id).union(classes.mro(program, id))


def _shared_parts(path: str, other: str) -> int:
    return sum(takewhile(bool, map(eq, path.split("/"), other.split("/"))))


def _is_distinctive(name: str) -> bool:
    """Several words, or private. `fit` and `save` could be anybody's."""
    return "_" in name or not name.islower()
