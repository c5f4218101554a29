"""Answers as compact text, with notes beside their rows and long code in parts."""

import json
import re

from atlas_memory.server.tools import call
from tests.support.atlases import notebook


def test_a_name_gives_its_definition_alone(ask):
    assert ask(query="decay").splitlines()[:2] == ["lab/model.py", " 16-17 def decay(t)"]
    assert re.fullmatch(r"\d+ more: offset=1", ask(query="decay").splitlines()[2])


def test_a_relation_shows_its_call_site(ask):
    assert ask("get_relations", entity_id="decay", direction="in").splitlines() == [
        "lab/model.py::decay, line 16",
        "called by:",
        "lab/model.py",
        " 11 Model.__call__: return self.scale * decay(t)",
    ]
    assert " Model.__call__ at 6: return [model(t) for t in points]" in ask(
        "get_relations", entity_id="fit.fit"
    )
    assert "further:\nlab/fit.py\n 6 fit calls Model.__call__:" in ask(
        "get_relations", entity_id="decay", direction="in", depth=2
    )


def test_a_long_signature_keeps_its_defaults_and_loses_its_types(ask, write):
    write({"a.py": f"def long(a: dict[str, {'X' * 100}], b: str = 'x, (', *, c=lambda y: y) -> int: ..."})
    assert " 1 def long(a, b='x, (', *, c=lambda y: y)" in ask(query="long")


def test_matches_are_grouped_by_file(ask):
    assert ask(query="scale", mode="text").splitlines() == [
        "lab/model.py",
        " 7 Model.__init__: def __init__(self, scale):",
        "  8: self.scale = scale",
        " 11 Model.__call__: return self.scale * decay(t)",
    ]


def test_the_setting_makes_text_the_default(lab, open_atlas):
    atlas = open_atlas(atlas_format="text")
    assert call(atlas, "search_entities", {"query": "draw"})[0].startswith("lab/plot.py\n")
    assert json.loads(call(atlas, "search_entities", {"query": "draw", "format": "json"})[0])


def test_notes_come_with_their_rows_and_say_when_they_are_stale(lab, ask, write):
    lab.observe("draw", "Slow past a million points.")
    assert "Note: Slow past" in ask(query="draw")
    write({"lab/plot.py": "def draw(values):\n    return len(list(values))\n"})
    assert "Note (stale): Slow past" in ask(query="list(values", mode="text")
    assert "Note on draw (stale): Slow past" in ask("get_relations", entity_id="draw")
    [row] = json.loads(call(lab, "search_entities", {"query": "draw", "limit": 1})[0])
    assert row["notes"] == [{"content": "Slow past a million points.", "stale": True}]


def test_a_note_on_the_project_never_goes_stale_and_travels_in_an_export(
    lab, ask, write, open_atlas, tmp_path
):
    lab.observe("project", "Times are in seconds.")
    write({"lab/plot.py": ""})
    assert [(note.entity_id, note.stale) for note in lab.observations(".")] == [(".", False)]
    assert "Times are in seconds." in ask(mode="overview")
    lab.notes.export(tmp_path / "notes.jsonl")
    other = open_atlas(memory_db_path=tmp_path / "other.db")
    other.notes.import_(tmp_path / "notes.jsonl")
    assert [(note.content, note.stale) for note in other.observations(".")] == [
        ("Times are in seconds.", False)
    ]


def test_a_long_function_is_read_to_its_end_in_windows(ask, write):
    body = [f"    x{number} = {number}" for number in range(250)]
    docstring = ['    """Long.', "", *["    More."] * 30, '    """']
    write({"long.py": "\n".join(["def long():", *docstring, *body])})
    answer = ask(query="long.py::long", include_source=True)
    assert "More." not in answer
    assert "[The docstring goes on to line 33.]" in answer
    rest = ask(query=re.search(r"search for (\S+)]", answer)[1], include_source=True)
    assert re.findall(r"x(\d+)", answer + rest) == [str(number) for number in range(196)]


def test_a_notebook_is_an_outline_of_its_cells(ask, write):
    write({"run.ipynb": notebook("x = 1", "\nprint(x)\nx")})
    assert ask(query="run.ipynb", include_source=True).splitlines()[3:5] == [
        "cell 1:1-1 x = 1",
        "cell 2:1-3 print(x)",
    ]


def test_a_long_class_or_file_is_an_outline(ask, write):
    methods = "".join(f"    def m{n}(self):\n        return {'1 + ' * 40}1\n" for n in range(10))
    write({"big.py": f"class Big:\n{methods}"})
    assert "\n4-5 def m1(self)" in ask(query="Big", include_source=True)
    assert "\n  4-5 def m1(self)" in ask(query="big.py", include_source=True)
    assert "1 + 1" not in ask(query="big.py", include_source=True)
