"""What a change reaches, and the tests to run for it."""

import json
import os
import subprocess
import sys

import pytest

from atlas_memory import AtlasError
from atlas_memory.cli import main
from tests.support.atlases import commit_all, git, notebook, replace

FIT, DRAW = "tests/test_fit.py::test_fit", "tests/test_fit.py::TestDraw.test_empty"


def test_a_change_reaches_its_callers_by_a_path_and_only_their_tests(lab, write):
    write({"run.ipynb": notebook("from lab import fit", "fit([2])"), "other.ipynb": notebook("import lab")})
    lab.observe("Model", "Check the units.")
    lab.observe("decay", "Per second.")
    impact = lab.impact("decay")
    assert {each.id: each.path for each in impact.reached}["train.py::main"] == (
        "lab/model.py::decay",
        "lab/model.py::Model.__call__",
        "lab/fit.py::fit",
        "train.py::main",
    )
    assert (impact.tests, impact.notebooks) == ([FIT], ["run.ipynb"])
    assert [note.content for note in impact.notes] == ["Per second."]
    assert lab.impact("RATE").tests == [FIT]


def test_the_default_is_what_is_not_committed(lab, project, write):
    commit_all(project)
    assert "Nothing has changed" in str(lab.impact())
    replace(project / "lab/plot.py", "len(values)", "len(values) + 0")
    replace(project / "lab/model.py", "RATE = ", "# Measured.\nimport os\n\nRATE = ")
    write({"new.py": "def fresh(): ..."})
    impact = lab.impact()
    assert {"lab/plot.py::draw", "new.py::fresh", "lab/model.py"} <= set(impact.changed)
    assert "lab/model.py::decay" not in impact.changed
    assert impact.tests == [DRAW]


def test_a_range_of_commits_and_a_removed_function(lab, project):
    commit_all(project)
    git(project, "switch", "-c", "work")
    replace(project / "lab/model.py", "def decay", "def fade")
    commit_all(project)
    for target in ("HEAD~1", "main..work", "main...", "HEAD^..HEAD"):
        impact = lab.impact(target)
        assert (impact.removed, impact.tests) == (["lab/model.py::decay"], [FIT])
    for target in ("HEAD~9", "a..b", "--output=x..y"):
        with pytest.raises(AtlasError, match="neither an entity nor a range"):
            lab.impact(target)


def test_without_git_the_message_says_so(lab):
    with pytest.raises(AtlasError, match="not a git repository"):
        lab.impact()


def test_code_that_runs_on_import_reaches_every_importer(lab, write):
    write({"lab/plot.py": "def style(): ...\nSTYLE = style()\ndef draw(values): return 0\n"})
    assert sorted(lab.impact("style").tests) == [DRAW, FIT]
    assert lab.impact("style").pytest == ["tests/test_fit.py"]
    assert lab.impact("main").tests == []


def test_pytest_takes_the_arguments_and_finds_inherited_tests(lab, project, write, capsys):
    shared = "from lab.plot import draw\nclass Shared:\n    def test_one(self):\n        assert draw([1])\n"
    write({"tests/test_shared.py": f"{shared}class TestA(Shared):\n    def test_own(self): ...\n"})
    assert main(["impact", "draw", "--json"]) == 0
    assert sorted(json.loads(capsys.readouterr().out)["tests"]) == [
        DRAW,
        "tests/test_shared.py::Shared.test_one",
    ]
    main(["impact", "draw", "--pytest"])
    command = [sys.executable, "-m", "pytest", "-q", *capsys.readouterr().out.split()]
    environment = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "SYSTEMROOT": os.environ.get("SYSTEMROOT", "")}
    assert "2 passed" in subprocess.run(command, env=environment, capture_output=True, text=True).stdout


def test_a_model_gets_it_in_one_call(ask):
    assert f"Tests to run (1):\n {FIT}" in ask(mode="impact", query="decay, RATE")


def test_results_and_the_notebooks_that_read_them_go_out_of_date(lab, write):
    save = "def save(table):\n    table.to_csv('results/fit.csv')\ndef other():\n    open('log.txt', 'w')\n"
    write({"run.py": f"from lab import fit\n{save}def main():\n    save(fit([1]))\n    other()\n"})
    plot = "import pandas as pd, matplotlib.pyplot as plt\npd.read_csv('../results/fit.csv')"
    write({"notebooks/plot.ipynb": notebook(plot, "plt.savefig(f'../figures/{n}.png')")})
    impact = lab.impact("decay")
    assert (impact.results, impact.notebooks) == (
        ["results/fit.csv", "figures/*.png"],
        ["notebooks/plot.ipynb"],
    )
    assert lab.impact("results/fit.csv").results == ["figures/*.png"]


def test_a_test_that_takes_functions_by_computed_names_is_reached(lab, write):
    write({"tests/test_all.py": "from lab import plot\ndef test_each(name):\n    getattr(plot, name)([])\n"})
    assert "tests/test_all.py::test_each" in lab.impact("draw").tests


def test_of_files_that_are_not_indexed_only_those_that_code_reads_count(lab, project, write):
    write({"run.py": "def load():\n    return open('data/raw.csv')\n"})
    commit_all(project)
    write({"data/raw.csv": "1", "data/other.csv": "2", "results/run.json": "{}"})
    impact = lab.impact()
    assert (impact.changed, impact.reached[0].id) == (["data/raw.csv"], "run.py::load")
