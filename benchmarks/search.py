"""How often search finds the right code: `python -m benchmarks.search [--sets ...] [--modes ...] [--misses]`.

The score is MRR@10: the mean of 1 / rank of the first right answer, or 0 if none is among the first ten.
Each file in data/search has model-labelled queries for one wheel: a query, a tab, and the ids that answer
it, each checked to exist. scikit-learn and django-sampled are held out: they are scored only once a
design is chosen, and their misses are not shown. The latter asks for functions that were drawn at random.

Scores on the tuning sets flatter the ranking. Quote the held-out ones for queries that it has not seen.

Three baselines run beside Atlas, over the split name, path and docstring of each function and class:
FTS5's BM25 with its Porter stemmer, the cosine of the same model's embeddings, and those two fused by
reciprocal rank. Indexes and vectors are kept between runs, so only the first is slow. After a change to
what is indexed, delete the `.atlas` folder beside each wheel in the benchmarks' cache.
"""

import argparse
import random
import shutil
import sqlite3
import statistics
from collections.abc import Callable
from contextlib import closing
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from atlas_memory import Atlas
from atlas_memory.model import SearchMode
from atlas_memory.search.providers import choose_provider
from atlas_memory.search.words import parts
from benchmarks.common import CACHE, corpus, report, unpack_source

DATA = Path(__file__).parent / "data" / "search"
WHEELS = {
    "flask": "3.1.2",
    "django": "5.2",
    "rich": "14.1.0",
    "networkx": "3.5",
    "pytest": "8.4.2",
    "scikit-learn": "1.7.2",
    "django-sampled": "5.2",
}
HELD_OUT = ("scikit-learn", "django-sampled")
MODES = ("keyword", "semantic", "hybrid", "plain-bm25", "plain-embeddings", "plain-fusion")
CUTOFF = 10
LONG_QUERY_WORDS = 300
FUSION_DEPTH = 100
FUSION_CONSTANT = 60

Queries = dict[str, set[str]]
Search = Callable[[str], list[str]]


def read_queries(name: str) -> Queries:
    rows = (line.split("\t") for line in (DATA / f"{name}.tsv").read_text(encoding="utf-8").splitlines())
    return {query: set(ids.split()) for query, ids in rows}


def long_queries(atlas: Atlas, count: int, words: int = LONG_QUERY_WORDS) -> list[str]:
    """Texts as long as a bug report, for timing: the project's own docstrings, in a seeded order."""
    docstrings = [each.docstring for each in atlas.search("", limit=1_000_000) if each.docstring]
    samples = (random.Random(seed).choices(docstrings, k=words) for seed in range(count))
    return [" ".join(" ".join(sample).split()[:words]) for sample in samples]


def reciprocal_rank(found: list[str], right: set[str]) -> float:
    return next((1 / rank for rank, id in enumerate(found[:CUTOFF], 1) if id in right), 0.0)


def mean_reciprocal_rank(queries: Queries, search: Search) -> float:
    return statistics.mean(reciprocal_rank(search(query), right) for query, right in queries.items())


def atlas_search(atlas: Atlas, mode: SearchMode) -> Search:
    if mode != "keyword":
        atlas.embed()

    def search(query: str) -> list[str]:
        page = atlas.search(query, mode=mode, limit=CUTOFF)
        if page.notices:
            raise SystemExit(page.notices[0])
        return [entity.id for entity in page]

    return search


@cache
def plain_texts(atlas: Atlas) -> dict[str, str]:
    return {
        entity.id: f"{' '.join(parts(entity.id))} {entity.docstring or ''}"
        for entity in atlas.search("", limit=1_000_000)
        if entity.type in ("function", "class")
    }


def plain_bm25(atlas: Atlas) -> Search:
    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIRTUAL TABLE plain USING fts5(id UNINDEXED, text, tokenize = porter)")
    database.executemany("INSERT INTO plain VALUES (?, ?)", plain_texts(atlas).items())

    def search(query: str) -> list[str]:
        expression = " OR ".join(f'"{word}"' for word in parts(query))
        statement = "SELECT id FROM plain WHERE plain MATCH ? ORDER BY rank LIMIT ?"
        return [id for (id,) in database.execute(statement, (expression, FUSION_DEPTH))]

    return search


@cache
def plain_embeddings(atlas: Atlas) -> Search:
    import numpy as np

    provider = choose_provider(atlas.settings)
    if provider is None:
        raise SystemExit("This mode needs an EMBEDDING_PROVIDER.")
    texts = plain_texts(atlas)
    with closing(sqlite3.connect(CACHE / "plain-vectors.db")) as kept, kept:
        kept.execute("CREATE TABLE IF NOT EXISTS vectors (model, text, vector)")
        vectors = dict(kept.execute("SELECT text, vector FROM vectors WHERE model = ?", (provider.identity,)))
        missing = sorted(set(texts.values()) - set(vectors), key=len)
        for start in range(0, len(missing), provider.batch_size):
            batch = missing[start : start + provider.batch_size]
            vectors.update(zip(batch, provider.embed(batch), strict=True))
        rows = ((provider.identity, text, vectors[text]) for text in missing)
        kept.executemany("INSERT INTO vectors VALUES (?, ?, ?)", rows)
    ids = list(texts)
    matrix = np.stack([np.frombuffer(vectors[text], np.float32) for text in texts.values()])

    def search(query: str) -> list[str]:
        similarities = matrix @ np.frombuffer(provider.embed([query], query=True)[0], np.float32)
        return [ids[row] for row in np.argsort(-similarities)[:FUSION_DEPTH]]

    return search


def plain_fusion(atlas: Atlas) -> Search:
    searches = plain_bm25(atlas), plain_embeddings(atlas)

    def search(query: str) -> list[str]:
        scores: dict[str, float] = {}
        for each in searches:
            for rank, id in enumerate(each(query), 1):
                scores[id] = scores.get(id, 0) + 1 / (FUSION_CONSTANT + rank)
        return sorted(scores, key=lambda id: -scores[id])

    return search


def with_docs(requirement: str) -> Path:
    """A copy of the wheel, with the docs of its source distribution beside the code."""
    root = CACHE / f"{requirement.replace('==', '-')}-with-docs"
    if not root.exists():
        with TemporaryDirectory() as scratch:
            top = unpack_source(requirement, Path(scratch))
            shutil.copytree(corpus(requirement), root, ignore=shutil.ignore_patterns("chroma"))
            for folder in top.glob("doc*"):
                shutil.copytree(folder, root / folder.name)
        for page in root.glob("docs/**/*.txt"):  # Django's, which are reStructuredText
            page.rename(page.with_suffix(".rst"))
    return root


def measure(name: str, modes: list[str], show_misses: bool, fetch: Callable[[str], Path]) -> None:
    queries = read_queries(name)
    baselines = {"plain-bm25": plain_bm25, "plain-embeddings": plain_embeddings, "plain-fusion": plain_fusion}
    # With a fresh memory, so that no earlier use helps.
    with (
        TemporaryDirectory() as scratch,
        Atlas(
            fetch(f"{name.removesuffix('-sampled')}=={WHEELS[name]}"),
            memory_db_path=Path(scratch, "memory.db"),
        ) as atlas,
    ):
        atlas.index()
        if unknown := set().union(*queries.values()) - {
            each.id for each in atlas.search("", limit=1_000_000)
        }:
            raise SystemExit(f"These labels name no entity: {sorted(unknown)}")
        for mode in modes:
            search = cache(baselines[mode](atlas) if mode in baselines else atlas_search(atlas, mode))
            score = mean_reciprocal_rank(queries, search)
            report(f"MRR@10, {name}, {mode}", f"{score:.3f}")
            for query, right in queries.items():
                if show_misses and (rank := reciprocal_rank(search(query), right)) < 1:
                    print(f"    {rank:.2f} {query!r} wants {min(right)}, got {' '.join(search(query)[:3])}")


def main() -> None:
    parser = argparse.ArgumentParser(description="MRR@10 of Atlas's search and of plain baselines.")
    parser.add_argument("--sets", nargs="+", choices=WHEELS, default=list(WHEELS))
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    parser.add_argument("--misses", action="store_true", help="list queries whose first answer is wrong")
    parser.add_argument("--docs", action="store_true", help="index each project's docs too")
    arguments = parser.parse_args()
    for name in arguments.sets:
        measure(
            name,
            arguments.modes,
            arguments.misses and name not in HELD_OUT,
            with_docs if arguments.docs else corpus,
        )


if __name__ == "__main__":
    main()
