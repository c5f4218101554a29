"""Substitutes for an object: the contents of a container's subclass, or the classes that fit its type."""

from typing import NamedTuple

from atlas_memory.languages.python.resolution import classes, frameworks
from atlas_memory.languages.python.resolution.annotations import declared
from atlas_memory.languages.python.resolution.program import Program
from atlas_memory.languages.python.resolution.queries import cached, query
from atlas_memory.languages.python.resolution.values import (
    INSTANCE,
    NONE,
    OUTSIDE,
    SUPER,
    Value,
    Values,
    containers,
    union,
)

MAX_FITTING = 24  # More classes than this say little about any of them.


class StandIns(NamedTuple):
    values: Values
    slots: tuple[str, ...]  # that hold more
    guesses: Values  # for when nothing better is known


@cached
def stand_ins(program: Program, values: Values) -> StandIns | None:
    found: set[Value] = set()
    slots, guesses, is_known = set[str](), NONE, False
    for value in values:
        if value.kind == OUTSIDE and value.extent:
            guesses |= _subclasses(program, value.ref)
        elif value.kind in (INSTANCE, SUPER):
            own = _of_class(program, value.ref)
            found, guesses = found | own.values, guesses | own.guesses
            slots.update(own.slots)
            is_known = is_known or not classes.is_protocol(program, value.ref)
    answer = StandIns(frozenset(found), tuple(sorted(slots)), NONE if is_known else guesses)
    return answer if any(answer) else None


@query
def _of_class(program: Program, id: str) -> StandIns:
    if classes.is_protocol(program, id):
        return StandIns(NONE, (), _fitting(program, id))
    if not (slot := frameworks.contents_slot(program, id)):
        return StandIns(NONE, (), NONE)
    order = classes.mro(program, id)
    written = [declared(program, each, base).values for each in order for base in program.outline(each).bases]
    return StandIns(containers(union(written)), (slot,), NONE)


@query
def _subclasses(program: Program, outside_class: str) -> Values:
    return _instances(classes.reachable({outside_class}, program.subclasses, MAX_FITTING))


def _fitting(program: Program, protocol: str) -> Values:
    """The classes that have all of a protocol's members without deriving from it."""
    order = classes.mro(program, protocol)
    wanted = sorted(
        {name for each in order for name, _ in program.bindings(each)} - {"__slots__", "__init__"}
    )
    telling = [name for name in wanted if not name.startswith("__")]
    if not telling:
        return NONE
    candidates = frozenset[str]().union(*map(program.owners, telling)) - classes.descendants(
        program, protocol
    )
    return _instances(
        {
            id
            for id in candidates
            if all(classes.has(program, id, name) for name in wanted) and not classes.is_protocol(program, id)
        }
    )


def _instances(ids: set[str]) -> Values:
    return frozenset(Value(INSTANCE, id, likely=True) for id in ids) if len(ids) <= MAX_FITTING else NONE
