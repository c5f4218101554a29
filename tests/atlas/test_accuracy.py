"""The graph of Flask and of click, against the calls that ran under their own tests."""

from importlib.metadata import distribution
from pathlib import Path

import pytest

from benchmarks.calls import scoring
from benchmarks.calls.indexed import call_edges
from benchmarks.calls.outline import Outline
from benchmarks.calls.projects import PROJECTS


@pytest.fixture(scope="module", params=["flask", "click"])
def package(request):
    return request.param


@pytest.fixture(scope="module")
def root(package):
    installed = distribution(package)
    assert installed.version == PROJECTS[package].version, "install the dev extra, which pins this version"
    return Path(installed.locate_file(""))


@pytest.fixture(scope="module")
def pairs(package):
    return PROJECTS[package].traced_pairs()


@pytest.fixture(scope="module")
def edges(root, package):
    return call_edges(root, package)


def test_nine_in_ten_named_calls_are_found(pairs, edges):
    assert scoring.recall(pairs, edges)["named"] >= 0.90


def test_seven_in_ten_property_reads_are_found(pairs, edges):
    assert scoring.recall(pairs, edges)["property"] >= 0.70


def test_recall_is_not_bought_by_linking_everything(pairs, edges):
    assert scoring.edges_per_pair(pairs, edges) <= 1.5


def test_at_most_three_edges_in_a_hundred_are_wrong(root, package, pairs, edges):
    verdicts = scoring.Judge(Outline(root, package), pairs).verdicts(edges, sample=400)
    assert scoring.precision(verdicts, package) >= 0.97, verdicts["wrong"]
