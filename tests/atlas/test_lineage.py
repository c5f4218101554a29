"""Which code reads and writes a file, as the API answers it."""

import itertools
import json
import random
import re

import pytest

from atlas_memory import AtlasError
from atlas_memory.queries.lineage import may_be_same


def notebook(*cells):
    return json.dumps({"nbformat": 4, "cells": [{"cell_type": "code", "source": text} for text in cells]})


@pytest.fixture
def atlas(write, open_atlas):
    fit = """
        import pandas as pd
        def fit(seed):
            frame = pd.read_csv("data/raw.csv")
            frame.to_csv("results/fit.csv")
            frame.to_csv(f"results/seed_{seed}.csv")
    """
    plots = notebook(
        "import pandas as pd",
        "frame = pd.read_csv('../results/fit.csv')",
        "%cd ..",
        "frame.plot().figure.savefig('figures/fit.png')",
    )
    write({"scripts/fit.py": fit, "notebooks/plots.ipynb": plots})
    return open_atlas()


def ends(atlas, name, direction, type=None):
    found = atlas.relations(name, direction=direction, relation_type=type)
    return [(r.from_id if direction == "in" else r.to_id, r.confidence, r.cell, r.line) for r in found]


@pytest.mark.parametrize("name", ["results/fit.csv", "./results/fit.csv", "results\\fit.csv", "fit.csv"])
def test_a_script_and_a_notebook_meet_at_a_file(atlas, name):
    writer, reader = ("scripts/fit.py::fit", "resolved", None, 4), ("notebooks/plots.ipynb", "resolved", 2, 1)
    assert ends(atlas, name, "in", "writes") == [writer]
    assert ends(atlas, name, "in", "reads") == [reader]
    assert ends(atlas, name, "in") == [reader, writer]


def test_a_notebook_writes_from_the_folder_that_it_moved_to(atlas):
    assert ends(atlas, "figures/fit.png", "in", "writes") == [("notebooks/plots.ipynb", "resolved", 4, 1)]


def test_a_pattern_answers_for_the_paths_that_fit_it(atlas):
    assert ends(atlas, "results/seed_7.csv", "in", "writes") == [("scripts/fit.py::fit", "inferred", None, 5)]
    with pytest.raises(AtlasError, match="No entity"):
        atlas.relations("results/other.csv")


def test_a_functions_files_come_when_asked_for(atlas):
    assert ends(atlas, "scripts/fit.py::fit", "out", "reads") == [("data/raw.csv", "resolved", None, 3)]
    assert ends(atlas, "scripts/fit.py::fit", "out") == [("scripts/fit.py", "resolved", None, None)]


def test_data_files_are_searched_by_their_paths(atlas):
    def found(query, **options):
        return [each.id for each in atlas.search(query, entity_type="data", **options)]

    assert found("FIT") == ["figures/fit.png", "results/fit.csv"]
    assert found("fit csv") == ["results/fit.csv"]
    assert found("", path="results") == ["results/fit.csv", "results/seed_*.csv"]


def test_a_mistake_in_a_rule_for_files_is_reported(atlas, write):
    write({"pyproject.toml": "[tool.atlas.libraries.simkit]\nreads = ['load']"})
    assert "'load' under reads is not like" in atlas.status()["problems"]["pyproject.toml"]


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ("a/b.csv", "a/b.csv", True),
        ("a/*.csv", "a/b.csv", True),
        ("a/*.csv", "a/c/b.csv", False),
        ("a/**/*.csv", "a/c/d/b.csv", True),
        ("a/**/*.csv", "a/b.csv", True),
        ("*/b.csv", "a/c/b.csv", True),
        ("*/b.csv", "b.csv", True),
        ("*/b.csv", "ab.csv", False),
        ("a/fit_*.csv", "a/*_1.csv", True),
        ("a/fit_*.csv", "a/*.png", False),
        ("a/[b].csv", "a/b*.csv", False),
    ],
)
def test_which_paths_and_patterns_may_be_one_file(a, b, expected):
    assert may_be_same(a, b) == may_be_same(b, a) == expected


def test_two_patterns_meet_exactly_if_some_path_fits_both():
    chance = random.Random(0)
    paths = ["a" + "".join(each) for size in range(7) for each in itertools.product("ab/", repeat=size)]
    patterns = {"a" + "".join(chance.choices("ab/*", k=3)).replace("**", "*") for _ in range(40)}
    patterns = {each.replace("**", "*") for each in patterns}
    fits = {each: set(filter(re.compile(each.replace("*", "[^/]*")).fullmatch, paths)) for each in patterns}
    for a, b in itertools.product(patterns, repeat=2):
        assert may_be_same(a, b) == bool(fits[a] & fits[b]), (a, b)
