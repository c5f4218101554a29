from dataclasses import asdict

from atlas_memory.queries.graph import build_graph
from tests.support.graphs import entity

A, B = entity("m.py::a", signature="def a()", docstring="First.", line_start=1, line_end=2), entity("m.py::b")


def test_a_node_has_the_fields_of_its_entity():
    fields = asdict(A)
    del fields["source"], fields["gone"], fields["notes"]
    assert dict(build_graph([A], []).nodes(data=True)) == {A.id: fields}


def test_relations_of_different_types_are_parallel_edges_keyed_by_type():
    graph = build_graph(
        [A, B], [(A.id, B.id, "calls", "inferred", 2), (A.id, B.id, "extends", "resolved", 1)]
    )
    assert dict(graph[A.id][B.id]) == {
        "calls": {"type": "calls", "confidence": "inferred", "line": 2},
        "extends": {"type": "extends", "confidence": "resolved", "line": 1},
    }


def test_a_relation_to_an_absent_entity_makes_no_bare_node():
    graph = build_graph([A], [(A.id, B.id, "calls", "observed", 2), (B.id, A.id, "calls", "observed", 5)])
    assert (list(graph), graph.size()) == ([A.id], 0)


def test_of_two_relations_alike_the_later_one_counts():
    graph = build_graph([A, B], [(A.id, B.id, "calls", "inferred", 2), (A.id, B.id, "calls", "observed", 2)])
    assert list(graph.edges(data="confidence")) == [(A.id, B.id, "observed")]
