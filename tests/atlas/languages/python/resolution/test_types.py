"""How the class of a value is known: annotations, assignments, calls, containers and use."""

from textwrap import dedent

import pytest

PRELUDE = """
import os, typing as t
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass
T = t.TypeVar("T")
class A:
    def run(self): ...
class B:
    def run(self): ...
"""


@pytest.fixture
def runs(edges):
    """The edges to `A.run` and `B.run`."""
    return lambda source: {edge for edge in edges(PRELUDE + dedent(source)) if edge.endswith(".run")}


@pytest.mark.parametrize(
    ("annotation", "use"),
    [
        ("A", "x"),
        ("'A'", "x"),
        ("A | None", "x"),
        ("t.Optional['A']", "x"),
        ("t.Union[A, int]", "x"),
        ("t.Annotated[A, B]", "x"),
        ("type[A]", "x()"),
        ("list[A]", "x[0]"),
        ("t.Iterator[A]", "next(x)"),
        ("tuple[B, A]", "x[1]"),
        ("dict[B, A]", "x.get(1)"),
        ("t.Callable[[B], A]", "x()"),
        ("Alias", "x[0]"),
        ("Modern", "x"),
        ("Bounded", "x"),
        ("Box[A]", "x.open()"),
        ("Box[A]", "x.content"),
        ("BoxOfA", "x.open()"),
        ("A", "same(x)"),
        ("B", "t.cast(A, x)"),
    ],
)
def test_annotations_give_types(runs, annotation, use):
    assert runs(f"""
        Alias = list[A]
        type Modern = A | None
        Bounded = t.TypeVar("Bounded", bound=A)
        class Box(t.Generic[T]):
            content: T
            def open(self) -> T: ...
        class BoxOfA(Box[A]): ...
        def same[V](value: V) -> V: ...
        def f(x: {annotation}): {use}.run()
    """) == {"f -> A.run"}


def test_a_union_reaches_each_member(runs):
    assert runs("def f(x: A | B): x.run()") == {"f -> A.run", "f -> B.run"}


def test_an_attribute_may_be_set_in_any_method(runs):
    assert runs("""
        class Base:
            def use(self): self.part.run()
            def later(self): self.part = A()
        class Child(Base):
            def f(self): self.part.run()
    """) == {"Base.use -> A.run", "Child.f -> A.run"}


@pytest.mark.parametrize(
    "source",
    [
        "def make(): return A()\ndef f(): make().run()",
        "async def make(): return A()\nasync def f(): (await make()).run()",
        "def make(): return B(), A()\ndef f():\n _, a = make()\n a.run()",
        "def make(): yield A()\ndef f():\n for a in make(): a.run()",
        "@contextmanager\ndef make(): yield A()\ndef f():\n with make() as a: a.run()",
        "def same(x): return x\nsame(B())\ndef f(): same(A()).run()",
        "SHARED = A()\ndef f(): SHARED.run()",
        "def f(): (None or A()).run()",
    ],
)
def test_results_and_assignments_carry_types(runs, source):
    assert runs(source) == {"f -> A.run"}


def test_a_method_that_returns_self_keeps_the_class_it_was_called_on(runs):
    assert runs("""
        class Chain:
            def fit(self): return self
        class First(Chain, A): ...
        class Second(Chain, B): ...
        def f(): First().fit().run()
    """) == {"f -> A.run"}


@pytest.mark.parametrize(
    "maker",
    [
        "def make(kind=A): return kind()",
        "def new(kind): return kind() if kind else A()\ndef make(kind=None): return new(kind)",
    ],
)
def test_a_caller_gets_back_its_own_class_and_not_that_of_another(runs, maker):
    found = runs(f"{maker}\ndef plain(): make().run()\ndef other(): make(kind=B).run()")
    assert found == {"plain -> A.run", "other -> A.run", "other ~> B.run"}


def test_a_copy_has_the_class_of_its_original(runs):
    source = "def clone(x): return type(x)()\ndef f(): clone(A()).run()\ndef g(): clone(B()).run()"
    assert runs(source) == {"f ~> A.run", "g ~> B.run"}


@pytest.mark.parametrize(
    ("method", "use"), [("__eq__", "x == 1"), ("__str__", "str(x)"), ("__mod__", "x % 1")]
)
def test_what_strings_and_numbers_do_too_needs_a_known_type(edges, method, use):
    found = edges(
        f"class A:\n def {method}(self): ...\ndef loose(x): {use}\ndef typed(x: A): {use}; loose(x)"
    )
    assert found == {f"typed -> A.{method}", "typed -> loose"}


def test_arguments_carry_types_through_several_calls(runs):
    assert runs("""
        class Trainer:
            def __init__(self, model): self.model = model
            def step(self): apply(target=self.model)
        def apply(other=None, target=None): target.run()
        Trainer(A())
    """) == {"apply ~> A.run"}


@pytest.mark.parametrize("call", ["Job(1, A())", "Job(task=A())"])
def test_the_fields_of_a_dataclass_hold_its_arguments(runs, call):
    assert runs(f"""
        @dataclass
        class Job:
            size: int
            task: t.Any
            def f(self): self.task.run()
        {call}
    """) == {"Job.f ~> A.run"}


def test_arguments_pass_through_stars(runs):
    assert runs("""
        class Base:
            def __init__(self, first, second=None):
                first.run()
                second.run()
        class Child(Base):
            def __init__(self, *args, **kwargs): super().__init__(*args, **kwargs)
        Child(A(), second=B())
    """) == {"Base.__init__ ~> A.run", "Base.__init__ ~> B.run"}


@pytest.mark.parametrize(
    "body",
    [
        "if isinstance(x, A): x.run()",
        "if not isinstance(x, A): return\n x.run()",
        "assert isinstance(x, A)\n x.run()",
        "isinstance(x, A) and x.run()",
        "if isinstance(x.part, A): x.part.run()",
        "match x:\n  case A(): x.run()",
        "try: pass\n except A as error: error.run()",
    ],
)
def test_isinstance_and_its_kin_narrow(runs, body):
    assert runs(f"def f(x: A | B):\n {body}") == {"f -> A.run"}


@pytest.mark.parametrize(
    "body",
    [
        "for x in [A()]: x.run()",
        "xs = []\n xs.append(A())\n xs.pop().run()",
        "xs = {}\n xs[1] = A()\n for _, x in xs.items(): x.run()",
        "{'a': A(), 'b': B()}['a'].run()",
        "xs = defaultdict(list)\n xs[1].append(A())\n xs[1][0].run()",
        "for _, x in enumerate(sorted([A() for _ in 'ab'])): x.run()",
        "for _, x in zip([B()], [A()]): x.run()",
    ],
)
def test_containers_hold_types(runs, body):
    assert runs(f"def f():\n {body}") == {"f -> A.run"}


def test_functions_that_are_passed_or_stored_are_called_later(edges):
    assert edges("""
        import functools, threading
        def a(): ...
        def b(): ...
        def c(): ...
        def d(): ...
        TABLE = {"a": a}
        def dispatch(name): TABLE[name]()
        class Hooks:
            def add(self, hook): self.hooks.append(hook)
            def fire(self):
                for hook in self.hooks: hook()
        def f(hooks: Hooks):
            hooks.add(b)
            threading.Thread(target=c)
            functools.partial(d, 1)()
    """) == {"dispatch -> a", "Hooks.fire ~> b", "f -> Hooks.add", "f ~> c", "f -> d"}


def test_namesakes_of_builtin_methods_collect_nothing(edges):
    assert (
        edges("""
        import os
        def join(): ...
        class Items:
            def append(self, x): ...
            def get(self, x): ...
            def join(self, x): ...
        def f(items, mapping: dict):
            [].append(1), {}.get(1), "".join([]), os.path.join("a")
            items.append(1), items.get(1), mapping.get(1)
    """)
        == set()
    )


def test_an_unknown_object_is_guessed_only_from_telling_names(edges):
    assert edges("""
        class Model:
            def save(self): ...
            def load_weights(self): ...
        def vague(x): x.save()
        def telling(x): x.load_weights(), x.save()
        def contradicted(x): x.load_weights(), x.no_such_thing
    """) == {"telling ~> Model.load_weights", "telling ~> Model.save"}


def test_an_unknown_object_that_is_named_after_a_class_is_taken_for_one(edges):
    assert edges("""
        class DataReporter:
            def warn(self): ...
        class Other:
            def warn(self): ...
        def by_parameter(data_reporter): data_reporter.warn()
        def by_attribute(x): x._data_reporter.warn()
        def unnamed(x): x.warn()
    """) == {"by_parameter ~> DataReporter.warn", "by_attribute ~> DataReporter.warn"}


def test_no_guess_crosses_into_code_that_the_file_does_not_import(edges):
    files = {"a/x.py": "class M:\n def load_weights(self): ...", "b/y.py": "def f(m): m.load_weights()"}
    assert edges(files) == set()


def test_aliases_that_refer_to_themselves_many_times_resolve_quickly(runs):
    tree = f"Tree = t.Union[A, {', '.join(['list[Tree]'] * 60)}]"
    swaps = "".join(f"x{one} = x{other}\n" for one in range(40) for other in range(40))
    assert runs(f"{tree}\n{swaps}def f(x: Tree, y: x0): x.run()") == {"f -> A.run"}


def test_a_failed_isinstance_rules_a_class_out(runs):
    assert runs("def f(x: A | B):\n if isinstance(x, B): return\n x.run()") == {"f -> A.run"}


def test_a_class_that_is_swapped_for_a_function_is_not_called(edges):
    assert edges("""
        class A: ...
        def find(test):
            if isinstance(test, type):
                def test(): ...
            test()
        find(A)
    """) == {"m.py -> find", "find -> find.test"}


def test_assigning_an_attribute_ends_what_isinstance_told_of_it(runs):
    assert runs("""
        class Holder:
            def f(self):
                if not isinstance(self.x, A):
                    self.x = A()
                    self.x.run()
    """) == {"Holder.f -> A.run"}


def test_of_two_classes_that_fit_a_guess_takes_the_nearer_or_none(edges):
    model = "class M:\n def load_weights(self): ...\n"
    user = "def f(x): x.load_weights()"
    files = {"p/__init__.py": "", "p/a.py": model + user, "p/b.py": model, "p/c.py": user}
    assert edges(files) == {"p/a.py::f ~> p/a.py::M.load_weights"}


def test_a_guess_from_a_name_alone_does_not_reach_overrides(edges):
    assert edges("""
        class Node:
            def text(self): ...
        class Leaf(Node):
            def text(self): ...
        def visit(node): node.text()
    """) == {"visit ~> Node.text"}


@pytest.mark.parametrize("filling", ["xs[0] = A()", "xs[:] = [A()]"])
def test_a_slice_is_a_container_and_not_an_element(runs, filling):
    assert runs(f"def f(xs):\n {filling}\n xs[1:].run()") == set()
    assert runs(f"def f(xs):\n {filling}\n xs[1:][0].run()") == {"f -> A.run"}


def test_a_reflected_operator_needs_a_known_type(edges):
    assert edges("class A:\n def __radd__(self, x): ...\ndef f(x): 'id' + x\nf(A())") == {
        "m.py -> A",
        "m.py -> f",
    }
