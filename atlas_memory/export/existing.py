"""Telling an earlier export of the graph, which may be replaced, from any other file."""

import json
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

HEAD_BYTES = 4096  # each format names Atlas within these, so a large foreign file is not read
_GRAPHML_FIELD = re.compile(rb'<key [^>]*?attr\.name="([^"]*)"')
_GRAPHML_VERSION = re.compile(rb'<data key="\w+">(\d{1,9})</data>\s*</graph>')


class Export(NamedTuple):
    has_entities: bool
    fields: Collection[str] = ()  # of the graph, its nodes and its edges
    version: object = None


def read_export(path: Path) -> Export | None:
    """What a file holds, or None if Atlas did not write it."""
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
        if b"<title>Atlas</title>" not in head and b"atlas_format" not in head:
            return None
        data = head + file.read()
    if data.startswith(b"<!doctype html>") and b'id="data">{"entities":[' in data:
        return Export(b'id="data">{"entities":[]' not in data)
    if data.startswith(b"<?xml") and b"atlas_format" in (fields := _GRAPHML_FIELD.findall(data)):
        version = _GRAPHML_VERSION.search(data[-HEAD_BYTES:])
        names = [field.decode(errors="replace") for field in fields]
        return Export(b"<node " in data, names, version and int(version[1]))
    try:
        graph = json.loads(data)
        names = list({name for part in (graph["graph"], *graph["nodes"], *graph["edges"]) for name in part})
        return Export(bool(graph["nodes"]), names, graph["graph"]["atlas_format"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
