"""An overview as SVG, for where no map widget runs."""

import math
from html import escape

from atlas_memory.export.overview import Overview

WIDTH, HEIGHT, MARGIN = 900, 620, 30
LARGEST_SPOT = 22
MOST_LABELS = 28
_FONT_SIZE = 12
_LETTER_WIDTH = 0.58 * _FONT_SIZE


def map_svg(view: Overview, *, clickable: bool) -> str:
    """Text takes `currentColor`. If `clickable`, each spot has a tooltip and its entity as `data-entity`."""
    left, top, width, height = view.bounds
    scale = min((WIDTH - 2 * MARGIN) / width, (HEIGHT - 2 * MARGIN) / height)
    spot_scale = min(scale, LARGEST_SPOT / max((spot.radius for spot in view.spots.values()), default=1))
    circles = {
        key: (
            round(WIDTH / 2 + (spot.x - left - width / 2) * scale),
            round(HEIGHT / 2 + (spot.y - top - height / 2) * scale),
            round(spot.radius * spot_scale, 1),
        )
        for key, spot in view.spots.items()
    }
    lines = "".join(
        "M{} {}L{} {}".format(*circles[source][:2], *circles[target][:2]) for source, target in view.links
    )
    spots = "".join(
        '<circle cx="{}" cy="{}" r="{}" fill="{}"'.format(*circles[key], spot.colour)
        + (
            f' data-entity="{escape(spot.entity)}"><title>{escape(key)}</title></circle>'
            if clickable
            else "/>"
        )
        for key, spot in view.spots.items()
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" role="img" '
        f'aria-label="Map of the project" font-family="sans-serif" font-size="{_FONT_SIZE}">'
        f'<path d="{lines}" fill="none" stroke="#8a94a0" stroke-opacity=".22" stroke-width=".6"/>'
        f'{spots}<g fill="currentColor" stroke="#fff" stroke-width="4" stroke-linejoin="round" '
        f'font-weight="500" paint-order="stroke" text-anchor="middle">{_labels(view, circles)}</g></svg>'
    )


def _labels(view: Overview, circles: dict[str, tuple[int, int, float]]) -> str:
    """The most central spots' labels, each unless it would touch an earlier one."""
    placed: list[tuple[float, float, float, str]] = []
    for key, spot in view.spots.items():
        x, y, radius = circles[key]
        baseline, half = y + radius + _FONT_SIZE, len(spot.label) * _LETTER_WIDTH / 2
        x = max(math.ceil(half), min(x, math.floor(WIDTH - half)))
        if all(
            abs(x - x2) > half + half2 or abs(baseline - y2) > 2 * _FONT_SIZE for x2, y2, half2, _ in placed
        ):
            placed.append((x, baseline, half, spot.label))
        if len(placed) == MOST_LABELS:
            break
    return "".join(f'<text x="{x}" y="{y:.0f}">{escape(label)}</text>' for x, y, _, label in placed)
