"""The whole project as a map: folded to a readable size, ranked, grouped and laid out."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from posixpath import dirname
from typing import Literal

import networkx as nx

from atlas_memory.export.islands import lay_out
from atlas_memory.garbage import collection_paused
from atlas_memory.model import ids
from atlas_memory.queries.graph import CodeGraph, user_count

Fold = Literal["entities", "files", "packages"]
Grouping = Literal["package", "community"]

MOST_SPOTS_AT_FIRST = 2000  # a larger map starts folded
MOST_LINKS = 2000  # more would hide the spots, and slow the browser down
LARGEST_RADIUS = 3.2  # as a multiple of the smallest, on a small map
MOST_CENTRAL = 12
TOP_LEVEL = "(top level)"
OTHER = "other"
OTHER_COLOUR = "#9aa3ad"
PALETTE = (
    *("#3b82d6", "#ee8434", "#35a06b", "#d6517d", "#8b6bd9", "#1fa9b8", "#c9a21c", "#d95548"),
    *("#7fae3a", "#c765c9", "#a9744f", "#5f72b8", "#e795ae", "#63bfa3", "#84b6ea"),
)


@dataclass(frozen=True, slots=True)
class Spot:
    """An entity, or a file or package with all that it holds."""

    label: str
    entity: str  # what a click on it selects
    centrality: float
    colour: str
    x: float
    y: float
    radius: float  # in the units of x and y


@dataclass(frozen=True, slots=True)
class Overview:
    fold: Fold
    spots: dict[str, Spot]  # the most central first
    links: list[tuple[str, str]]  # the strongest
    link_count: int
    legend: dict[str, str]  # group to colour
    spot_of: dict[str, str]  # entity id to the key of its spot

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """Left, top, width and height."""
        spots = self.spots.values()
        left = min((spot.x - spot.radius for spot in spots), default=0)
        top = min((spot.y - spot.radius for spot in spots), default=0)
        right = max((spot.x + spot.radius for spot in spots), default=1)
        bottom = max((spot.y + spot.radius for spot in spots), default=1)
        return left, top, right - left, bottom - top

    @property
    def most_central(self) -> list[str]:
        return [spot.entity for spot in self.spots.values()][:MOST_CENTRAL]

    def spots_of(self, entities: Iterable[str | None]) -> list[str]:
        """The keys of the spots that hold these entities."""
        return list(dict.fromkeys(self.spot_of[entity] for entity in entities if entity in self.spot_of))

    @property
    def caption(self) -> str:
        links = _counted(self.link_count, "links")
        if len(self.links) < self.link_count:
            links = f"the strongest {len(self.links):,} of {links}"
        return f"{_counted(len(self.spots), self.fold)} sized by PageRank, {links}"


@collection_paused()
def overview(graph: CodeGraph, fold: Fold | None = None, grouping: Grouping = "package") -> Overview:
    """With no `fold`, the finest one that stays readable. Modules are left out: they hold no code."""
    paths = {node: fields["path"] for node, fields in graph.nodes(data=True) if fields["type"] != "module"}
    fold = fold or _finest_fold(paths)
    spot_of = {node: _spot_key(node, path, fold) for node, path in paths.items()}
    folded = _folded(graph, spot_of)
    ranks: dict[str, float] = nx.pagerank(folded)
    keys = sorted(folded, key=lambda key: (-ranks[key], key))

    entity_of = _representatives(graph, spot_of)
    labels = {key: _label(key, fold) for key in keys}
    if grouping == "community":
        groups = _communities(folded, labels, ranks)
    else:
        packages = package_of(paths.values())
        groups = {key: packages[paths[entity_of[key]]] for key in keys}
        if fold == "packages":  # a folder is one spot, however its files are grouped
            groups = {key: key if group.startswith(key) else group for key, group in groups.items()}
    sizes = Counter(groups[key] for key in spot_of.values())
    largest = (group for group, _ in sizes.most_common() if group != OTHER)
    legend = dict(zip(largest, PALETTE, strict=False))
    if len(sizes) > len(legend):
        groups = {key: group if group in legend else OTHER for key, group in groups.items()}
        legend[OTHER] = OTHER_COLOUR

    radii = _radii({key: ranks[key] for key in keys})
    links = [(source, target, fields["weight"]) for source, target, fields in folded.edges(data=True)]
    places = lay_out(radii, groups, links)
    links.sort(key=lambda link: -link[2] * radii[link[0]] * radii[link[1]])
    spots = {
        key: Spot(labels[key], entity_of[key], ranks[key], legend[groups[key]], *places[key], radii[key])
        for key in keys
    }
    return Overview(fold, spots, [link[:2] for link in links[:MOST_LINKS]], len(links), legend, spot_of)


def package_of(paths: Iterable[str]) -> dict[str, str]:
    """Each path's outermost folder that holds at most half of all, or else the path itself.

    So `src/` and a project's one package, which say nothing, give way to what is inside them.
    """
    counts = Counter(paths)
    held: Counter[str] = Counter()
    for path, count in counts.items():
        held.update(dict.fromkeys(_folders(path), count))
    half = counts.total() / 2
    return {path: next((part for part in _folders(path) if held[part] <= half), path) for path in counts}


def _counted(count: int, plural: str) -> str:
    return f"{count:,} {plural}" if count != 1 else f"1 {plural.replace('ies', 'y').removesuffix('s')}"


def _folders(path: str) -> list[str]:
    return [path[: end + 1] for end, character in enumerate(path) if character == "/"]


def _finest_fold(paths: Mapping[str, str]) -> Fold:
    if len(paths) <= MOST_SPOTS_AT_FIRST:
        return "entities"
    return "files" if len(set(paths.values())) <= MOST_SPOTS_AT_FIRST else "packages"


def _spot_key(node: str, path: str, fold: Fold) -> str:
    if fold == "packages":
        return f"{dirname(path)}/" if "/" in path else TOP_LEVEL
    return path if fold == "files" else node


def _label(key: str, fold: Fold) -> str:
    if fold == "entities" and ids.is_definition(key):
        return ids.qualified_name_of(key)
    return "/".join(key.rstrip("/").split("/")[-2:])


def _folded(graph: CodeGraph, spot_of: Mapping[str, str]) -> "nx.DiGraph[str]":
    """One edge for each pair of spots, weighted by the relations between them."""
    weights: defaultdict[tuple[str, str], int] = defaultdict(int)
    for node, neighbours in graph.adjacency():
        source = spot_of.get(node)
        for neighbour, relations in neighbours.items():
            target = spot_of.get(neighbour)
            if source and target and source != target:
                weights[source, target] += len(relations) - ("depends_on" in relations)
    folded: nx.DiGraph[str] = nx.DiGraph()
    folded.add_nodes_from(spot_of.values())
    folded.add_weighted_edges_from((*pair, weight) for pair, weight in weights.items() if weight)
    return folded


def _representatives(graph: CodeGraph, spot_of: Mapping[str, str]) -> dict[str, str]:
    """A spot stands for the entity of its own name; a package, for its most used file."""
    chosen = {key: key for key in spot_of.values() if key in spot_of}
    files = (node for node, key in spot_of.items() if key not in chosen and not ids.is_definition(node))
    for node in sorted(files, key=lambda node: (-user_count(graph, node), node)):
        chosen.setdefault(spot_of[node], node)
    return chosen


def _communities(
    folded: "nx.DiGraph[str]", labels: Mapping[str, str], ranks: Mapping[str, float]
) -> dict[str, str]:
    """Louvain communities, each named after its most central member. A spot with no link is in none."""
    groups = dict.fromkeys(folded, OTHER)
    connected = folded.to_undirected()
    connected.remove_nodes_from(list(nx.isolates(connected)))
    taken = set()
    for members in nx.community.louvain_communities(connected, seed=0):
        leader = max(members, key=lambda key: (ranks[key], key))
        name = leader if labels[leader] in taken else labels[leader]
        taken.add(name)
        groups.update(dict.fromkeys(members, f"around {name}"))
    return groups


def _radii(ranks: Mapping[str, float]) -> dict[str, float]:
    least, most = min(ranks.values(), default=0), max(ranks.values(), default=0)
    spread = most - least or 1
    # Among many spots, the central ones must be larger to stand out.
    growth = LARGEST_RADIUS * max(1, len(ranks) / 200) ** 0.35 - 1
    return {key: 1 + growth * math.sqrt((rank - least) / spread) for key, rank in ranks.items()}
