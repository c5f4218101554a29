"""What extraction learns from one file, and all that resolution needs to know of it.

A file is a set of definitions: itself, its classes and its functions. Each has an outline, which
other code can see, and a body: a flat list of steps, each of which names its inputs by their
positions in the list. `self.app.run(x)` becomes

    1 (SELF, "a.py::A", False)    3 (ATTRIBUTE, 2, "run")
    2 (ATTRIBUTE, 1, "app")       4 (PARAMETER, "x", None)    5 (CALL, 3, (4,), ())

Lines are kept apart from steps, so that moving code changes nothing that resolution reads.
"""

import marshal
from typing import Any, Literal, NamedTuple

# A type as written: a dotted name and its arguments. Unions are named "|", and `[A, B]` is named "".
TypeExpr = tuple[str, tuple["TypeExpr", ...]]
Step = tuple[Any, ...]
Binding = tuple[int, Any]

UNKNOWN = 0  # The position of every body's first step, which stands for literals and the unknowable.

# The kinds of step, with their operands.
NOTHING = 0
GLOBAL = 1  # name
DEFINITION = 2  # id, whether it is a class
IMPORT = 3  # module (leading dots if relative), name in it or None, whether it makes an edge
PARAMETER = 4  # name, annotation
SELF = 5  # class id, whether it is the class itself
SUPER = 6  # class id, the class that is named instead of it
ANNOTATED = 7  # annotation, value
LOAD = 8  # cell
STORE = 9  # cell, value
SET_GLOBAL = 10  # name, value
ATTRIBUTE = 11  # object, name
SET_ATTRIBUTE = 12  # object, name, value
CALL = 13  # callee, positional arguments, (keyword, argument) pairs, of which "*" and "**" are to unpack
OPERATOR = 14  # object, special method, arguments
EITHER = 15  # values
SEQUENCE = 16  # element
TUPLE = 17  # elements
MAPPING = 18  # literal key or "", key, value
LAMBDA = 19  # result
ITERATE = 20  # iterable, special method
UNPACK = 21  # iterable, position
SUBSCRIPT = 22  # object, literal index or key (None if neither, ... for a slice), index
ENTER = 23  # context manager, whether async
NARROW = 24  # value, class or tuple of classes that it is an instance of
RAISE = 25  # exception
CONTENTS = 26  # value, of which only the containers count
FILL_ATTRIBUTE = 27  # object, name, container
EXCLUDE = 28  # value, class or tuple of classes that it is no instance of
RETURN = 29  # value

# The ways in which a scope binds a name, with their payloads.
DEFINED = 0  # id
IMPORTED = 1  # (module, name in it or None)
ASSIGNED = 2  # the value if it reads as a type, else None
DECLARED = 3  # annotation
ON_SELF = 4  # None: a method assigns it as an attribute
TYPE_VARIABLE = 5  # its bound or None


class Outline(NamedTuple):
    """A definition as other code sees it."""

    kind: Literal["file", "class", "function"]
    parent: str | None
    names: dict[str, tuple[Binding, ...]]
    type_parameters: tuple[str, ...] = ()
    decorators: tuple[str, ...] = ()
    # Files
    star_imports: tuple[str, ...] = ()
    exports: tuple[str, ...] | None = None
    # Classes
    bases: tuple[TypeExpr, ...] = ()
    metaclass: str | None = None
    # Functions
    parameters: tuple[tuple[str, TypeExpr | None], ...] = ()  # `*args` and `**kwargs` keep their stars
    positional: int = 0
    required: int = 0
    returns: TypeExpr | None = None
    returned_parameters: tuple[str, ...] = ()
    has_result: bool = False  # whether it returns or yields anything else that may be known
    makes_property: bool = False


class Definition(NamedTuple):
    outline: Outline
    steps: tuple[Step, ...]
    lines: tuple[int, ...]
    variables: tuple[str, ...]  # the ids of those that are entities
    cells: tuple[tuple[int, int], ...] = ()  # of a notebook, as in its Source


Facts = dict[str, Definition]  # by id


def dump_facts(facts: Facts) -> bytes:
    # Not pickle: the index lies in the project, and opening a project must run none of its code.
    return marshal.dumps({id: (tuple(outline), *body) for id, (outline, *body) in facts.items()}, 4)


def load_facts(data: bytes) -> Facts:
    plain = marshal.loads(data)
    return {id: Definition(Outline._make(head), *body) for id, (head, *body) in plain.items()}


def parameter_cell(function: str, name: str) -> str:
    return f"{function}({name})"


def result_cell(function: str) -> str:
    return f"{function}->"


def instance_cell(class_id: str, name: str) -> str:
    return f"{class_id}().{name}"
