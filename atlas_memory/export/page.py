"""The graph as one HTML page that needs no server and no network."""

import json
from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from string import Template

from atlas_memory.export.overview import overview
from atlas_memory.export.picture import map_svg
from atlas_memory.queries.graph import CodeGraph

_FIELDS = ("type", "path", "signature", "docstring", "line_start", "cell")


def render_page(graph: CodeGraph) -> str:
    view = overview(graph)
    number = {node: index for index, node in enumerate(graph)}
    data = {
        "entities": [[node, *(fields[name] for name in _FIELDS)] for node, fields in graph.nodes(data=True)],
        "relations": [
            [number[source], number[target], fields["type"], fields["confidence"]]
            for source, target, fields in graph.edges(data=True)
        ],
        "central": view.most_central,
        "legend": list(view.legend.items()),
        "caption": view.caption,
    }
    script = _asset("parts.js") + _asset("page.js")
    return Template(_asset("page.html")).substitute(
        style=_asset("parts.css") + _asset("page.css"),
        map=map_svg(view, clickable=True),
        # Nothing in a docstring can close the element once it holds no "<".
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _asset(name: str) -> str:
    return files("atlas_memory.export").joinpath("web", name).read_text(encoding="utf-8")
