"""What the focus view shows: an entity's neighbourhood, or the paths between two, as lanes of cards."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice, pairwise
from posixpath import commonpath

from atlas_memory.model import Relation
from atlas_memory.model.kinds import RELATION_KINDS
from atlas_memory.queries.graph import CodeGraph, build_graph
from atlas_memory.queries.neighbours import Neighbours, Side

MOST_ROWS = 10  # a lane with more is folded down to this many cards
MOST_FOLDS = 3
CARDS_PER_UNFOLD = 30
MOST_PATHS = 3
USUAL_TYPES = tuple(type for type in RELATION_KINDS if type not in ("depends_on", "uses"))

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
    """One relation, or all those of one type that lead to or from a fold."""

    source: str  # a card's key
    target: str
    type: str
    relations: list[Relation]

    @property
    def confidence(self) -> str:
        return min((relation.confidence for relation in self.relations), key=_WEAKEST_FIRST.index)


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

    types: Collection[str] = USUAL_TYPES
    depth: int = 1
    unfolded: Mapping[str, int] = field(default_factory=dict)  # a fold's key to its number of clicks
    lit: Collection[str] = frozenset()


def neighbourhood(graph: Neighbours, entity: str, lens: Lens) -> Scene:
    """What leads to the entity on its left, and what it leads to on its right."""
    centre = _card(graph, 0, entity, lens, central=True)
    before, inward = _side(graph, centre, "in", lens)
    after, outward = _side(graph, centre, "out", lens)
    return Scene([*reversed(before), Lane("", [centre]), *after], inward + outward)


def paths(graph: Neighbours, one: str, other: str, lens: Lens) -> Scene | None:
    """The shortest paths from one entity to the other, or failing that back, from top to bottom."""
    found = _shortest(graph, one, other, lens) or _shortest(graph, other, one, lens)
    if not found:
        return None
    lanes = [
        Lane("", [_card(graph, step, node, lens, central=node == one) for node in dict.fromkeys(nodes)])
        for step, nodes in enumerate(zip(*found, strict=True))
    ]
    edges = {
        (step, relation.id): Edge(_key(step, source), _key(step + 1, target), relation.type, [relation])
        for path in found
        for step, (source, target) in enumerate(pairwise(path))
        for other, relation in _wanted(graph, source, "out", lens)
        if other == target
    }
    return Scene(lanes, list(edges.values()), vertical=True)


def visible_graph(graph: Neighbours, scene: Scene) -> CodeGraph:
    """The entities that have a card, and the relations drawn between them."""
    ids = scene.entities
    rows = [
        (ids[edge.source], ids[edge.target], edge.type, edge.confidence, edge.relations[0].line)
        for edge in scene.edges
        if edge.source in ids and edge.target in ids
    ]
    return build_graph(map(graph.entity, ids.values()), rows)


def _shortest(graph: Neighbours, source: str, target: str, lens: Lens) -> list[list[str]]:
    """Searches back from the target, as callers are the quicker to read."""
    onward: dict[str, list[str]] = {target: []}
    frontier = [target]
    while frontier and source not in onward:
        step: defaultdict[str, list[str]] = defaultdict(list)
        for node in frontier:
            for other in dict(_wanted(graph, node, "in", lens)):
                if other not in onward:
                    step[other].append(node)
        onward |= step
        frontier = list(step)

    def from_(node: str) -> Iterator[list[str]]:
        if node == target:
            yield [node]
        for following in onward.get(node, ()):
            yield from ([node, *rest] for rest in from_(following))

    return list(islice(from_(source), MOST_PATHS))


def _side(graph: Neighbours, centre: Card, side: Side, lens: Lens) -> tuple[list[Lane], list[Edge]]:
    """Each step goes on from all of the lane before, folded or not, so the counts are the true ones."""
    direction = -1 if side == "in" else 1
    lanes: list[Lane] = []
    drawn: defaultdict[tuple[str, str, str], list[Relation]] = defaultdict(list)
    near, seen = {centre.id: centre.key}, set[str]()
    for distance in range(1, lens.depth + 1):
        found = [
            (key, other, relation)
            for node, key in near.items()
            for other, relation in _wanted(graph, node, side, lens)
            if other not in seen
        ]
        if not found and lanes:
            break
        others = list(dict.fromkeys(other for _, other, _ in found))
        sure = {other for _, other, relation in found if relation.confidence != "inferred"}
        cards, key_of = _lane_cards(graph, direction * distance, others, sure, lens)
        for key, other, relation in found:
            source, target = (key, key_of[other])[::direction]
            drawn[source, target, relation.type].append(relation)

        only_calls = {relation.type for _, _, relation in found} == {"calls"}
        title = _TITLES[side][only_calls] if distance == 1 else f"{distance} steps away"
        lanes.append(Lane(f"{title} · {len(others)}", cards))
        near = {node: key for node, key in key_of.items() if node != centre.id}
        seen.update(others, [centre.id])
    return lanes, [Edge(*ends, relations) for ends, relations in drawn.items()]


def _lane_cards(
    graph: Neighbours, lane: int, nodes: list[str], sure: set[str], lens: Lens
) -> tuple[list[Card | Fold], dict[str, str]]:
    """The cards for these entities, and the key of the card that each is on. Guesses fold first."""

    def rank(node: str) -> tuple[bool, bool, int, str]:
        return node not in lens.lit, node not in sure, -graph.user_count(node), node

    ranked = nodes if len(nodes) <= MOST_ROWS else sorted(nodes, key=rank)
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


def _by_place(graph: Neighbours, nodes: Iterable[str]) -> dict[str, list[str]]:
    """At most MOST_FOLDS groups, by the first folder or file in which their paths differ."""
    path_of = {node: (graph.entity(node).path or "").lstrip("/") for node in nodes}  # data may lie anywhere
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


def _wanted(graph: Neighbours, node: str, side: Side, lens: Lens) -> list[tuple[str, Relation]]:
    return [
        (other, relation) for other, relation in graph.relations(node, side) if relation.type in lens.types
    ]


def _card(graph: Neighbours, lane: int, node: str, lens: Lens, *, central: bool = False) -> Card:
    return Card(_key(lane, node), node, graph.entity(node).type, central, node in lens.lit)


def _key(lane: int, node: str) -> str:
    return f"{lane}:{node}"
