"""The graph of Flask and of click, against the calls that ran under their own tests; and the judge itself."""

import runpy
from importlib.metadata import distribution
from pathlib import Path

import pytest

from atlas_memory.languages.python.tracing.tracer import Tracer
from benchmarks.calls import scoring
from benchmarks.calls.indexed import call_edges, same_name_edges
from benchmarks.calls.outline import Outline
from benchmarks.calls.projects import PROJECTS, TracedPair
from benchmarks.calls.record import label


@pytest.fixture(scope="module", params=["flask", "click"])
def package(request):
    return request.param


@pytest.fixture(scope="module")
def outline(package):
    installed = distribution(package)
    assert installed.version == PROJECTS[package].version, "install the dev extra, which pins this version"
    return Outline(Path(installed.locate_file("")), package)


@pytest.fixture(scope="module")
def pairs(package):
    return PROJECTS[package].traced_pairs()


@pytest.fixture(scope="module")
def edges(outline):
    return call_edges(outline)


def test_nine_in_ten_named_calls_are_found(pairs, edges):
    assert scoring.recall(pairs, edges)["named"] >= 0.90


def test_seven_in_ten_property_reads_are_found(pairs, edges):
    assert scoring.recall(pairs, edges)["property"] >= 0.70


def test_recall_is_not_bought_by_linking_everything(pairs, edges):
    assert scoring.edges_per_pair(pairs, edges) <= 1.5


def test_at_most_three_edges_in_a_hundred_are_wrong(outline, package, pairs, edges):
    verdicts = scoring.Judge(outline, pairs).verdicts(edges, sample=400)
    assert scoring.precision(verdicts, package) >= 0.97, verdicts["wrong"]


def test_calls_through_outside_code_are_labelled_as_a_reader_would(write):
    source = """
        import functools, pprint
        @functools.singledispatch
        def norm(x): pass
        @norm.register
        def _(x: int): pass
        @norm.register
        def _(x: str): helper()
        def helper(): pass
        class Run:
            def __repr__(self): return ""
        def main():
            norm(1), norm("")
            pprint.pformat(Run())
    """
    root = write({"lab/a.py": source})
    main = runpy.run_path("lab/a.py")["main"]
    with Tracer(root) as tracer:
        main()
    outline = Outline(root, "lab")
    pairs = label(tracer.calls, outline)
    assert {(pair.caller, pair.callee, pair.kind) for pair in pairs} == {
        ("lab/a.py::main", "lab/a.py::_[5]", "through"),
        ("lab/a.py::main", "lab/a.py::_[7]", "through"),
        ("lab/a.py::_[7]", "lab/a.py::helper", "named"),
        ("lab/a.py::main", "lab/a.py::Run.__repr__", "incidental"),
    }
    assert scoring.recall(pairs, same_name_edges(outline)) == pytest.approx(
        {"named": 1, "through": 0, "all": 1 / 3}
    )
    assert ("lab/a.py::_[7]", "lab/a.py::helper") in call_edges(outline)


def test_the_judge_is_fair_to_edges_through_outside_code(write):
    source = """
        import ast, threading
        class Visitor(ast.NodeVisitor):
            def visit(self, node): pass
        class Child(Visitor):
            def visit(self, node): pass
        class Stranger(threading.Thread):
            def visit(self, node): pass
            @property
            def size(self): pass
        def key(x): pass
        def ran(x): pass
        def main(visitor: ast.NodeVisitor, stranger: Stranger):
            visitor.visit(stranger.size)
            print(key, [ran])
    """
    expected = {
        "right": ["Child.visit", "Stranger.size", "Visitor.visit", "ran"],
        "wrong": ["Stranger.visit"],
        "undecided": ["key"],
    }
    caller, ran = "lab/a.py::main", "lab/a.py::ran"
    judge = scoring.Judge(
        Outline(write({"lab/a.py": source}), "lab"), [TracedPair(caller, ran, "through", [ran])]
    )
    verdicts = judge.verdicts(
        {(caller, f"lab/a.py::{name}") for names in expected.values() for name in names}, 10
    )
    assert {
        verdict: sorted(callee.partition("::")[2] for _, callee in edges)
        for verdict, edges in verdicts.items()
    } == expected
