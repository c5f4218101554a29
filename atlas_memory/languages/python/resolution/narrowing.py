"""Type narrowing: the values that remain on either side of `isinstance(value, tested)`."""

from atlas_memory.languages.python.resolution.classes import mro, outside_bases
from atlas_memory.languages.python.resolution.library import TYPE
from atlas_memory.languages.python.resolution.program import Program
from atlas_memory.languages.python.resolution.values import CLASS, FOREIGN, INSTANCE, Values, instances


def passing(program: Program, values: Values, tested: Values) -> Values:
    wanted = instances(tested)
    ids = {each.ref for each in wanted if each.kind == INSTANCE}
    if not ids:
        # An outside class: ours pass only if they derive from one.
        return frozenset(
            each for each in values if each.kind != INSTANCE or not wanted or outside_bases(program, each.ref)
        )
    if values and all(
        each.kind == INSTANCE and not each.likely and ids.intersection(mro(program, each.ref))
        for each in values
    ):
        return values
    return wanted - FOREIGN


def failing(program: Program, values: Values, tested: Values) -> Values:
    ids = {each.ref for each in instances(tested) if each.kind == INSTANCE and not each.likely}
    return frozenset(
        each
        for each in values
        if (each.kind != INSTANCE or ids.isdisjoint(mro(program, each.ref)))
        and (each.kind != CLASS or TYPE not in tested)
    )
