import gzip
import json
import tracemalloc

import numpy
import pytest
from matplotlib.figure import Figure

from dirt_kernel.chat.context.descriptions import MAX_FILE_CHARS, describe_file
from dirt_kernel.errors import ArgumentError

TABLE = "run,température\n1,20.5\n2,21\n"


@pytest.fixture
def described(tmp_path):
    def describe(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return describe_file(tmp_path / name)

    return describe


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", TABLE.replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.CSV", TABLE.strip().encode("cp1252")),
        ("a.csv", TABLE.encode("utf-16")),
        ("a.csv.gz", gzip.compress(TABLE.encode(), mtime=0)),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(described, name, content):
    assert described(name, content) == described("clean.csv", TABLE)
    assert "2 rows and 2 columns, separated by ',': run, température" in described(name, content)


def test_a_table_may_have_another_separator_and_a_preamble(described):
    text = described("a.tsv", "# probe 4, 5 V\nrun\tmass, g\n1\t2,5\n")
    assert "separated by '\\t': run, 'mass, g'" in text
    assert "# probe 4" in text


@pytest.mark.parametrize("name", ["big.csv", "big.log"])
def test_a_large_file_is_not_read_whole(tmp_path, name):
    (tmp_path / name).write_text("alpha,beta,gamma,delta\n" * 10**6)
    tracemalloc.start()
    text = describe_file(tmp_path / name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "23,000,000 bytes" in text or "24,000,000 bytes" in text  # with CRLF
    assert len(text) <= MAX_FILE_CHARS + len("...")
    assert peak < 10**7


def test_a_notebook_gives_its_cells_and_outputs(described):
    outputs = [{"text": ["4\n"]}, {"data": {"image/png": "AAAA", "text/plain": ["<Figure>"]}}]
    cells = [{"cell_type": "code", "source": ["x = 2\n", "print(x * x)"], "outputs": outputs}]
    assert described("a.ipynb", json.dumps({"cells": cells})).endswith(
        "Cell 1 (code)\nx = 2\nprint(x * x)\nOutput: 4\nOutput: <Figure>"
    )


def test_a_pdf_an_image_an_array_and_a_folder(tmp_path):
    figure = Figure(figsize=(2, 1), dpi=50)
    figure.text(0, 0.5, "Results")
    figure.savefig(tmp_path / "a.pdf")
    figure.savefig(tmp_path / "a.jpg")
    numpy.save(tmp_path / "a.npy", numpy.arange(6).reshape(2, 3))
    numpy.savez(tmp_path / "a.npz", weights=[1])
    assert describe_file(tmp_path / "a.pdf") == "a PDF of 1 pages, whose text starts:\nResults"
    assert "100 by 50 pixels" in describe_file(tmp_path / "a.jpg")
    assert describe_file(tmp_path / "a.jpg").images
    assert "shape (2, 3)" in describe_file(tmp_path / "a.npy")
    assert "'weights'" in describe_file(tmp_path / "a.npz")
    assert describe_file(tmp_path) == "a folder that holds a.jpg, a.npy, a.npz, a.pdf"


@pytest.mark.parametrize("name", ["a.pdf", "a.png", "a.npy", "a.ipynb", "a.csv.gz"])
def test_a_damaged_file_is_said_to_be(described, name):
    assert "cannot be read as" in described(name, "<html>Not found</html>")


def test_a_binary_an_empty_and_a_missing_file(described, tmp_path):
    assert described("a.pt", b"PK\0\0").startswith("a binary file of 4 bytes")
    assert described("a.csv", "") == "an empty file"
    with pytest.raises(ArgumentError, match="Cannot read"):
        describe_file(tmp_path / "missing")


@pytest.mark.parametrize("name", [".env", ".env.local", "prod.env", ".netrc", "secrets.toml"])
def test_a_file_of_secrets_is_not_shown(described, name):
    assert "Room" not in described(name, "LAB=Room 4")


def test_the_secrets_in_a_config_file_are_masked(described):
    assert described("a.yaml", "key_dim: 64\ndb:\n  password: open sesame\n").endswith(
        "key_dim: 64\ndb:\n  password: ***\n"
    )
