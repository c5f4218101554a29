"""The `uses` relation: the variables that code reads or sets, and what it names without calling."""

from atlas_memory.languages.python import steps
from atlas_memory.languages.python.resolution.member_search import Member
from atlas_memory.languages.python.resolution.names import Variable, dotted, naming_scope
from atlas_memory.languages.python.resolution.program import Program
from atlas_memory.languages.python.resolution.queries import query
from atlas_memory.languages.python.resolution.values import (
    CLASS,
    FUNCTION,
    METHOD,
)
from atlas_memory.model import ids

Use = tuple[str, bool]  # an id, and whether the use is only likely

NAMING_STEPS = frozenset({steps.Attribute, steps.SetAttribute, steps.Global, steps.Mention, steps.Annotated})
DEFINITIONS = (FUNCTION, METHOD, CLASS)


def of_member(found: Member, is_called: bool) -> tuple[Use, ...]:
    if is_called or not found.values:
        return found.variables
    named = [(each.ref, each.likely) for each in found.values if each.kind in DEFINITIONS and not each.extent]
    return (*found.variables, *named)


def of_outline(program: Program, id: str) -> set[Use]:
    """What the annotations and the metaclass of a definition name."""
    outline = program.outline(id)
    written = [outline.returns, *(annotation for _, annotation in outline.parameters)]
    if outline.kind != "function":
        written += [annotation for _, binding in program.bindings(id) for annotation in binding.annotations]
        written += [(outline.metaclass, ())] if outline.metaclass else []
    return {use for each in written if each for use in of_annotation(program, id, each)}


def of_annotation(program: Program, scope: str, written: steps.TypeExpr) -> frozenset[Use]:
    return _named_in(program, naming_scope(program, scope), written)


@query
def _named_in(program: Program, scope: str, written: steps.TypeExpr) -> frozenset[Use]:
    found = set()
    pending = [written]
    for name, arguments in pending:
        pending += arguments
        for origin in dotted(program, scope, name) if name[:1].isidentifier() else ():
            if isinstance(origin, Variable):
                if program.outline(origin.scope).kind != "function":
                    found.add((ids.member(*origin), False))
            elif origin.kind in DEFINITIONS:
                found.add((origin.ref, False))
    return frozenset(found)
