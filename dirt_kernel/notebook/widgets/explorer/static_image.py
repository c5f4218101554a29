"""The explorer as a picture, which a saved notebook shows where widgets do not run."""

from base64 import b64encode
from html import escape

from atlas_memory.export.overview import Overview
from atlas_memory.export.picture import map_svg
from atlas_memory.model import ids
from dirt_kernel import markup
from dirt_kernel.notebook.widgets.explorer.scene import Card, Fold, Scene

_LETTER, _ROW, _CARD, _GAP = 7.3, 32, 26, 48  # pixels: a letter's width, two heights, the gap between lanes
_STROKES = {"resolved": "", "inferred": 'stroke-dasharray="4 4"', "observed": 'stroke-width="3"'}


def map_image(view: Overview) -> str:
    return _image(map_svg(view), "Map of the project") + markup.line(view.caption, markup.MUTED)


def scene_image(scene: Scene, entity: str) -> str:
    return _image(scene_svg(scene), f"The graph around {entity}") + markup.line(entity, markup.MUTED)


def scene_svg(scene: Scene) -> str:
    height = (max((len(lane.cards) for lane in scene.lanes), default=0) + 2) * _ROW
    boxes: dict[str, tuple[float, float, float]] = {}  # left, right, middle
    shapes = []
    left = _GAP / 2
    for lane in scene.lanes:
        width = _LETTER * max(map(len, [lane.title, *map(_label, lane.cards)])) + 16
        top = (height - len(lane.cards) * _ROW) / 2
        shapes.append(f'<text x="{left}" y="{top - 6}" fill="#69727d">{escape(lane.title)}</text>')
        for row, card in enumerate(lane.cards):
            middle = top + (row + 0.5) * _ROW
            boxes[card.key] = (left, left + width, middle)
            shapes.append(
                f'<rect x="{left}" y="{middle - _CARD / 2}" width="{width}" height="{_CARD}" rx="6" '
                f'fill="{_fill(card)}" stroke="#c3c9d1"/>'
                f'<text x="{left + 8}" y="{middle + 4}">{escape(_label(card))}</text>'
            )
        left += width + _GAP
    for edge in scene.edges:
        (_, start, first), (end, _, last) = boxes[edge.source], boxes[edge.target]
        half = (start + end) / 2
        shapes.append(
            f'<path d="M{start} {first}C{half} {first} {half} {last} {end} {last}m-5 -3l5 3l-5 3" '
            f'fill="none" stroke="#3b82d6" {_STROKES[edge.confidence]}/>'
        )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left}" height="{height}" '
        f'viewBox="0 0 {left} {height}" font-family="monospace" font-size="12">{"".join(shapes)}</svg>'
    )


def _label(card: Card | Fold) -> str:
    return (
        f"{card.count} more {card.where}"
        if isinstance(card, Fold)
        else ids.qualified_name_of(card.id) or card.id
    )


def _fill(card: Card | Fold) -> str:
    if isinstance(card, Fold):
        return "#f1f3f5"
    return "#dbeafb" if card.central else "#fdf0cf" if card.lit else "#fff"


def _image(svg: str, description: str) -> str:
    """As an image, SVG survives the cleaning that an untrusted notebook gets, and can run nothing."""
    address = f"data:image/svg+xml;base64,{b64encode(svg.encode(errors='replace')).decode()}"
    return f'<img alt="{escape(description)}" src="{address}" style="max-width:100%;background-color:#fff">'
