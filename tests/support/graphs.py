"""Small code graphs, written out or drawn at random."""

from hypothesis import strategies as st

from atlas_memory.model import Entity, Relation
from atlas_memory.queries.graph import build_graph, user_count

RELATION_TYPES = ["calls", "imports", "extends", "implements", "depends_on"]
CONFIDENCES = ["resolved", "inferred", "observed"]


def entity(id, **fields):
    path, _, dotted = id.partition("::")
    if path.endswith(".csv"):
        return Entity(id, id, id, "data", **fields)
    if not path.endswith(".py"):
        return Entity(id, id, None, "module", **fields)
    name = dotted.rpartition(".")[2] or path.rpartition("/")[2]
    return Entity(id, name, path, "function" if dotted else "file", **fields)


def graph_of(*relations):
    """Each relation reads `FROM TYPE TO [CONFIDENCE]`. Every file that the ids name is in the graph too."""
    rows = [[*relation.split(), "resolved"][:4] for relation in relations]
    ids = dict.fromkeys(
        id for row in rows for end in (row[0], row[2]) for id in (end, end.partition("::")[0])
    )
    return build_graph(
        map(entity, ids), [(source, target, kind, sure, 1) for source, kind, target, sure in rows]
    )


class InMemory:
    """A graph that answers as `Neighbours` does for an index."""

    def __init__(self, graph):
        self.graph = graph
        self.all_ids = list(graph)

    def __contains__(self, id):
        return id in self.graph

    def entity(self, id):
        return Entity(**self.graph.nodes[id])

    def relations(self, id, side):
        edges = (self.graph.in_edges if side == "in" else self.graph.out_edges)(id, data=True)
        return [
            (a if side == "in" else b, Relation.at(a, b, edge["type"], edge["confidence"], [(None, 1)]))
            for a, b, edge in edges
        ]

    def user_count(self, id):
        return user_count(self.graph, id)


def neighbours_of(*relations):
    return InMemory(graph_of(*relations))


_ids = st.builds(
    "{}{}.py::f{}".format,
    st.sampled_from(["", "p/", "p/q/", "r/", "s/", "t/"]),
    st.sampled_from("ab"),
    st.integers(0, 4),
)
_relations = st.tuples(
    st.just("a.py::f0") | _ids, st.sampled_from(RELATION_TYPES), _ids, st.sampled_from(CONFIDENCES)
)
# "a.py::f0" is always there, and is often a hub.
graphs = st.lists(_relations.map(" ".join), min_size=15, max_size=80).map(
    lambda relations: graph_of("b.py::f0 calls a.py::f0", *relations)
)
