"""Where a user is in the graph and how they look at it. It knows no widget and no thread."""

from dataclasses import replace
from typing import Any, Literal

from atlas_memory.atlas import Atlas
from atlas_memory.errors import AtlasError, EntityLookupError
from atlas_memory.export.overview import Framing, Overview
from atlas_memory.model.kinds import ENTITY_KINDS
from atlas_memory.queries.graph import CodeGraph
from atlas_memory.queries.neighbours import Neighbours
from dirt_kernel.chat.conversation.events import ToolCall
from dirt_kernel.notebook.widgets.explorer import overlays
from dirt_kernel.notebook.widgets.explorer.finding import by_name, looked_up
from dirt_kernel.notebook.widgets.explorer.history import History, Place
from dirt_kernel.notebook.widgets.explorer.reading import Reader, chips
from dirt_kernel.notebook.widgets.explorer.renames import Renames
from dirt_kernel.notebook.widgets.explorer.scene import USUAL_TYPES, Lens, Scene, neighbourhood, paths
from dirt_kernel.notebook.widgets.explorer.snapshot import current_snapshot

Tab = Literal["map", "focus"]

MOST_OFFERS = 8


class Exploration:
    def __init__(self, atlas: Atlas) -> None:
        self._atlas = atlas
        self._snapshot = current_snapshot(atlas)
        self._renames = Renames(atlas._queries.memory.matcher)
        self.reader = Reader(atlas)
        self.history = History()
        self.lens = Lens()
        self.tab: Tab = "map"
        self.framing = Framing()
        self.overlay: overlays.Overlay = "links"
        self.lit: list[str] = []
        self.successors: dict[str, str | None] = {}  # of the visited entities that were renamed or deleted
        self._has_chosen_types = False
        self._calls: list[ToolCall] = []
        self._details: dict[str, Any] | None = None

    @property
    def neighbours(self) -> Neighbours:
        return self._snapshot.neighbours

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
        """Read the graph anew if the code has changed, and say whether it had."""
        before, self._snapshot = self._snapshot, current_snapshot(self._atlas)
        if self._snapshot is before:
            return False
        gone = {id: self._renames.successor(id) for id in self.history.entities if id not in self.neighbours}
        self.history.follow(gone)
        earlier = {old: new and gone.get(new, new) for old, new in self.successors.items()}
        self.successors = {old: new for old, new in (earlier | gone).items() if old not in self.neighbours}
        self._light([node for node in self.lit if node in self.neighbours])
        self._details = None
        if self.selected:
            self._renames.remember(self.neighbours.entity(self.selected))
        else:
            self.tab = "map"
        return True

    def select(self, entity: str, path_to: str | None = None, tab: Tab = "focus") -> None:
        self.follow_edits()
        self.history.visit(Place(self._find(entity), path_to and self._find(path_to)))
        self._arrive()
        self.tab = tab

    def deselect(self) -> None:
        self.history.visit(None)
        self._details = None

    def move(self, steps: int) -> None:
        self.follow_edits()
        self.history.move(steps)
        self._arrive()

    def open(self, tab: Tab) -> None:
        if tab == "focus" and not self.selected:
            self.select(self.overview().most_central[0])
        self.tab = tab

    def adjust(self, **settings: Any) -> None:
        self.lens = replace(self.lens, **settings)
        self._has_chosen_types |= "types" in settings

    def unfold(self, key: str) -> None:
        self.adjust(unfolded={**self.lens.unfolded, key: self.lens.unfolded.get(key, 0) + 1})

    def light_up(self, calls: list[ToolCall]) -> bool:
        """Mark the entities in these calls, and say whether the calls are news."""
        if calls == self._calls:
            return False
        self._calls = calls
        self._light(list(dict.fromkeys(node for call in calls for node in looked_up(self.neighbours, call))))
        return True

    def search(self, query: str) -> list[dict[str, str]]:
        """Names answer half-typed words; Atlas's own search adds what docstrings and notes say."""
        found = by_name(self.neighbours, query, MOST_OFFERS)
        if len(found) < MOST_OFFERS:
            found += [entity.id for entity in self._atlas.search(query, limit=MOST_OFFERS)]
        return self.chips([node for node in dict.fromkeys(found) if node in self.neighbours][:MOST_OFFERS])

    def overview(self) -> Overview:
        if self.framing.within and not self._snapshot.overview(self.framing).spots:  # it has been deleted
            self.framing = Framing(grouping=self.framing.grouping)
        return self._snapshot.overview(self.framing)

    def marks(self) -> dict[str, Any]:
        """What the map shows on top of the overview."""
        view, selected = self.overview(), self.selected
        common = {"selected": view.spots_of([selected]), "lit": view.spots_of(self.lit)}
        if self.overlay == "links":
            return common | overlays.link_marks(view, selected)
        if self.overlay == "data flow":
            return common | overlays.flow_marks(view, selected)
        try:
            impact = self._snapshot.impact(selected)
        except AtlasError as error:  # as outside a git repository
            return common | {"remarks": [f"{error} Click a spot to see what a change to it would reach."]}
        return common | overlays.impact_marks(view, self.neighbours, impact, selected)

    def scene(self) -> Scene:
        """It has no lanes when nothing is selected, or when no path joins the two ends."""
        place = self.history.current
        if place is None:
            return Scene()
        if place.path_to:
            return paths(self.neighbours, place.entity, place.path_to, self.lens) or Scene()
        return neighbourhood(self.neighbours, place.entity, self.lens)

    def details(self) -> dict[str, Any] | None:
        if self.selected and not self._details:
            self._details = self.reader.details(self.neighbours, self.selected)
        return self._details

    def notes(self) -> dict[str, Any] | None:
        return self.reader.notes(self.selected) if self.selected else None

    def chips(self, nodes: list[str]) -> list[dict[str, str]]:
        return chips(self.neighbours, nodes)

    def current_id(self, id: str) -> str:
        """The browser may still know an entity by the id that it had before an edit."""
        return self.successors.get(id) or id

    def _arrive(self) -> None:
        self.adjust(unfolded={})
        self._details = None
        if self.selected:
            entity = self.neighbours.entity(self.selected)
            self._renames.remember(entity)
            self.reader.count_as_read(entity)
            if (
                not self._has_chosen_types
            ):  # `uses` would crowd out a function's calls, and is all a setting has
                extra = () if ENTITY_KINDS[entity.type].is_code else ("uses",)
                self.lens = replace(self.lens, types=USUAL_TYPES + extra)
        else:
            self.tab = "map"

    def _light(self, nodes: list[str]) -> None:
        self.lit = nodes
        self.adjust(lit=frozenset(nodes))

    def _find(self, id_or_name: str) -> str:
        id = self.current_id(id_or_name)
        found = id if id in self.neighbours else self._atlas._queries.subject(id).id
        if found not in self.neighbours:
            raise EntityLookupError(f"{found} is not in the project's code. Search for its present name.")
        return found
