"""The data of the project's map: its code folded to a readable size, ranked, grouped and laid out."""

import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from posixpath import dirname
from typing import Any, Literal, NamedTuple

from atlas_memory.export.islands import Circle, extend, lay_out, shores
from atlas_memory.export.ranking import centralities, is_tour
from atlas_memory.garbage import collection_paused
from atlas_memory.model import ids
from atlas_memory.queries.graph import CodeGraph, user_count

Fold = Literal["entities", "files", "packages"]
Grouping = Literal["package", "community"]
Link = tuple[str, str]

MOST_SPOTS_AT_FIRST = 2000  # a larger map starts folded
MOST_LINKS = 2000  # more would hide the spots, and slow the browser down
LARGEST_RADIUS = 3.2  # as a multiple of the smallest, on a small map
MOST_CENTRAL = 12
_PARTS_OF_FILES = ("setting", "section")
TOP_LEVEL = "(top level)"
OTHER, DATA = "other", "data files"
MOST_ISLANDS = 30  # the smaller groups share one
FIXED_COLOURS = {OTHER: "#9aa3ad", DATA: "#6f8794"}
PALETTE = (
    *("#3b82d6", "#ee8434", "#35a06b", "#d6517d", "#8b6bd9", "#1fa9b8", "#c9a21c", "#d95548"),
    *("#7fae3a", "#c765c9", "#a9744f", "#5f72b8", "#e795ae", "#63bfa3", "#84b6ea"),
)


class Framing(NamedTuple):
    """What a map shows. With no `fold`, the finest one that stays readable."""

    fold: Fold | None = None
    grouping: Grouping = "package"
    within: str = ""  # a folder or a file


@dataclass(frozen=True, slots=True)
class Spot:
    """An entity, or a file or package with all that it holds."""

    label: str
    entity: str  # what a click on it selects
    island: str
    circle: Circle


@dataclass(frozen=True, slots=True)
class Island:
    label: str
    colour: str
    circle: Circle
    opens: bool  # whether it is a folder or a file, which has a map of its own


@dataclass(frozen=True, slots=True)
class Overview:
    fold: Fold
    spots: dict[str, Spot]  # the most central first
    islands: dict[str, Island]  # the largest first
    links: list[Link]  # the strongest first
    flows: list[Link]  # from a data file to what reads it, and to one from what writes it
    spot_of: dict[str, str]  # entity id to the key of its spot

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """Left, top, width and height."""
        circles = [island.circle for island in self.islands.values()] or [Circle(0, 0, 1)]
        left, right = min(x - r for x, _, r in circles), max(x + r for x, _, r in circles)
        top, bottom = min(y - r for _, y, r in circles), max(y + r for _, y, r in circles)
        return left, top, right - left, bottom - top

    @property
    def most_central(self) -> list[str]:
        return [spot.entity for spot in self.spots.values()][:MOST_CENTRAL]

    def spots_of(self, entities: Iterable[str | None]) -> list[str]:
        """The keys of the spots that hold these entities."""
        return list(dict.fromkeys(self.spot_of[entity] for entity in entities if entity in self.spot_of))

    @property
    def caption(self) -> str:
        links = _counted(len(self.links), "links")
        if len(self.links) > MOST_LINKS:
            links = f"the strongest {MOST_LINKS:,} of {links}"
        return f"{_counted(len(self.spots), self.fold)} sized by how central they are, {links}"

    def drawing(self) -> dict[str, Any]:
        """What map.js draws."""
        return {
            "fold": self.fold,
            "caption": self.caption,
            "bounds": self.bounds,
            "spots": [
                [key, spot.label, spot.entity, spot.island, *spot.circle.rounded()]
                for key, spot in self.spots.items()
            ],
            "islands": [
                [key, island.label, island.colour, island.opens, *island.circle.rounded()]
                for key, island in self.islands.items()
            ],
            "links": self.links[:MOST_LINKS],
        }


@collection_paused()
def overview(graph: CodeGraph, framing: Framing | None = None, earlier: Overview | None = None) -> Overview:
    """Spots and islands keep the places and colours that they had on an `earlier` map."""
    fold, grouping, within = framing or Framing()
    paths, data = _contents(graph, within)
    # Settings and sections are too many to stand alone, so their file stands for them.
    own = {
        node: path if graph.nodes[node]["type"] in _PARTS_OF_FILES else node for node, path in paths.items()
    }
    fold = fold or _finest_fold(len(set(own.values())), len(set(paths.values())))
    spot_of = {node: _spot_key(own[node], path, fold) for node, path in paths.items()}
    spot_of |= {node: node for node in data}
    weights, flows = _links(graph, spot_of)
    ranks = centralities(graph, spot_of)
    keys = sorted(ranks, key=lambda key: (-ranks[key], key))

    entity_of = _representatives(graph, spot_of)
    labels = {key: _label(key, fold) for key in keys}
    if grouping == "community":
        groups = _communities(keys, weights, labels)
    else:
        packages = package_of(paths.values())
        groups = {key: packages.get(paths.get(entity_of[key], ""), DATA) for key in keys}
        if fold == "packages":  # a folder is one spot, however its files are grouped
            groups = {
                key: key if key == TOP_LEVEL or group.startswith(key) else group
                for key, group in groups.items()
            }
    groups |= dict.fromkeys(data, DATA)
    sizes = Counter(groups[key] for key in spot_of.values())
    named = {group for group, _ in sizes.most_common(MOST_ISLANDS)} | {DATA}
    groups = {key: group if group in named else OTHER for key, group in groups.items()}

    radii = _radii({key: ranks[key] for key in keys})
    before = earlier.spots if earlier else {}
    kept = {key: spot.circle for key, spot in before.items() if groups.get(key) == spot.island}
    circles = extend(kept, radii, groups) or lay_out(radii, groups, weights)
    spots = {key: Spot(labels[key], entity_of[key], groups[key], circles[key]) for key in keys}
    links = sorted(weights, key=lambda link: -weights[link] * radii[link[0]] * radii[link[1]])
    islands = _islands(shores(circles, groups), sizes, earlier, Framing(fold, grouping, within))
    return Overview(fold, spots, islands, links, flows, spot_of)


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


def _contents(graph: CodeGraph, within: str) -> tuple[dict[str, str], list[str]]:
    """The path of each entity to show, and the data files that they touch. Modules hold no code."""
    paths = {
        node: fields["path"]
        for node, fields in graph.nodes(data=True)
        if fields["type"] not in ("module", "data") and fields["path"] and not is_tour(node)
        if not within or ids.is_within(node, within)
    }
    data = (node for node, fields in graph.nodes(data=True) if fields["type"] == "data")
    return paths, [node for node in data if not paths.keys().isdisjoint(graph.pred[node])]


def _finest_fold(entities: int, files: int) -> Fold:
    if entities <= MOST_SPOTS_AT_FIRST:
        return "entities"
    return "files" if files <= MOST_SPOTS_AT_FIRST else "packages"


def _spot_key(node: str, path: str, fold: Fold) -> str:
    if fold == "packages":
        return f"{dirname(path)}/" if "/" in path else TOP_LEVEL
    return path if fold == "files" else node


def _label(key: str, fold: Fold) -> str:
    if fold == "entities" and ids.is_definition(key):
        return ids.qualified_name_of(key)
    return "/".join(key.rstrip("/").split("/")[-2:])


def _links(graph: CodeGraph, spot_of: Mapping[str, str]) -> tuple[Counter[Link], list[Link]]:
    """The number of relations for each pair of spots, and the pairs between which data flows."""
    weights: Counter[Link] = Counter()
    flows: dict[Link, None] = {}
    for node, neighbours in graph.adjacency():
        source = spot_of.get(node)
        for neighbour, relations in neighbours.items():
            target = spot_of.get(neighbour)
            if source and target and source != target:
                weights[source, target] += len(relations) - ("depends_on" in relations)
                if "reads" in relations:
                    flows[target, source] = None
                if "writes" in relations:
                    flows[source, target] = None
    return +weights, list(flows)


def _representatives(graph: CodeGraph, spot_of: Mapping[str, str]) -> dict[str, str]:
    """A spot stands for the entity of its own name; a package, for its most used file."""
    chosen = {key: key for key in spot_of.values() if key in spot_of}
    files = (node for node, key in spot_of.items() if key not in chosen and not ids.is_definition(node))
    for node in sorted(files, key=lambda node: (-user_count(graph, node), node)):
        chosen.setdefault(spot_of[node], node)
    return chosen


def _communities(ranked: list[str], weights: Mapping[Link, int], labels: Mapping[str, str]) -> dict[str, str]:
    """Louvain communities, each named after its most central member. A spot with no link is in none."""
    import networkx as nx

    groups = dict.fromkeys(ranked, OTHER)
    connected: nx.Graph[str] = nx.Graph()
    connected.add_weighted_edges_from((*link, weight) for link, weight in sorted(weights.items()))
    rank, taken = {key: number for number, key in enumerate(ranked)}, set()
    for members in nx.community.louvain_communities(connected, seed=0):
        leader = min(members, key=rank.__getitem__)
        name = leader if labels[leader] in taken else labels[leader]
        taken.add(name)
        groups.update(dict.fromkeys(members, f"around {name}"))
    return groups


def _islands(
    circles: Mapping[str, Circle], sizes: Counter[str], earlier: Overview | None, framing: Framing
) -> dict[str, Island]:
    """A colour follows from the name, so it is the same in every fold and session, unless it is taken."""
    names = sorted(circles, key=lambda name: (name in FIXED_COLOURS, -sizes[name], name))
    before = earlier.islands if earlier else {}
    colours = FIXED_COLOURS | {name: before[name].colour for name in names if name in before}
    for name in names:
        start, taken = zlib.crc32(name.encode(errors="replace")) % len(PALETTE), list(colours.values())
        colours.setdefault(name, min(PALETTE[start:] + PALETTE[:start], key=taken.count))
    paths = {name for name in names if framing.grouping == "package"} - {*FIXED_COLOURS, TOP_LEVEL}
    endings = Counter(map(ids.name_of, paths))
    short = {
        path: path[path.rstrip("/").rfind("/") + 1 :] for path in paths if endings[ids.name_of(path)] == 1
    }
    return {
        name: Island(short.get(name, name), colours[name], circles[name], name in paths - {framing.within})
        for name in names
    }


def _radii(ranks: Mapping[str, float]) -> dict[str, float]:
    least, most = min(ranks.values(), default=0), max(ranks.values(), default=0)
    spread = most - least or 1
    # Among many spots, the central ones must be larger to stand out.
    growth = LARGEST_RADIUS * max(1, len(ranks) / 200) ** 0.35 - 1
    return {key: 1 + growth * ((rank - least) / spread) ** 0.7 for key, rank in ranks.items()}
