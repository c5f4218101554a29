"""Links between languages reach every front: relations, scripts, graphs and impact."""

import pytest

BINDING = """
#include <pybind11/pybind11.h>
double step(double x) { return x / 2; }
PYBIND11_MODULE(_core, m) { m.def("step", &step); }
"""
STEP, SOLVE = "src/core.cpp::step", "lab/solve.py::solve"


@pytest.fixture
def mixed(lab, write):
    write(
        {
            "src/core.cpp": BINDING,
            "lab/solve.py": "from . import _core\ndef solve(x):\n _core.step(x)\n _core.step(x)\n",
            "conf/run.yaml": "solver:\n  _target_: lab.solve.solve\n",
        }
    )
    return lab


def test_a_call_into_native_code_is_an_ordinary_call(mixed):
    [call] = mixed.relations(STEP, direction="in", relation_type="calls")
    assert (call.from_id, call.lines) == (SOLVE, (3, 4))
    script = f"return Array.from({{length: 99}}, () => mem.relations('{STEP}', 'in')[0].lines.join())"
    assert set(mixed.exec_code(script)["result"]) == {"3,4"}


def test_graphs_and_impact_cross_every_language(mixed):
    for graph in (mixed.graph(), mixed.graph(SOLVE)):
        assert "calls" in graph[SOLVE][STEP]
        assert any(id.startswith("conf/run.yaml::solver") for id in graph.pred[SOLVE])
    assert {SOLVE, "conf/run.yaml"} <= {each.id for each in mixed.impact(STEP).reached}
    assert SOLVE not in [each.id for each in mixed.unused()]


def test_a_hydra_script_writes_from_the_projects_folder_and_its_learning_rate_is_found(lab, write):
    main = (
        "@hydra.main(config_path='../conf', config_name='run')\ndef main(cfg):\n    open('out/a.txt', 'w')\n"
    )
    write({"lab/run.py": f"import hydra\n{main}", "conf/run.yaml": "optimizer:\n  lr: 0.1\n"})
    assert lab.search("where is the learning rate set?")[0].id == "conf/run.yaml::optimizer.lr"
    assert lab.impact("conf/run.yaml::optimizer.lr").results == ["out/a.txt"]
