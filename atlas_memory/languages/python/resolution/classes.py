"""The class hierarchy: bases, method resolution order, and who overrides what."""

from collections.abc import Callable, Iterable

from atlas_memory.languages.python.resolution.program import Program
from atlas_memory.languages.python.resolution.queries import query
from atlas_memory.languages.python.resolution.values import MAX_VALUES
from atlas_memory.model import RelationType, ids

MAX_ANCESTORS = 100
MAX_OVERRIDES = 200  # of a method that is called on `self`
MARKER_BASES = frozenset({"object", "abc.ABC", "typing.Generic", "typing.Protocol"})


@query
def outside_bases(program: Program, id: str) -> frozenset[str]:
    """The dotted names of the ancestors outside the project that bring members of their own."""
    found = [program.direct_outside_bases(each) for each in mro(program, id)]
    return frozenset[str]().union(*found) - MARKER_BASES


@query
def descendants(program: Program, id: str) -> frozenset[str]:
    return frozenset(reachable({id}, program.subclasses))


@query
def mro(program: Program, id: str) -> tuple[str, ...]:
    """C3 linearisation. Where Python would refuse the hierarchy, the leftmost base wins."""
    above = reachable({id}, program.bases, MAX_ANCESTORS)
    if id in above or len(above) > MAX_ANCESTORS:
        return (id, *(base for base in program.bases(id)))
    orders = [mro(program, base) for base in program.bases(id)]
    if len(orders) == 1:
        return (id, *orders[0])
    merged, orders = [id], [*orders, program.bases(id)]
    while orders := [order for order in orders if order]:
        heads = (order[0] for order in orders if not any(order[0] in other[1:] for other in orders))
        merged.append(next(heads, orders[0][0]))
        orders = [tuple(each for each in order if each != merged[-1]) for order in orders]
    return tuple(merged)


@query
def relatives(program: Program, id: str) -> frozenset[str]:
    """The subclasses of a class, and the classes that they mix in beside it."""
    below = descendants(program, id)
    mixed = [mro(program, each) for each in below if len(program.bases(each)) > 1]
    return below.union(*mixed).difference(mro(program, id))


def overriders(program: Program, id: str, name: str, limit: int = MAX_VALUES) -> list[str]:
    """The other classes whose binding of a name an instance of some subclass would find first.

    None count when there are more than `limit`.
    """
    owners = program.near_owners(name)
    candidates = owners & relatives(program, id)
    if not candidates or len(candidates) > limit:
        return []
    below = descendants(program, id)
    found = set(candidates & below)
    for mixin in candidates - below:
        for joint in below & descendants(program, mixin):
            if next((each for each in mro(program, joint) if each in owners), None) == mixin:
                found.add(mixin)
                break
    return sorted(found)


@query
def orders_after(program: Program, id: str) -> frozenset[tuple[str, ...]]:
    """What follows a class in the resolution order of each subclass with several bases."""
    orders = [mro(program, each) for each in descendants(program, id) if len(program.bases(each)) > 1]
    following = frozenset(order[order.index(id) + 1 :] for order in orders if id in order)
    return following if len(following) <= MAX_VALUES else frozenset()


@query
def is_bound(program: Program, name: str) -> bool:
    """Whether any class has an attribute of this name."""
    return bool(program.owners(name))


@query
def has(program: Program, id: str, name: str) -> bool:
    return not program.near_owners(name).isdisjoint(mro(program, id))


@query
def may_have(program: Program, id: str, name: str) -> bool:
    """Whether an instance of a class, or of some subclass, has an attribute."""
    owners = program.near_owners(name)
    return not (owners.isdisjoint(mro(program, id)) and owners.isdisjoint(relatives(program, id)))


def crowd(program: Program, id: str, name: str) -> tuple[str, ...]:
    """The overrides of a method, where they are too many to follow but few enough to link."""
    if len(program.near_owners(name)) <= MAX_VALUES or overriders(program, id, name):
        return ()
    found = overriders(program, id, name, MAX_OVERRIDES)
    return tuple(ids.member(each, name) for each in found if program.binding(each, name).is_defined)


def is_protocol(program: Program, id: str) -> bool:
    return "typing.Protocol" in program.direct_outside_bases(id)


def is_interface(program: Program, id: str) -> bool:
    """Whether a class is a Protocol or an abstract base class."""
    outline = program.outline(id)
    if program.direct_outside_bases(id) & {"abc.ABC", "typing.Protocol"}:
        return True
    methods = [ids.member(id, name) for name, binding in program.bindings(id) if binding.is_defined]
    decorators = [name for method in methods for name in program.outline(method).decorators]
    return (outline.metaclass or "").endswith("ABCMeta") or any(
        "abstractmethod" in each for each in decorators
    )


def inheritance(program: Program, id: str) -> tuple[tuple[str, RelationType], ...]:
    """The `extends` and `implements` edges of a class or a method, as (target, type)."""
    outline = program.outline(id)
    if outline.kind == "class":
        direct = program.bases(id)
        implemented: list[tuple[str, RelationType]] = [
            (base, "implements") for base in direct if is_interface(program, base)
        ]
        return (*((base, "extends") for base in direct), *implemented)
    name = ids.name_of(id)
    overridden: list[tuple[str, RelationType]] = []
    for base in program.bases(outline.parent or ""):
        for owner in mro(program, base):
            if program.binding(owner, name).is_defined:
                overridden.append((ids.member(owner, name), "implements"))
                break
    return tuple(each for each in overridden if each[0] != id)


def reachable(start: set[str], neighbours: Callable[[str], Iterable[str]], limit: int = 0) -> set[str]:
    """The classes up or down the hierarchy from these, as far as any resolution order goes."""
    found: set[str] = set()
    frontier = start
    for _ in range(MAX_ANCESTORS + 1):
        if not frontier or 0 < limit < len(found):
            break
        frontier = {other for each in frontier for other in neighbours(each)} - found
        found |= frontier
    return found
