"""The class hierarchy: bases, method resolution order, and who overrides what."""

from collections.abc import Callable, Iterable

from atlas_memory.languages.python import facts
from atlas_memory.languages.python.resolution.names import dotted
from atlas_memory.languages.python.resolution.program import Program, query
from atlas_memory.languages.python.resolution.values import CLASS, MAX_VALUES, OUTSIDE, Value

MAX_ANCESTORS = 100
MARKER_BASES = frozenset({"object", "abc.ABC", "typing.Generic", "typing.Protocol"})


def base_values(program: Program, id: str, base: facts.TypeExpr) -> list[Value]:
    origins = dotted(program, program.outlines[id].parent or "", base[0])
    return sorted(each for each in origins if isinstance(each, Value) and each.ref != id)


@query
def bases(program: Program, id: str) -> tuple[str, ...]:
    """The direct bases that the project defines."""
    values = [value for base in program.outlines[id].bases for value in base_values(program, id, base)]
    return tuple(dict.fromkeys(value.ref for value in values if value.kind == CLASS))


@query
def direct_outside_bases(program: Program, id: str) -> frozenset[str]:
    values = [value for base in program.outlines[id].bases for value in base_values(program, id, base)]
    return frozenset(value.ref for value in values if value.kind == OUTSIDE)


@query
def outside_bases(program: Program, id: str) -> frozenset[str]:
    """The dotted names of the ancestors outside the project that bring members of their own."""
    found = [direct_outside_bases(program, each) for each in mro(program, id)]
    return frozenset[str]().union(*found) - MARKER_BASES


@query
def ancestors(program: Program, id: str) -> frozenset[str]:
    return _reachable(id, lambda each: bases(program, each), MAX_ANCESTORS)


@query
def descendants(program: Program, id: str) -> frozenset[str]:
    return _reachable(id, program.subclasses.__getitem__)


@query
def mro(program: Program, id: str) -> tuple[str, ...]:
    """C3 linearisation. Where Python would refuse the hierarchy, the leftmost base wins."""
    above = ancestors(program, id)
    if id in above or len(above) > MAX_ANCESTORS:
        return (id, *(base for base in bases(program, id)))
    orders = [mro(program, base) for base in bases(program, id)]
    if len(orders) == 1:
        return (id, *orders[0])
    merged, orders = [id], [*orders, bases(program, id)]
    while orders := [order for order in orders if order]:
        heads = (order[0] for order in orders if not any(order[0] in other[1:] for other in orders))
        merged.append(next(heads, orders[0][0]))
        orders = [tuple(each for each in order if each != merged[-1]) for order in orders]
    return tuple(merged)


@query
def relatives(program: Program, id: str) -> frozenset[str]:
    """The subclasses of a class, and the classes that they mix in beside it."""
    below = descendants(program, id)
    mixed = [mro(program, each) for each in below if len(bases(program, each)) > 1]
    return below.union(*mixed).difference(mro(program, id))


def overriders(program: Program, id: str, name: str) -> list[str]:
    """The other classes whose binding of a name an instance of some subclass would find first.

    None count when there are too many to say anything of a call.
    """
    owners = program.owners[name]
    candidates = owners & relatives(program, id)
    if not candidates or len(candidates) > MAX_VALUES:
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
    orders = [mro(program, each) for each in descendants(program, id) if len(bases(program, each)) > 1]
    following = frozenset(order[order.index(id) + 1 :] for order in orders if id in order)
    return following if len(following) <= MAX_VALUES else frozenset()


def is_protocol(program: Program, id: str) -> bool:
    return "typing.Protocol" in direct_outside_bases(program, id)


def is_interface(program: Program, id: str) -> bool:
    """Whether a class is a Protocol or an abstract base class."""
    outline = program.outlines[id]
    if direct_outside_bases(program, id) & {"abc.ABC", "typing.Protocol"}:
        return True
    methods = [what for bindings in outline.names.values() for how, what in bindings if how == facts.DEFINED]
    decorators = [name for method in methods for name in program.outlines[method].decorators]
    return (outline.metaclass or "").endswith("ABCMeta") or any(
        "abstractmethod" in each for each in decorators
    )


@query
def inheritance(program: Program, id: str) -> tuple[tuple[str, str], ...]:
    """The `extends` and `implements` edges of a class or a method, as (target, type)."""
    outline = program.outlines[id]
    if outline.kind == "class":
        direct = bases(program, id)
        implemented = [(base, "implements") for base in direct if is_interface(program, base)]
        return (*((base, "extends") for base in direct), *implemented)
    name, overridden = id.rpartition(".")[2], []
    for base in bases(program, outline.parent or ""):
        for owner in mro(program, base):
            if (facts.DEFINED, method := f"{owner}.{name}") in program.outlines[owner].names.get(name, ()):
                overridden.append((method, "implements"))
                break
    return tuple(each for each in overridden if each[0] != id)


def _reachable(start: str, neighbours: Callable[[str], Iterable[str]], limit: int = 0) -> frozenset[str]:
    found: set[str] = set()
    frontier = {start}
    while frontier and not 0 < limit < len(found):
        frontier = {other for each in frontier for other in neighbours(each)} - found
        found |= frontier
    return frozenset(found)
