"""The code graph as networkx holds it."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeAlias

from atlas_memory.model import Entity

if TYPE_CHECKING:
    from networkx import MultiDiGraph

CodeGraph: TypeAlias = "MultiDiGraph[str]"
RelationRow = tuple[str, str, str, str, int | None]  # from_id, to_id, type, confidence, line


def build_graph(entities: Iterable[Entity], relations: Iterable[RelationRow]) -> CodeGraph:
    """Nodes are ids with the entity's fields; edges have `type`, `confidence` and `line`.

    An edge's key is its type, so `graph[caller][callee]["calls"]` is one relation. A relation with
    an end that is not among the entities is left out, and of two alike the later one counts.
    """
    from networkx import MultiDiGraph

    graph: CodeGraph = MultiDiGraph()
    graph.add_nodes_from((entity.id, _attributes(entity)) for entity in entities)
    known = set(graph)
    for from_id, to_id, kind, confidence, line in relations:
        if from_id in known and to_id in known:
            graph.add_edge(from_id, to_id, kind, type=kind, confidence=confidence, line=line)
    return graph


def user_count(graph: CodeGraph, node: str) -> int:
    """How many entities use this one. To be defined in it is no use."""
    return sum(len(relations) > ("depends_on" in relations) for relations in graph.pred[node].values())


def _attributes(entity: Entity) -> dict[str, object]:
    return {
        "id": entity.id,
        "name": entity.name,
        "path": entity.path,
        "type": entity.type,
        "signature": entity.signature,
        "docstring": entity.docstring,
        "line_start": entity.line_start,
        "line_end": entity.line_end,
        "cell": entity.cell,
    }
