"""Scopes, imports and the layout of a repository."""

import pytest

WORK = "def work(): ..."


def test_the_nearest_scope_wins(edges):
    assert edges("""
        def f(): ...
        def outer():
            def f(): ...
            def inner(): f()
        def other(): f()
    """) == {"outer.inner -> outer.f", "other -> f"}


@pytest.mark.parametrize(
    "hiding",
    [
        "def g(f): f()",
        "def g(*, f=None): f()",
        "def g(x):\n f = x\n f()",
        "def g(x): return [f() for f in x]",
        "def g(): return lambda f: f()",
        "def g(x):\n with x as f: f()",
        "def g(x):\n for _ in x:\n  f()\n  f = x",
        "def g(x):\n if f := x: f()",
        "def g(x):\n match x:\n  case [f]: f()",
        "for f in unknown: f()",
    ],
)
def test_a_local_name_hides_a_global(edges, hiding):
    assert edges(f"def f(): ...\n{hiding}") == set()


def test_a_method_does_not_see_the_names_of_its_class(edges):
    assert edges("""
        def f(): ...
        class A:
            def f(self): f()
    """) == {"A.f -> f"}


def test_global_and_nonlocal_assign_outside(edges):
    assert edges("""
        def a(): ...
        def b(): ...
        def choose():
            global chosen
            chosen = a
        def use(): chosen()
        def outer():
            kept = None
            def keep():
                nonlocal kept
                kept = b
            def run(): kept()
    """) == {"use -> a", "outer.run -> b"}


def test_a_name_stands_for_what_can_reach_that_line(edges):
    assert edges("""
        def a(): ...
        def b(): ...
        def replaced():
            f = a
            f = b
            f()
        def branched(x):
            f = a
            if x: f = b
            f()
    """) == {"replaced -> b", "branched -> a", "branched -> b"}


@pytest.mark.parametrize(
    "user",
    [
        "import pkg.tools\ndef use(): pkg.tools.work()",
        "import pkg.tools as t\ndef use(): t.work()",
        "from pkg import tools\ndef use(): tools.work()",
        "from pkg.tools import work as w\ndef use(): w()",
        "from . import tools\ndef use(): tools.work()",
        "from .tools import work\ndef use(): work()",
        "from ..pkg.tools import work\ndef use(): work()",
        "from .tools import *\ndef use(): work()",
        "from pkg import exported\ndef use(): exported()",
        "def use():\n from .tools import work\n work()",
        "try:\n from .tools import work\nexcept ImportError:\n work = None\ndef use(): work()",
    ],
)
def test_every_form_of_import_is_followed(edges, user):
    files = {"pkg/__init__.py": "from .tools import work as exported", "pkg/tools.py": WORK, "pkg/u.py": user}
    assert edges(files) == {"pkg/u.py::use -> pkg/tools.py::work"}


def test_a_star_import_brings_only_what_is_exported(edges):
    assert edges(
        {
            "a.py": "__all__ = ['one']\n__all__ += ['two']\ndef one(): ...\ndef two(): ...\ndef three(): ...",
            "b.py": "def public(): ...\ndef _private(): ...",
            "m.py": "from a import *\nfrom b import *\ndef f(): one(), two(), three(), public(), _private()",
        }
    ) == {"f -> a.py::one", "f -> a.py::two", "f -> b.py::public"}


def test_an_import_for_type_checking_gives_types(edges):
    user = """
        from typing import TYPE_CHECKING
        if TYPE_CHECKING:
            from a import A
        def f(x: "A"): x.run()
    """
    assert edges({"a.py": "class A:\n def run(self): ...", "m.py": user}) == {"f -> a.py::A.run"}


def test_imports_that_go_in_a_circle_end(edges):
    files = {"a.py": "from b import *\nfrom b import x\nx(), y()", "b.py": "from a import *\nfrom a import x"}
    assert edges(files) == set()


def test_imports_lead_to_files_and_to_outside_modules(edges):
    files = {"p/__init__.py": "", "p/a.py": "", "m.py": "import os.path, p\ndef f():\n from p import a"}
    assert edges(files, "imports") == {"m.py -> os", "m.py -> p/__init__.py", "m.py -> p/a.py"}


def test_a_src_layout_is_found_from_its_tests(edges):
    files = {"src/p/__init__.py": WORK, "tests/test_p.py": "import p\np.work()"}
    assert edges(files) == {"tests/test_p.py -> src/p/__init__.py::work"}


def test_a_namespace_package_needs_no_init(edges):
    files = {"space/inner/a.py": WORK, "m.py": "from space.inner import a\na.work()"}
    assert edges(files) == {"m.py -> space/inner/a.py::work"}


def test_the_root_may_itself_be_the_package(edges):
    files = {"__init__.py": "", "a.py": WORK, "b.py": "from lib.a import work\nwork()"}
    assert edges(files, root="lib") == {"b.py -> a.py::work"}


def test_projects_in_one_repository_keep_to_their_own_modules(edges):
    files = {f"{app}/utils.py": WORK for app in "ab"}
    files |= {f"{app}/main.py": "import utils\nutils.work()" for app in "abc"}
    assert edges(files, projects="abc") == {"a/main.py -> a/utils.py::work", "b/main.py -> b/utils.py::work"}


def test_a_project_reaches_the_package_of_a_sibling(edges):
    files = {"core/src/core/__init__.py": WORK, "app/main.py": "import core\ncore.work()"}
    assert edges(files, projects=["core", "app"]) == {"app/main.py -> core/src/core/__init__.py::work"}


def test_a_module_in_a_package_does_not_hide_the_standard_one(edges):
    files = {"p/__init__.py": "", "p/json.py": "def loads(): ...", "p/a.py": "import json\njson.loads()"}
    assert edges(files) == set()


def test_a_definition_depends_on_what_holds_it(edges):
    assert edges({"p/__init__.py": "", "p/a.py": "class A:\n x = 1\n def f(self): y = 2"}, "depends_on") == {
        "p/__init__.py -> p/",
        "p/a.py -> p/",
        "p/a.py::A -> p/a.py",
        "p/a.py::A.x -> p/a.py::A",
        "p/a.py::A.f -> p/a.py::A",
    }
