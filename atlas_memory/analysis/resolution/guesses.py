"""Duck typing in reverse: the class of an object that nothing else explains, from how it is used."""

from atlas_memory.analysis.resolution import classes
from atlas_memory.analysis.resolution.library import COMMON_ATTRIBUTES
from atlas_memory.analysis.resolution.modules import file_of, package_of, packages_used
from atlas_memory.analysis.resolution.program import Program, query
from atlas_memory.analysis.resolution.values import INSTANCE, NONE, OR_SUBCLASS, Value, Values

MAX_CANDIDATES = 2


@query
def guess(program: Program, path: str, name: str, used: frozenset[str]) -> Values:
    """The classes that an object probably has, when `name` is one of the attributes `used` on it.

    They have all of those attributes, next to no other class within the file's reach does, and the
    names are not such as any object might have.
    """
    telling = used - COMMON_ATTRIBUTES
    if len(telling) < 2 and not any(map(_is_distinctive, telling)):
        return NONE
    reach = packages_used(program, path)
    others = [program.owners[other] for other in used if other != name and not other.startswith("__")]
    fitting = [
        id
        for id, package in _introducers(program, name)
        if package in reach and all(not owners.isdisjoint(_family(program, id)) for owners in others)
    ]
    if len(fitting) > MAX_CANDIDATES:
        return NONE
    return frozenset(Value(INSTANCE, id, (), OR_SUBCLASS, True) for id in fitting)


@query
def _introducers(program: Program, name: str) -> tuple[tuple[str, str], ...]:
    """The classes that bind a name without inheriting it, each with its package."""
    owners = program.owners[name]
    first = (id for id in owners if owners.isdisjoint(classes.mro(program, id)[1:]))
    return tuple((id, package_of(program, file_of(id))) for id in sorted(first))


@query
def _family(program: Program, id: str) -> frozenset[str]:
    return classes.relatives(program, id).union(classes.mro(program, id))


def _is_distinctive(name: str) -> bool:
    """Several words, or private. `fit` and `save` could be anybody's."""
    return "_" in name or not name.islower()
