import json
from pathlib import Path
from xml.etree import ElementTree

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from atlas_memory.errors import SettingsError, StorageError
from atlas_memory.export import export_graph
from atlas_memory.queries.graph import build_graph
from tests.support.graphs import entity, graph_of

GRAPH = graph_of(
    "a.py::f calls b.py::g inferred", "a.py::f implements b.py::g", "b.py::g calls b.py::g", "a.py imports os"
)


def relations(graph):
    return sorted(
        (source, target, sorted(fields.items())) for source, target, fields in graph.edges(data=True)
    )


def test_networkx_reads_graphml_back(tmp_path):
    export_graph(GRAPH, tmp_path / "code.graphml")
    read = nx.read_graphml(tmp_path / "code.graphml")
    assert relations(read) == relations(GRAPH)
    assert read.nodes["a.py::f"] == {
        "id": "a.py::f",
        "name": "f",
        "label": "f",
        "path": "a.py",
        "type": "function",
    }
    assert read.graph["atlas_format"] == 1


def test_every_graphml_edge_has_an_id_of_its_own(tmp_path):
    export_graph(GRAPH, tmp_path / "code.graphml")
    edges = ElementTree.parse(tmp_path / "code.graphml").findall(".//{*}edge")
    assert len({edge.get("id") for edge in edges}) == GRAPH.size()


def test_networkx_reads_json_back(tmp_path):
    export_graph(GRAPH, tmp_path / "code.JSON")
    read = nx.node_link_graph(json.loads((tmp_path / "code.JSON").read_text()))
    assert relations(read) == relations(GRAPH)
    assert {node: {"id": node, **fields} for node, fields in read.nodes(data=True)} == dict(
        GRAPH.nodes(data=True)
    )
    assert read.graph == {"atlas_format": 1}


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("graph-1.graphml", nx.read_graphml),
        ("graph-1.json", lambda path: nx.node_link_graph(json.loads(path.read_text()))),
    ],
)
def test_an_export_still_reads_like_the_sample_of_version_1(tmp_path, name, read):
    export_graph(GRAPH, tmp_path / name)
    assert nx.utils.graphs_equal(read(tmp_path / name), read(Path(__file__).parents[2] / "formats" / name))


@given(text=st.text(st.characters() | st.sampled_from("\x00\x0c\ud800<&]>"), min_size=1))
def test_any_docstring_gives_files_that_can_be_read(tmp_path_factory, text):
    folder = tmp_path_factory.mktemp("export")
    graph = build_graph([entity("a.py", docstring=f"</script>{text}")], [])
    for name in ("g.graphml", "g.json", "g.html"):
        export_graph(graph, folder / name)
    assert list(nx.read_graphml(folder / "g.graphml")) == ["a.py"]
    assert json.loads((folder / "g.json").read_text())["nodes"][0]["docstring"].startswith("</script>")
    assert (folder / "g.html").read_text(encoding="utf-8").count("</script>") == 2  # the page's own


def test_a_named_format_outranks_the_suffix(tmp_path):
    export_graph(GRAPH, tmp_path / "code.html", "json")
    assert json.loads((tmp_path / "code.html").read_text())["directed"]


def test_an_unknown_suffix_lists_the_formats_and_writes_nothing(tmp_path):
    with pytest.raises(SettingsError, match=r"'code.png'.*graphml, json, html"):
        export_graph(GRAPH, tmp_path / "code.png")
    assert list(tmp_path.iterdir()) == []


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(StorageError, match=r"absent.*No such file"):
        export_graph(GRAPH, tmp_path / "absent" / "code.json")
