import re
from itertools import combinations

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from atlas_memory.export import overview as limits
from atlas_memory.export.overview import Framing, overview, package_of
from atlas_memory.export.picture import WIDTH, map_svg
from tests.support.graphs import graph_of, graphs

GRAPH = graph_of(
    "app/views.py::show calls db/core.py::query",
    "app/views.py::edit calls db/core.py::query",
    "app/views.py::edit calls app/views.py::show",
    "app/forms.py::save calls db/core.py::query",
    "db/pool.py imports db/core.py",
    "db/core.py imports os",
    "run.py imports app/views.py",
)


def test_folding_merges_relations_and_drops_those_within_a_spot():
    assert sorted(overview(GRAPH, Framing("packages")).links) == [("(top level)", "app/"), ("app/", "db/")]
    assert set(overview(GRAPH, Framing("files")).spots) == {
        "app/views.py",
        "app/forms.py",
        "db/core.py",
        "db/pool.py",
        "run.py",
    }


def test_code_that_is_used_and_does_much_outranks_the_helper_that_all_calls_end_in():
    users = (f"views.py::v{n} calls app.py::run" for n in range(4))
    steps = [f"app.py::run calls app.py::step{n}" for n in range(3)]
    ends = (f"app.py::step{n} calls app.py::helper" for n in range(3))
    tests = (f"tests/t.py::t{n} calls app.py::helper" for n in range(30))
    view = overview(graph_of(*users, *steps, *ends, *tests))
    assert view.most_central[0] == "app.py::run"
    assert max(view.spots, key=lambda key: view.spots[key].circle.radius) == "app.py::run"


def test_islands_have_short_names_and_open_into_what_they_hold():
    graph = graph_of(*(f"src/p/{a}/{n}.py imports src/p/c/z.py" for a in "ab" for n in "xy"))
    assert [island.label for island in overview(graph).islands.values()] == ["a/", "b/", "c/"]
    assert set(overview(graph, Framing("files", within="src/p/a/")).spots) == {"src/p/a/x.py", "src/p/a/y.py"}


def test_an_island_has_one_colour_in_every_fold():
    graph = graph_of(*(f"{name}/m.py::f calls db/m.py::g" for name in ("app", "cli", "web")))
    views = [overview(graph, Framing(fold)) for fold in ("entities", "files", "packages")]
    assert len({(view.islands["app/"].colour, view.islands["db/"].colour) for view in views}) == 1


def test_the_tour_is_left_out():
    graph = graph_of(
        "dirt-tour/a.py imports m.py", "sub/dirt-tour/a.py imports m.py", "dirt-tour/a.py reads x.csv"
    )
    assert list(overview(graph).spots) == ["m.py"]


def test_data_flows_from_what_is_read_to_what_is_written():
    view = overview(graph_of("m.py::f reads in.csv", "m.py::f writes out.csv"), Framing("files"))
    assert view.flows == [("in.csv", "m.py"), ("m.py", "out.csv")]
    assert view.spots["in.csv"].island == "data files"


def test_a_package_stands_for_its_most_used_file():
    assert overview(GRAPH, Framing("packages")).spots["db/"].entity == "db/core.py"


def test_a_file_is_not_used_by_what_it_defines():
    members = (f"p/big.py::f{n} depends_on p/big.py" for n in range(3))
    assert overview(graph_of(*members, "p/big.py imports p/used.py"), Framing("packages")).most_central == [
        "p/used.py"
    ]


def test_spots_with_no_link_are_in_no_community():
    view = overview(GRAPH, Framing("entities", "community"))
    assert view.spots["app/forms.py"].island == "other"


@pytest.mark.parametrize(("room", "fold"), [(9, "entities"), (8, "files"), (4, "packages")])
def test_the_first_fold_is_the_finest_that_fits(monkeypatch, room, fold):
    monkeypatch.setattr(limits, "MOST_SPOTS_AT_FIRST", room)
    assert overview(GRAPH).fold == fold


def test_a_folder_that_holds_most_of_the_code_gives_way_to_its_parts():
    packages = package_of(["src/p/a/x.py", "src/p/a/y.py", "src/p/b/z.py", "src/p/top.py", "tests/unit/t.py"])
    assert list(packages.values()) == ["src/p/a/", "src/p/a/", "src/p/b/", "src/p/top.py", "tests/"]


def test_communities_follow_the_calls_and_not_the_folders():
    rings = [f"{a}.py::{ring} calls {b}.py::{ring}" for ring in "fg" for a, b in ("ab", "bc", "ca")]
    spots = overview(graph_of(*rings), Framing("entities", "community")).spots
    colours = [{spots[f"{file}.py::{ring}"].island for file in "abc"} for ring in "fg"]
    assert [len(ring) for ring in colours] == [1, 1]
    assert colours[0] != colours[1]


def test_the_smallest_groups_share_an_island_and_the_largest_differ_in_colour():
    islands = overview(graph_of(*(f"p{n}/m.py imports p0/m.py" for n in range(40)))).islands
    assert list(islands)[limits.MOST_ISLANDS :] == ["other"]
    assert {island.colour for island in list(islands.values())[: len(limits.PALETTE)]} == set(limits.PALETTE)


def test_the_caption_says_when_links_are_left_out(monkeypatch):
    monkeypatch.setattr(limits, "MOST_LINKS", 1)
    assert (
        overview(GRAPH, Framing("files")).caption
        == "5 files sized by how central they are, the strongest 1 of 4 links"
    )


@pytest.mark.parametrize("grouping", ["package", "community"])
def test_an_empty_graph_gives_an_empty_map(grouping):
    assert overview(graph_of(), Framing(None, grouping)).spots == {}


@given(graphs, st.sampled_from(["entities", "files", "packages"]), st.sampled_from(["package", "community"]))
def test_every_entity_has_a_spot_and_no_spots_overlap(graph, fold, grouping):
    view = overview(graph, Framing(fold, grouping))
    assert {view.spot_of[node] for node in graph} == set(view.spots)
    assert all(view.spot_of[spot.entity] == key for key, spot in view.spots.items())
    assert_apart(view)


@given(graphs, st.sampled_from(["a.py::new", "p/a.py::new", "new/a.py::f"]))
def test_an_edit_moves_and_recolours_nothing_that_stays_on_its_island(graph, added):
    before = overview(graph)
    after = overview(nx.compose(graph, graph_of(f"{added} calls a.py::f0")), earlier=before)
    stayed = [key for key, spot in before.spots.items() if after.spots[key].island == spot.island]
    if 2 * len(stayed) >= len(after.spots):
        assert all(after.spots[key].circle == before.spots[key].circle for key in stayed)
    for name in before.islands.keys() & after.islands.keys():
        assert after.islands[name].colour == before.islands[name].colour
    assert_apart(after)


def assert_apart(view):
    for one, other in combinations((spot.circle for spot in view.spots.values()), 2):
        assert abs(one.centre - other.centre) >= one.radius + other.radius


def test_a_long_label_at_the_edge_stays_within_the_picture():
    graph = graph_of(*(f"{name}/{name * 30}.py imports a/{'a' * 30}.py" for name in "bc"))
    middles = re.findall(r'<text x="(\d+)"', map_svg(overview(graph)))
    assert len(middles) >= 3
    assert all(90 < int(middle) < WIDTH - 90 for middle in middles)
