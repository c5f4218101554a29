"""The functions that a framework calls to fill a parameter: pytest's fixtures, and dependencies."""

from atlas_memory.languages.python.facts import AUTOUSE, fixture_alias
from atlas_memory.languages.python.resolution import classes
from atlas_memory.languages.python.resolution.names import Variable, bound_in, dotted
from atlas_memory.languages.python.resolution.program import Program
from atlas_memory.languages.python.resolution.project import folder_of, upwards
from atlas_memory.languages.python.resolution.queries import query
from atlas_memory.languages.python.resolution.values import (
    CLASS,
    FUNCTION,
    METHOD,
    NONE,
    OUTSIDE,
    Value,
    Values,
    one,
    union,
)
from atlas_memory.languages.python.steps import TypeExpr
from atlas_memory.model import ids


def fixture(program: Program, function: str, name: str) -> Values:
    """The nearest fixture of this name. One that asks for its own name means the one that it overrides."""
    holder = program.outline(function).parent or ""
    found = _fixtures(program, holder, name)
    return (
        union(found) if name == AUTOUSE else next((each for each in found if min(each).ref != function), NONE)
    )


@query
def _fixtures(program: Program, holder: str, name: str) -> tuple[Values, ...]:
    path = ids.path_of(holder)
    conftests = filter(program.exists, (f"{folder}conftest.py" for folder in upwards(folder_of(path))))
    own = classes.mro(program, holder) if program.outline(holder).kind == "class" else ()
    return tuple(filter(None, (_fixture_in(program, scope, name) for scope in (*own, path, *conftests))))


@query
def _fixture_in(program: Program, scope: str, name: str) -> Values:
    kind, found = METHOD if program.outline(scope).kind == "class" else FUNCTION, NONE
    for own_name, _ in (*program.binding(scope, fixture_alias(name)).aliases, (name, ())):
        for origin in sorted(each for each in bound_in(program, scope, own_name) if isinstance(each, Value)):
            if any(each.endswith("fixture") for each in program.outline(origin.ref).decorators):
                found |= one(kind, origin.ref)
    return found


def dependencies(program: Program, scope: str, written: TypeExpr) -> Values:
    """What `Depends(...)` names as a default, in an `Annotated`, or in an alias for one."""
    name, arguments = written
    if arguments:
        return _called_for(program, scope, arguments if name.endswith("Annotated") else (written,))
    variables = (each for each in dotted(program, scope, name) if isinstance(each, Variable))
    return union(
        _called_for(program, each.scope, extras)
        for each in variables
        for generic, extras in program.binding(*each).aliases
        if generic.endswith("Annotated")
    )


def _called_for(program: Program, scope: str, expressions: tuple[TypeExpr, ...]) -> Values:
    calls = (given for name, given in expressions if name == "()" and len(given) == 2)
    named = (
        dotted(program, scope, first[0]) for callee, first in calls if _injects(program, scope, callee[0])
    )
    return frozenset(
        each for some in named for each in some if isinstance(each, Value) and each.kind in (FUNCTION, CLASS)
    )


def _injects(program: Program, scope: str, name: str) -> bool:
    outside = (
        each.ref for each in dotted(program, scope, name) if isinstance(each, Value) and each.kind == OUTSIDE
    )
    return any(each.rpartition(".")[2] in program.project.libraries.all.injects for each in outside)
