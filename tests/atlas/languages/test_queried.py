"""The languages that a query file describes."""

import pytest

from atlas_memory.languages import queried

JAVASCRIPT = """
    // Helps.
    export function help() {}
    const arrow = (x) => help(x);
    class Box {
      size() { return help(); }
      grow() { this.size(); other.grow(); size(); [].map(function () { this.grow(); }); }
    }
    function make() { return new Box(); }
    function hidden(help, { arrow }) { help(); arrow(); const make = 1; make(); }
"""
JAVASCRIPT_NAMES = "help arrow Box Box.size Box.grow make hidden"
JAVASCRIPT_CALLS = "arrow>help Box.size>help Box.grow>Box.size make>Box"
RUST = """
    /// Helps.
    fn help() {}
    struct Grid<T>(T);
    impl<T> Grid<T> {
        fn new() -> Self { help(); other.size(); size() }
        fn size(&self) { Self::new(); }
    }
    trait Shape { fn area(&self); }
    impl Shape for Grid<u8> { fn area(&self) { self.size(); } }
    mod inner { use other::help; fn f() { help(); } }
    fn hidden(help: fn()) { help(); }
    fn bound() { let help = || 1; help(); }
"""
JULIA = """
    "Helps."
    help(x) = x
    help(x, y) = x
    struct Point{T} <: Shape
        x::T
    end
    function norm(p::Point{T})::T where T
        help.(p); Point(1); Other.hidden(p)
    end
    hidden(help) = help(1)
    function bound()
        norm = x -> x
        norm(1)
    end
    Base.show(io, help) = help(io)
"""
FORTRAN = """
    module solver
      type :: grid
      end type
      interface
        subroutine outside(x)
        end subroutine
      end interface
    contains
      ! Helps.
      real function help(x)
      end function
      subroutine step(x)
        x = HELP(1.0)
        call outside(x)
      end subroutine
      subroutine hidden(step)
        real :: help(3)
        call step(help(1))
      end subroutine
    end module
    subroutine alone()
    end subroutine
    program main
      call alone()
    end program
"""
FIXED_FORM = """
    C     Helps.
          SUBROUTINE help(A, ! the first
    *     between
         1   B)
          END
          SUBROUTINE STEP
          DO 10 I = 1, 3
       10 CALL HELP(1,
         $          2)
          END
"""
TYPES = """
    interface Shape { area(help: number): number }
    abstract class Base<T> { abstract run(): T; go(): T { return this.run(); } }
"""


@pytest.mark.parametrize(
    ("path", "source", "names", "calls"),
    [
        ("a.js", JAVASCRIPT, JAVASCRIPT_NAMES, JAVASCRIPT_CALLS),
        ("a.tsx", JAVASCRIPT, JAVASCRIPT_NAMES, JAVASCRIPT_CALLS),
        (
            "a.ts",
            JAVASCRIPT + TYPES,
            f"{JAVASCRIPT_NAMES} Shape Base Base.run Base.go",
            f"{JAVASCRIPT_CALLS} Base.go>Base.run",
        ),
        (
            "a.rs",
            RUST,
            "help Grid Grid.new Grid.size Grid.area Shape Shape.area inner.f hidden bound",
            "Grid.new>help Grid.size>Grid.new Grid.area>Grid.size",
        ),
        ("a.jl", JULIA, "help Point norm hidden bound", "norm>help norm>Point"),
        (
            "a.F90",
            FORTRAN,
            "solver solver.grid solver.help solver.step solver.hidden alone main",
            "solver.step>solver.help main>alone",
        ),
        ("a.f", FIXED_FORM, "help STEP", "STEP>help"),
    ],
    ids=["js", "tsx", "ts", "rust", "julia", "fortran", "fixed form"],
)
def test_definitions_and_the_certain_calls_are_found(index_of, edges_of, path, source, names, calls):
    index, start = index_of({path: source}), f"{path}::"
    assert index.problems() == {}
    assert {each.id.removeprefix(start) for each in index.entities() if each.id != path} == set(names.split())
    assert {edge.replace(start, "").replace(" -> ", ">") for edge in edges_of({})} == set(calls.split())
    assert index.find("help").docstring == "Helps."


def test_a_second_function_of_a_name_is_not_taken_for_the_first(edges_of):
    source = "test(() => { function f() {} });\ntest(() => { function f() {} f(); });\nf();"
    assert edges_of({"a.js": source}) == set()


def test_a_file_waits_for_its_grammar(index_of, monkeypatch):
    with monkeypatch.context() as without:
        without.setattr(queried, "find_spec", lambda name: None)
        problems = index_of({"a.rs": "fn f() {}"}).problems()
    assert problems == {"a.rs": "its grammar is not installed; run `pip install -U tree-sitter-rust`"}
    index = index_of({"other.py": ""})
    assert index.problems() == {}
    assert index.get("a.rs::f")


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("function f(){return 1};" * 500, "minified"),
        ("function f() {}\n//# sourceMappingURL=a.js.map", "generated"),
        ("function f() {}\nfunction (( {", "line 2 has a syntax error"),
    ],
    ids=["minified", "bundle", "broken"],
)
def test_a_bad_file_is_listed(index_of, source, problem):
    assert problem in index_of({"a.js": source}).problems()["a.js"]
