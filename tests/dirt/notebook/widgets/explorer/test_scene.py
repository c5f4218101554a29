from xml.etree import ElementTree

import networkx as nx
from hypothesis import given
from hypothesis import strategies as st

from dirt_kernel.notebook.widgets.explorer.scene import (
    CARDS_PER_UNFOLD,
    MOST_ROWS,
    Card,
    Fold,
    Lens,
    neighbourhood,
    paths,
    visible_graph,
)
from dirt_kernel.notebook.widgets.explorer.static_image import scene_svg
from tests.support.graphs import RELATION_TYPES, InMemory, graphs, neighbours_of

CHAIN = neighbours_of(
    "m.py::a calls m.py::b",
    "m.py::b calls m.py::c inferred",
    "m.py::c calls m.py::d",
    "m.py::c implements m.py::base",
    "m.py::c depends_on m.py",
)
HUB = neighbours_of(
    *(f"app/big/m.py::f{n:02} calls hub.py::hub" for n in range(60)),
    *(f"app/{place}/m.py::g{n} calls hub.py::hub" for place in "wxyz" for n in range(3)),
    "app/big/m.py::guess calls hub.py::hub inferred",
)


def names(scene):
    return [
        [card.id.rpartition("::")[2] for card in lane.cards if isinstance(card, Card)] for lane in scene.lanes
    ]


def folds(scene):
    return {card.where: card for lane in scene.lanes for card in lane.cards if isinstance(card, Fold)}


def test_callers_stand_on_the_left_and_callees_on_the_right():
    scene = neighbourhood(CHAIN, "m.py::c", Lens())
    assert names(scene) == [["b"], ["c"], ["d", "base"]]
    assert [lane.title for lane in scene.lanes] == ["Called by · 1", "", "Uses · 2"]
    ids = scene.entities
    assert (ids[scene.edges[0].source], scene.edges[0].confidence) == ("m.py::b", "inferred")


def test_depth_adds_lanes_as_far_as_there_is_anything():
    assert names(neighbourhood(CHAIN, "m.py::c", Lens(depth=3))) == [["a"], ["b"], ["c"], ["d", "base"]]


def test_only_the_chosen_types_are_followed():
    assert names(neighbourhood(CHAIN, "m.py::c", Lens(types=["depends_on"]))) == [[], ["c"], ["m.py"]]


def test_recursion_shows_on_both_sides_and_ends():
    graph = neighbours_of("m.py::a calls m.py::a", "m.py::a calls m.py::b", "m.py::b calls m.py::a")
    assert names(neighbourhood(graph, "m.py::a", Lens(depth=3))) == [["a", "b"], ["a"], ["a", "b"]]


def test_a_hubs_neighbours_fold_by_where_they_are():
    scene = neighbourhood(HUB, "hub.py::hub", Lens())
    assert {where: fold.count for where, fold in folds(scene).items()} == {
        "in app/big": 54,
        "in app/w": 3,
        "elsewhere": 9,
    }


def test_a_folds_edge_is_no_surer_than_its_least_sure_relation():
    scene = neighbourhood(HUB, "hub.py::hub", Lens())
    sureness = {edge.source: edge.confidence for edge in scene.edges}
    assert [sureness[fold.key] for fold in folds(scene).values()] == ["inferred", "resolved", "resolved"]


def test_data_files_fold_whether_their_paths_are_absolute_or_not():
    graph = neighbours_of(
        *(f"m.py::f reads {start}{n}.csv" for start in ("/data/", "out/") for n in range(10))
    )
    assert sum(fold.count for fold in folds(neighbourhood(graph, "m.py::f", Lens())).values()) == 13


def test_a_fold_opens_a_page_at_a_time():
    key = folds(neighbourhood(HUB, "hub.py::hub", Lens()))["in app/big"].key
    once, twice = (neighbourhood(HUB, "hub.py::hub", Lens(unfolded={key: clicks})) for clicks in (1, 2))
    assert folds(once)["in app/big"].count == 54 - CARDS_PER_UNFOLD
    assert "in app/big" not in folds(twice)


def test_what_the_model_looked_up_comes_out_of_its_fold():
    scene = neighbourhood(HUB, "hub.py::hub", Lens(lit={"app/z/m.py::g2"}))
    assert [card.id for card in scene.lanes[0].cards if getattr(card, "lit", False)] == ["app/z/m.py::g2"]


def test_a_path_is_found_from_either_end():
    assert names(paths(CHAIN, "m.py::a", "m.py::d", Lens())) == [["a"], ["b"], ["c"], ["d"]]
    assert names(paths(CHAIN, "m.py::d", "m.py::a", Lens())) == [["a"], ["b"], ["c"], ["d"]]


def test_equally_short_paths_stand_side_by_side():
    graph = neighbours_of(
        *(f"m.py::{a} calls m.py::{b}" for a, b in ("ab", "ac", "bd", "cd", "ae", "ef", "fd"))
    )
    assert names(paths(graph, "m.py::a", "m.py::d", Lens())) == [["a"], ["b", "c"], ["d"]]


def test_a_path_never_runs_against_an_edge_or_through_a_hidden_type():
    assert paths(CHAIN, "m.py::d", "m.py::base", Lens()) is None
    assert paths(CHAIN, "m.py::a", "m.py::base", Lens(types=["calls"])) is None


def test_the_visible_graph_is_what_has_a_card():
    visible = visible_graph(HUB, neighbourhood(HUB, "hub.py::hub", Lens()))
    assert (len(visible), visible.size()) == (8, 7)


def test_markup_in_a_name_stays_text_in_the_static_image():
    graph = neighbours_of("<script>&.py imports m.py")
    picture = ElementTree.fromstring(scene_svg(neighbourhood(graph, "m.py", Lens())))
    assert "<script>&.py" in [text.text for text in picture.findall("{*}text")]


@given(graphs, st.sets(st.sampled_from(RELATION_TYPES), min_size=1), st.integers(1, 3))
def test_every_neighbour_is_on_a_card_or_counted_in_a_fold(graph, types, depth):
    scene = neighbourhood(InMemory(graph), "a.py::f0", Lens(types, depth))
    lane_of = {card.key: index for index, lane in enumerate(scene.lanes) for card in lane.cards}
    callees = {target for _, target, kind in graph.out_edges("a.py::f0", keys=True) if kind in types}
    nearest = scene.lanes[lane_of["0:a.py::f0"] + 1]

    assert sum(getattr(card, "count", 1) for card in nearest.cards) == len(callees)
    assert all(len(lane.cards) <= MOST_ROWS for lane in scene.lanes)
    assert all(lane_of[edge.target] == lane_of[edge.source] + 1 for edge in scene.edges)
    assert set(visible_graph(InMemory(graph), scene).edges) <= set(graph.edges)


@given(graphs)
def test_each_lane_counts_all_that_lies_at_its_distance(graph):
    calls = nx.DiGraph((a, b) for a, b, kind in graph.edges(keys=True) if kind == "calls")
    lanes = neighbourhood(InMemory(graph), "a.py::f0", Lens(["calls"], 3)).lanes
    middle = [lane.title for lane in lanes].index("")
    counts = [int(lane.title.rpartition(" ")[2]) for lane in reversed(lanes[:middle])]
    expected = [len(nx.descendants_at_distance(calls.reverse(), "a.py::f0", steps)) for steps in (2, 3)]
    assert counts[1:] == [count for count in expected if count]
