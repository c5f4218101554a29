"""A Python file's facts: what extraction produces, and all that resolution reads of the file.

A file is a set of definitions: itself, its classes and its functions. Other code can see the outline of
each and the names that it binds. Lines are kept apart, so that moving code changes nothing that
resolution reads.
"""

import marshal
import zlib
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from atlas_memory.languages.base import DamagedError
from atlas_memory.languages.python.paths import Term
from atlas_memory.languages.python.steps import TypeExpr


class Binding(NamedTuple):
    """All the ways in which a scope binds one name."""

    is_defined: bool = False  # by `def` or `class`
    is_assigned: bool = False
    is_on_self: bool = False  # A method assigns it as an attribute.
    imports: tuple[tuple[str, str | None], ...] = ()  # each a module, and a name in it or None
    aliases: tuple[TypeExpr, ...] = ()  # the values assigned that read as types
    annotations: tuple[TypeExpr, ...] = ()
    bounds: tuple[TypeExpr | None, ...] = ()  # as a type variable

    @property
    def is_variable(self) -> bool:
        return bool(self.is_assigned or self.is_on_self or self.annotations or self.bounds)

    @staticmethod
    def merged(bindings: Iterable["Binding"]) -> "Binding":
        columns = zip(*bindings, strict=True)
        return Binding._make(
            any(column) if isinstance(column[0], bool) else tuple(each for some in column for each in some)
            for column in columns
        )


UNBOUND = Binding()
AUTOUSE = "<autouse>"  # the name by which every test asks for the fixtures that are used unasked
RESULT = "->"
DISPATCHERS = ("singledispatch", "singledispatchmethod")  # how those decorators end


class Outline(NamedTuple):
    """A definition as other code sees it."""

    kind: Literal["file", "class", "function"]
    parent: str | None
    type_parameters: tuple[str, ...] = ()
    decorators: tuple[str, ...] = ()
    # Files
    star_imports: tuple[str, ...] = ()
    exports: tuple[str, ...] | None = None
    search_paths: tuple[str, ...] = ()  # the folders that it may add to `sys.path`
    # Classes
    bases: tuple[TypeExpr, ...] = ()
    metaclass: str | None = None
    # Functions
    parameters: tuple[tuple[str, TypeExpr | None], ...] = ()  # `*args` and `**kwargs` keep their stars
    positional: int = 0
    returns: TypeExpr | None = None
    returned_parameters: tuple[str, ...] = ()
    has_result: bool = False  # whether it returns or yields anything else that may be known
    makes_property: bool = False
    is_generator: bool = False


class Definition(NamedTuple):
    outline: Outline
    names: dict[str, Binding]
    body: bytes  # its steps, which are unpacked only if it has to run
    lines: tuple[int, ...]  # where each step first stands
    repeats: dict[int, list[int]]  # the other lines of a step, by its position
    variables: tuple[str, ...]  # the ids of those that are entities
    paths: dict[str, Term]  # what its variables, and its RESULT, hold if that may be a path
    cells: tuple[tuple[int, int], ...] = ()  # of a notebook, as in its Source


Facts = dict[str, Definition]  # by id
ABSENT = Definition(Outline("file", None), {}, marshal.dumps([]), (), {}, (), {})


def fixture_alias(name: str) -> str:
    """The name that a scope binds for `@fixture(name=...)`. No identifier is like it."""
    return f"fixture {name}"


def dump_facts(facts: Facts) -> bytes:
    # Not pickle: the index lies in the project, and opening a project must run none of its code.
    plain = {
        id: (tuple(outline), {name: _plain(binding) for name, binding in names.items()}, *rest)
        for id, (outline, names, *rest) in facts.items()
    }
    return zlib.compress(marshal.dumps(plain, 4), 1)


def load_facts(data: bytes) -> Facts:
    try:
        return {
            id: Definition(
                Outline._make(outline), {name: _binding(row) for name, row in names.items()}, *rest
            )
            for id, (outline, names, *rest) in marshal.loads(zlib.decompress(data)).items()
        }
    except (EOFError, TypeError, ValueError, zlib.error) as error:
        raise DamagedError from error


@lru_cache(1024)  # Most bindings are alike, and so become one object.
def _plain(binding: Binding) -> tuple[Any, ...]:
    return tuple(binding)


_binding = lru_cache(1024)(Binding._make)
