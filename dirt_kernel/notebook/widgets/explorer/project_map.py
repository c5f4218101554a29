"""An overview as an ipysigma widget."""

from collections.abc import Collection
from typing import Any

import networkx as nx
from ipysigma import Sigma

from atlas_memory.export.overview import Overview

HEIGHT = 520  # pixels; explorer.css gives the stage as many
_PADDING = 30  # what sigma leaves free on each side
_SPOT_PIXELS = (1.2, 20)
_GLOW = "#f2b01e"
_GLOW_PIXELS = 14


def draw_map(view: Overview, lit: Collection[str]) -> Any:
    """Colours are given raw, since ipysigma's legend would put a folder's name into the page as markup."""
    _, _, width, height = view.bounds
    largest = max(spot.radius for spot in view.spots.values())
    scale = min((HEIGHT - 2 * _PADDING) / max(height, width / 1.3), _SPOT_PIXELS[1] / largest)
    glowing = {view.spot_of.get(node) for node in lit}
    graph: nx.DiGraph[str] = nx.DiGraph()
    for key, spot in view.spots.items():
        graph.add_node(
            key,
            label=spot.label,
            color=spot.colour,
            x=spot.x,
            y=-spot.y,
            size=max(spot.radius * scale, _SPOT_PIXELS[0]),
            glow=_GLOW_PIXELS * (key in glowing),
        )
    graph.add_edges_from(view.links)
    halos = {"raw_node_halo_size": "glow", "default_node_halo_color": _GLOW} if lit else {}
    sigma = Sigma(
        graph,
        height=HEIGHT,
        background_color="transparent",
        hide_info_panel=True,
        hide_search=True,
        process_gexf_viz=False,
        raw_node_size="size",
        default_node_label_color="#1c2127",
        default_node_label_size=12,
        label_grid_cell_size=130,
        label_rendered_size_threshold=0,
        default_edge_type="curve",
        default_edge_size=0.6,
        edge_size=None,
        default_edge_color="#dde1e6" if len(view.links) > len(view.spots) * 2 else "#c9cfd6",
        **halos,
    )
    # JupyterLab hides cells that are out of sight, and sigma would fail in a box with no width.
    sigma.renderer_settings = {**sigma.renderer_settings, "allowInvalidContainer": True}
    return sigma
