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
    read = nx.node_link_graph(json.loads((tmp_path / "code.JSON").read_text()), edges="edges")
    assert relations(read) == relations(GRAPH)
    assert {node: {"id": node, **fields} for node, fields in read.nodes(data=True)} == dict(
        GRAPH.nodes(data=True)
    )
    assert read.graph == {"atlas_format": 1}


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("graph-1.graphml", nx.read_graphml),
        ("graph-1.json", lambda path: nx.node_link_graph(json.loads(path.read_text()), edges="edges")),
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


@pytest.mark.parametrize("name", ["g.json", "g.graphml", "g.html"])
@pytest.mark.parametrize(
    "foreign",
    [
        b"import torch\n",
        b'{"accuracy": 0.9, "atlas_format": 1}',
        b"<!doctype html><title>Atlas</title>My talk",
        b'<?xml version="1.0"?><graphml><graph><node id="mine"/></graph></graphml>',
        b"\xff\0atlas_format",
    ],
)
def test_a_foreign_file_is_replaced_only_by_force(tmp_path, name, foreign):
    (file := tmp_path / name).write_bytes(foreign)
    with pytest.raises(SettingsError, match=r"is not an export.*--force"):
        export_graph(GRAPH, file)
    assert file.read_bytes() == foreign
    export_graph(GRAPH, file, force=True)
    assert b"a.py::f" in file.read_bytes()


@pytest.mark.parametrize("name", ["g.json", "g.graphml", "g.html"])
def test_an_empty_file_or_an_earlier_export_is_replaced_but_not_by_an_empty_graph(tmp_path, name):
    (file := tmp_path / name).touch()
    for graph in (graph_of(), graph_of(), GRAPH, graph_of("c.py imports os")):
        export_graph(graph, file)
    with pytest.raises(SettingsError, match="this one is empty"):
        export_graph(graph_of(), file)
    assert b"c.py" in file.read_bytes()


@pytest.mark.parametrize("name", ["graph-1.json", "graph-1.graphml"])
def test_an_export_of_version_1_is_replaced_and_one_of_a_later_version_is_not(tmp_path, name):
    sample = (Path(__file__).parents[2] / "formats" / name).read_bytes()
    (file := tmp_path / name).write_bytes(sample)
    export_graph(graph_of("c.py imports os"), file)
    assert b"c.py" in file.read_bytes()
    file.write_bytes(sample.replace(b'format": 1', b'format": 2').replace(b'"d0">1<', b'"d0">2<'))
    with pytest.raises(SettingsError, match="has format 2"):
        export_graph(GRAPH, file)


def test_an_export_that_was_saved_again_with_results_is_kept(tmp_path):
    export_graph(GRAPH, tmp_path / "g.graphml")
    ranked = nx.read_graphml(tmp_path / "g.graphml")
    nx.set_node_attributes(ranked, 0.5, "rank")
    nx.write_graphml(ranked, tmp_path / "g.graphml")
    (tmp_path / "g.json").write_text(json.dumps(nx.node_link_data(ranked, edges="edges"), indent=2))
    for name in ("g.graphml", "g.json"):
        with pytest.raises(SettingsError, match=r"did not write \(.*rank"):
            export_graph(GRAPH, tmp_path / name)


def test_a_replaced_file_keeps_its_mode_and_a_link_stays_a_link(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "g.json").symlink_to("real")
    export_graph(GRAPH, tmp_path / "g.json")
    assert json.loads((tmp_path / "real").read_text())["nodes"]
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600
