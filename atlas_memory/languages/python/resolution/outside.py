"""Calls into outside code, which is not read. It calls what it is given, unless a rule says otherwise."""

import sys
from collections.abc import Sequence

from atlas_memory.languages.python.libraries import Library
from atlas_memory.languages.python.resolution import classes, frameworks, library
from atlas_memory.languages.python.resolution.arguments import Keywords, held_by, unpacked
from atlas_memory.languages.python.resolution.calls import READERS, Caller, elements_of
from atlas_memory.languages.python.resolution.members import methods
from atlas_memory.languages.python.resolution.program import Program
from atlas_memory.languages.python.resolution.queries import cached
from atlas_memory.languages.python.resolution.values import (
    CLASS,
    FOREIGN,
    FUNCTION,
    INSTANCE,
    MAPPING,
    METHOD,
    NATIVE,
    NONE,
    OUTSIDE,
    PROPERTY,
    RECEIVER,
    SEQUENCE,
    TUPLE,
    WRAPPER,
    Value,
    Values,
    as_likely,
    flattened,
    holding,
    is_foreign,
    one,
    union,
)

MAX_HANDED = 6  # likely functions in one argument
UNKNOWN_LIBRARY = Library()


class OutsideCaller(Caller):
    is_decorating = False  # A decorator gets a function in order to call it later, from elsewhere.

    def call_outside(self, name: str, arguments: Sequence[Values], keywords: Keywords) -> Values:
        if "." not in name:
            return self._run_outside(name, arguments, keywords)
        if name.startswith("torch.ops."):
            name = ".".join(name.split(".")[:4])  # without the overload
        return self._run_outside(name, arguments, keywords) | self.link_outside(name)

    def link_outside(self, name: str) -> Values:
        """Note a call. Gives the instance, if it is of a class that the project may have compiled."""
        self.link(name, type="calls outside")
        is_class = name.rpartition(".")[2].lstrip("_")[:1].isupper()
        if not is_class or name.partition(".")[0] in sys.stdlib_module_names:
            return NONE
        return NONE if self.program.project.libraries.of(name) else one(OUTSIDE, name, NATIVE)

    def _run_outside(self, name: str, arguments: Sequence[Values], keywords: Keywords) -> Values:
        for keyword, values in keywords:
            if keyword in library.CALLBACK_KEYWORDS:
                self.call_back(values, self._passed_on(keyword, arguments, keywords))
        rules, last = (
            ("." in name and self.program.project.libraries.of(name)) or UNKNOWN_LIBRARY,
            name.rpartition(".")[2],
        )
        if arguments and (names := rules.functions.get(last)):
            self.call(
                union(methods(self.program, each, names) for each in arguments[0] if each.kind == INSTANCE),
                (),
                (),
            )
        if name in library.MODELLED:
            return self._call_modelled(name, arguments, keywords)
        if "." not in name or not (keywords or any(arguments)):
            return FOREIGN
        if last in rules.containers:
            return FOREIGN | held_by(arguments, keywords)
        if last in rules.returns_argument:
            return FOREIGN | as_likely(arguments[0] if arguments else keywords[0][1])
        if last in rules.ignores or last in rules.injects or "*" in rules.ignores or self.is_decorating:
            return FOREIGN
        wrapped = self.hand_over(self.program.project.libraries.name_of(name), arguments, keywords)
        # `grad(f)` and `Loader(data, f)` keep what they are given, and `minimize(f, start)` is done with it.
        is_kept = last[:1].isupper() or not any(
            each - wrapped for each in arguments[1:] if not is_foreign(each)
        )
        return FOREIGN | holding(WRAPPER, wrapped) if wrapped and is_kept else FOREIGN

    def call_unknown_method(self, name: str, arguments: Sequence[Values], keywords: Keywords) -> Values:
        """Call a method of an outside object, or of one of which nothing is known."""
        known = self.program.project.libraries.all
        if arguments and name in library.CALLBACK_METHODS:
            self.call_back(arguments[0], arguments[1:] if name == "submit" else ())
        self.call_back(union(given for key, given in keywords if key == "key"), ())
        if name in known.methods_returning_arguments:
            return arguments[0] if len(arguments) == 1 else holding(TUPLE, *arguments)
        if name not in library.BUILTIN_ATTRIBUTES and name not in known.ignoring_methods:
            self.hand_over("", arguments, keywords)
        return NONE

    def hand_over(self, package: str, arguments: Sequence[Values], keywords: Keywords) -> Values:
        """Run the functions among some arguments, and the hooks of the objects. Gives both."""
        handed = NONE
        for values in (*arguments, *[values for _, values in keywords]):
            if values and (found := _handed(self.program, values, package)):
                self.call(found[0], (), ())
                handed |= found[1]
        return handed

    def _passed_on(self, keyword: str, arguments: Sequence[Values], keywords: Keywords) -> list[Values]:
        """The arguments of a callback, as in `sorted(items, key=f)` and `Thread(target=f, args=(x,))`."""
        if keyword == "key":
            return [self.iterate(each) for each in arguments[:1]]
        return unpacked([], [("*", values) for name, values in keywords if name == "args"])[0]

    def _call_modelled(self, name: str, arguments: Sequence[Values], keywords: Keywords) -> Values:
        first = arguments[0] if arguments else NONE
        if name in library.SPECIAL_METHODS:
            result = self.special(self.widened(first), library.SPECIAL_METHODS[name])
            return union([result, elements_of(first), *arguments[1:]]) if name == "next" else NONE
        if name in library.FIRST_ARGUMENT:
            if name == "functools.partial":
                self.call_back(first, arguments[1:], keywords)
            return first
        if name in library.MAKES_PROPERTY:
            return holding(PROPERTY, first)
        if name == "functools.reduce":
            return self.call_back(first, ())
        if name == "type":
            found = [each for each in first if each.kind == INSTANCE and len(arguments) == 1]
            return frozenset(Value(CLASS, each.ref, (), each.extent, each.likely) for each in found)
        return (
            NONE if name in library.GIVES_ANYTHING else self._make_container(name, first, arguments, keywords)
        )

    def _make_container(
        self, name: str, first: Values, arguments: Sequence[Values], keywords: Keywords
    ) -> Values:
        if name in library.MAKES_MAPPING:
            pairs = [each for each in self.iterate(first) if each.kind == TUPLE and len(each.items) == 2]
            copied = frozenset(
                each for each in self.widened(first) | held_by((), keywords) if each.kind == MAPPING
            )
            return copied | union(holding(MAPPING, *pair.items) for pair in pairs)
        if name == "collections.defaultdict":
            return holding(MAPPING, NONE, self.call_back(first - FOREIGN, ()))
        if name in library.ONE_ELEMENT:
            return self.iterate(first) if len(arguments) == 1 else union(arguments)
        if name in library.SAME_ELEMENTS:
            return holding(SEQUENCE, self.iterate(first))
        each = [self.iterate(argument) for argument in arguments]
        if name in ("enumerate", "zip"):
            return holding(SEQUENCE, holding(TUPLE, *([NONE, *each[:1]] if name == "enumerate" else each)))
        if name in ("map", "filter"):
            results = self.call_back(first, each[1:])
            return holding(SEQUENCE, results if name == "map" else union(each[1:]))
        return holding(SEQUENCE, union(each))


@cached
def _handed(program: Program, values: Values, package: str) -> tuple[Values, Values] | None:
    """What outside code runs when it is given these values, and the values that it runs or has hooks on."""
    runs, sources = set[Value](), set[Value]()
    given = flattened(values)
    functions = [each for each in given if each.kind in (FUNCTION, METHOD)]
    # What has come from many callers, or among other things, is seldom meant for this call.
    is_plain = len(functions) <= MAX_HANDED and all(each.kind not in (INSTANCE, CLASS) for each in given)
    runs.update(each for each in functions if is_plain or not each.likely)
    sources.update(each for each in functions if not each.likely)
    for wrapper in (each for each in given if each.kind == WRAPPER):
        sources |= wrapper.items[0]
        given |= wrapper.items[0]
    objects = [each for each in given if each.kind in (INSTANCE, CLASS) and each.extent != RECEIVER]
    for each in objects:
        if found := _runs_of(program, each, package):
            runs |= found
            sources.add(each)
    return (as_likely(frozenset(runs)), as_likely(frozenset(sources))) if runs or sources else None


def _runs_of(program: Program, given: Value, package: str) -> Values:
    rules = frameworks.rules(program, given.ref)
    if given.kind == CLASS:
        # Most classes are given to be compared with. One that fills in a library's base is given to be made.
        is_own = package in map(program.project.libraries.name_of, classes.outside_bases(program, given.ref))
        found = methods(program, given, frameworks.hooks(program, given.ref, package)) if is_own else NONE
        return found and found | {given}
    names = frameworks.hooks(program, given.ref, package)
    if not classes.has(program, given.ref, "__call__"):
        return methods(program, given, (*names, *rules.call))
    is_data = any(classes.has(program, given.ref, name) for name in READERS)  # and is given to be read
    return methods(program, given, names if is_data else (*names, "__call__"))
