import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from atlas_memory import Atlas
from atlas_memory.search import ranking
from atlas_memory.search.postings import Postings
from atlas_memory.search.query import parse
from atlas_memory.storage import keywords
from benchmarks.search import read_queries
from tests.support.indexes import opened

WORDS = ["park", "parser", "parse", "car", "cart", "doctor", "visit", "登录"]


def test_scores_are_in_the_order_of_sqlites_bm25(flask_project, tmp_path):
    with closing(sqlite3.connect(":memory:")) as oracle, opened(flask_project, tmp_path / "i") as (index, it):
        if ("ENABLE_FTS5",) not in oracle.execute("PRAGMA compile_options").fetchall():
            pytest.skip("this SQLite has no FTS5 to compare with")
        it.refresh()
        oracle.execute("""CREATE VIRTUAL TABLE t USING fts5(a, b, c, d, tokenize="ascii tokenchars '=#'")""")
        with index.reading() as connection:
            code = Postings().updated(connection)
            rows = """SELECT key, keywords.name, scope || ' #' || type, summary, text
                FROM keywords JOIN entities USING (key)"""
            insert = "INSERT INTO t (rowid, a, b, c, d) VALUES (?, ?, ?, ?, ?)"
            oracle.executemany(insert, connection.execute(rows))
        queries = list(read_queries("flask"))
        for text in (*queries, " ".join(queries)):
            query = parse(code, text)
            expression = " OR ".join(f'"{each}"'.replace('*"', '"*') for each in query.lookups)
            scoring = "SELECT rowid, bm25(t, ?, ?, ?, ?) FROM t(?)"
            weights = [ranking.BM25_FIELDS[field] for field in range(4)]
            expected = dict(oracle.execute(scoring, (*weights, expression)))
            found = ranking.by_bm25(query, code, code.lengths > 0).tolist()
            assert [expected[key] for key in found] == pytest.approx(sorted(expected.values())), text


@pytest.mark.parametrize("seed", range(3))
def test_after_edits_by_another_writer_the_answers_are_those_of_a_fresh_index(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(keywords, "KEYS_PER_BLOCK", 4)
    monkeypatch.setattr("atlas_memory.search.matches.Matcher.KEYWORD_POOL", 3)  # so that ties matter
    chance, root = random.Random(seed), tmp_path / "project"
    root.mkdir()

    def answers(atlas):
        return [[each.id for each in atlas.search(text, limit=999)] for text in (*WORDS, "par", "car visit")]

    with Atlas(root) as writer, Atlas(root, auto_index=False) as reader:
        for step in range(8):
            file = root / chance.choice(["a.py", "b.py", "test_c.py"])
            names = chance.sample(WORDS, chance.randrange(6))
            file.write_text(
                "".join(f"def {name}(): {chance.choice(WORDS)}\n" for name in names), encoding="utf-8"
            )
            if chance.random() < 0.2:
                file.unlink()
            writer.index()
            copy = shutil.copytree(root, tmp_path / f"{step}", ignore=shutil.ignore_patterns(".atlas"))
            with Atlas(copy) as fresh:
                assert answers(reader) == answers(fresh)


def test_blocks_are_packed_when_committed_and_are_read_rightly_before(write, tmp_path):
    with opened(write({"a.py": "def f(): walrus"}), tmp_path / "index.db") as (index, indexer):
        indexer.refresh()
        with index.writing() as connection:
            assert connection.execute("SELECT count(*), count(terms) FROM postings").fetchone() == (1, 1)
            before = Postings().updated(connection)
            keywords.delete(connection, before.find(["walrus"]).key.tolist())
            assert (before.frequency("walrus"), before.updated(connection).frequency("walrus")) == (1, 0)


def test_indexing_a_status_and_a_listing_do_not_import_numpy(write):
    program = """if True:
        import pathlib, sys
        from atlas_memory import Atlas
        with Atlas(".", embedding_provider="none") as atlas:
            atlas.index()
            pathlib.Path("a.py").write_text("def g(): pass")
            atlas.index(), atlas.status(), atlas.search("")
            assert "numpy" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", program], cwd=write({"a.py": "def f(): pass"}), check=True)
