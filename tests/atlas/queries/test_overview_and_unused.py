import json

import pytest

from atlas_memory.cli import main

ALIVE = {
    "exported": {"p/__init__.py": "from p.a import A\n", "p/a.py": "class A:\n    def method(self): ...\n"},
    "listed": {"a.py": "__all__ = ['f']\ndef f(): ...\n"},
    "registered": {"a.py": "import click\n@click.command()\ndef f(): ...\n"},
    "in a table": {"a.py": "def f(): ...\nTABLE = {'x': f}\n"},
    "by its name": {"a.py": "class A:\n    def f(self): ...\ngetattr(A(), 'f')\n"},
    "by a computed name": {"a.py": "def f(): ...\n", "b.py": "import a\ngetattr(a, input())\n"},
    "by a prefix": {"a.py": "class A:\n    def do_f(self): ...\ngetattr(A(), 'do_' + input())\n"},
    "a hook": {
        "a.py": "import x\nclass A(x.Base):\n    def on_start(self): ...\n    def __len__(self): ...\nA()"
    },
    "an override": {"a.py": "class A:\n def f(s): ...\nclass B(A):\n def f(s): ...\nA().f()\nB()\n"},
    "tested": {
        "a.py": "def f(): ...\n",
        "test_a.py": "from a import f\ndef test(): f()\ndef helper(): ...\n",
    },
}


def test_the_overview_tells_what_the_project_is(lab, write):
    write({"dirt-tour/tour.py": "from lab import fit\ndef tour():\n    fit(1)\ntour()\n"})
    overview = lab.overview()
    assert overview.about.endswith("Fits decay curves to counts.")
    assert overview.sections["entry_points"] == {"train.py": "script"}
    assert next(iter(overview.sections["central"])) == "lab/model.py::Model"
    assert "tests/" in overview.sections["parts"]
    assert "tour" not in overview
    assert "test_fit" not in overview


def test_a_script_inside_a_package_needs_no_guard(lab, write):
    body = "from lab import fit\nfit(1)\n"
    write({"lab/sweep.py": f"args = parser.parse_args()\n{body}", "lab/plugin.py": body})
    assert set(lab.overview().sections["entry_points"]) == {"train.py", "lab/sweep.py"}


def test_the_overview_of_a_large_project_is_short(write, open_atlas, capsys):
    name, text = "p" * 150, f'def f():\n    """{"长" * 300}"""\nf()\n'
    write({f"{name}{n}/{name}.py": text for n in range(40)})
    atlas = open_atlas()
    for number in range(12):
        atlas.observe(".", f"{number} " + "长" * 500)
    main(["overview", "--json"])
    assert max(len(atlas.overview()), len(capsys.readouterr().out)) < 8000


def test_unused_follows_dead_code_to_what_only_it_calls(lab, capsys):
    main(["unused", "--json"])
    assert [row["id"] for row in json.loads(capsys.readouterr().out)] == [
        "lab/model.py::Model._never",
        "lab/model.py::_only_for_never",
    ]
    assert not lab.unused(path="lab/fit.py")


def test_a_comment_a_cycle_or_a_plain_decorator_keeps_nothing_alive(write, open_atlas):
    cycle = "from functools import cache\n# see a.f\n@cache\ndef f(): g()\ndef g(): f()\n"
    net = "from torch import nn\nclass Net(nn.Module):\n def forward(s): ...\n def old(s): ...\nNet()\n"
    write({"a.py": cycle + net})
    assert [each.name for each in open_atlas().unused()] == ["f", "g", "old"]


@pytest.mark.parametrize("files", ALIVE.values(), ids=ALIVE)
def test_what_runs_without_a_call_is_not_unused(files, write, open_atlas):
    write(files)
    assert open_atlas().unused() == []
