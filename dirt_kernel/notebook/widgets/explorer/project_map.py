"""An overview as an ipysigma widget. Its labels and marks are drawn by labels.js."""

from collections.abc import Callable
from typing import Any

import networkx as nx

from atlas_memory.export.overview import Overview

HEIGHT = 520  # pixels; explorer.css gives the stage as many
_PADDING = 30  # what sigma leaves free on each side
_SPOT_PIXELS = (1.2, 20)
_LINK_COLOUR = "#8a94a0"  # explorer.css fades it into either theme


class ProjectMap:
    """ipysigma draws once, so each new overview is a new widget in the place of the old."""

    def __init__(self, on_click: Callable[[str], None]) -> None:
        self._on_click = on_click
        self._sigma: Any = None
        self._view: Overview | None = None

    def draw(self, view: Overview) -> str:
        """The id of the widget that shows this overview."""

        def clicked(change: Any) -> None:
            if change.new:
                self._on_click(view.spots[change.new].entity)

        if view is not self._view:
            sigma = _sigma(view)
            sigma.observe(clicked, "selected_node")
            if self._view and (self._view.fold, self._view.legend) == (view.fold, view.legend):
                sigma.camera_state = self._sigma.camera_state  # an edit does not undo the user's zoom
            self.close()
            self._sigma, self._view = sigma, view
        return str(self._sigma.model_id)

    def close(self) -> None:
        if self._sigma:
            self._sigma.close()


def _sigma(view: Overview) -> Any:
    """Colours are given raw, since ipysigma's legend would put a folder's name into the page as markup."""
    from ipysigma import Sigma  # It imports pandas, which the focus view need not wait for.

    _, _, width, height = view.bounds
    largest = max(spot.radius for spot in view.spots.values())
    scale = min((HEIGHT - 2 * _PADDING) / max(height, width / 1.3), _SPOT_PIXELS[1] / largest)
    graph: nx.DiGraph[str] = nx.DiGraph()
    for key, spot in view.spots.items():
        size = round(max(spot.radius * scale, _SPOT_PIXELS[0]), 1)
        graph.add_node(key, label=spot.label, color=spot.colour, size=size)
    graph.add_edges_from(view.links)
    sigma = Sigma(
        graph,
        layout={key: {"x": round(spot.x, 2), "y": round(-spot.y, 2)} for key, spot in view.spots.items()},
        height=HEIGHT,
        background_color="transparent",
        hide_info_panel=True,
        hide_search=True,
        process_gexf_viz=False,
        raw_node_size="size",
        default_edge_type="curve",
        default_edge_size=0.6,
        edge_size=None,
        default_edge_color=_LINK_COLOUR,
    )
    sigma.renderer_settings = {
        **sigma.renderer_settings,
        "renderLabels": False,
        # JupyterLab hides cells that are out of sight, and sigma would fail in a box with no width.
        "allowInvalidContainer": True,
    }
    return sigma
