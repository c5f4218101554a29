"""Exact text, patterns, the path filter and ranges of lines."""

import json
import random
import re

import pytest

from atlas_memory import AtlasError
from atlas_memory.queries import text_search
from tests.support.atlases import notebook


def rows(page):
    return [(each.path, each.line, each.text, each.id) for each in page]


def test_a_row_has_its_line_and_the_definition_around_it(lab):
    assert rows(lab.search("RATE", mode="text")) == [
        ("lab/model.py", 2, "RATE = 0.5", "lab/model.py::RATE"),
        ("lab/model.py", 17, "return RATE**t", "lab/model.py::decay"),
    ]
    assert rows(lab.search(r"^\s+self\.\w+ =", mode="regex")) == [
        ("lab/model.py", 8, "self.scale = scale", "lab/model.py::Model.__init__")
    ]


def test_every_text_file_is_searched_but_the_ignored_the_private_and_the_binary(lab, write, project):
    write({".gitignore": "*.log\n", "run.log": "needle", ".env": "A=needle", "paper/main.tex": "a needle"})
    write({"mcp_config.json": '{"needle": 1}', "run.ipynb": notebook("x = 1", "y = 2\nz = 'needle'")})
    (project / "blob.bin").write_bytes(b"\0needle")
    (project / "dos.txt").write_bytes(b"\xef\xbb\xbfa\r\nneedle \xe9\r\n")
    found = lab.search("needle", mode="text")
    assert [(each.path, each.cell, each.line) for each in found] == [
        ("run.ipynb", 2, 2),
        ("dos.txt", None, 2),
        ("paper/main.tex", None, 1),
    ]


def test_a_secret_can_be_neither_read_nor_guessed(lab, write):
    write({"job.sh": "export WANDB_API_KEY=0123abcd4567ef89\n"})
    assert "0123" not in lab.search("WANDB", mode="text")[0].text
    assert not lab.search("KEY=0123", mode="regex")
    assert "0123" not in lab.search("job.sh:1-1", include_source=True)[0].source


def test_a_pattern_that_never_ends_is_stopped_and_a_wrong_one_is_explained(lab, write, monkeypatch):
    write({"a.txt": "a" * 60 + "!"})
    monkeypatch.setattr(text_search, "SECONDS_TO_END", 1)
    with pytest.raises(AtlasError, match="was stopped"):
        lab.search("(a+)+$", mode="regex")
    with pytest.raises(AtlasError, match="not valid: missing"):
        lab.search("fit(", mode="regex")
    assert lab.search("fit(", mode="text")


def test_pages_of_matches_are_the_lines_that_hold_the_text(lab, write):
    chance = random.Random(0)
    lines = ["".join(chance.choices("ab.", k=8)) for _ in range(200)]
    write({"noise.txt": "\n".join(lines)})
    for text in ("a.b", "bba", "a\nb"):
        starts = {
            "\n".join(lines).count("\n", 0, m.start()) + 1
            for m in re.finditer(f"(?={re.escape(text)})", "\n".join(lines))
        }
        first = lab.search(text, mode="text", path="noise.txt", limit=2)
        rest = lab.search(text, mode="text", path="noise.txt", limit=500, offset=2)
        assert [each.line for each in first + rest] == sorted(starts)
        assert first.more == len(rest) > 0


@pytest.mark.parametrize("mode", ["keyword", "text", "regex"])
@pytest.mark.parametrize("path", ["tests", "./tests/", "test_fit.py", "tests/**/*.py", "test_*"])
def test_a_path_is_a_file_a_folder_or_a_glob(lab, mode, path):
    assert {each.path for each in lab.search("draw", mode=mode, path=path)} == {"tests/test_fit.py"}


def test_a_path_that_fits_nothing_is_an_error(lab):
    with pytest.raises(AtlasError, match="fits the path 'nowhere'"):
        lab.search("draw", path="nowhere")


@pytest.mark.parametrize("query", ["lab/model.py:10-11", "model.py:11-10", "./lab/model.py#L10-L11"])
def test_a_range_gives_just_those_lines(lab, query):
    [row] = lab.search(query, include_source=True)
    assert (row.id, row.line_start, row.line_end) == ("lab/model.py::Model.__call__", 10, 11)
    assert row.source == "    def __call__(self, t):\n        return self.scale * decay(t)"


def test_a_range_may_be_in_a_cell_and_must_be_in_the_file(lab, write):
    write({"run.ipynb": notebook("x = 1", "y = 2\nz = 3")})
    assert lab.search("run.ipynb cell 2:2-2", include_source=True)[0].source == "z = 3"
    with pytest.raises(AtlasError, match="has only 2 lines"):
        lab.search("lab/plot.py:900-940")
    with pytest.raises(AtlasError, match="Give a cell from 1 to 2"):
        lab.search("run.ipynb:1-2")


def test_a_script_can_search_text(lab):
    answer = lab.exec_code("return mem.query('RATE*', {mode: 'text'}).map(row => row.line)")
    assert json.dumps(answer["result"]) == "[17]"
