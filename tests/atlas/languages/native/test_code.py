"""Definitions, calls and includes in C, C++ and CUDA."""

import random

import pytest

from tests.support.indexes import contents, fresh_contents

SHAPES = """
    namespace geo {
    struct Base { virtual int id() const = 0; int twice(); };
    class GEO_API Circle : public Base {
     public:
      explicit Circle(double r);
      double area(int digits = 2) const;
      void reset() {}
    };
    Circle make();
    }
"""


def test_a_definition_has_its_lines_signature_and_comment(index_of):
    index = index_of(
        {
            "k.cu": """
                namespace a::b {
                /** Adds
                 * two arrays. */
                template <typename T>
                __global__ void __launch_bounds__(256) add(T* x,
                                                           T* y) {
                }
                API torch::Tensor run() {}
                struct S { S() : n(1) {} ~S() {} int operator()() {} operator std::string() {} int n; };
                int declared();
                }
                typedef struct { int n; } point;
                #define TWICE(x) \\
                    (2 * (x))
            """
        }
    )
    names = {each.id.removeprefix("k.cu::") for each in index.entities() if each.type != "file"}
    members = {f"a.b.S.{name}" for name in ("S", "~S", "operator", "operator_std_string")}
    assert names == {"a.b.add", "a.b.run", "a.b.S", "point", "TWICE"} | members
    add = index.find("add")
    assert (add.line_start, add.line_end, add.docstring) == (4, 7, "Adds\ntwo arrays.")
    assert add.signature == "template <typename T> __global__ void __launch_bounds__(256) add(T* x, T* y)"
    assert index.problems() == {}


def test_a_call_reaches_the_definition_of_what_a_header_declares(edges_of):
    files = {
        "include/lib/sum.h": "int sum(int a, int b = 0);",
        "src/sum.c": "int sum(int a, int b) { return a + b; }",
        "other/hidden.c": "static int sum(int a, int b) { return 0; }\nint unseen() { return 1; }",
        "ops/math.h": "",
        "main.c": "#include <lib/sum.h>\n#include <math.h>\nint main() { return sum(1) + unseen(); }",
    }
    assert edges_of(files) == {"main.c::main -> src/sum.c::sum"}
    assert edges_of({}, "imports") == {"main.c -> include/lib/sum.h"}


@pytest.mark.parametrize(
    ("body", "callees"),
    [
        ("geo::Circle c(1.0); c.area();", {"Circle.Circle", "Circle.area"}),
        (
            "auto c = std::make_unique<geo::Circle>(1); c->area(3); c.reset();",
            {"Circle.Circle", "Circle.area"},
        ),
        ("geo::make().twice();", {"make", "Base.twice"}),
        ("geo::Base* b; b->id();", {"Base.id"}),
        (
            "std::vector<geo::Circle> all; for (auto& c : all) c.reset(); all[0].area();",
            {"Circle.reset", "Circle.area"},
        ),
        ("using geo::make; make();", {"make"}),
        ("using C = geo::Circle; new C(2);", {"Circle.Circle"}),
        ("namespace g = geo; g::make();", {"make"}),
        ("Other c; { geo::Circle c; } c.area();", set()),
        ("make(); other::make(); geo::make(1, 2);", set()),
    ],
)
def test_a_method_is_found_by_the_type_of_its_receiver(edges_of, body, callees):
    definitions = """
        #include "shapes.h"
        using namespace geo;
        Circle::Circle(double r) {}
        double Circle::area(int digits) const {}
        namespace geo { int Base::twice() {} Circle make() {} }
    """
    edges = edges_of(
        {
            "shapes.h": SHAPES,
            "shapes.cc": definitions,
            "use.cc": f'#include "shapes.h"\nvoid f() {{ {body} }}',
        }
    )
    assert {edge.rpartition("::")[2].removeprefix("geo.") for edge in edges} == callees
    assert edges_of({}, "extends") == {"shapes.h::geo.Circle -> shapes.h::geo.Base"}


@pytest.mark.parametrize(
    "launch",
    [
        "scan<float, 4><<<grid, 256, 0, stream>>>(x);",
        'AT_DISPATCH_FLOATING_TYPES(x.type(), "scan", ([&] { scan<scalar_t><<<1, 2>>>(x); }));',
        "auto kernel = &scan<float>; kernel<<<1, 2>>>(x);",
        "\n#ifdef ROCM\n if (a) {\n#else\n if (b) {\n#endif\n ::scan<<<1, 2>>>(x); }",
    ],
)
def test_a_launch_is_a_call(edges_of, launch):
    source = f"template <class T> __global__ void scan(T* x) {{}}\nvoid run() {{ {launch} }}"
    assert edges_of({"k.cu": source}) == {"k.cu::run -> k.cu::scan"}


def test_a_macro_with_parameters_is_called_and_calls(index_of):
    source = r"""
        void k(int) {}
        void op() {}
        #define LAUNCH(op) \
          op(); \
          k<<<1, 1>>>(0)
        void f() { LAUNCH(g); }
    """
    found = index_of({"k.cu": source}).relations("k.cu::LAUNCH", type="calls")
    assert [(each.from_id, each.to_id, each.line) for each in found] == [
        ("k.cu::LAUNCH", "k.cu::k", 5),
        ("k.cu::f", "k.cu::LAUNCH", 6),
    ]


@pytest.mark.parametrize(
    "caller",
    [
        "void f(int (*g)()) { g(); }",
        "void f() { auto g = [] {}; g(); }",
        "void f() { auto [g, h] = pair; g(); }",
        "template <class S> void f() { S::m(); }",
        "struct T { std::function<void()> g; void f() { g(); } };",
        "void f() { x.g(); x.m(); std::g(); }",
        'void f() { puts("g()"); /* g(); */ puts(R"(" g() ")"); }',
        "#if 0\nvoid f() { g(); }\n#endif",
    ],
)
def test_what_only_shares_a_name_is_not_called(edges_of, caller):
    assert edges_of({"a.cpp": f"void g() {{}}\nstruct S {{ static void m() {{}} }};\n{caller}"}) == set()


def test_overloads_in_several_files_are_told_by_count_or_left_unplaced(index_of, edges_of):
    files = {
        "f.h": "void f(int); void f(float); void f(int, int);",
        "i.cc": "void f(int) {}",
        "r.cc": "void f(float) {}",
        "two.cc": "void f(int, int) {}",
        "use.cc": '#include "f.h"\nvoid use() { f(1, 2); f(x); }',
    }
    assert edges_of(files) == {"use.cc::use -> two.cc::f"}
    assert index_of({}).stats()["unresolved_calls"] == 1


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("/* Generated by Cython 3.0.11 */\nint f() {}", "generated"),
        (
            "/* ----\n * This file was automatically generated by SWIG (https://www.swig.org).\n */",
            "generated",
        ),
        ("int f( { {{ ]", "syntax error|bracket"),
        ("void f() { if (x) { g(); }", "syntax error|bracket"),
        ("void f()\n" + "{ if (x)\n" * 500 + "}\n" * 500, "nested"),
        ("int f(){return 1;}" * 500, "minified"),
    ],
    ids=["cython", "swig", "garbage", "unclosed", "deep", "one line"],
)
def test_a_bad_file_is_listed_and_spoils_nothing(index_of, edges_of, source, problem):
    assert edges_of({"bad.c": source, "ok.c": "void a() {}\nvoid b() { a(); }"}) == {"ok.c::b -> ok.c::a"}
    [(path, message)] = index_of({}).problems().items()
    assert path == "bad.c"
    assert any(words in message for words in problem.split("|"))


def test_cycles_of_includes_aliases_and_bases_end(edges_of):
    files = {
        "a.h": '#include "b.h"\nusing X = Y; struct A : B {}; using namespace n;',
        "b.h": '#include "a.h"\nusing Y = X; struct B : A {}; void f() { X x; x.f(); X(); A a; a.f(); }',
    }
    assert edges_of(files) == set()


def test_a_file_saved_on_windows_reads_the_same(index_of, project):
    source = "#define M(x) \\\n\tg(x)\n// Grüße\nvoid g(int) {}\nvoid f() { M(1); }\n"
    clean = contents(index_of({"a.c": source}))
    (project / "a.c").write_bytes(b"\xef\xbb\xbf" + source.rstrip().replace("\n", "\r\n").encode())
    assert contents(index_of({})) == clean


PIECES = [
    '#include "a.h"',
    '#include "b.h"',
    "int f(int);",
    "int f(int x) { return g(); }",
    "static int f(int x) { return 0; }",
    "int g() { return f(1); }",
    "int g();",
    "namespace n { struct S { void m(); }; }",
    "using namespace n;",
    "void S::m() { g(); }",
    "struct D : n::S { void k() { m(); } };",
    "#define g() f(2)",
    "void bind(py::module& m);",
    'void bind(py::module& m) { m.def("f", &f); m.def("l", [] { g(); }); }',
    "PYBIND11_MODULE(one, m) { bind(m); }",
    "PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { bind(m); }",
    "",
    "void broken( {",
]


@pytest.mark.parametrize("seed", range(3))
def test_any_edits_give_what_a_fresh_index_does(index_of, project, seed):
    chance = random.Random(seed)
    paths = ["a.h", "b.h", "lib/b.h", "x.cpp", "lib/y.cpp", "z.cu"]
    files = {path: chance.sample(PIECES[:-1], 7) for path in paths}
    index_of({path: "\n".join(lines) for path, lines in files.items()})
    for _ in range(12):
        path, action = chance.choice(paths), chance.random()
        if action < 0.15:
            (project / path).unlink(missing_ok=True)
            edit = {}
        elif action < 0.25:
            edit = {"setup.py": f"CppExtension('built', ['{path}'])"}
        else:
            files[path][chance.randrange(7)] = chance.choice(PIECES)
            edit = {path: "\n".join(files[path])}
        assert contents(index_of(edit)) == fresh_contents(project)


def test_an_edit_parses_no_other_file(index_of, edges_of, monkeypatch):
    from atlas_memory.languages import grammars

    index_of({"a.h": "", "b.c": "void f() {}", "c.c": '#include "a.h"\nvoid g() { f(); }'})
    parsed, parse = [], grammars.parse
    monkeypatch.setattr(grammars, "parse", lambda grammar, data: parsed.append(data) or parse(grammar, data))
    assert edges_of({"a.h": "void f();"}) == {"c.c::g -> b.c::f"}
    assert parsed == [b"void f();"]


def test_a_macro_may_go_on_past_the_last_line(index_of):
    assert index_of({"a.h": "#define A(x) f(x) \\\n"}).find("A").line_end == 1


def test_a_python_function_is_not_meant_by_an_unplaced_native_call(write, open_atlas):
    write({"a.py": "def size(): ...", "b.cc": "struct S { int size() {} };\nvoid f(auto x) { x.size(); }"})
    atlas = open_atlas()
    assert atlas.relations("a.py::size", direction="in").notices == []
    assert "b.cc:2" in atlas.relations("b.cc::S.size", direction="in").notices[0]
