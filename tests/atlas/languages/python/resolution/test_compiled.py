"""Calls into modules that have no Python source go by their absolute dotted names."""

import pytest

OPTIONAL = "try:\n    from . import _C\nexcept ImportError:\n    _C = None\n"


def outside_calls(edges, files):
    found = edges({"src/pkg/__init__.py": "", "src/pkg/sub/__init__.py": ""} | files, table="references")
    return {each.rpartition(" ")[2] for each in found}


@pytest.mark.parametrize(
    "stub", [{}, {"src/pkg/_C/__init__.pyi": "def f(): ..."}, {"src/pkg/__init__.py": OPTIONAL}]
)
@pytest.mark.parametrize(
    "source",
    [
        "from .. import _C as e\ndef g(): e.f()",
        "from .._C import f\ndef g(): f()",
        "from .._C import *\ndef g(): f()",
        "from pkg._C import f\nf()",
        "from pkg import _C\n_C.f()",
        "import pkg._C\npkg._C.f()",
        "import pkg._C as e\ne.f()",
        "def g():\n from .. import _C\n _C.f()",
        OPTIONAL.replace(".", "..") + "def g(): _C.f()",
    ],
)
def test_each_way_to_import_one(edges, source, stub):
    assert outside_calls(edges, {"src/pkg/sub/m.py": source} | stub) == {"pkg._C.f"}


@pytest.mark.parametrize("exports", ["from ._C import f", "from ._C import *", OPTIONAL + "f = _C.f"])
def test_what_a_package_exports_from_one(edges, exports):
    files = {"src/pkg/__init__.py": exports, "a.py": "import pkg\npkg.f()"}
    assert outside_calls(edges, files) == {"pkg._C.f"}


def test_the_methods_of_its_instances(edges):
    source = """
        import ext
        class Model:
            def __init__(self): self.solver = ext.Solver()
            def fit(self): self.solver.step()
    """
    assert outside_calls(edges, {"m.py": source}) == {"ext.Solver", "ext.Solver.step"}


def test_torchs_operators_and_extensions(edges):
    source = """
        import torch
        from torch.utils.cpp_extension import load
        fast = load(name="x", sources=["x.cu"])
        def g():
            torch.ops.ns.a(), torch.ops.ns.b.default(), fast.f(), fast.Grid().fill()
            torch.utils.cpp_extension.load_inline("y", "").f()
    """
    found = {each for each in outside_calls(edges, {"m.py": source}) if "cpp_extension" not in each}
    assert found == {"torch.ops.ns.a", "torch.ops.ns.b", "x.f", "x.Grid", "x.Grid.fill", "y.f"}
