"""The facts of one C or C++ file, which linking works from. Qualified names have dots, as in ids."""

import marshal
from typing import Literal, NamedTuple

from atlas_memory.languages.base import DamagedError

# The way to a thing: a name to look up, and then members. `a::b()->c` is ("a", "b", "operator->", "c").
# Empty if it is not known.
Route = tuple[str, ...]
GLOBAL = "::"  # the first step of `::f`
UNKNOWN = "?"  # a step that leads nowhere
POINTER = "*"  # a step from a type to a pointer to it, or to an array of it
CONSTRUCTOR = "()"  # the member under which a class's constructors are declared
SOME_MODULE = ""  # that of a method table which another file adds to a module
ANY_NUMBER = 999

Kind = Literal["namespace", "class", "function", "macro", "alias", "variable"]


class Symbol(NamedTuple):
    """A declaration. It is a definition if it has an entity."""

    name: str
    kind: Kind
    entity: str = ""
    types: tuple[Route, ...] = ()  # a class's bases; what else gives when used
    parameters: tuple[str, ...] = ()  # the last word of each one's type
    least: int = 0  # arguments
    most: int = ANY_NUMBER
    is_private: bool = False  # whether other files need to include it to use it


class Call(NamedTuple):
    caller: str  # an id
    scope: str
    route: Route
    arguments: int | None
    line: int


class Binding(NamedTuple):
    """A Python name for what a route leads to, or for the entity of a lambda."""

    module: str  # its name; or, in a function that is handed the module, that function's id
    name: str
    scope: str
    route: Route
    entity: str = ""
    is_handover: bool = False  # whether the route is to a function that is handed this name's object


class Interface(NamedTuple):
    """The part of a file on which the links of others may depend. It has no line numbers."""

    symbols: list[Symbol]
    includes: list[str]  # with their opening `"` or `<`
    usings: list[tuple[str, Route]]  # in which scope, which namespace
    bindings: list[Binding]


class Body(NamedTuple):
    calls: list[Call]
    include_lines: list[int]
    holders: list[tuple[str, str]]  # each entity, and the one that holds it in this file


def dump(interface: Interface, body: Body) -> bytes:
    symbols, includes, usings, bindings = interface
    shared = [*map(tuple, symbols)], includes, usings, [*map(tuple, bindings)]
    own = [*map(tuple, body.calls)], body.include_lines, body.holders
    return marshal.dumps((marshal.dumps(shared), marshal.dumps(own)))


def interface_of(facts: bytes | None) -> Interface:
    try:
        symbols, includes, usings, bindings = marshal.loads(marshal.loads(facts or b"")[0])
        return Interface([*map(Symbol._make, symbols)], includes, usings, [*map(Binding._make, bindings)])
    except (EOFError, LookupError, TypeError, ValueError) as error:
        raise DamagedError from error


def body_of(facts: bytes | None) -> Body:
    try:
        calls, include_lines, holders = marshal.loads(marshal.loads(facts or b"")[1])
        return Body([*map(Call._make, calls)], include_lines, holders)
    except (EOFError, LookupError, TypeError, ValueError) as error:
        raise DamagedError from error


def joined(*names: str) -> str:
    return ".".join(filter(None, names))


def outer(name: str) -> str:
    return name.rpartition(".")[0]
