"""Reading the decorators that mark a function as a fixture, a test, or one of several named `_`."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from atlas_memory.languages.python.extraction.syntax import literal, parts, text_of, truth_of
from atlas_memory.languages.python.facts import AUTOUSE

_QUALIFIER = re.compile(r"\w+\.")
LONGEST_LABEL = 60


def arguments_of(decorators: list[Node], ending: str) -> Iterator[list[Node]]:
    """The arguments of each decorator that is a call of something with this ending."""
    for each in decorators:
        if each.type == "call" and text_of(each.named_children[0]).endswith(ending):
            yield parts(each.named_children[-1])


def fixture_aliases(decorators: list[Node]) -> Iterator[str]:
    """The other names by which tests get a fixture: that of `name=`, and AUTOUSE."""
    for argument in (each for arguments in arguments_of(decorators, "fixture") for each in arguments):
        keyword, value = text_of(argument.child_by_field_name("name")), argument.child_by_field_name("value")
        if keyword == "name" and value:
            yield str(literal(value))
        elif keyword == "autouse" and truth_of(value):
            yield AUTOUSE


def used_fixtures(decorators: list[Node]) -> list[str]:
    return [str(literal(each)) for arguments in arguments_of(decorators, "usefixtures") for each in arguments]


def parametrized(decorators: list[Node]) -> Iterator[tuple[list[str], Node]]:
    """The names of the parameters that each `@parametrize` fills, and their values."""
    for arguments in arguments_of(decorators, ".parametrize"):
        if len(arguments) > 1:
            yield re.findall(r"\w+", text_of(arguments[0])), arguments[1]


def type_label(function: Node, decorators: list[Node]) -> str:
    """The type for which a function is registered, in a few plain words, or nothing."""
    parameters = parts(function.child_by_field_name("parameters") or function)
    types = [
        *(each for arguments in arguments_of(decorators, "register") for each in arguments[:1]),
        *filter(None, (each.child_by_field_name("type") for each in parameters)),
    ]
    words = re.findall(r"\w+", _QUALIFIER.sub("", text_of(types[0]))) if types else []
    return ",".join(words)[:LONGEST_LABEL]
