"""Ranking the nodes of the project's map by centrality."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cache

from atlas_memory.model import ids
from atlas_memory.model.kinds import ENTITY_KINDS
from atlas_memory.model.places import is_supporting
from atlas_memory.queries.centrality import centrality
from atlas_memory.queries.graph import CodeGraph

SUPPORTING_SHARE = 0.1  # of its centrality that a test, an example or a page of docs keeps


def is_tour(id: str) -> bool:
    """Whether it lies in the copy of the tour that `dirt lab` makes."""
    return "/dirt-tour/" in f"/{id}"


def centralities(graph: CodeGraph, spot_of: Mapping[str, str]) -> dict[str, float]:
    """A class counts the relations of its methods too. Guesses, and use by tests, count for nothing."""
    supports = cache(is_supporting)

    @cache
    def spots(node: str) -> tuple[str, ...]:
        path, name = ids.split(node)
        return spot_of.get(node, path), spot_of.get(ids.join(path, name.partition(".")[0]), path)

    users, used = defaultdict(set), defaultdict(set)
    for node, neighbours in graph.adjacency():
        if supports(ids.path_of(node)):
            continue
        for neighbour, relations in neighbours.items():
            if graph.nodes[neighbour]["path"] and any(
                type != "depends_on" and fields["confidence"] != "inferred"
                for type, fields in relations.items()
            ):
                for source, target in zip(spots(node), spots(neighbour), strict=True):
                    if source != target:
                        users[target].add(source)
                        used[source].add(target)

    lines: Counter[str] = Counter()
    own = set()
    for node, key in spot_of.items():
        fields = graph.nodes[node]
        # A file or a package has the lines of its outermost definitions.
        is_counted = key == node or "." not in ids.qualified_name_of(node)
        if ENTITY_KINDS[fields["type"]].is_code and fields["line_end"] and is_counted:
            lines[key] += fields["line_end"] - fields["line_start"] + 1
        if not supports(ids.path_of(node)):
            own.add(key)
    return {
        key: centrality(len(users[key]), len(used[key]), lines[key]) * (1 if key in own else SUPPORTING_SHARE)
        for key in dict.fromkeys(spot_of.values())
    }
