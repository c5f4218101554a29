"""The graph at one moment, with its maps. Explorers share it, so that a second one costs next to nothing."""

from weakref import WeakKeyDictionary

from atlas_memory.atlas import Atlas
from atlas_memory.export.overview import Fold, Grouping, Overview, overview
from atlas_memory.languages import is_notebook
from atlas_memory.model.kinds import ENTITY_KINDS
from atlas_memory.queries.graph import CodeGraph


class Snapshot:
    def __init__(self, generation: object, graph: CodeGraph) -> None:
        self.generation = generation
        self.graph = graph
        # A project with no code still holds the notebook that asks.
        self.has_code = any(
            ENTITY_KINDS[fields["type"]].is_code or (fields["type"] == "file" and not is_notebook(node))
            for node, fields in graph.nodes(data=True)
        )
        self._overviews: dict[tuple[Fold | None, Grouping], Overview] = {}

    def overview(self, fold: Fold | None, grouping: Grouping) -> Overview:
        if (fold, grouping) not in self._overviews:
            made = overview(self.graph, fold, grouping)
            self._overviews[fold, grouping] = self._overviews[made.fold, grouping] = made
        return self._overviews[fold, grouping]


_latest: WeakKeyDictionary[Atlas, Snapshot] = WeakKeyDictionary()


def current_snapshot(atlas: Atlas) -> Snapshot:
    """The same object until the graph changes."""
    generation = atlas.generation
    if atlas not in _latest or _latest[atlas].generation != generation:
        _latest[atlas] = Snapshot(generation, atlas.graph())
    return _latest[atlas]
