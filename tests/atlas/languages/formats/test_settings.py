import json
import tomllib

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from atlas_memory.errors import EntityLookupError
from atlas_memory.languages import language_of, outline
from atlas_memory.languages.base import Source

NET = "src/lab/models.py::Net"
MAIN = "src/lab/cli.py::main"


def settings_in(path, text):
    found = language_of(path).extract(path, Source(text))
    rows = (each.entity for each in found.entities[1:])
    return {e.id.partition("::")[2]: (e.signature, e.line_start, e.line_end) for e in rows}, found.problem


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.yaml", "optimizer:\n  lr: 0.001  # the learning rate\n"),
        ("a.toml", "[optimizer]\nlr = 0.001  # the learning rate\n"),
        ("a.json", '{"optimizer": {\n"lr": 0.001, // the learning rate\n}}'),
        ("a.ini", "[optimizer]\nlr = 0.001  ; the learning rate\n"),
    ],
)
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip()])
def test_one_search_says_where_the_learning_rate_is_set(lab, project, path, text, saved):
    (project / path).write_bytes(saved(text).encode())
    found = lab({}).search("where is the learning rate set?", include_source=True)[0]
    assert (found.id, found.type, found.signature) == (f"{path}::optimizer.lr", "setting", "lr: 0.001")
    assert (found.line_start, found.docstring, found.source) == (2, "the learning rate", text.split("\n")[1])


def test_yaml_has_lists_of_mappings_documents_anchors_and_odd_keys():
    text = """\
base: &base
  rate: &rate 0.1
steps:
  - name: a
    <<: *base
  - {name: b, rate: *rate}
sizes: [1, 2]
note: |
  two
  lines
model.depth: 3
a::b: 1
".": 2
---
base: 5
"""
    assert settings_in("a.yaml", text) == (
        {
            "base": ("base:", 1, 2),
            "base.rate": ("rate: 0.1", 2, 2),
            "steps": ("steps: [{name: a, <<: *base}, {name: b, rate: 0.1}]", 3, 6),
            "steps.0": ("0:", 4, 5),
            "steps.0.name": ("name: a", 4, 4),
            "steps.1": ("1:", 6, 6),
            "steps.1.name": ("name: b", 6, 6),
            "steps.1.rate": ("rate: 0.1", 6, 6),
            "sizes": ("sizes: [1, 2]", 7, 7),
            "note": ("note: two lines", 8, 10),
            "model.depth": ("model.depth: 3", 11, 11),
            "a.b": ("a::b: 1", 12, 12),
            "_": (".: 2", 13, 13),
            "2": ("2:", 15, 15),
            "2.base": ("base: 5", 15, 15),
        },
        None,
    )


def test_toml_has_arrays_of_tables_dotted_keys_and_long_strings():
    text = '''\
when = 1979-05-27 07:32:00
[[run]]
a.b = { c = 1 }
[[run]]
text = """
[no.table]
"""
[run."the data"]
sizes = [
  1,  # one
]
'''
    tomllib.loads(text)
    found, problem = settings_in("a.toml", text)
    assert problem is None
    assert {key: place for key, (_, *place) in found.items()} == {
        "when": [1, 1],
        "run.0": [2, 3],
        "run.0.a.b": [3, 3],
        "run.0.a.b.c": [3, 3],
        "run.1": [4, 7],
        "run.1.text": [5, 7],
        "run.1.the data": [8, 11],
        "run.1.the data.sizes": [9, 11],
    }


keys = st.text("abc_", min_size=1, max_size=3)
scalars = st.integers() | st.booleans() | st.text("a \"'\\#:{é\n", max_size=5)
tables = st.dictionaries(
    keys, st.recursive(scalars, lambda inner: st.dictionaries(keys, inner), max_leaves=6)
)


def dotted(table, prefix=""):
    for key, value in table.items():
        yield prefix + key
        yield from dotted(value, f"{prefix}{key}.") if isinstance(value, dict) else ()


@settings(max_examples=60)
@given(tables)
def test_the_keys_are_those_that_were_written(table):
    for path, text in (("a.json", json.dumps(table, indent=1)), ("a.yaml", yaml.safe_dump(table))):
        found, problem = settings_in(path, text)
        assert (set(found), problem) == (set(dotted(table)), None)


def test_values_name_code_and_files(lab, uses):
    atlas = lab(
        {
            "conf/a.yaml": """
                model: {_target_: lab.models.Net}
                exported: {_target_: lab.Net}
                method: {_target_: lab.models.Net.forward}
                short: {class_path: Net}
                app: lab.cli:main
                tagged: !!python/name:lab.cli.main
                script: ${paths.root}/tools/plot.py
                others: [b.yaml, conf/absent.yaml]
                cmd: python train.py --config conf/b.yaml
                outside: {_target_: torch.nn.Net}
                word: train
                shared: &shared {a: 1}
                merged: {<<: *shared}
            """,
            "conf/b.yaml": "",
            "pyproject.toml": '[project.scripts]\nlab = "lab.cli:main"',
            "setup.cfg": "[options.entry_points]\nconsole_scripts =\n    lab = lab.cli:main [extra]",
        }
    )
    expected = {
        "model._target_": {NET},
        "exported._target_": {NET},
        "method._target_": {f"{NET}.forward"},
        "short.class_path": {NET},
        "app": {MAIN},
        "tagged": {MAIN},
        "script": {"tools/plot.py"},
        "others": {"conf/b.yaml"},
        "cmd": {"train.py", "conf/b.yaml"},
        "outside._target_": set(),
        "word": set(),
        "merged": {"conf/a.yaml::shared"},
    }
    assert {key: uses(atlas, f"conf/a.yaml::{key}") for key in expected} == expected
    assert uses(atlas, "pyproject.toml::project.scripts.lab") == {MAIN}
    assert uses(atlas, "setup.cfg::options.entry_points.console_scripts") == {MAIN}


def test_hydras_defaults_include_configs_in_every_form(lab, uses):
    included = [
        "exp/base",
        "exp/part/a",
        "db/sql",
        "db/engine/x.v2",
        "log/a",
        "log/b",
        "local/me",
        "net/big",
        "top",
    ]
    text = """
        defaults:
          - _self_
          - base
          - part: a.yaml
          - override /db: sql
          - /db/engine@here.there: x.v2
          - /log: [a, b]
          - optional /local: me
          - /net/big@_global_
          - ../top
          - /net: null
          - /net: ${size}
    """
    others = dict.fromkeys((f"conf/{name}.yaml" for name in [*included, "net/null", "base"]), "")
    atlas = lab(others | {"conf/exp/one.yaml": text})
    assert uses(atlas, "conf/exp/one.yaml::defaults") == {f"conf/{name}.yaml" for name in included}


def test_a_link_follows_the_code_without_an_edit_of_the_setting(lab, write, uses):
    atlas = lab({"a.yaml": "_target_: lab.heads.Head"})
    assert uses(atlas, "a.yaml::_target_") == set()
    write({"src/lab/heads.py": "class Head: ..."})
    assert uses(atlas, "a.yaml::_target_") == {"src/lab/heads.py::Head"}


def test_code_wins_a_name_and_the_rest_can_still_be_asked_for(lab):
    atlas = lab(
        {
            "a.yaml": "train: 1\nplot: 2\nlr: 3\nlab: {Net: 4}",
            "train.yaml": "",
            "plot.sh": "",
            "README.md": "# train\n## Using train.py",
            "Makefile": "train:\n\techo",
            "web.py": "class Reply:\n    def json(self): ...",
        }
    )
    expected = {
        "train": "train.py::train",
        "plot": "tools/plot.py",
        "lab.Net": NET,
        "Reply.json": "web.py::Reply.json",
        "lr": "a.yaml::lr",
        "a.yaml:lr": "a.yaml::lr",
        "a.yaml:3": "a.yaml::lr",
        "Using train.py": "README.md::Using train_py",
        "README.md::Using train.py": "README.md::Using train_py",
    }
    assert {name: atlas.entity(name).id for name in expected} == expected
    with pytest.raises(EntityLookupError, match="No entity"):
        atlas.entity("plot.yaml")


def test_broken_generated_and_data_files_are_listed_and_spoil_nothing(lab):
    files = {
        "a.yaml": ("good: 1\nbad: [1\nmore: 2", "syntax error at line"),
        "a.toml": ("good = 1\nbad =\nmore = 2", "syntax error at line 3"),
        "a.json": ('{"good": 1,\n"bad": oops}', "syntax error at line 2"),
        "a.ini": ("good = 1\n[bad", "syntax error at line 2"),
        "deep.yaml": ("a: " + "[\n" * 5000, "too deeply nested"),
        "deep.json": ('{"a":\n' * 5000, "too deeply nested"),
        "long.yaml": ("".join(f"k{n}: 1\n" for n in range(outline.MAX_ENTITIES + 9)), "only its first"),
        "package-lock.json": ("{}", "lock file"),
        "pnpm-lock.yaml": ("", "lock file"),
        "made.yaml": ("# Code generated by a tool. DO NOT EDIT.\na: 1", "generated"),
        "line.json": (json.dumps({f"k{n}": n for n in range(900)}), "minified"),
        "run.json": ('{\n "format": "dirt-recording",\n "version": 2}', "data"),
        "graph.json": ('{"directed": true, "multigraph": true, "graph": {"atlas_format": 1}}', "data"),
        "rows.json": ('[{"a": 1}]', "data"),
        "lines.json": ('{"a": 1}\n{"a": 2}', "data"),
        "big.json": ("{" + "\n" * 200_000 + "}", "data"),
        "binary.yaml": ("\0", "binary"),
    }
    atlas = lab({path: text for path, (text, _) in files.items()})
    problems = atlas.status()["problems"]
    assert problems.keys() == files.keys()
    assert not {path: problems[path] for path, (_, why) in files.items() if why not in problems[path]}
    assert {each.path for each in atlas.search("good")} == {"a.yaml", "a.toml", "a.json", "a.ini"}
    assert atlas.entity("Net").id == NET


def test_aliases_are_not_expanded():
    levels = [f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(30)]
    assert len(settings_in("a.yaml", "\n".join(["a0: &a0 [x]", *levels]))[0]) == 31
