import gc
import sys

import pytest

from atlas_memory.errors import EmbeddingError
from atlas_memory.search import semantic
from atlas_memory.search.providers import local
from atlas_memory.storage import vector_cache
from tests.support.lookup_model import save_lookup_model
from tests.support.waiting import wait_until

pytestmark = pytest.mark.usefixtures("town")


def first(atlas, query, mode="semantic", **options):
    page = atlas.search(query, mode=mode, **options)
    assert page.notices == []
    return page[0].name


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    monkeypatch.setattr(semantic, "WAIT_SECONDS", 120)


@pytest.fixture
def atlas(open_atlas, service):
    return open_atlas(**service.settings)


@pytest.mark.parametrize("mode", ["semantic", "hybrid"])
@pytest.mark.parametrize("provider", ["openai", "ollama"])
def test_meaning_finds_what_no_keyword_does(open_atlas, service, provider, mode):
    atlas = open_atlas(**{**service.settings, "embedding_provider": provider}, ollama_host=service.url)
    assert atlas.search("automobile") == []
    assert [first(atlas, query, mode) for query in ("automobile", "physician", "feline")] == [
        "park",
        "visit",
        "Pet",
    ]
    assert [entity.name for entity in atlas.search("automobile", mode=mode, entity_type="class")] == ["Pet"]


def test_hybrid_keeps_exact_names_and_notes(atlas):
    atlas.observe("Pet", "Leaks a descriptor")
    assert first(atlas, "where is visit defined", "hybrid") == "visit"
    assert first(atlas, "descriptor", "hybrid") == "Pet"


@pytest.mark.parametrize("query", ["\ud800", '"*', "car " * 100_000], ids=["surrogate", "operators", "huge"])
def test_odd_text_is_a_valid_hybrid_query(atlas, query):
    page = atlas.search(query, mode="hybrid")
    assert page
    assert "keyword only" not in " ".join(page.notices)


def test_keyword_search_sends_nothing(atlas, service):
    assert first(atlas, "doctor", "keyword") == "visit"
    assert service.requests == []


def test_a_key_that_sits_in_the_environment_sends_no_code(project, open_atlas, service, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-another-program")
    monkeypatch.setenv("OPENAI_BASE_URL", service.url)
    atlas = open_atlas(embedding_provider=None, embedding_model=save_lookup_model(project / "model"))
    assert first(atlas, "doctor") == "visit"
    assert service.requests == []


def test_only_what_changed_is_embedded_and_a_revert_costs_nothing(atlas, service, project):
    file = project / "town.py"
    original = file.read_text()
    atlas.embed()
    service.embedded.clear()

    file.write_text("\n\n" + original.replace("Leave the car", "Leave the boat"))
    assert first(atlas, "boat") == "park"
    file.write_text(original)
    assert first(atlas, "automobile") == "park"
    changed, *queries = service.embedded
    assert "Leave the boat" in changed
    assert queries == ["boat", "automobile"]


def test_deleted_code_leaves_the_answers_and_in_time_the_cache(atlas, write, service, monkeypatch):
    monkeypatch.setattr(vector_cache, "SPARE_VECTORS", 0)
    for source in ("def drive(): car", "def heal(): doctor", "def drive(): car"):
        write({"town.py": source})
        found = atlas.search("automobile", mode="semantic", entity_type="function")
        assert [f"def {entity.name}" for entity in found] == [source.partition("(")[0]]
    assert sum("def drive" in text for text in service.embedded) == 2


def test_an_empty_project_has_an_empty_answer(atlas, project):
    (project / "town.py").unlink()
    page = atlas.search("car", mode="hybrid")
    assert (page, page.notices) == ([], [])


def test_embedding_reports_progress_and_resumes_after_a_failure(atlas, service, write):
    write({"many.py": "".join(f"def f{n}(): pass\n" for n in range(95))})
    service.failures = [None, 401]
    with pytest.raises(EmbeddingError, match="401"):
        atlas.embed()
    steps = []
    atlas.embed(lambda *step: steps.append(step))
    assert [done for stage, done, total in steps if stage == "embedding"] == [32, 64, 96, 100]
    assert len(service.embedded) == len(set(service.embedded)) == 100


def test_while_vectors_are_missing_the_answer_is_by_keyword_and_says_so(atlas, service, monkeypatch):
    monkeypatch.setattr(semantic, "FEW_MISSING", 0)
    monkeypatch.setattr(semantic, "START_SECONDS", 0.1)
    service.answering.clear()
    page = atlas.search("doctor", mode="hybrid")
    assert page == atlas.search("doctor")
    assert "keyword only" in page.notices[0]
    assert "0 of 4" in page.notices[0]
    service.answering.set()
    assert wait_until(lambda: atlas.search("automobile", mode="hybrid"))[0].name == "park"


def test_the_first_search_of_a_large_project_names_a_provider_that_fails(atlas, service, monkeypatch):
    monkeypatch.setattr(semantic, "FEW_MISSING", 0)
    monkeypatch.setattr(semantic, "START_SECONDS", 120)
    service.failures = [401]
    assert "401" in atlas.search("doctor", mode="hybrid").notices[0]


def test_without_chroma_meaning_is_found_all_the_same(project, open_atlas, service, write, monkeypatch):
    monkeypatch.setitem(sys.modules, "chromadb", None)
    atlas = open_atlas(**service.settings)
    assert [first(atlas, query) for query in ("automobile", "physician", "feline")] == [
        "park",
        "visit",
        "Pet",
    ]
    assert [entity.name for entity in atlas.search("car", mode="semantic", entity_type="class")] == ["Pet"]
    write({"town.py": "def drive(): car"})
    assert first(atlas, "automobile", entity_type="function") == "drive"
    (project / "town.py").unlink()
    page = atlas.search("car", mode="semantic")
    assert (page, page.notices) == ([], [])
    assert "Chroma is not installed" in str(atlas.status())


def test_a_failed_provider_is_named_left_alone_and_later_tried_again(atlas, service, monkeypatch):
    atlas.embed()
    service.requests.clear()
    service.failures = [401]
    for _ in range(2):
        page = atlas.search("doctor", mode="semantic")
        assert page[0].name == "visit"
        assert "401" in page.notices[0]
    assert len(service.requests) == 1
    monkeypatch.setattr(semantic, "RETRY_SECONDS", 0)
    assert first(atlas, "automobile") == "park"
    assert "401" not in str(atlas.status())


def test_a_provider_that_hangs_does_not_hang_the_search(atlas, service, monkeypatch):
    atlas.embed()
    monkeypatch.setattr(semantic, "WAIT_SECONDS", 0.1)
    service.answering.clear()
    page = atlas.search("doctor", mode="hybrid")
    assert page[0].name == "visit"
    assert "no answer" in page.notices[0]


@pytest.mark.parametrize(
    ("provider", "advice"), [("none", "EMBEDDING_PROVIDER"), ("openai", "Set OPENAI_API_KEY")]
)
def test_without_a_provider_or_its_key_keywords_answer(open_atlas, provider, advice):
    page = open_atlas(embedding_provider=provider).search("doctor", mode="semantic")
    assert page[0].name == "visit"
    assert advice in page.notices[0]


def test_the_vectors_of_two_models_are_kept_apart(open_atlas, service):
    one, other = (open_atlas(**service.settings, embedding_model=name) for name in ("one", "other"))
    for atlas in (one, other, one, other):
        assert [first(atlas, "physician"), first(atlas, "feline")] == ["visit", "Pet"]
    assert sum("See the doctor" in text for text in service.embedded) == 2


def test_a_model_swapped_under_the_same_name_is_embedded_afresh(atlas, service, monkeypatch):
    monkeypatch.setattr(semantic, "RETRY_SECONDS", 0)
    atlas.embed()
    service.dimensions = 199
    assert "another model" in atlas.search("physician", mode="semantic").notices[0]
    assert first(atlas, "physician") == "visit"


def test_an_idle_model_is_unloaded_and_comes_back(project, open_atlas, monkeypatch):
    def loaded():
        return sum(type(each) is local._Model for each in gc.get_objects())

    gc.collect()
    others = loaded()
    atlas = open_atlas(embedding_provider="local", embedding_model=save_lookup_model(project / "model"))
    atlas.embed()
    assert loaded() == others + 1
    monkeypatch.setattr(semantic, "IDLE_SECONDS", 0.2)
    assert first(atlas, "doctor") == "visit"
    wait_until(lambda: loaded() == others)
    assert first(atlas, "car") == "park"


def test_status_says_where_code_is_sent(atlas, service):
    atlas.embed()
    status = str(atlas.status())
    assert f"{service.url}/v1" in status
    assert "4 of 4" in status
    assert "sk-secret" not in status
