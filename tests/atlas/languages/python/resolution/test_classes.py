"""Methods, inheritance, and the calls that Python makes with no brackets."""

import pytest


def test_self_and_cls_follow_the_resolution_order(edges):
    assert edges("""
        class Top:
            def f(self): ...
            @classmethod
            def make(cls): ...
        class Left(Top): ...
        class Right(Top):
            def f(self): ...
        class Bottom(Left, Right):
            def g(self): self.f()
            @classmethod
            def h(cls): cls.make()
    """) == {"Bottom.g -> Right.f", "Bottom.h -> Top.make"}


def test_super_goes_to_the_next_class_and_perhaps_to_a_sibling(edges):
    assert edges("""
        class Top:
            def f(self): ...
        class Left(Top):
            def f(self): super().f()
        class Right(Top):
            def f(self): ...
        class Bottom(Left, Right):
            def f(self): super(Bottom, self).f()
    """) == {"Bottom.f -> Left.f", "Left.f -> Top.f", "Left.f ~> Right.f"}


def test_super_with_another_class_starts_after_that_class(edges):
    assert edges("""
        class A:
            def f(self): ...
        class B(A):
            def f(self): ...
        class C(B):
            def f(self): super(B, self).f()
    """) == {"C.f -> A.f"}


def test_a_mixin_reaches_the_classes_that_it_is_mixed_with(edges):
    assert edges("""
        class Mixin:
            def f(self): self.g()
        class Base:
            def g(self): ...
        class Unrelated:
            def g(self): ...
        class Both(Mixin, Base): ...
    """) == {"Mixin.f ~> Base.g"}


def test_a_call_on_a_base_reaches_overrides_unless_the_class_is_exact(edges):
    assert edges("""
        class Base:
            def f(self): ...
        class Child(Base):
            def f(self): ...
        def any_kind(x: Base): x.f()
        def exact(): Base().f()
    """) == {"any_kind -> Base.f", "any_kind ~> Child.f", "exact -> Base", "exact -> Base.f"}


def test_making_an_instance_calls_the_class_and_its_constructors(edges):
    assert edges("""
        class Base(Exception):
            def __init__(self): ...
        class Child(Base):
            def __new__(cls): ...
        def make(): Child()
        def fail(): raise Base
    """) == {
        *("make -> Child", "make -> Child.__new__", "make -> Base.__init__"),
        *("fail -> Base", "fail -> Base.__init__"),
    }


def test_a_decorator_is_called_and_leaves_the_function_callable(edges):
    assert edges("""
        def logged(function):
            def wrapper(): function()
            return wrapper
        def tagged(tag):
            def apply(function): return function
            return apply
        @logged
        @tagged("x")
        def f(): ...
        def g(): f()
    """) == {"m.py -> logged", "m.py -> tagged", "m.py -> tagged.apply", "logged.wrapper ~> f", "g -> f"}


@pytest.mark.parametrize(
    "decorator", ["property", "functools.cached_property", "once", "lazy", "computed", "Derived"]
)
def test_reading_a_property_calls_it_and_gives_its_result(edges, decorator):
    found = edges(f"""
        import functools
        from werkzeug.utils import cached_property as once
        class lazy:
            def __get__(self, instance, owner): ...
        class Derived(property): ...
        def computed(function): return property(function)
        class A:
            @{decorator}
            def me(self): return self
            def run(self): ...
        def f(a: A): a.me.run()
    """)
    assert {edge for edge in found if edge.startswith("f ")} == {"f -> A.me", "f -> A.run"}


def test_assigning_a_property_calls_its_setter_and_property_may_be_called(edges):
    assert edges("""
        class A:
            @property
            def x(self): ...
            @x.setter
            def x(self, value): ...
            def get_y(self): ...
            y = property(get_y)
        def write(a: A): a.x = 1
        def read(a: A): return a.y
    """) == {"write -> A.x", "read -> A.get_y"}


@pytest.mark.parametrize(
    ("statement", "methods"),
    [
        ("with a: pass", "enter exit"),
        ("async with a: pass", "aenter aexit"),
        ("for _ in a: pass", "iter next"),
        ("[_ for _ in a]", "iter next"),
        ("async for _ in a: pass", "aiter anext"),
        ("next(a)", "next"),
        ("a + 1", "add"),
        ("1 + a", "radd"),
        ("a += 1", "add"),
        ("-a", "neg"),
        ("a != 1", "eq"),
        ("1 in a", "contains"),
        ("1 not in a", "contains"),
        ("a[0]", "getitem"),
        ("a[0] = 1", "setitem"),
        ("del a[0]", "delitem"),
        ("len(a)", "len"),
        ("a()", "call"),
    ],
)
def test_syntax_calls_special_methods(edges, statement, methods):
    names = "enter exit aenter aexit iter next aiter anext add radd neg eq contains getitem setitem delitem"
    body = "".join(f"\n def __{name}__(self): return self" for name in [*names.split(), "len", "call"])
    found = edges(f"class A:{body}\nasync def f(a: A):\n {statement}")
    assert found == {f"f -> A.__{name}__" for name in methods.split()}


def test_calling_a_torch_module_runs_forward(edges):
    assert edges("""
        from torch import nn
        class Net(nn.Module):
            def forward(self, x): ...
        def train(net: Net): net(1)
    """) == {"train ~> Net.forward"}


def test_a_class_finds_methods_on_its_metaclass(edges):
    assert edges("""
        class Meta(type):
            def registry(cls): ...
        class A(metaclass=Meta): ...
        def f(): A.registry()
    """) == {"f -> Meta.registry"}


def test_classes_extend_and_implement(edges):
    source = """
        from abc import ABC
        class Shape(ABC):
            def area(self): ...
        class Plain: ...
        class Square(Shape, Plain):
            def area(self): ...
    """
    assert edges(source, "extends") == {"Square -> Shape", "Square -> Plain"}
    assert edges(source, "implements") == {"Square -> Shape", "Square.area -> Shape.area"}


def test_a_hierarchy_that_python_would_refuse_still_resolves(edges):
    assert edges("""
        class A(B):
            def f(self): self.g()
        class B(A):
            def g(self): ...
    """) == {"A.f -> B.g"}


def test_a_class_may_extend_the_import_that_it_replaces(edges):
    user = "from a import A\nclass A(A):\n def g(self): self.f()"
    assert edges({"a.py": "class A:\n def f(self): ...", "m.py": user}) == {"A.g -> a.py::A.f"}


@pytest.mark.parametrize(("method", "use", "most"), [("__add__", "x + 1", 2), ("run", "x.run()", 47)])
def test_overrides_are_left_out_when_there_are_too_many_to_mean_anything(edges, method, use, most):
    def reached(overrides):
        heads = ["A", *(f"B{number}(A)" for number in range(overrides))]
        classes = "".join(f"class {head}:\n def {method}(self): ...\n" for head in heads)
        return edges(f"{classes}def f(x: A): {use}")

    assert len(reached(most)) == most + 1
    assert reached(most + 1) == reached(200) == {f"f -> A.{method}"}


@pytest.mark.parametrize(("method", "use"), [("__add__", "x + x"), ("run", "x.run()")])
def test_a_call_on_an_argument_does_not_reach_overrides(edges, method, use):
    found = edges(f"""
        class A:
            def {method}(self, *other): ...
            def use(self): helper(self)
        class B(A):
            def {method}(self, *other): ...
        def helper(x): {use}
    """)
    assert found == {"A.use -> helper", f"helper ~> A.{method}"}


def test_a_call_on_self_reaches_more_overrides_than_values_are_followed(edges):
    layers = "".join(f"class L{n}(Base):\n def forward(self): ...\n" for n in range(60))
    found = edges(f"class Base:\n def __call__(self): self.forward()\n{layers}")
    assert found == {f"Base.__call__ ~> L{n}.forward" for n in range(60)}
