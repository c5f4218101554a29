"""The `reads` and `writes` relations: the paths that calls are given, with all that other files add."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, Literal

from atlas_memory.languages.python import steps
from atlas_memory.languages.python.facts import RESULT
from atlas_memory.languages.python.libraries.file_rules import FileRule
from atlas_memory.languages.python.paths import (
    ANY,
    ROOT,
    Term,
    data_path,
    evaluate,
    generalised,
    joined,
    suffix_of,
)
from atlas_memory.languages.python.resolution.members import member
from atlas_memory.languages.python.resolution.names import Variable, dotted
from atlas_memory.languages.python.resolution.program import Program
from atlas_memory.languages.python.resolution.project import folder_of, upwards
from atlas_memory.languages.python.resolution.signatures import signature
from atlas_memory.languages.python.resolution.values import (
    CLASS,
    FUNCTION,
    INSTANCE,
    METHOD,
    OUTSIDE,
    Value,
    Values,
)
from atlas_memory.model import ids

MAX_HELPERS = 3  # that pass a path on to each other
MAX_CALLEES = 4  # of one call
MAX_LOOKUPS = 400  # for one call
MAX_DEPTH = 12  # of constants and results that lead to one another

Flow = Literal["reads", "writes"]
Given = Mapping[tuple[str, str], list[str]]  # the texts passed, by function and parameter


def accessed(program: Program, id: str, step: steps.Access, callees: Values) -> set[tuple[str, Flow, bool]]:
    """The files of one call in a definition: each path, what is done to it, and if that is only likely."""
    search, project = _Search(program), program.project
    if not (found := list(search.accesses(id, step, callees, {}, 0))):
        return set()
    home = next((each for each in upwards(folder_of(ids.path_of(id))) if each in project.projects), "")
    home = f"{ROOT}/{home}"
    # Where the code moves to a folder that is not the project's, that is its author's copy of the project.
    folders = [joined(home, each) for each in search.texts(id, {}, 0, step.folder)]
    folders = [
        each if each.startswith(ROOT) or f"/{project.name}/" in f"{each}/" else home for each in folders
    ]
    return {
        (path, flow, is_passed or path.startswith("*"))
        for text, flow, is_passed in found
        for folder in folders
        if (path := data_path(text, ANY if ANY in folder else folder, project.name))
    }


class _Search:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._lookups_left = MAX_LOOKUPS

    def accesses(
        self, id: str, step: steps.Access, callees: Values, given: Given, depth: int
    ) -> Iterator[tuple[str, Flow, bool]]:
        """Each text that a call opens, how, and whether a function of the project does so for it."""
        helpers = self._functions(callees)
        rules = [] if any(not each.likely for each in helpers) else self._rules(step, callees)
        helpers = [each for each in helpers if depth < MAX_HELPERS and each.ref != id]
        helpers = [each for each in helpers if self._program.accesses(each.ref)]
        if not (rules or helpers):
            return
        texts = partial(self.texts, id, given, 0)
        arguments = dict(zip(step.keys, map(texts, step.arguments), strict=True))
        for rule in rules:
            yield from ((text, flow, bool(depth)) for text, flow in _by_rule(rule, arguments))
        for helper in helpers:
            passed = self._passed(helper, arguments)
            for inner in self._program.accesses(helper.ref) if passed else ():
                self._lookups_left -= 1
                if self._lookups_left > 0:
                    run = partial(self.accesses, helper.ref, inner, self._named(helper.ref, inner.dotted))
                    own = set(run({}, depth + 1))  # The helper has an edge for these itself.
                    yield from (each for each in run(passed, depth + 1) if each not in own)

    def texts(self, scope: str, given: Given, depth: int, term: Term) -> list[str]:
        return evaluate(term, partial(self._look_up, scope, given, depth + 1))

    def _look_up(self, scope: str, given: Given, depth: int, term: tuple[Any, ...]) -> list[str]:
        if term[0] == "|":  # At one call, a parameter goes before what the function may put in its place.
            parameters = [each for each in term[1:] if given and each[:1] == ("parameter",)]
            known = [each for each in parameters if each[1:3] in given or each[3] != ANY]
            return self.texts(scope, given, depth, known[0]) if known else []
        self._lookups_left -= 1
        if self._lookups_left < 0 or depth > MAX_DEPTH:
            return []
        program, found = self._program, list[str]()
        if term[0] == "parameter":
            return given.get(term[1:3]) or self.texts(scope, given, depth, term[3])
        if term[0] == "name":
            for each in sorted(
                each for each in dotted(program, scope, term[1]) if isinstance(each, Variable)
            ):
                found += self.texts(each.scope, {}, depth, program.path(*each))
        else:
            texts = partial(self.texts, scope, given, depth)
            arguments = dict(zip(term[2].split(), map(texts, term[3:]), strict=True))
            for function in self._functions(self._named(scope, term[1])):
                passed = self._passed(function, arguments)
                # Which of its branches this call takes is not known.
                found += generalised(
                    self.texts(function.ref, passed, depth, program.path(function.ref, RESULT))
                )
        return evaluate(("|", *found))

    def _named(self, scope: str, name: str) -> Values:
        """What a callee is, as far as its name tells."""
        program, (owner, _, last) = self._program, name.rpartition(".")
        if owner in ("self", "cls") and program.outline(holder := ids.holder_of(scope)).kind == "class":
            return member(program, Value(INSTANCE, holder), last).values
        found = () if name.startswith(".") else dotted(program, scope, name)
        return frozenset(each for each in found if isinstance(each, Value))

    def _functions(self, callees: Values) -> list[Value]:
        """The project's functions among them, with each class's constructor."""
        found = set(callees)
        for each in callees:
            if each.kind == CLASS:
                found |= member(self._program, each._replace(kind=INSTANCE), "__init__").values
        functions = sorted(each for each in found if each.kind in (FUNCTION, METHOD))
        return functions if len(functions) <= MAX_CALLEES else []

    def _rules(self, step: steps.Access, callees: Values) -> list[FileRule]:
        """Those of the library's function that is called, or else those for a method of that name."""
        libraries, found = self._program.project.libraries, list[FileRule]()
        for name in sorted(each.ref for each in callees if each.kind == OUTSIDE and not each.extent):
            for library, rule in libraries.file_rules.get(name.rpartition(".")[2], ()):
                if library == libraries.name_of(name) and f".{name}".endswith(f".{rule.name}"):
                    found.append(rule)
        _, dot, method = step.dotted.rpartition(".")
        return found or [rule for _, rule in libraries.file_rules.get(method, ()) if dot and rule.is_method]

    def _passed(self, function: Value, arguments: Mapping[str, list[str]]) -> Given:
        names = signature(self._program, function.ref).positional[function.kind == METHOD :]
        by_place = {str(place): name for place, name in enumerate(names)}
        return {(function.ref, by_place.get(key, key)): texts for key, texts in arguments.items()}


def _by_rule(rule: FileRule, arguments: Mapping[str, list[str]]) -> Iterator[tuple[str, Flow]]:
    flows: set[Flow] = {"writes" if rule.key == "writes" else "reads"}
    if modes := next((arguments[key] for key in rule.mode if key in arguments), None):
        flows = {flow for mode in modes for flow in _flows_of(mode)}
    for text in next((arguments[key] for key in rule.path if key in arguments), ()):
        suffix = suffix_of(text)
        if not rule.suffixes or suffix in rule.suffixes or (suffix and ".*" in rule.suffixes):
            is_bare = not suffix and not text.endswith((ANY, "*")) and "format" not in arguments
            yield from ((text + rule.added_suffix * is_bare, flow) for flow in flows)


def _flows_of(mode: str) -> tuple[Flow, ...]:
    letters = mode.partition(":")[0]  # as in tarfile's `w:gz`
    if "r" in letters:
        return ("reads", "writes") if "+" in letters else ("reads",)
    return ("writes",) if set(letters) & set("wax") else ()
