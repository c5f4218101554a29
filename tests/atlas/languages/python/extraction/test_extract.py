"""The entities of one file, also when it is broken, strange or vast."""

import random
import re
import sysconfig
from contextlib import suppress
from pathlib import Path
from textwrap import dedent

import pytest

from atlas_memory.languages.base import Source
from atlas_memory.languages.python.extraction.extract import extract
from atlas_memory.languages.python.extraction.syntax import TooDeepError
from atlas_memory.languages.python.facts import dump_facts, load_facts
from tests.support.linking import Linked


def described(text):
    found = extract("m.py", Source(dedent(text).lstrip("\n")))
    return {each.entity.id.removeprefix("m.py::"): each for each in found.entities}


def test_a_definition_has_its_signature_docstring_and_lines():
    entity = described('''
        class A:
            @staticmethod
            async def f(
                x: int,  # a comment
                y="#",
            ) -> str:
                """First.

                Second.
                """
    ''')["A.f"].entity
    assert entity.signature == 'async def f(x: int, y="#") -> str'
    assert (entity.name, entity.docstring) == ("f", "First.\n\nSecond.")
    assert (entity.line_start, entity.line_end) == (2, 10)


def test_variables_are_entities_at_module_and_class_level_only():
    found = described("a, b = 1, 2\nif a:\n c: int = 3\nclass K:\n d = 4\n def f(self): e = self.g = 5")
    assert {id for id, each in found.items() if each.entity.type == "variable"} == {"a", "b", "c", "K.d"}
    assert found["c"].entity.signature == "c: int = 3"


def test_overloads_are_one_entity_with_the_real_signature():
    found = described("@overload\ndef f(x: int): ...\n@overload\ndef f(x: str): ...\ndef f(x): ...")
    entity = found["f"].entity
    assert (len(found), entity.signature, entity.line_start, entity.line_end) == (2, "def f(x)", 1, 5)


def test_the_digest_ignores_a_move_and_the_shape_a_rename_too():
    plain = described("def f(x):\n    return f(x) + fx")["f"]
    moved = described("class A:\n    def f(x):\n        return f(x) + fx")["A.f"]
    renamed = described("def g(x):\n    return g(x) + fx")["g"]
    edited = described("def g(x):\n    return g(x) + gx")["g"]
    assert plain.digest == moved.digest != renamed.digest
    assert plain.shape == renamed.shape != edited.shape


@pytest.mark.parametrize(
    "broken",
    [
        "x = foo(1,",
        "x = {'a': [",
        "def half(a,",
        "def half():\n    return (1 +",
        "class Half(",
        "class Half:\n    def f(self):\n        print('a",
        'def half():\n    """never closed',
        "x = )",
        "if x",
        "@",
        "<<<<<<< HEAD\nx = 1\n=======\nx = 2\n>>>>>>> other",
    ],
)
def test_a_syntax_error_spares_the_other_definitions(broken):
    text = f'def before(): ...\n{broken}\n\ndef after():\n    """Text."""\n    before()\nclass Last: ...\n'
    found = extract("m.py", Source(text))
    lines = {each.entity.name: each.entity.line_start for each in found.entities}
    assert (lines["before"], lines["after"]) == (1, broken.count("\n") + 4)
    assert "Last" in lines
    assert re.fullmatch(r"syntax error at line [2-4]", found.problem)


def test_a_half_typed_line_spares_the_other_methods():
    assert described("class A:\n    def f(self):\n        g(1,\n\n    def h(self): ...").keys() >= {
        "A.f",
        "A.h",
    }


@pytest.mark.parametrize(
    "text",
    [
        "def f[T = int, *Ts = *tuple[int, str]](x: T): ...",
        "lazy import json\ndef f(): ...",
        "def f(): return t'{x}'",
        "def f():\n    try: pass\n    except A, B: pass",
        "def f():\n    try: pass\n    except* A: pass",
        """def f(): return f"{x["a"]!r:>{w}}" """,
    ],
)
def test_syntax_newer_than_the_grammar_is_no_error(text):
    found = extract("m.py", Source(text))
    assert (found.problem, "m.py::f" in found.facts) == (None, True)


@pytest.mark.parametrize(
    "text",
    [
        "x = " + "(" * 5000 + ")" * 5000,
        "x = " + "[" * 5000,
        "x" + ".a()" * 5000,
        "x = " + "lambda: " * 5000 + "1",
        "x = " + "not " * 5000 + "y",
        "".join(f"{' ' * depth}def f():\n" for depth in range(150)) + " " * 150 + "pass",
    ],
    ids=range(6),
)
def test_deep_nesting_is_refused_or_cut_out(text):
    with suppress(TooDeepError):
        assert extract("m.py", Source(text)).problem


@pytest.mark.parametrize(
    "text",
    [
        "x = " + " + ".join(["f()"] * 3000),
        "x = " + " or ".join(["f()"] * 3000),
        "if a: pass\n" + "".join(f"elif b{n}: f()\n" for n in range(3000)),
        "class C0: f()\n" + "".join(f"class C{n + 1}(C{n}):\n def g(self): self.g()\n" for n in range(300)),
    ],
    ids=range(4),
)
def test_length_is_not_depth(text):
    links = Linked({"m.py": f"def f(): ...\n{text}"}).links["m.py"]
    assert any(key[1:] == ("m.py::f", "calls") for key in links.edges)


TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)
NOISE = [
    *"()[]{}:,.*@=\\#'\"\n\t\f\ré名",
    *("lambda ", "class ", "def ", "async ", "await ", "yield ", "match ", "case ", "type ", "print "),
    *(" as ", " in ", " if ", "import ", "from ", "global ", "del ", "with ", ":=", "->", "**", '"""', "f'{"),
]
SAMPLES = ["dataclasses.py", "contextlib.py", "traceback.py", "asyncio/tasks.py", "typing.py"]


def mangled(chance, text):
    lines = text.split("\n")
    start = chance.choice([at for at, line in enumerate(lines) if line.startswith(("def ", "class "))])
    tokens = TOKEN.findall("\n".join(lines[start : start + 60]))
    for _ in range(chance.randint(1, 6)):
        at = chance.randrange(len(tokens))
        tokens[at : at + chance.randint(0, 2)] = chance.choices(chance.choice([NOISE, tokens]), k=at % 3)
    return "".join(tokens)


def check_sound(text):
    """The facts can be stored, ids are unique, and every edge joins two entities."""
    found = extract("m.py", Source(text))
    assert load_facts(dump_facts(found.facts)) == found.facts
    ids = [each.entity.id for each in found.entities]
    assert len(ids) == len(set(ids))
    links = Linked({"m.py": text}).links["m.py"]
    assert {id for edge in links.edges for id in edge[:2]} <= {*ids, *links.outside_modules}


@pytest.mark.parametrize("sample", SAMPLES)
def test_mangled_source_gives_a_sound_graph(sample):
    text, chance = Path(sysconfig.get_path("stdlib"), sample).read_text(encoding="utf-8"), random.Random(0)
    for _ in range(60):
        check_sound(mangled(chance, text))
