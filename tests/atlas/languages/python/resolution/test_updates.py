"""After any series of changes, the resolver's edges are those of a fresh start."""

import random
from functools import cache

import pytest

from atlas_memory.languages.base import Source
from atlas_memory.languages.python.extraction.extract import extract
from atlas_memory.languages.python.resolution import resolver, run
from atlas_memory.languages.python.resolution.resolver import Resolver
from tests.support import programs


@cache
def facts_of(path, text):
    return extract(path, Source(text)).facts


def fresh_links(texts):
    fresh = Resolver()
    return {path: fresh.links(path) for path in fresh.update(changes({}, texts), frozenset())}


def changes(before, after):
    paths = {path for path, _ in before.items() ^ after.items()}
    return {path: facts_of(path, after[path]) if path in after else None for path in paths}


def check_series(versions):
    """Links are taken only from the files that an update names, as the indexer takes them."""
    kept, links, before = Resolver(), {}, {}
    for texts in versions:
        links |= {path: kept.links(path) for path in kept.update(changes(before, texts), frozenset())}
        assert {path: links[path] for path in texts} == fresh_links(texts)
        before = texts


def drawn_versions(seed, count=12):
    chance = random.Random(seed)
    versions = [programs.program(chance)]
    for _ in range(count):
        is_revert = chance.random() < 0.2
        versions.append(chance.choice(versions) if is_revert else programs.change(chance, versions[-1]))
    return [{path: "\n".join(lines) for path, lines in files.items()} for files in versions]


@pytest.mark.parametrize("seed", range(40))
def test_drawn_programs(seed, monkeypatch):
    monkeypatch.setattr(resolver, "UPDATES_PER_COMPACTION", 5)
    check_series(drawn_versions(seed))


def test_flask_as_its_files_go_and_come_back(flask_project):
    files = sorted(flask_project.glob("flask/**/*.py"))
    whole = {file.relative_to(flask_project).as_posix(): file.read_text(encoding="utf-8") for file in files}
    chance = random.Random(1)
    gaps = [chance.sample(sorted(whole), 2) for _ in range(3)]
    check_series([whole, *({path: whole[path] for path in whole if path not in gap} for gap in gaps), whole])


def test_running_only_the_steps_that_a_change_reaches_equals_running_all(monkeypatch):
    drawn = [drawn_versions(seed, count=0)[0] for seed in range(60)]
    sparing = [fresh_links(texts) for texts in drawn]
    run_again = run.Run.run_again
    monkeypatch.setattr(run.Run, "run_again", lambda self, _: run_again(self, set(range(len(self.steps)))))
    assert [fresh_links(texts) for texts in drawn] == sparing


def test_an_edit_that_no_other_file_can_see_affects_no_other():
    kept = Resolver()
    before = {"a.py": "def f(): ...\ndef g(): ...", "b.py": "from a import f\nf()"}
    kept.update(changes({}, before), frozenset())
    after = before | {"a.py": "def h(): ...\ndef f(): g()\ndef g(): ..."}
    assert kept.update(changes(before, after), frozenset()) == {"a.py"}
