import random

from atlas_memory.languages import language_of
from atlas_memory.languages.base import Source, UnreadableError
from tests.atlas.languages.formats.test_documents import README, notebook
from tests.support.atlases import replace
from tests.support.indexes import contents, fresh_contents, opened

SETTINGS = "optimizer:\n  lr: 0.001\n  decay: 0.5\n"
GUIDE = "# Guide\n## Setup\nMake an environment, and then install the package and its extras into it.\n"
RULES = "fit: data.csv\n\tpython train.py --epochs 3 --seed 1\n"
VERSIONS = {
    "a.yaml": [SETTINGS, "_target_: m.f\nb: &b [1]\nc: *b\ndefaults: [b]", "a: [", "# @generated"],
    "a.toml": ['[a]\nb = "m:f"\n[[c]]\nd = {e = [1]}', "[a"],
    "a.json": ['{"a": {"b": ["m.py"]}}', "[]"],
    "a.cfg": ["[a]\nb =\n  c = m:f"],
    "a.md": [GUIDE, README, "# Setup\n`f`"],
    "a.rst": ["A\n===\n``f`` ::\n\n  python m.py\n"],
    "Makefile": [RULES, "X = m.py\nall: fit\nfit: ; python $(X)"],
    "Snakefile": [
        'rule a:\n  input: "a.csv", rules.b.output\n  shell: "python m.py"\nrule b:\n  output: ("b.csv")'
    ],
    "a.sh": ['X="m.py"\ncd a && python -m m "$X"'],
    "m.py": ["def f(): ...", "def g(): ...\nf = g"],
    "n.ipynb": [notebook(("markdown", text), ("code", "from m import f\nf()")) for text in ("# A\n`f`", "B")],
}


def test_notes_turn_stale_with_their_own_entity_and_follow_renames(lab, project):
    atlas = lab({"a.yaml": SETTINGS, "a.md": GUIDE, "Makefile": RULES})
    for id in ("a.yaml::optimizer.lr", "a.yaml::optimizer.decay", "a.md::Setup", "Makefile::fit"):
        atlas.observe(id, id)

    def places():
        return {note.content: (note.entity_id, note.stale) for note in atlas.observations()}

    replace(project / "a.yaml", "0.5", "0.9")
    assert [id for id, (_, stale) in places().items() if stale] == ["a.yaml::optimizer.decay"]
    replace(project / "a.yaml", "lr", "rate")
    replace(project / "a.md", "Setup", "Getting started")
    replace(project / "Makefile", "fit", "learn")
    places()
    (project / "a.yaml").rename(project / "b.yaml")
    assert {old: new for old, (new, _) in places().items()} == {
        "a.yaml::optimizer.lr": "b.yaml::optimizer.rate",
        "a.yaml::optimizer.decay": "b.yaml::optimizer.decay",
        "a.md::Setup": "a.md::Getting started",
        "Makefile::fit": "Makefile::learn",
    }


def test_after_any_edits_the_index_equals_a_fresh_one(project, tmp_path):
    chance = random.Random(17)
    with opened(project, tmp_path / "index.db") as (index, indexer):
        for _ in range(12):
            for path in chance.sample(sorted(VERSIONS), 5):
                if text := chance.choice([*VERSIONS[path] * 2, None]):
                    (project / path).write_text(text)
                else:
                    (project / path).unlink(missing_ok=True)
            indexer.refresh()
            assert contents(index) == fresh_contents(project)


def test_a_damaged_text_gives_entities_within_it_or_a_reason():
    chance = random.Random(17)
    for path in sorted(VERSIONS.keys() - {"m.py", "n.ipynb"}):
        for _ in range(200):
            text = list(chance.choice(VERSIONS[path]))
            for _ in range(3):
                at = chance.randrange(len(text) + 1)
                text[at : at + chance.randrange(4)] = chance.choice(
                    [*"\n\t :.#`\"'[]{}()=-\\$&*", "::", "---", ""]
                )
            try:
                found = language_of(path).extract(path, Source("".join(text)))
            except UnreadableError:
                assert path == "a.json"
                continue
            for entity, *_ in found.entities:
                assert 1 <= entity.line_start <= entity.line_end <= text.count("\n") + 1, "".join(text)
