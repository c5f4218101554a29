"""The Python names in CPython's own tables. They are read as text, since macros fill them."""

import re
from collections.abc import Callable, Iterator

from atlas_memory.languages.native.facts import SOME_MODULE, Binding, joined

_STRUCTURE = re.compile(
    r"\b(PyMethodDef|PyTypeObject|PyType_Slot|PyType_Spec)\s++(\w++)\s*+(?:\[\w*\]\s*+)?=?\s*+\{"
    r'((?:"(?:\\.|[^"\\])*+"|[^;"])*+)'
)
# A function's name, after any casts.
_CAST = r"(?<=\()[\w\s*]++(?:\([\w\s*]*+\))*+\)(?=\s*[\w(&])"
_FUNCTION = rf"(?:{_CAST}|[\s(&]|\w+_cast<[^>]*+>|_PyCFunction_CAST)*+([\w:]++)"
_METHOD = re.compile(r'\{\s*+(?:\.ml_name\s*=\s*)?"(\w+)"\s*,\s*+(?:\.ml_meth\s*=)?' + _FUNCTION)
_CONSTRUCTOR = re.compile(r"tp_(?:init|new)\s*[=,]" + _FUNCTION)


def table_bindings(source: bytes, namespace_at: Callable[[int], str]) -> Iterator[Binding]:
    if b"PyMethodDef" not in source and b"tp_" not in source:
        return
    code = source.decode("latin-1")  # keeps the positions
    named = re.search(r"\bPyInit_(\w+)\s*\(", code) or re.search(
        r'PyModuleDef_HEAD_INIT[^";]{0,80}"([\w.]+)"', code
    )
    module = named[1] if named else SOME_MODULE
    structures = list(_STRUCTURE.finditer(code))
    owners: dict[str, tuple[str, str]] = {}  # the module and the class that each structure is part of
    for kind in ("PyTypeObject", "PyType_Spec", "PyType_Slot"):
        for found in (each for each in structures if each[1] == kind):
            if title := re.search(r'"([\w.]+)"', found[3]) if kind != "PyType_Slot" else None:
                package, _, name = title[1].rpartition(".")
                owners[found[2]] = module if named else package or module, name
            if owner := owners.get(found[2]):
                owners |= {word: owner for word in re.findall(r"\w+", found[3]) if word not in owners}
                for function in _CONSTRUCTOR.findall(found[3]):
                    yield Binding(*owner, namespace_at(found.start()), tuple(function.split("::")))
    of_types = set(re.findall(r"tp_methods\s*[=,]\s*(\w+)", code))
    for found in structures:
        if found[1] == "PyMethodDef" and (found[2] in owners or found[2] not in of_types):
            within, holder = owners.get(found[2], (module, ""))
            scope = namespace_at(found.start())
            for name, function in _METHOD.findall(found[3]):
                yield Binding(within, joined(holder, name), scope, tuple(function.split("::")))
