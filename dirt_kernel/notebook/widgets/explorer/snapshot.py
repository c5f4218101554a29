"""The graph at one moment, with its maps. Explorers share it, so that a second one costs next to nothing."""

from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary, proxy

from atlas_memory.atlas import Atlas
from atlas_memory.export.overview import Framing, Overview, overview
from atlas_memory.export.ranking import is_tour
from atlas_memory.languages import is_notebook
from atlas_memory.model import EntityType
from atlas_memory.queries.graph import CodeGraph
from atlas_memory.queries.neighbours import Neighbours

if TYPE_CHECKING:
    from atlas_memory.queries.impact import Impact

_KINDS_OF_CODE: tuple[EntityType, ...] = ("file", "class", "function")


class Snapshot:
    """The focus view reads `neighbours`. Only a map or an export waits for the whole `graph`."""

    def __init__(self, atlas: Atlas, generation: object, earlier: "Snapshot | None") -> None:
        self.generation = generation
        self.neighbours = Neighbours(atlas._queries)
        self._atlas: Atlas = proxy(atlas)
        self._overviews: dict[Framing, Overview] = {}
        self._earlier: dict[Framing, Overview] = earlier._earlier | earlier._overviews if earlier else {}
        self._impacts: dict[str | None, Impact] = {}
        index = atlas._queries.index
        # A project with no code still holds the notebook that asks.
        self.has_code = any(
            not is_tour(each.id) and not (type == "file" and is_notebook(each.id))
            for type in _KINDS_OF_CODE
            for each in index.entities(type)
        )

    @cached_property
    def graph(self) -> CodeGraph:
        return self._atlas.graph()

    def overview(self, framing: Framing) -> Overview:
        if framing not in self._overviews:
            made = overview(self.graph, framing, self._earlier.get(framing))
            self._overviews[framing] = self._overviews[framing._replace(fold=made.fold)] = made
        return self._overviews[framing]

    def impact(self, entity: str | None) -> "Impact":
        """Of a change to the entity, or of the uncommitted changes, which a commit alters unseen."""
        if entity is None:
            return self._atlas.impact()
        if entity not in self._impacts:
            self._impacts[entity] = self._atlas.impact(entity)
        return self._impacts[entity]


_latest: WeakKeyDictionary[Atlas, Snapshot] = WeakKeyDictionary()


def current_snapshot(atlas: Atlas) -> Snapshot:
    """The same object until the graph changes."""
    generation, known = atlas.generation, _latest.get(atlas)
    if known is None or known.generation != generation:
        _latest[atlas] = Snapshot(atlas, generation, known)
    return _latest[atlas]
