import os
from itertools import product

import pytest

from atlas_memory.indexing import discovery, outputs, stamps
from atlas_memory.indexing.discovery import Discovery

SOURCE = ["train.py", "README.md", "config.yaml", "configs/config.yaml", "configs/wandb/default.yaml"]
WORDS = ["".join(letters) for letters in product("abcdefghij", repeat=3)]


def make(root, paths):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).touch()
    return Discovery(root, 1024)


@pytest.mark.parametrize(
    ("reported", "paths"),
    [
        ("outputs", [f"outputs/2025-01-0{n}/10-00-00/.hydra/config.yaml" for n in (1, 2)]),
        ("wandb", ["wandb/run-20250101_1-abc/files/config.yaml", "wandb/offline-run-2-b/files/a.json"]),
        ("mlruns", ["mlruns/0/meta.yaml", "mlruns/0/abc/params/lr"]),
        ("lightning_logs", ["lightning_logs/version_0/hparams.yaml"]),
        ("tb", ["tb/try1/events.out.tfevents.1.host", "tb/try1/hparams.yaml"]),
        ("results", ["results/fit.json"]),
        ("scores", [f"scores/{word}.json" for word in WORDS[:400]]),
        ("scores", [f"scores/{a}/{b}.json" for a in WORDS[:20] for b in WORDS[:20]]),
        ("sweep", [f"sweep/seed{n}/{name}" for n in range(40) for name in ("config.yaml", "report.md")]),
        ("sweep", [f"sweep/{word}/config.yaml" for word in WORDS[:210]]),
        (".", [f"run_{n}/config.yaml" for n in range(40)]),
        ("jobs", [f"jobs/job_{n}.sh" for n in range(1010)]),
    ],
)
def test_outputs_are_left_out_and_reported_in_one_line(tmp_path, reported, paths):
    finder = make(tmp_path, SOURCE + paths)
    assert finder.scan().skipped == {reported: outputs.REASON}
    assert list(finder.scan().files) == finder.all_files() == sorted(SOURCE)


def test_much_that_people_wrote_is_kept(tmp_path):
    paths = [f"configs/experiment/exp{n}.yaml" for n in range(400)]
    paths += [f"configs/resnet{n}/default.yaml" for n in range(40)] + ["configs/data/mnist.json"]
    paths += [f"examples/{n}/{name}" for n in range(40) for name in ("run.py", "config.yaml")]
    paths += [f"docs/chapter{n}/index.md" for n in range(40)] + ["app.py", ".hydra.md", "results/README.md"]
    found = make(tmp_path, paths).scan()
    assert (list(found.files), found.skipped) == (sorted(paths), {})


def test_python_among_outputs_is_kept_and_so_is_what_stands_beside_the_runs(tmp_path):
    kept = ["sweep/3/code/a.py", "sweep/4/go", "sweep/config.yaml", "sweep/plot.ipynb"]
    finder = make(tmp_path, kept + [f"sweep/{n}/config.yaml" for n in range(40)])
    (tmp_path / "sweep/4/go").write_text("#!/usr/bin/env python")
    assert list(finder.scan().files) == kept


def test_many_runs_cost_a_repeat_scan_nothing_even_after_an_edit(tmp_path, monkeypatch):
    monkeypatch.setattr(discovery, "MAX_WATCHED_OUTPUTS", 50)
    finder = make(tmp_path, ["a.py", "sweep/7/b.py", *(f"sweep/{n}/logs/a.json" for n in range(40))])
    while (before := finder.scan()) is not finder.scan():
        pass
    touched, stamp_of = set(), stamps.stamp_of
    monkeypatch.setattr(stamps, "stamp_of", lambda path: touched.add(path) or stamp_of(path))
    (tmp_path / "a.py").write_text("x = 1")
    after = finder.scan()
    assert after.files != before.files
    assert {os.path.relpath(path, tmp_path) for path in touched} == {
        *(".", "a.py", "sweep"),
        *("sweep/7", "sweep/7/b.py", "sweep/7/logs"),
    }
    assert after == Discovery(tmp_path, 1024).scan()
    make(tmp_path, ["sweep/new/c.py"])
    assert "sweep/new/c.py" in finder.scan().files


def test_all_files_has_every_suffix_but_nothing_ignored_or_private(tmp_path):
    left_out = [".env", "a.log", "venv/pyvenv.cfg", "venv/a.txt", "node_modules/a.txt", "mcp_config.json"]
    finder = make(tmp_path, ["a.py", "paper/a.tex", "LICENSE", *left_out])
    (tmp_path / ".gitignore").write_text("*.log")
    assert finder.all_files() == [".gitignore", "LICENSE", "a.py", "paper/a.tex"]
    (tmp_path / "paper/a.tex").rename(tmp_path / "paper/b.tex")
    assert finder.all_files()[-1] == "paper/b.tex"


def test_a_folder_of_runs_leaves_the_library_of_its_name_alone(write, open_atlas):
    atlas = open_atlas(write({"train.py": "import wandb"}))
    atlas.index()
    write({"wandb/run-1-a/files/config.yaml": "a: 1"})
    assert list(atlas.status()["problems"]) == ["wandb"]
    assert [each.to_id for each in atlas.relations("train.py")] == ["wandb"]
