"""Recall against traced calls, and precision against those and jedi."""

import math
import random
from collections import defaultdict
from collections.abc import Iterable

import jedi
import parso.cache

from benchmarks.calls.outline import Mention, Outline, names_in, path_of, spelling
from benchmarks.calls.projects import TracedPair, judged_right

Edge = tuple[str, str]
SEED = 1
_OUTSIDE = "a definition outside the project"

# Past 600 files parso forgets trees that jedi still needs, and jedi then fails on a quarter of its answers.
parso.cache._CACHED_FILE_MINIMUM_SURVIVAL = math.inf


def missed(pairs: Iterable[TracedPair], edges: set[Edge]) -> list[TracedPair]:
    return [pair for pair in pairs if edges.isdisjoint((pair.caller, callee) for callee in pair.accept)]


def recall(pairs: list[TracedPair], edges: set[Edge]) -> dict[str, float]:
    """The share of traced pairs that have an edge, for each kind and for "all"."""
    groups = defaultdict(list, all=pairs)
    for pair in pairs:
        groups[pair.kind].append(pair)
    return {kind: 1 - len(missed(group, edges)) / len(group) for kind, group in groups.items()}


def edges_per_pair(pairs: list[TracedPair], edges: set[Edge]) -> float:
    """Counts the edges of callers that ran. It exposes a graph that gains recall by linking everything."""
    callers = {pair.caller for pair in pairs}
    return sum(caller in callers for caller, _ in edges) / len(pairs)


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
        opinions = [self._definitions(path_of(caller), site) for site in sites]
        if any(self._is_or_overrides(callee, target) for target in set().union(*opinions)):
            return "right"
        return "wrong" if opinions and all(opinions) else "undecided"

    def _is_or_overrides(self, callee: str, target: str) -> bool:
        match names_in(callee), names_in(target):
            case [*_, subclass, method], [*_, base, overridden] if method == overridden:
                return base in self._outline.lineage(subclass)
        return callee == target

    def _definitions(self, path: str, site: Mention) -> set[str]:
        """Where jedi's go-to-definition leads from a name."""
        root = self._outline.root
        if path not in self._scripts:
            environment = jedi.InterpreterEnvironment()
            self._scripts[path] = jedi.Script(
                path=root / path, project=self._project, environment=environment
            )
        try:
            names = self._scripts[path].goto(site.end_lineno, site.end_col_offset - 1, follow_imports=True)
            names = [name for name in names if name.type in {"class", "function", "property"}]
        except Exception:  # jedi fails in many ways, and each means that it has no opinion
            return set()
        return {self._entity(name) for name in names}

    def _entity(self, name: jedi.api.classes.Name) -> str:
        if name.module_path and name.module_path.is_relative_to(self._outline.root):
            path = name.module_path.relative_to(self._outline.root).as_posix()
            if entity := self._outline.defined_at.get((path, name.line)):
                return entity
        # jedi may have led to a stub of the project, or to an installed copy.
        return self._by_full_name.get(name.full_name, _OUTSIDE)


def _full_name(entity: str) -> str:
    module = path_of(entity).removesuffix(".py").removesuffix("/__init__")
    return ".".join([*module.split("/"), *names_in(entity)])
