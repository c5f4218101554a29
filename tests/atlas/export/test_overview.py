import math
import re
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from atlas_memory.export import overview as limits
from atlas_memory.export.overview import overview, package_of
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
    assert sorted(overview(GRAPH, "packages").links) == [("(top level)", "app/"), ("app/", "db/")]
    assert set(overview(GRAPH, "files").spots) == {
        "app/views.py",
        "app/forms.py",
        "db/core.py",
        "db/pool.py",
        "run.py",
    }


def test_the_most_used_spot_comes_first_and_is_the_largest():
    view = overview(GRAPH, "entities")
    assert view.most_central[0] == "db/core.py::query"
    assert max(view.spots, key=lambda key: view.spots[key].radius) == "db/core.py::query"


def test_a_package_stands_for_its_most_used_file():
    assert overview(GRAPH, "packages").spots["db/"].entity == "db/core.py"


def test_a_file_is_not_used_by_what_it_defines():
    members = (f"p/big.py::f{n} depends_on p/big.py" for n in range(3))
    assert overview(graph_of(*members, "p/big.py imports p/used.py"), "packages").most_central == [
        "p/used.py"
    ]


def test_spots_with_no_link_are_in_no_community():
    view = overview(GRAPH, "entities", "community")
    assert view.spots["app/forms.py"].colour == view.legend["other"] == limits.OTHER_COLOUR


@pytest.mark.parametrize(("room", "fold"), [(9, "entities"), (8, "files"), (4, "packages")])
def test_the_first_fold_is_the_finest_that_fits(monkeypatch, room, fold):
    monkeypatch.setattr(limits, "MOST_SPOTS_AT_FIRST", room)
    assert overview(GRAPH).fold == fold


def test_a_folder_that_holds_most_of_the_code_gives_way_to_its_parts():
    packages = package_of(["src/p/a/x.py", "src/p/a/y.py", "src/p/b/z.py", "src/p/top.py", "tests/unit/t.py"])
    assert list(packages.values()) == ["src/p/a/", "src/p/a/", "src/p/b/", "src/p/top.py", "tests/"]


def test_communities_follow_the_calls_and_not_the_folders():
    rings = [f"{a}.py::{ring} calls {b}.py::{ring}" for ring in "fg" for a, b in ("ab", "bc", "ca")]
    spots = overview(graph_of(*rings), "entities", "community").spots
    colours = [{spots[f"{file}.py::{ring}"].colour for file in "abc"} for ring in "fg"]
    assert [len(ring) for ring in colours] == [1, 1]
    assert colours[0] != colours[1]


def test_groups_past_the_palette_share_one_colour():
    view = overview(graph_of(*(f"p{n}/m.py imports p0/m.py" for n in range(40))))
    assert list(view.legend)[-1] == "other"
    assert len(set(view.legend.values())) == len(view.legend) == len(limits.PALETTE) + 1


def test_the_caption_says_when_links_are_left_out(monkeypatch):
    monkeypatch.setattr(limits, "MOST_LINKS", 1)
    assert overview(GRAPH, "files").caption == "5 files sized by PageRank, the strongest 1 of 4 links"


@pytest.mark.parametrize("grouping", ["package", "community"])
def test_an_empty_graph_gives_an_empty_map(grouping):
    assert overview(graph_of(), None, grouping).spots == {}


@given(graphs, st.sampled_from(["entities", "files", "packages"]), st.sampled_from(["package", "community"]))
def test_every_entity_has_a_spot_and_no_spots_overlap(graph, fold, grouping):
    view = overview(graph, fold, grouping)
    assert {view.spot_of[node] for node in graph} == set(view.spots)
    assert all(view.spot_of[spot.entity] == key for key, spot in view.spots.items())
    for one, other in combinations(view.spots.values(), 2):
        assert math.dist((one.x, one.y), (other.x, other.y)) >= one.radius + other.radius


def test_a_long_label_at_the_edge_stays_within_the_picture():
    graph = graph_of(*(f"{name}/{name * 30}.py imports a/{'a' * 30}.py" for name in "bc"))
    middles = re.findall(r'<text x="(\d+)"', map_svg(overview(graph), clickable=False))
    assert len(middles) == 3
    assert all(100 < int(middle) < WIDTH - 100 for middle in middles)
