import json

from tests.support.atlases import replace

NET = "src/lab/models.py::Net"
README = """
---
title: no heading
---
Run `train.py` first.

# Lab
A small *lab*.
It has two lines.

## 1. Using `lab` v1.2 ##
```bash
# no heading
python -m lab.cli
```
<!--
# nor this: `Net`
-->
### Example
Results
-------
### Example
"""


def sections(atlas, path):
    found = (each for each in atlas.search("", entity_type="section", limit=50) if each.path == path)
    return {
        each.id.partition("::")[2]: (each.name, each.cell, each.line_start, each.line_end) for each in found
    }


def notebook(*cells):
    cells = [{"cell_type": kind, "source": text, "metadata": {}} for kind, text in cells]
    return json.dumps({"nbformat": 4, "metadata": {}, "cells": cells})


def test_markdown_headings_are_sections(lab, uses):
    atlas = lab({"README.md": README})
    assert sections(atlas, "README.md") == {
        "Lab": ("Lab", None, 6, 21),
        "1 Using lab v1_2": ("1. Using lab v1.2", None, 10, 18),
        "Example": ("Example", None, 18, 18),
        "Results": ("Results", None, 19, 21),
        "Results.Example": ("Example", None, 21, 21),
    }
    assert atlas.entity("README.md::Lab").docstring == "A small *lab*. It has two lines."
    assert [each.to_id for each in atlas.relations("README.md::Example")] == ["README.md::1 Using lab v1_2"]
    assert uses(atlas, "README.md") == {"train.py"}
    assert uses(atlas, "README.md::1 Using lab v1_2") == {"src/lab/cli.py"}


def test_a_code_span_names_what_only_one_thing_is_called(lab, uses):
    expected = {
        "`Net`": NET,
        "``lab.Net``": NET,
        "`build`": "src/lab/models.py::build",
        "`WIDTH`": "src/lab/models.py::WIDTH",
        "`Net.forward(x)`": f"{NET}.forward",
        "`forward()`": f"{NET}.forward",
        "`reset_weights`": f"{NET}.reset_weights",
        "{class}`the net <lab.models.Net>`": NET,
        "`lab.cli:main`": "src/lab/cli.py::main",
        "`tools/plot.py::main`": "tools/plot.py::main",
        "`plot.py`": "tools/plot.py",
        "`conf/a.yaml`": "conf/a.yaml",
        "`python train.py --fast`": "train.py",
        "[it](../train.py#L1)": "train.py",
        "`main`": None,  # there are two
        "`forward`": None,  # as likely a word
        "`batch_size`": None,  # as likely a parameter
        "the `build` and `size` arguments": None,
        "parameters `size` or `build`": None,
        "`python absent.py a.yaml`": None,
        "`lr`": None,
        "`sample`": None,
        "`numpy.build`": None,
        "{ref}`build`": None,
        "Net": None,
        "[it](https://example.org/train.py)": None,
    }
    text = "".join(f"# Case {number}\nSee {span}.\n" for number, span in enumerate(expected))
    atlas = lab({"docs/a.md": text, "conf/a.yaml": "lr: 1", "tests/conftest.py": "def sample(): ..."})
    found = {span: uses(atlas, f"docs/a.md::Case {number}") for number, span in enumerate(expected)}
    assert found == {span: {id} - {None} for span, id in expected.items()}


def test_rst_has_sections_roles_and_directives(lab, uses):
    text = """
        =====
         Lab
        =====
        Use ``build`` and :meth:`~lab.Net.forward`, see `Net`_.

        Running
        =======
        Like this::

            python train.py ``WIDTH``

        Classes
        -------
        .. autoclass:: lab.models.Net
        .. literalinclude:: ../tools/plot.py

        End
        ===
    """
    atlas = lab({"docs/a.rst": text})
    assert {id: place for id, (_, _, *place) in sections(atlas, "docs/a.rst").items()} == {
        "Lab": [1, 18],
        "Running": [6, 15],
        "Classes": [12, 15],
        "End": [17, 18],
    }
    assert uses(atlas, "docs/a.rst::Lab") == {"src/lab/models.py::build", f"{NET}.forward"}
    assert uses(atlas, "docs/a.rst::Running") == {"train.py"}
    assert uses(atlas, "docs/a.rst::Classes") == {NET, "tools/plot.py"}


def test_a_notebooks_markdown_cells_are_sections(lab, uses):
    cells = [
        ("markdown", "# Study\nIt trains a `Net`.\n## Model\nSee `main`."),
        ("code", "from train import train\nclass Model: ...\ndef main(): train()"),
        ("markdown", "\nThe loss **plateaus** early."),
        ("markdown", " "),
    ]
    atlas = lab({"a.ipynb": notebook(*cells)})
    assert sections(atlas, "a.ipynb") == {
        "Study": ("Study", 1, 1, 4),
        "Study.Model": ("Model", 1, 3, 4),
        "The loss plateaus early": ("The loss plateaus early.", 3, 2, 2),
    }
    assert atlas.entity("Model").type == "class"
    assert atlas.search("plateaus", include_source=True)[0].source == "The loss **plateaus** early."
    assert uses(atlas, "a.ipynb::Study") == {NET}
    assert uses(atlas, "a.ipynb::Study.Model") == {"a.ipynb::main"}
    [use] = atlas.relations(NET, direction="in", relation_type="uses")
    assert (use.cell, use.line) == (1, 2)


def test_an_edit_of_prose_leaves_the_notes_on_a_notebook_and_its_code_fresh(lab, project):
    atlas = lab({"a.ipynb": notebook(("markdown", "# Study\nOld words"), ("code", "def fit(): ..."))})
    for id in ("a.ipynb", "a.ipynb::fit", "a.ipynb::Study"):
        atlas.observe(id, f"About {id}")
    replace(project / "a.ipynb", "Old words", "New words")
    assert [note.entity_id for note in atlas.observations() if note.stale] == ["a.ipynb::Study"]
