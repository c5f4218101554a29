"""Recall against traced calls, and precision against those and jedi."""

import ast
import math
import random
from collections import defaultdict
from collections.abc import Iterable
from importlib.util import decode_source

import jedi
import parso.cache

from benchmarks.calls.outline import Mention, Outline, arguments_of, names_in, path_of, spelling
from benchmarks.calls.projects import KINDS, TracedPair, judged_right

Edge = tuple[str, str]
SEED = 1
_OUTSIDE = "a definition outside the project"
_OUTSIDE_METHOD = "a method outside the project"

# Past 600 files parso forgets trees that jedi still needs, and jedi then fails on a quarter of its answers.
parso.cache._CACHED_FILE_MINIMUM_SURVIVAL = math.inf


def owed(pairs: list[TracedPair]) -> list[TracedPair]:
    """The pairs that a graph should have."""
    return [pair for pair in pairs if pair.kind in KINDS]


def missed(pairs: Iterable[TracedPair], edges: set[Edge]) -> list[TracedPair]:
    return [pair for pair in pairs if edges.isdisjoint((pair.caller, callee) for callee in pair.accept)]


def recall(pairs: list[TracedPair], edges: set[Edge]) -> dict[str, float]:
    """The share of traced pairs that have an edge, for each kind and for "all"."""
    groups = defaultdict(list, all=owed(pairs))
    for pair in owed(pairs):
        groups[pair.kind].append(pair)
    return {kind: 1 - len(missed(group, edges)) / len(group) for kind, group in groups.items()}


def edges_per_pair(pairs: list[TracedPair], edges: set[Edge]) -> float:
    """Counts the edges of callers that ran. It exposes a graph that gains recall by linking everything."""
    callers = {pair.caller for pair in owed(pairs)}
    return sum(caller in callers for caller, _ in edges) / len(owed(pairs))


def precision(verdicts: dict[str, list[Edge]], package: str) -> float:
    """With the undecided edges counted at the rate of those that were judged by reading."""
    right = len(verdicts["right"]) + len(verdicts["undecided"]) * judged_right(package)
    return right / sum(map(len, verdicts.values()))


class Judge:
    def __init__(self, outline: Outline, pairs: list[TracedPair]) -> None:
        self._outline = outline
        self._traced = {(pair.caller, callee) for pair in pairs for callee in pair.accept}
        self._project = jedi.Project(outline.root)
        self._scripts: dict[str, jedi.Script] = {}
        self._by_full_name = {_full_name(entity): entity for entity in outline.defined_at.values()}

    def verdicts(self, edges: set[Edge], sample: int) -> dict[str, list[Edge]]:
        """A seeded sample of the edges that leave functions, sorted into right, wrong and undecided."""
        candidates = sorted(edge for edge in edges if edge[0] in self._outline.functions)
        random.Random(SEED).shuffle(candidates)
        verdicts: dict[str, list[Edge]] = {"right": [], "wrong": [], "undecided": []}
        for edge in candidates[:sample]:
            verdicts[self._verdict(*edge)].append(edge)
        return verdicts

    def _verdict(self, caller: str, callee: str) -> str:
        if (caller, callee) in self._traced:
            return "right"
        sites = [node for node in self._outline.mentions[caller] if spelling(node) == names_in(callee)[-1]]
        opinions = {site: self._definitions(path_of(caller), site) for site in sites}
        agreeing = {
            site
            for site, targets in opinions.items()
            if any(self._is_or_overrides(callee, target) for target in targets)
        }
        if not agreeing:
            return "wrong" if opinions and all(opinions.values()) else "undecided"
        # To hand a function over does not show that it is called. A property runs where it is named.
        handed = {node for call in self._outline.calls[caller] for node in arguments_of(call)}
        return "right" if agreeing - handed or self._outline.is_property(callee) else "undecided"

    def _is_or_overrides(self, callee: str, target: str) -> bool:
        if target == _OUTSIDE_METHOD:
            return self._overrides_outside_method(callee)
        match names_in(callee), names_in(target):
            case [*_, subclass, method], [*_, base, overridden] if method == overridden:
                return base in self._outline.lineage(subclass)
        return callee == target

    def _overrides_outside_method(self, callee: str) -> bool:
        """Whether an outside ancestor of its class, other than `object`, has a method of its name."""
        outline = self._outline
        holder, _, method = callee.rpartition(".")
        lineage = outline.lineage(names_in(holder)[-1]) if holder in outline.bases else ()
        for ancestor in (each for name in lineage for each in outline.classes.get(name, ())):
            source = decode_source((outline.root / path_of(ancestor)).read_bytes())
            for base in outline.bases[ancestor]:
                code = f"{source}\n{ast.unparse(base)}.{method}"
                probe = jedi.Script(code, project=self._project, environment=jedi.InterpreterEnvironment())
                if _OUTSIDE_METHOD in self._leads(probe):
                    return True
        return False

    def _script(self, path: str) -> jedi.Script:
        if path not in self._scripts:
            environment = jedi.InterpreterEnvironment()
            self._scripts[path] = jedi.Script(
                path=self._outline.root / path, project=self._project, environment=environment
            )
        return self._scripts[path]

    def _definitions(self, path: str, site: Mention) -> set[str]:
        return self._leads(self._script(path), site.end_lineno, site.end_col_offset - 1)

    def _leads(self, script: jedi.Script, *position: int) -> set[str]:
        """Where jedi's go-to-definition leads from a position, or else from the end of the script."""
        try:
            names = script.goto(*position, follow_imports=True)
            return {self._entity(name) for name in names if name.type in {"class", "function", "property"}}
        except Exception:  # jedi fails in many ways, and each means that it has no opinion
            return set()

    def _entity(self, name: jedi.api.classes.Name) -> str:
        if name.module_path and name.module_path.is_relative_to(self._outline.root):
            path = name.module_path.relative_to(self._outline.root).as_posix()
            if entity := self._outline.defined_at.get((path, name.line)):
                return entity
        # jedi may have led to a stub of the project, or to an installed copy.
        if entity := self._by_full_name.get(name.full_name):
            return entity
        holder = name.parent()
        is_method = holder and holder.type == "class" and holder.full_name != "builtins.object"
        return _OUTSIDE_METHOD if is_method else _OUTSIDE


def _full_name(entity: str) -> str:
    module = path_of(entity).removesuffix(".py").removesuffix("/__init__")
    return ".".join([*module.split("/"), *names_in(entity)])
