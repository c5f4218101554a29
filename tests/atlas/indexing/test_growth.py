"""Twice the source takes about twice the memory, however oddly it is written."""

import tracemalloc

import pytest

from tests.support.indexes import opened

SOURCES = {
    "unpacking": lambda count: ", ".join(f"name_{n}" for n in range(count)) + " = f()",
    "unpacking over many lines": lambda count: "(" + ",\n".join(f"n_{n}" for n in range(count)) + ") = f()",
    "one line": lambda count: "; ".join(f"name_{n} = f({n})" for n in range(count)),
    "chained assignment": lambda count: " = ".join(f"name_{n}" for n in range(count)) + " = f()",
    "chain of bases": lambda count: (
        "class C0: ...\n" + "".join(f"class C{n + 1}(C{n}):\n def g(self): self.g()\n" for n in range(count))
    ),
    "one base": lambda count: (
        "class C:\n def g(self): ...\n"
        + "".join(f"class C{n}(C):\n def g(self): self.g(); super().g()\n" for n in range(count))
    ),
}


def peak_bytes(folder, text):
    folder.mkdir()
    (folder / "m.py").write_text(f"def f(): ...\n{text}")
    with opened(folder, folder / "index.db") as (_, indexer):
        tracemalloc.start()
        try:
            assert indexer.refresh().skipped == 0
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_memory_grows_with_the_source(tmp_path, source):
    _, small, large = (peak_bytes(tmp_path / str(count), source(count)) for count in (1, 150, 450))
    if (
        large >= 4.5 * small
    ):  # Python's table of interned names may have doubled just then, which it does rarely
        large = peak_bytes(tmp_path / "again", source(450))
    assert large < 4.5 * small
