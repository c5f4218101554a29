"""What the explorer shows of the code itself: an entity's source and notes, and the sites of an edge."""

from textwrap import dedent
from typing import Any

from atlas_memory.atlas import Atlas
from atlas_memory.memory.notes import Notes, read_notes
from atlas_memory.model import Entity, Relation, ids
from atlas_memory.queries.neighbours import Neighbours
from dirt_kernel import markup
from dirt_kernel.notebook.code_links import code_href

MOST_CHIPS = 60
MOST_NOTES = 50
MOST_SITES = 50
MOST_SITE_CHARACTERS = 200
MOST_SOURCE_LINES = 200  # highlighting more would make a click slow
MOST_SOURCE_CHARACTERS = 12_000
_NOTE_FIELDS = ("id", "content", "source", "created_at", "stale")


def chips(graph: Neighbours, nodes: list[str]) -> list[dict[str, str]]:
    return [{"id": node, "type": graph.entity(node).type} for node in nodes[:MOST_CHIPS]]


class Reader:
    """Reads the index as it stands. The explorer has checked for edits, once for each action."""

    def __init__(self, atlas: Atlas) -> None:
        self._queries = atlas._queries
        self._root = atlas.settings.source_root
        self._notes = Notes(self._queries.memory, refresh=lambda: None)

    def source(self, entity: Entity) -> str:
        return self._queries.source_of(entity) or ""

    def details(self, graph: Neighbours, id: str) -> dict[str, Any]:
        """What stands beside the graph. The values whose names end in `_html` come from `markup`."""
        entity = graph.entity(id)
        source = dedent(self.source(entity))
        shown = "\n".join(source[:MOST_SOURCE_CHARACTERS].split("\n")[:MOST_SOURCE_LINES])
        holders, members = (
            [other for other, relation in relations if relation.type == "depends_on"]
            for relations in (graph.relations(id, "out"), graph.relations(id, "in"))
        )
        language = "python" if entity.cell else ids.name_of(entity.path or "").rpartition(".")[2]
        return {
            **{name: getattr(entity, name) for name in ("id", "type", "path", "cell", "line_start")},
            "href": entity.path and code_href(self._root / entity.path, entity.line_start, entity.cell),
            "signature_html": markup.highlighted(entity.signature or "", language).strip(),
            "docstring": entity.docstring,
            "source_html": markup.highlighted(shown, language).rstrip(),
            "source_is_cut": len(shown) < len(source.rstrip("\n")),
            "holders": chips(graph, holders),
            "members": chips(graph, members),
            "member_count": len(members),
        }

    def count_as_read(self, entity: Entity) -> None:
        """Once a visit, since use keeps an entity's notes from being forgotten."""
        if entity.type != "data":
            self._queries.memory.use.record([entity.id])
        read_notes(self._queries.memory, entity, MOST_NOTES, 0)

    def notes(self, id: str) -> dict[str, Any]:
        """The latest notes on an entity, live and archived, with their counts."""
        has_notes = id in self._queries.memory.view().by_entity
        shown: dict[str, Any] = {}
        for name, archived in (("live", False), ("archived", True)):
            within = self._notes.search(entity=id, archived=archived) if has_notes else []
            own = [
                {field: getattr(note, field) for field in _NOTE_FIELDS}
                for note in within
                if note.entity_id == id
            ]
            shown[name] = {"count": len(own), "latest": own[:MOST_NOTES]}
        return shown

    def sites(self, relations: list[Relation]) -> dict[str, Any]:
        """Each place where one of the relations stands in the code, with that line."""
        places = [(ids.path_of(each.from_id), *site) for each in relations for site in each.sites]
        files = {path: self._queries.lines(path) for path in {place[0] for place in places[:MOST_SITES]}}
        rows = [
            {
                "place": f"{path} · cell {cell}:{line}" if cell else f"{path}:{line}",
                "href": code_href(self._root / path, line, cell),
                "code": "".join(files[path].get(cell, [])[line - 1 : line]).strip()[:MOST_SITE_CHARACTERS],
            }
            for path, cell, line in places[:MOST_SITES]
        ]
        return {"rows": rows, "count": len(places)}
