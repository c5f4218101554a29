"""Steps: the simplified instructions into which extraction turns a body, and which resolution runs.

A body is a flat list of steps, each of which names its inputs by their positions in the list.
`self.app.run(x)` becomes

    1 Receiver("a.py::A", False)    3 Attribute(2, "run", True)
    2 Attribute(1, "app")           4 Parameter("x", None)    5 Call(3, (4,), (), ())

Values pass from one body to another through slots: a parameter, a result, an attribute or a variable.
"""

import marshal
import typing
from collections.abc import Iterable
from functools import lru_cache
from types import EllipsisType
from typing import Any, NamedTuple, get_args

from atlas_memory.languages.python.paths import Term

Position = typing.Annotated[int, "of the step that gives an input"]
Positions = tuple[Position, ...]
# A type as written: a dotted name and its arguments. Unions are named "|", and `[A, B]` is named "".
# A call is named "()", and its arguments are what is called and the first thing that this is given.
TypeExpr = tuple[str, tuple["TypeExpr", ...]]

RUN = "%"  # starts the name of a module that is given by its path, as to `%run`
OWNER = "."  # the key of the object whose method is called
UNKNOWN = 0  # The position of every body's first step, which stands for literals and the unknowable.


class Nothing(NamedTuple):
    """A value of which nothing can be known."""


class Global(NamedTuple):
    name: str
    is_called: bool = False


class Mention(NamedTuple):
    """A use of a name whose value is known without it, or not needed."""

    scope: str
    name: str
    is_called: bool = False


class Defined(NamedTuple):
    """The function or class that a statement has just made."""

    id: str
    is_class: bool


class Import(NamedTuple):
    module: str  # with leading dots if relative
    name: str | None
    makes_edge: bool


class Parameter(NamedTuple):
    name: str
    annotation: TypeExpr | None
    default: TypeExpr | None = None  # if it is a call, which may inject the argument
    may_be_fixture: bool = False


class Dispatch(NamedTuple):
    """What the implementations of a single-dispatch function give."""

    arguments: Positions


class RecordType(NamedTuple):
    """The class that `namedtuple` makes."""

    fields: str  # separated by spaces


class Extension(NamedTuple):
    """The module that a call like `load(name="x", sources=...)` may compile."""

    loader: Position
    name: str


class Receiver(NamedTuple):
    """`self`, or `cls`."""

    class_id: str
    is_class: bool


class Super(NamedTuple):
    class_id: str
    named: Position  # the class that is named instead of it


class Annotated(NamedTuple):
    value: Position
    annotation: TypeExpr


class Load(NamedTuple):
    slot: str


class Store(NamedTuple):
    value: Position
    slot: str


class SetGlobal(NamedTuple):
    value: Position
    name: str


class Return(NamedTuple):
    value: Position


class Raise(NamedTuple):
    exception: Position


class Attribute(NamedTuple):
    owner: Position
    name: str
    is_called: bool = False


class SetAttribute(NamedTuple):
    owner: Position
    name: str
    value: Position
    only_fills: bool = False  # as `self.items.append(x)` does, which runs no setter


class Call(NamedTuple):
    callee: Position
    arguments: Positions
    keywords: tuple[str, ...] = ()  # "*" and "**" are to unpack
    keyword_arguments: Positions = ()
    is_decorator: bool = False


class Access(NamedTuple):
    """A call that may read or write a file, with what it is given as paths."""

    callee: Position
    dotted: str  # the callee as written, or only a dot and the name of a method
    keys: tuple[str, ...]  # of the arguments: a keyword, a place as a numeral, or OWNER
    arguments: tuple[Term, ...]
    folder: Term = ""  # in which the code runs, from that of its project


class Names(NamedTuple):
    """The mention of what another language holds."""

    target: str


class Operator(NamedTuple):
    operand: Position
    method: str
    arguments: Positions


class Either(NamedTuple):
    values: Positions


class Sequence(NamedTuple):
    """A list, set or generator."""

    element: Position


class Tuple(NamedTuple):
    elements: Positions


class Entry(NamedTuple):
    """A mapping, by one of its entries."""

    literal: str  # the key, if it is a plain string
    key: Position
    value: Position


class Lambda(NamedTuple):
    result: Position


class Contents(NamedTuple):
    """Only the containers among some values."""

    value: Position


class Iterate(NamedTuple):
    iterable: Position
    method: str = "__iter__"


class Unpack(NamedTuple):
    iterable: Position
    place: int


class Subscript(NamedTuple):
    owner: Position
    literal: int | str | EllipsisType | None  # `...` for a slice
    key: Position


class Enter(NamedTuple):
    manager: Position
    is_async: bool


class Narrow(NamedTuple):
    """A value where `isinstance` is known to hold of it, or not to."""

    value: Position
    classes: Position
    holds: bool = True


# Steps that do something to their first field, and so mean nothing while that is unknown.
Action = (
    Store | SetGlobal | Return | Raise | SetAttribute | Call | Operator | Sequence | Lambda | Contents
    | Iterate | Unpack | Subscript | Enter
)  # fmt: skip
Step = (
    Action | Nothing | Global | Defined | Import | Parameter | Receiver | Super | Annotated | Load
    | Attribute | Either | Tuple | Entry | Narrow | Mention | Dispatch | RecordType
    | Extension | Access | Names
)  # fmt: skip

_KINDS: tuple[Any, ...] = get_args(Step)
_NUMBERS = {kind: number for number, kind in enumerate(_KINDS)}
_INPUT_FIELDS = {
    kind: [at for at, type in enumerate(kind.__annotations__.values()) if type in (Position, Positions)]
    for kind in _KINDS
}


def users(steps: tuple[Step, ...]) -> list[list[Position]]:
    """For each step, those that take it as an input. A method call also looks at its receiver."""
    found: list[list[Position]] = [[] for _ in steps]
    for position, step in enumerate(steps):
        fields: tuple[Any, ...] = step
        for at in _INPUT_FIELDS[type(step)]:
            for source in (fields[at],) if type(fields[at]) is int else fields[at]:
                found[source].append(position)
        if type(step) is Call and type(callee := steps[step.callee]) is Attribute:
            found[callee.owner].append(position)
    return found


def dump_steps(steps: Iterable[Step]) -> bytes:
    return marshal.dumps([(_NUMBERS[type(step)], *step) for step in steps], 4)


def load_steps(data: bytes) -> tuple[Step, ...]:
    return tuple(map(_step, marshal.loads(data)))


def are_same(data: bytes, other: bytes) -> bool:
    """Equal steps need not give equal bytes."""
    return data == other or bool(marshal.loads(data) == marshal.loads(other))


@lru_cache(1 << 15)  # Bodies have many steps in common, and so share them.
def _step(row: tuple[Any, ...]) -> Step:
    step: Step = tuple.__new__(_KINDS[row[0]], row[1:])
    return step


def parameter_slot(function: str, name: str) -> str:
    return f"{function}({name})"


def result_slot(function: str) -> str:
    return f"{function}->"


def implementations_slot(function: str) -> str:
    """What is registered with a single-dispatch function."""
    return f"{function}<>"


def instance_slot(class_id: str, name: str) -> str:
    """A variable's slot is named by its id, and this is that of an attribute on instances."""
    return f"{class_id}().{name}"
