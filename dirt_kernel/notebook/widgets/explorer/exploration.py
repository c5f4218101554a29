"""Where a user is in the graph and how they look at it. It knows no widget and no thread."""

from dataclasses import replace
from textwrap import dedent
from typing import Any, Literal

from atlas_memory.atlas import Atlas
from atlas_memory.errors import EntityLookupError
from atlas_memory.export.overview import Fold, Grouping, Overview
from atlas_memory.queries.graph import CodeGraph
from dirt_kernel import markup
from dirt_kernel.chat.conversation.events import ToolCall
from dirt_kernel.notebook.widgets.explorer.finding import by_name, looked_up
from dirt_kernel.notebook.widgets.explorer.history import History, Place
from dirt_kernel.notebook.widgets.explorer.scene import Lens, Scene, neighbourhood, paths
from dirt_kernel.notebook.widgets.explorer.snapshot import current_snapshot

Tab = Literal["map", "focus"]

MOST_OFFERS = 8
MOST_CHIPS = 60
MOST_NOTES = 50
MOST_SOURCE_LINES = 200  # highlighting more would make a click slow
MOST_SOURCE_CHARACTERS = 12_000


class Exploration:
    def __init__(self, atlas: Atlas) -> None:
        self._atlas = atlas
        self._snapshot = current_snapshot(atlas)
        self.history = History()
        self.lens = Lens()
        self.tab: Tab = "map"
        self.fold: Fold | None = None
        self.grouping: Grouping = "package"
        self.lit: list[str] = []
        self._calls: list[ToolCall] = []
        self._details: dict[str, Any] | None = None

    @property
    def graph(self) -> CodeGraph:
        return self._snapshot.graph

    @property
    def is_empty(self) -> bool:
        return not self._snapshot.has_code and not self.selected

    @property
    def selected(self) -> str | None:
        return self.history.current.entity if self.history.current else None

    def follow_edits(self) -> bool:
        """Load the graph again if the code has changed, and say whether it had."""
        before, self._snapshot = self._snapshot, current_snapshot(self._atlas)
        if self._snapshot is before:
            return False
        self._details = None
        self.history.keep(self.graph)
        self._light([node for node in self.lit if node in self.graph])
        if not self.selected:
            self.tab = "map"
        return True

    def select(self, entity: str, path_to: str | None = None, tab: Tab = "focus") -> None:
        self.history.visit(Place(self._find(entity), path_to and self._find(path_to)))
        self._arrive()
        self.tab = tab

    def move(self, steps: int) -> None:
        self.history.move(steps)
        self._arrive()

    def open(self, tab: Tab) -> None:
        if tab == "focus" and not self.selected:
            self.select(self.overview().most_central[0])
        self.tab = tab

    def adjust(self, **settings: Any) -> None:
        self.lens = replace(self.lens, **settings)

    def remap(self, fold: Fold, grouping: Grouping) -> None:
        self.fold, self.grouping = fold, grouping

    def unfold(self, key: str) -> None:
        self.adjust(unfolded={**self.lens.unfolded, key: self.lens.unfolded.get(key, 0) + 1})

    def light_up(self, calls: list[ToolCall]) -> bool:
        """Mark the entities in these calls, and say whether the calls are news."""
        if calls == self._calls:
            return False
        self._calls = calls
        self._light(list(dict.fromkeys(node for call in calls for node in looked_up(self.graph, call))))
        if self.selected in self.lit:
            self._details = None  # the model may have added a note
        return True

    def search(self, query: str) -> list[dict[str, str]]:
        """Names answer half-typed words; Atlas's own search adds what docstrings and notes say."""
        found = by_name(self.graph, query, MOST_OFFERS)
        if len(found) < MOST_OFFERS:
            found += [entity.id for entity in self._atlas.search(query, limit=MOST_OFFERS)]
        return self.chips([node for node in dict.fromkeys(found) if node in self.graph][:MOST_OFFERS])

    def overview(self) -> Overview:
        return self._snapshot.overview(self.fold, self.grouping)

    def scene(self) -> Scene:
        """It has no lanes when nothing is selected, or when no path joins the two ends."""
        place = self.history.current
        if place is None:
            return Scene()
        if place.path_to:
            return paths(self.graph, place.entity, place.path_to, self.lens) or Scene()
        return neighbourhood(self.graph, place.entity, self.lens)

    def source(self, entity: str) -> str | None:
        return self._atlas.entity(entity, include_source=True).source

    def add_note(self, entity: str, content: str) -> None:
        self._atlas.observe(entity, content, source="user")
        self._details = None

    def details(self) -> dict[str, Any] | None:
        """Read once a visit, since reading a note counts as using it."""
        if self.selected and not self._details:
            try:
                self._details = self._read_details(self.selected)
            except EntityLookupError:  # an edit has removed it since the last check
                if not self.follow_edits():
                    raise
                return self.details()
        return self._details

    def chips(self, nodes: list[str]) -> list[dict[str, str]]:
        return [{"id": node, "type": self.graph.nodes[node]["type"]} for node in nodes[:MOST_CHIPS]]

    def _read_details(self, id: str) -> dict[str, Any]:
        """What stands beside the graph. The values whose names end in `_html` come from `markup`."""
        entity = self._atlas.entity(id, include_source=True)
        notes = self._atlas.observations(entity.id, limit=MOST_NOTES)
        source = dedent(entity.source or "")
        shown = source[:MOST_SOURCE_CHARACTERS].split("\n")[:MOST_SOURCE_LINES]
        holders, members = (
            [node for node, relations in side[id].items() if "depends_on" in relations]
            for side in (self.graph.succ, self.graph.pred)
        )
        return {
            **{name: getattr(entity, name) for name in ("id", "type", "path", "cell", "line_start")},
            "signature_html": markup.highlighted(entity.signature or "", "python").strip(),
            "docstring": entity.docstring,
            "source_html": markup.highlighted("\n".join(shown), "python").rstrip(),
            "source_is_cut": len("\n".join(shown)) < len(source),
            "holders": self.chips(holders),
            "members": self.chips(members),
            "member_count": len(members),
            "notes": [
                {name: getattr(note, name) for name in ("content", "source", "created_at", "stale")}
                for note in notes
            ],
            "note_count": len(notes) + notes.more,
        }

    def _arrive(self) -> None:
        self.adjust(unfolded={})
        self._details = None

    def _light(self, nodes: list[str]) -> None:
        self.lit = nodes
        self.adjust(lit=frozenset(nodes))

    def _find(self, id_or_name: str) -> str:
        if id_or_name in self.graph:
            return id_or_name
        found = self._atlas.entity(id_or_name).id
        self.follow_edits()
        if found not in self.graph:
            raise EntityLookupError(f"{found} is no longer in the code. Search for its new name.")
        return found
