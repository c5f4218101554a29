"""What the focus view shows: an entity's neighbourhood, or the paths between two, as lanes of cards."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice, pairwise
from posixpath import commonpath
from typing import Any, Literal

import networkx as nx

from atlas_memory.queries.graph import CodeGraph, user_count

MOST_ROWS = 10  # a lane with more is folded down to this many cards
MOST_FOLDS = 3
CARDS_PER_UNFOLD = 30
MOST_PATHS = 3

_Side = Literal["in", "out"]
_TITLES = {"in": ("Used by", "Called by"), "out": ("Uses", "Calls")}
_WEAKEST_FIRST = ("inferred", "resolved", "observed")


@dataclass(frozen=True)
class Card:
    """One entity. In a cycle it has a card on either side, so `key` is not its id."""

    key: str
    id: str
    type: str
    central: bool = False
    lit: bool = False


@dataclass(frozen=True)
class Fold:
    """Several of a hub's neighbours in one card."""

    key: str
    count: int
    where: str


@dataclass(frozen=True)
class Lane:
    title: str
    cards: list[Card | Fold]


@dataclass(frozen=True)
class Edge:
    source: str  # a card's key
    target: str
    type: str
    confidence: str


@dataclass(frozen=True)
class Scene:
    lanes: list[Lane] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    vertical: bool = False

    @property
    def entities(self) -> dict[str, str]:
        """The id behind each card that is not a fold."""
        return {card.key: card.id for lane in self.lanes for card in lane.cards if isinstance(card, Card)}


@dataclass(frozen=True)
class Lens:
    """How the graph is looked at."""

    types: Collection[str] = ("calls", "imports", "extends", "implements")
    depth: int = 1
    unfolded: Mapping[str, int] = field(default_factory=dict)  # a fold's key to its number of clicks
    lit: Collection[str] = frozenset()


def neighbourhood(graph: CodeGraph, entity: str, lens: Lens) -> Scene:
    """What leads to the entity on its left, and what it leads to on its right."""
    centre = _card(graph, 0, entity, lens, central=True)
    before, inward = _side(graph, centre, "in", lens)
    after, outward = _side(graph, centre, "out", lens)
    return Scene([*reversed(before), Lane("", [centre]), *after], inward + outward)


def paths(graph: CodeGraph, one: str, other: str, lens: Lens) -> Scene | None:
    """The shortest paths from one entity to the other, or failing that back, from top to bottom."""
    found = _shortest(graph, one, other, lens) or _shortest(graph, other, one, lens)
    if not found:
        return None
    lanes = [
        Lane("", [_card(graph, step, node, lens, central=node == one) for node in dict.fromkeys(nodes)])
        for step, nodes in enumerate(zip(*found, strict=True))
    ]
    edges = {
        Edge(_key(step, source), _key(step + 1, target), relation["type"], relation["confidence"]): None
        for path in found
        for step, (source, target) in enumerate(pairwise(path))
        for relation in _wanted(graph[source][target], lens)
    }
    return Scene(lanes, list(edges), vertical=True)


def visible_graph(graph: CodeGraph, scene: Scene) -> CodeGraph:
    """A copy of the entities that have a card, and of the relations drawn between them."""
    ids = scene.entities
    visible: CodeGraph = nx.MultiDiGraph()
    visible.add_nodes_from((node, graph.nodes[node]) for node in ids.values())
    for edge in scene.edges:
        if edge.source in ids and edge.target in ids:
            source, target = ids[edge.source], ids[edge.target]
            visible.add_edge(source, target, edge.type, **graph[source][target][edge.type])
    return visible


def _shortest(graph: CodeGraph, source: str, target: str, lens: Lens) -> list[list[str]]:
    def cost(_source: str, _target: str, relations: Mapping[str, Any]) -> int | None:
        return 1 if _wanted(relations, lens) else None

    try:
        return list(islice(nx.all_shortest_paths(graph, source, target, weight=cost), MOST_PATHS))
    except nx.NetworkXNoPath:
        return []


def _side(graph: CodeGraph, centre: Card, side: _Side, lens: Lens) -> tuple[list[Lane], list[Edge]]:
    adjacent, direction = (graph.pred, -1) if side == "in" else (graph.succ, 1)
    lanes: list[Lane] = []
    edges: list[Edge] = []
    near, seen = [centre], set[str]()
    for distance in range(1, lens.depth + 1):
        found = [
            (card, other, relation)
            for card in near
            for other, relations in adjacent[card.id].items()
            if other not in seen
            for relation in _wanted(relations, lens)
        ]
        if not found and lanes:
            break
        others = list(dict.fromkeys(other for _, other, _ in found))
        sure = {other for _, other, relation in found if relation["confidence"] != "inferred"}
        cards, key_of = _lane_cards(graph, direction * distance, others, sure, lens)

        # The many relations of a fold are drawn as one of each type, no surer than the least sure.
        drawn: dict[tuple[str, str, str], str] = {}
        for card, other, relation in found:
            source, target = (card.key, key_of[other])[::direction]
            known = drawn.get((source, target, relation["type"]), "observed")
            drawn[source, target, relation["type"]] = min(
                known, relation["confidence"], key=_WEAKEST_FIRST.index
            )
        edges += [Edge(*ends, confidence) for ends, confidence in drawn.items()]

        only_calls = {relation["type"] for _, _, relation in found} == {"calls"}
        title = _TITLES[side][only_calls] if distance == 1 else f"{distance} steps away"
        lanes.append(Lane(f"{title} · {len(others)}", cards))
        near = [card for card in cards if isinstance(card, Card) and card.id != centre.id]
        seen.update(others, [centre.id])
    return lanes, edges


def _lane_cards(
    graph: CodeGraph, lane: int, nodes: list[str], sure: set[str], lens: Lens
) -> tuple[list[Card | Fold], dict[str, str]]:
    """The cards for these entities, and the key of the card that each is on. Guesses fold first."""
    ranked = sorted(
        nodes, key=lambda node: (node not in lens.lit, node not in sure, -user_count(graph, node), node)
    )
    room = MOST_ROWS if len(nodes) <= MOST_ROWS else MOST_ROWS - MOST_FOLDS
    first = set(ranked[:room])
    cards: list[Card | Fold] = [_card(graph, lane, node, lens) for node in nodes if node in first]
    key_of = {node: _key(lane, node) for node in nodes}
    for where, members in _by_place(graph, ranked[room:]).items():
        key = f"{lane} {where}"
        opened = lens.unfolded.get(key, 0) * CARDS_PER_UNFOLD
        if len(members) == opened + 1:  # a fold of one would save nothing
            opened += 1
        cards += [_card(graph, lane, node, lens) for node in members[:opened]]
        if hidden := members[opened:]:
            cards.append(Fold(key, len(hidden), where))
            key_of.update(dict.fromkeys(hidden, key))
    return cards, key_of


def _by_place(graph: CodeGraph, nodes: Iterable[str]) -> dict[str, list[str]]:
    """At most MOST_FOLDS groups, by the first folder or file in which their paths differ."""
    path_of = {node: graph.nodes[node]["path"] for node in nodes}
    inside = [path for path in path_of.values() if path]
    shared = len(commonpath(inside)) + 1 if inside else 0
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for node, path in path_of.items():
        place = f"in {path[:shared]}{path[shared:].partition('/')[0]}" if path else "outside the project"
        groups[place].append(node)
    largest = sorted(groups.items(), key=lambda group: -len(group[1]))
    if len(largest) <= MOST_FOLDS:
        return dict(largest)
    rest = [node for _, members in largest[MOST_FOLDS - 1 :] for node in members]
    return {**dict(largest[: MOST_FOLDS - 1]), "elsewhere": rest}


def _wanted(relations: Mapping[str, Any], lens: Lens) -> list[Mapping[str, str]]:
    return [relation for kind, relation in relations.items() if kind in lens.types]


def _card(graph: CodeGraph, lane: int, node: str, lens: Lens, *, central: bool = False) -> Card:
    return Card(_key(lane, node), node, graph.nodes[node]["type"], central, node in lens.lit)


def _key(lane: int, node: str) -> str:
    return f"{lane}:{node}"
