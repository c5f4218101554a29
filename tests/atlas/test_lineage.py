"""Which code reads and writes a file, as the API answers it."""

import itertools
import random
import re

import pytest

from atlas_memory.queries.lineage import may_be_same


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
