"""The graph as one HTML page that needs no server and no network."""

import json
from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from string import Template

from atlas_memory.export.overview import overview
from atlas_memory.queries.graph import CodeGraph

_FIELDS = ("type", "path", "signature", "docstring", "line_start", "cell")


def render_page(graph: CodeGraph) -> str:
    view = overview(graph)
    number = {node: index for index, node in enumerate(graph)}
    data = {
        "entities": [
            [node, *(fields.get(name) for name in _FIELDS)] for node, fields in graph.nodes(data=True)
        ],
        "relations": [
            [number[source], number[target], fields["type"], fields["confidence"], fields["line"]]
            for source, target, fields in graph.edges(data=True)
        ],
        "central": view.most_central,
        "map": view.drawing(),
        "flows": view.flows,
    }
    # One inline module, since a page opened from disk may load no other.
    lines = "".join(map(_asset, ["parts.js", "map.js", "page.js"])).splitlines(keepends=True)
    script = "".join(line for line in lines if not line.startswith("import "))
    return Template(_asset("page.html")).substitute(
        style="".join(map(_asset, ["parts.css", "map.css", "page.css"])),
        # Nothing in a docstring can close the element once it holds no "<".
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _asset(name: str) -> str:
    return files("atlas_memory.export").joinpath("web", name).read_text(encoding="utf-8")
