import numpy as np
import pytest

from atlas_memory import Atlas
from atlas_memory.search.providers.local import LocalProvider
from benchmarks.search import mean_reciprocal_rank, read_queries

pytestmark = pytest.mark.model


def test_the_default_model_puts_like_meanings_together_at_any_length(project):
    texts = ["delete a file", "remove a document from disk", "bake a cake", "word " * 5000]
    delete, remove, bake, long = (
        np.frombuffer(each, np.float32) for each in LocalProvider(None, project).embed(texts)
    )
    assert delete.shape == long.shape == (384,)
    assert delete @ remove > delete @ bake + 0.2


def test_a_fetched_model_is_used_without_the_hub(project, monkeypatch):
    first = LocalProvider(None, project).embed(["hello"])
    monkeypatch.setattr("huggingface_hub.model_info", None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)
    assert LocalProvider(None, project).embed(["hello"]) == first


def test_hybrid_search_with_no_key_reaches_the_goal_on_flask(flask_project, tmp_path):
    with Atlas(flask_project, memory_db_path=tmp_path / "memory.db") as atlas:
        atlas.index()
        atlas.embed()

        def search(text):
            page = atlas.search(text, mode="hybrid")
            assert page.notices == []
            return [entity.id for entity in page]

        assert mean_reciprocal_rank(read_queries("flask"), search) >= 0.82
