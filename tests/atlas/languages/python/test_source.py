import ast
import json
import os
from contextlib import suppress
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from atlas_memory.languages.base import UnreadableError
from atlas_memory.languages.python.ipython import plain_python
from atlas_memory.languages.python.source import MAX_NOTEBOOK_BYTES, read_source

LIMIT = 1024
CODE = "def café():\n\treturn 1\n"


@pytest.fixture
def read(tmp_path):
    def read_bytes(name, content):
        (tmp_path / name).write_bytes(content)
        return read_source(tmp_path / name, LIMIT)

    return read_bytes


def notebook(*cells, **fields):
    cells = [{"cell_type": "code", "source": cell} if not isinstance(cell, dict) else cell for cell in cells]
    return json.dumps({"nbformat": 4, "cells": cells} | fields).encode()


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("first_line", "encoding"), [("#\n", "utf-8"), ("#\n", "utf-8-sig"), ("# coding: latin-1\n", "latin-1")]
)
def test_a_module_reads_the_same_however_it_was_saved(read, first_line, encoding, line_end):
    content = (first_line + "\n" + CODE).replace("\n", line_end).encode(encoding)
    assert read("a.py", content).text == first_line + "\n" + CODE


def test_only_line_feeds_count_as_line_ends(read):
    source = read("a.py", "a = '\u2028'\n\f\nb = 2\nc = 3".encode())
    assert source.locate(3) == (None, 3)
    assert source.excerpt(None, 3, 9) == "b = 2\nc = 3"


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.py", b"\x7fELF\0\0", "binary"),
        ("a.py", CODE.encode("utf-16"), "UTF-16"),
        ("a.py", CODE.encode("latin-1"), "not UTF-8"),
        ("a.py", b"\n\n\n" + CODE.encode("latin-1"), "not UTF-8"),
        ("a.py", b"# coding: klingon\n", "klingon"),
        ("a.py", b"# coding: hex\n", "encoding"),
        ("a.py", b"#" * (LIMIT + 1), "over 1 KB"),
        ("a.ipynb", b"", "not valid JSON"),
        ("a.ipynb", b"[" * 100_000, "not valid JSON"),
        ("a.ipynb", b"[]", "structure"),
        ("a.ipynb", notebook([1]), "structure"),
        ("a.ipynb", notebook(metadata=[1]), "structure"),
        ("a.ipynb", notebook(metadata={"kernelspec": {"name": "ir"}}), "in R, not Python"),
        ("a.ipynb", notebook(metadata={"kernelspec": {"name": "julia-1.10"}}), "in Julia"),
        ("a.ipynb", notebook(nbformat=3), "nbformat 4"),
        ("a.ipynb", notebook(metadata={"kernelspec": {"language": "R"}}), "in R, not Python"),
        ("a.ipynb", notebook(metadata={"language_info": {"name": "julia"}}), "in julia"),
        ("a.ipynb", notebook("#" * LIMIT, "#"), "code is over 1 KB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_says_why(read, name, content, reason):
    with pytest.raises(UnreadableError, match=reason):
        read(name, content)


@pytest.mark.parametrize(
    "metadata",
    [
        None,
        {"kernelspec": None, "language_info": None},
        {"kernelspec": {"name": "pysparkkernel", "language": ""}, "language_info": {"name": "pyspark"}},
        {"kernelspec": {"name": "iris-env"}},
        {"kernelspec": {"name": "ir", "language": "python"}},
    ],
)
def test_a_notebook_is_python_unless_it_says_otherwise(read, metadata):
    assert read("a.ipynb", notebook("x = 1", metadata=metadata)).text == "x = 1\n"


def test_a_file_that_has_gone_says_so(tmp_path):
    with pytest.raises(UnreadableError, match="No such file"):
        read_source(tmp_path / "a.py", LIMIT)


def test_outputs_do_not_count_towards_the_limit_until_the_file_is_huge(read, tmp_path):
    content = notebook({"cell_type": "code", "source": "x = 1", "outputs": ["#" * 100 * LIMIT]})
    assert read("a.ipynb", content).text == "x = 1\n"
    os.truncate(tmp_path / "a.ipynb", MAX_NOTEBOOK_BYTES + 1)
    with pytest.raises(UnreadableError, match="clear its outputs"):
        read_source(tmp_path / "a.ipynb", LIMIT)


def test_lines_of_a_notebook_lead_back_to_their_cells(read):
    prose = {"cell_type": "markdown", "source": "# Title"}
    content = notebook(prose, ["import a\r\n", "%time a.f()"], "", prose, "x = '\ud800'")
    source = read("a.ipynb", b"\xef\xbb\xbf" + content)
    assert source.text == "import a\na.f()\n\nx = '?'\n"
    assert [source.locate(line) for line in (1, 2, 3, 4)] == [(2, 1), (2, 2), (3, 1), (5, 1)]
    assert source.excerpt(2, 2, 9) == "%time a.f()"
    assert source.excerpt(7, 1, 9) == ""


@pytest.mark.parametrize(
    ("cell", "python"),
    [
        ("%matplotlib inline\nf()", "pass\nf()"),
        ("if x:\n    !echo 'it\nf()", "if x:\n    pass\nf()"),
        ("x = %sx ls", "x = None"),
        ("a, b = !ls (", "a, b = None"),
        ("x: list = !ls", "x: list = None"),
        ("%time f()", "f()"),
        ("%time x = f(\n  1)", "x = f(\n  1)"),
        ("x = %timeit -o -n 10 -r3 f(-1)", "x = f(-1)"),
        ("%lprun -f g f()", "f()"),
        ("%time !ls", "pass"),
        ("%time?", "pass"),
        ("np.sum?\n??np.sum\nnp.*load*?", "pass\npass\npass"),
        ("!pip install \\\n  numpy \\\n  scipy\nf()", "pass\n\n\nf()"),
        ("pip install numpy", ""),
        ("%%time\n!ls\nf()", "\npass\nf()"),
        ("\n%%capture out\n%%timeit -n 1\nf()", "\n\n\nf()"),
        ("%%atlas trace\nf()", "\nf()"),
        ("%%atlas js\nreturn 1", "\n"),
        ("%%bash\nfor f in *; do\ndone", "\n\n"),
        ("# Build it\n%%bash\nmake all", "\n\n"),
        ("  x = 1\n  f(x)", "x = 1\nf(x)"),
    ],
)
def test_a_cell_keeps_the_python_that_it_runs(cell, python):
    assert plain_python(cell) == python
    ast.parse(python)


@pytest.mark.parametrize(
    "cell",
    [
        "x = (a\n     % b\n     != c)",
        "x = a \\\n  % b",
        'text = """\n%time\n!ls\nwhy?\n"""',
        "f(style='a=%s')",
        "'a=%s' % b",
        "f'{a=!r}'",
        "x = 1  # really?",
        "x = 1  # y = %time",
        "cat = 1",
        "run and f()",
        "  # indented comment\nif x:\n  f()",
    ],
)
def test_python_that_looks_like_a_magic_is_left_alone(cell):
    assert plain_python(cell) == cell


@given(st.lists(st.sampled_from([*"%!?\\\n\n ='\"(#)x", "%%", "time", "'''"])).map("".join))
def test_any_cell_keeps_its_number_of_lines(cell):
    assert plain_python(cell).count("\n") == cell.count("\n")


@pytest.mark.parametrize("start", ["", "ls a", "a=", "%timeit", "a?"])
@pytest.mark.parametrize("filler", [" ", "a", "-n "])
def test_a_line_of_a_million_characters_is_read_in_one_pass(start, filler):
    """A pattern that backtracks would need hours, and meet the suite's timeout."""
    assert plain_python(f"{start}{filler * (1_000_000 // len(filler))}.\nx").endswith("\nx")


FIELDS = st.sampled_from(["source", "cell_type", "kernelspec", "language", "language_info", "name"])
JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["code", "python", "\ud800"]) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(FIELDS, inner, max_size=3),
    max_leaves=8,
)


@given(st.lists(JSON, max_size=3), JSON, st.binary(max_size=40))
def test_any_content_is_read_or_refused(tmp_path_factory, cells, metadata, noise):
    folder = tmp_path_factory.mktemp("fuzzed")
    contents = (notebook(*cells), notebook("x", metadata=metadata), noise, b"# coding: " + noise)
    for file, content in product((folder / "a.py", folder / "a.ipynb"), contents):
        file.write_bytes(content)
        with suppress(UnreadableError):
            assert b"\r" not in read_source(file, LIMIT).text.encode()
