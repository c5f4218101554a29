"""A layout in which each group is a round island, and related islands lie close.

Unlike a force layout it takes linear time, gives the same picture every time, and has no overlaps.
Points are complex numbers.
"""

import cmath
import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import count
from typing import NamedTuple

SPOT_GAP = 0.9  # in the units of the radii, of which the smallest is 1
ISLAND_GAP = 6.0
SHORE = 1.2  # between an island's outermost spots and its edge
MOST_NEWCOMERS = 50  # with more new spots than this, a map is laid out afresh
ASPECT = 1.35  # the map's width to its height
_BEARINGS = [cmath.rect(1, math.tau * step / 36) for step in range(36)]


class Circle(NamedTuple):
    x: float
    y: float
    radius: float

    @property
    def centre(self) -> complex:
        return complex(self.x, self.y)

    def rounded(self) -> list[float]:
        return [round(value, 2) for value in self]


def lay_out(
    radii: Mapping[str, float], groups: Mapping[str, str], weights: Mapping[tuple[str, str], int]
) -> dict[str, Circle]:
    """A place for each key of `radii`, which lists the largest first. `weights` are those of the links."""
    members: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for key, radius in radii.items():
        members[groups[key]][key] = radius
    islands = {group: _rings(sizes) for group, sizes in members.items()}
    reach = {
        group: max(abs(point) + radii[key] for key, point in island.items()) + ISLAND_GAP / 2
        for group, island in islands.items()
    }
    ties: Counter[frozenset[str]] = Counter()
    for (source, target), weight in weights.items():
        ties[frozenset((groups[source], groups[target]))] += weight

    centres: dict[str, complex] = {}
    for group in sorted(islands, key=lambda group: -reach[group]):
        centres[group] = _mooring(group, centres, reach, ties)
    points = {key: centres[groups[key]] + islands[groups[key]][key] for key in radii}
    return {key: Circle(point.real, point.imag, radii[key]) for key, point in points.items()}


def extend(
    kept: Mapping[str, Circle], radii: Mapping[str, float], groups: Mapping[str, str]
) -> dict[str, Circle] | None:
    """Leave these spots as they are, and add each other one by its island. None if too many are new."""
    new = [key for key in radii if key not in kept]
    if len(new) > min(MOST_NEWCOMERS, len(kept)):
        return None
    circles = dict(kept)
    for key in new:
        islands = shores(circles, groups)
        home = islands.pop(groups[key], None)
        others = [circle for other, circle in circles.items() if groups[other] == groups[key]]
        others += [island._replace(radius=island.radius + SHORE) for island in islands.values()]
        start, first = (home.centre, max(0, home.radius - SHORE - 2 * radii[key])) if home else (0j, 0)
        places = (start + (first + step) * way for step in count() for way in _BEARINGS)
        room = radii[key] + (SPOT_GAP / 2 if home else ISLAND_GAP / 2)
        free = next(
            at for at in places if all(abs(at - each.centre) >= room + each.radius for each in others)
        )
        circles[key] = Circle(free.real, free.imag, radii[key])
    return circles


def shores(circles: Mapping[str, Circle], groups: Mapping[str, str]) -> dict[str, Circle]:
    """A circle around each group's spots, centred on its largest."""
    members: defaultdict[str, list[Circle]] = defaultdict(list)
    for key, circle in circles.items():
        members[groups[key]].append(circle)
    found = {}
    for group, spots in members.items():
        middle = max(spots, key=lambda spot: spot.radius)
        reach = max(abs(spot.centre - middle.centre) + spot.radius for spot in spots)
        found[group] = middle._replace(radius=reach + SHORE)
    return found


def _rings(radii: Mapping[str, float]) -> dict[str, complex]:
    """The first spot in the middle, and the rest in rings around it."""
    first, *rest = radii
    points = {first: 0j}
    shore, placed = radii[first], 0
    while placed < len(rest):
        widest = radii[rest[placed]]
        orbit = shore + SPOT_GAP + widest
        arcs: dict[str, float] = {}
        used = 0.0
        while placed < len(rest):
            arc = 2 * math.asin((radii[rest[placed]] + SPOT_GAP / 2) / orbit)
            if used + arc > math.tau:
                break
            arcs[rest[placed]] = arc
            used += arc
            placed += 1
        angle = orbit  # any start will do, so long as the rings differ
        for key, arc in arcs.items():
            share = arc * math.tau / used
            points[key] = cmath.rect(orbit, angle + share / 2)
            angle += share
        shore = orbit + widest
    return points


def _mooring(
    group: str, centres: Mapping[str, complex], reach: Mapping[str, float], ties: Counter[frozenset[str]]
) -> complex:
    """The free place beside another island that is nearest to the middle and to this one's relatives."""
    pulls = {other: ties[frozenset((group, other))] for other in centres}
    total = sum(pulls.values()) or 1

    def is_free(point: complex) -> bool:
        return all(abs(point - at) >= reach[group] + reach[other] - 1e-6 for other, at in centres.items())

    def cost(point: complex) -> float:
        to_relatives = sum(pull * abs(point - centres[other]) for other, pull in pulls.items()) / total
        return 3 * math.hypot(point.real / ASPECT, point.imag) + to_relatives

    beside = (at + (reach[group] + reach[other]) * way for other, at in centres.items() for way in _BEARINGS)
    return min(filter(is_free, beside), key=cost, default=0j)
