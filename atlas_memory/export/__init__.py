"""The graph as files for other tools, and as pictures."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import fields as fields_of
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any, Literal

from atlas_memory.errors import SettingsError
from atlas_memory.export.existing import read_export
from atlas_memory.model import Entity, Relation
from atlas_memory.queries.graph import CodeGraph
from atlas_memory.storage.files import write_export

__all__ = ["ExportFormat", "encode_graph", "export_graph"]

ExportFormat = Literal["graphml", "json", "html"]

FORMAT_VERSION = 1
_FIELDS = {field.name for record in (Entity, Relation) for field in fields_of(record)}
_FIELDS |= {"atlas_format", "label", "source", "target", "key"}  # what the formats add
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def export_graph(
    graph: CodeGraph, path: Path, format: ExportFormat | None = None, *, force: bool = False
) -> None:
    """Write GraphML, node-link JSON or one HTML page. With no `format`, the path's suffix decides."""
    encode = _ENCODERS.get(format or path.suffix.lower().removeprefix("."))
    if encode is None:
        asked = f"as {format!r}" if format else f"to {path.name!r}"
        raise SettingsError(f"Cannot export {asked}: the formats and suffixes are {', '.join(_ENCODERS)}.")
    write_export(path, encode(graph), partial(_objection, graph), force=force)


def encode_graph(graph: CodeGraph, format: ExportFormat) -> bytes:
    return _ENCODERS[format](graph)


def _objection(graph: CodeGraph, path: Path) -> str | None:
    """Why an export of this graph must not replace the file."""
    earlier = read_export(path)
    if earlier is None:
        return "is not an export of Atlas's graph"
    if earlier.version not in (None, FORMAT_VERSION):
        return f"has format {earlier.version}, and this Atlas writes {FORMAT_VERSION}"
    if added := sorted(set(earlier.fields) - _FIELDS):
        return f"has fields that Atlas did not write ({', '.join(added):.200})"
    return "holds a graph, and this one is empty" if earlier.has_entities and not graph else None


def _graphml(graph: CodeGraph) -> bytes:
    import networkx as nx

    plain: CodeGraph = nx.MultiDiGraph(atlas_format=FORMAT_VERSION)
    for node, fields in graph.nodes(data=True):
        plain.add_node(_xml_text(node), **_xml_fields(fields), label=_xml_text(fields["name"]))
    # GraphML wants an edge's id to be unique in the file, which our keys are not.
    for number, (source, target, fields) in enumerate(graph.edges(data=True)):
        plain.add_edge(_xml_text(source), _xml_text(target), number, **_xml_fields(fields))
    buffer = BytesIO()
    nx.write_graphml(plain, buffer)
    return buffer.getvalue()


def _xml_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    """GraphML has no null."""
    return {
        name: _xml_text(value) if isinstance(value, str) else value
        for name, value in fields.items()
        if value is not None
    }


def _xml_text(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)


def _node_link(graph: CodeGraph) -> bytes:
    import networkx as nx

    data = nx.node_link_data(graph, edges="edges") | {"graph": {"atlas_format": FORMAT_VERSION}}
    return json.dumps(data).encode()


def _html(graph: CodeGraph) -> bytes:
    from atlas_memory.export.page import render_page

    return render_page(graph).encode(errors="replace")


_ENCODERS: dict[str, Callable[[CodeGraph], bytes]] = {"graphml": _graphml, "json": _node_link, "html": _html}
