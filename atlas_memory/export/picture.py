"""Drawing the project's map as SVG, for where no widget runs."""

import math
from html import escape

from atlas_memory.export.islands import Circle
from atlas_memory.export.overview import MOST_LINKS, Overview

WIDTH, HEIGHT, MARGIN = 900, 620, 30
LARGEST_SCALE = 9  # pixels for a unit of the map
MOST_LABELS = 36
_FONT_SIZE = 12
_LETTER_WIDTH = 0.58 * _FONT_SIZE


def map_svg(view: Overview) -> str:
    left, top, width, height = view.bounds
    scale = min((WIDTH - 2 * MARGIN) / width, (HEIGHT - 2 * MARGIN) / height, LARGEST_SCALE)

    def placed(circle: Circle) -> Circle:
        x, y = (circle.x - left - width / 2) * scale, (circle.y - top - height / 2) * scale
        return Circle(round(WIDTH / 2 + x), round(HEIGHT / 2 + y), round(circle.radius * scale, 1))

    def discs(circles: list[tuple[Circle, str]]) -> str:
        return "".join(
            f'<circle cx="{x}" cy="{y}" r="{r}" fill="{colour}"/>' for (x, y, r), colour in circles
        )

    at = {key: placed(spot.circle) for key, spot in view.spots.items()}
    shores = [(placed(island.circle), island) for island in view.islands.values()]
    lines = "".join(f"M{at[a].x} {at[a].y}L{at[b].x} {at[b].y}" for a, b in view.links[:MOST_LINKS])
    labels = [(x, y - radius - 3, island.label, 700) for (x, y, radius), island in shores]
    labels += [(x, y + r + _FONT_SIZE, view.spots[key].label, 400) for key, (x, y, r) in at.items()]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" '
        f'font-family="sans-serif" font-size="{_FONT_SIZE}">'
        f'<g opacity=".1">{discs([(circle, island.colour) for circle, island in shores])}</g>'
        f'<path d="{lines}" fill="none" stroke="#8a94a0" stroke-opacity=".22" stroke-width=".6"/>'
        f"{discs([(at[key], view.islands[spot.island].colour) for key, spot in view.spots.items()])}"
        '<g stroke="#fff" stroke-width="4" stroke-linejoin="round" paint-order="stroke" text-anchor="middle">'
        f"{_texts(labels)}</g></svg>"
    )


def _texts(labels: list[tuple[float, float, str, int]]) -> str:
    """Each label, given with its place and its font's weight, unless it would touch an earlier one."""
    taken: list[tuple[float, float, float]] = []
    texts = []
    for middle, y, label, weight in labels:
        half = len(label) * _LETTER_WIDTH / 2
        x = max(math.ceil(half), min(middle, math.floor(WIDTH - half)))
        if all(abs(x - x2) > half + half2 or abs(y - y2) > 1.5 * _FONT_SIZE for x2, y2, half2 in taken):
            taken.append((x, y, half))
            texts.append(f'<text x="{x}" y="{y:.0f}" font-weight="{weight}">{escape(label)}</text>')
        if len(texts) == MOST_LABELS:
            break
    return "".join(texts)
