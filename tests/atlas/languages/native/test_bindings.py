"""Calls from Python into C, C++ and CUDA."""

import pytest

from atlas_memory.queries.bindings import calls_into_native

LIBRARY = """
    int add(int a, int b) { return a + b; }
    struct Pet { Pet(int age) {} void speak() {} static Pet find() {} };
"""
UNNAMED = '#include "lib.h"\nPYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("add", &add); }'


@pytest.fixture
def reached(index_of):
    """The native entities that the files' Python calls, each with its confidence."""
    return lambda files: {
        each.to_id: each.confidence for each in calls_into_native(index_of({"lib.h": LIBRARY} | files))
    }


def test_a_call_has_its_caller_and_sites(index_of):
    index = index_of(
        {
            "pkg/__init__.py": "from ._core import plus",
            "use.py": "import pkg\ndef f():\n    pkg.plus(1, 2)\n    pkg.plus(3, 4)",
            "add.cpp": "int add(int a, int b) {}",
            "bind.cpp": 'int add(int, int);\nPYBIND11_MODULE(_core, m) { m.def("plus", &add); }',
        }
    )
    [call] = calls_into_native(index)
    assert (call.from_id, call.to_id, call.type) == ("use.py::f", "add.cpp::add", "calls")
    assert (call.confidence, call.lines) == ("resolved", (3, 4))


@pytest.mark.parametrize("macro", ["PYBIND11_MODULE", "NB_MODULE"])
@pytest.mark.parametrize(
    ("binding", "call", "entities"),
    [
        ('m.def("f", add, "Doc", py::arg("a"));', "f()", {"lib.h::add"}),
        ('m.def("f", py::overload_cast<int, int>(&add, py::const_));', "f()", {"lib.h::add"}),
        ('m.def("f", (int (*)(int, int)) &add);', "f()", {"lib.h::add"}),
        ('m.def("f", [](int a) { return add(a, 1); });', "f()", {"bind.cpp::ext.f"}),
        ('auto sub = m.def_submodule("sub"); sub.def("f", &add);', "sub.f()", {"lib.h::add"}),
        ('auto sub = m.def_submodule("sub"); sub.def("f", &add);', "f()", set()),
        ('py::class_<Pet>(m, "Dog").def(py::init<int>());', "Dog(1)", {"lib.h::Pet.Pet"}),
        (
            'py::class_<Pet>(m, "Dog").def_rw("a", &Pet::a).def_static("f", &Pet::find);',
            "Dog.f()",
            {"lib.h::Pet.find"},
        ),
        (
            'py::class_<Pet> c(m, "Dog"); c.def("bark", static_cast<void (Pet::*)()>(&Pet::speak));',
            "Dog(1).bark()",
            {"lib.h::Pet.Pet", "lib.h::Pet.speak"},
        ),
        ('other.def("f", &add);', "f()", set()),
    ],
)
def test_what_a_module_binds_is_reached(reached, macro, binding, call, entities):
    files = {
        "bind.cpp": f'#include "lib.h"\n{macro}(ext, m) {{ {binding} }}',
        "use.py": f"import ext\next.{call}",
    }
    assert reached(files) == dict.fromkeys(entities, "resolved")


def test_a_module_is_followed_into_the_functions_that_fill_it(reached):
    files = {
        "part.cpp": '#include "lib.h"\nvoid fill(py::module_& into) { into.def("f", &add); }',
        "main.cpp": 'void fill(py::module_&);\nPYBIND11_MODULE(ext, m) { fill(m.def_submodule("s")); }',
        "use.py": "from ext.s import f\nf()",
    }
    assert reached(files) == {"lib.h::add": "resolved"}


def test_a_long_chain_of_methods_is_followed(reached):
    chain = "".join(f'\n.def("m{number}", &Pet::speak)' for number in range(1500))
    binding = f'#include "lib.h"\nPYBIND11_MODULE(ext, m) {{ py::class_<Pet>(m, "Pet"){chain}; }}'
    assert reached({"bind.cpp": binding, "use.py": "import ext\next.Pet.m1499()"}) == {
        "lib.h::Pet.speak": "resolved"
    }


@pytest.mark.parametrize(
    "binding",
    [
        'TORCH_LIBRARY(my, m) { m.def("plus", &add); }',
        'TORCH_LIBRARY_FRAGMENT(my, m) { m.def("plus() -> ()"); m.impl("plus", torch::kCUDA, &add); }',
        'TORCH_LIBRARY_IMPL(my, CPU, m) { m.impl(TORCH_SELECTIVE_NAME("my::plus.out"), TORCH_FN(add)); }',
        'static auto registry = torch::RegisterOperators().op("my::plus", &add);',
    ],
)
def test_a_torch_operator_is_reached(reached, binding):
    files = {
        "ops.cpp": f'#include "lib.h"\n{binding}',
        "use.py": "import torch\ntorch.ops.my.plus.default(1)",
    }
    assert reached(files) == {"lib.h::add": "resolved"}
    assert reached({"use.py": "import torch\ntorch.ops.aten.plus(1)"}) == {}


def test_an_operator_reaches_its_function_for_each_device(reached):
    files = {
        f"{device}.cu": 'static void f() {}\nTORCH_LIBRARY_IMPL(my, X, m) { m.impl("f", &f); }'
        for device in ("cpu", "gpu")
    }
    assert set(reached(files | {"use.py": "import torch\ntorch.ops.my.f()"})) == {
        "cpu.cu::f",
        "gpu.cu::f",
    }


def test_cpython_s_tables_tell_functions_from_methods(reached):
    source = """
        static PyObject *run(PyObject *self, PyObject *args) {}
        static PyObject *Box_run(PyObject *self) {}
        static int Box_init(PyObject *self) {}
        static PyMethodDef box_methods[] = {
            {"run", (PyCFunction)(void (*)(void))Box_run, METH_NOARGS, "a; b"}, {NULL}};
        static PyTypeObject Box = {
            PyVarObject_HEAD_INIT(NULL, 0)
            .tp_name = "spam.Box", .tp_init = (initproc) Box_init, .tp_methods = box_methods,
        };
        static PyMethodDef methods[] = {{"run", run, METH_VARARGS}, {NULL}};
        PyMODINIT_FUNC PyInit_spam(void) {}
    """
    assert set(reached({"spam.c": source, "use.py": "import spam\nspam.run()"})) == {"spam.c::run"}
    assert set(reached({"use.py": "import spam\nspam.Box().run()"})) == {
        "spam.c::Box_init",
        "spam.c::Box_run",
    }


def test_setup_names_the_module_that_a_macro_hides(reached):
    setup = "CUDAExtension(name='fast', sources=['csrc/bind.cpp'])\nCppExtension('slow', ['other.cpp'])"
    files = {"csrc/bind.cpp": UNNAMED, "setup.py": setup, "use.py": "import fast\nfast.add()"}
    assert reached(files) == {"lib.h::add": "resolved"}
    assert reached({"use.py": "import slow\nslow.add()"}) == {}


@pytest.mark.parametrize(
    ("python", "is_reached"),
    [
        ("from torch.utils.cpp_extension import load\nload(name='jit', sources=['bind.cpp']).add()", True),
        ("from pkg import _C\n_C.add()", True),
        ("import fused_cuda\nfused_cuda.add()", True),
        ("import numpy, operator, torch\nnumpy.add(); operator.add(); torch._C.add(); set().add(1)", False),
        ("import _operator\n_operator.add()", False),
    ],
)
def test_a_module_with_no_known_name_is_only_inferred(reached, python, is_reached):
    found = reached({"bind.cpp": UNNAMED, "pkg/__init__.py": "", "use.py": python})
    assert found == ({"lib.h::add": "inferred"} if is_reached else {})


def test_of_several_unnamed_modules_the_name_must_point_to_one(reached):
    source = 'static void go() {}\nPYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &go); }'
    files = {"norm.cpp": source, "conv.cpp": source, "use.py": "import norm_cuda\nnorm_cuda.forward()"}
    assert reached(files) == {"norm.cpp::go": "inferred"}
    assert reached({"use.py": "import my_cuda\nmy_cuda.forward()"}) == {}


def test_a_library_s_module_of_the_same_name_is_not_ours(reached):
    binding = '#include "lib.h"\nPYBIND11_MODULE(linalg, m) { m.def("norm", &add); }'
    assert reached({"bind.cpp": binding, "use.py": "import numpy\nnumpy.linalg.norm(1)"}) == {}


def test_a_module_built_for_each_system_is_told_by_the_caller_s_name(reached):
    table = 'static PyMethodDef methods[] = {{"users", users, METH_NOARGS}};\n'
    files = {f"arch/{system}/users.c": "PyObject *users() {}" for system in ("posix", "windows")} | {
        "sys_windows.c": f"PyObject *users();\n{table}void PyInit__sys() {{}}",
        "arch/posix/table.c": f"PyObject *users();\n{table}",
        "on_windows.py": "import _sys\n_sys.users()",
        "on_mac.py": "import _sys\n_sys.users()",
    }
    assert reached(files) == {"arch/windows/users.c::users": "inferred"}
    assert reached({"on_windows.py": ""}) == {}
