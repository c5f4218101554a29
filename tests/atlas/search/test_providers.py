import os
import socket
import subprocess
import sys

import numpy as np
import pytest

from atlas_memory.config import Settings
from atlas_memory.errors import EmbeddingError
from atlas_memory.search.providers import choose_provider, remote
from tests.support.embeddings import bag_of_words
from tests.support.lookup_model import VOCABULARY, save_lookup_model

pytestmark = pytest.mark.usefixtures("project")


def provider(**settings):
    return choose_provider(Settings(**settings))


def array(vectors):
    return np.stack([np.frombuffer(vector, np.float32) for vector in vectors])


def unit(vector):
    return np.array(vector) / np.linalg.norm(vector)


@pytest.fixture(params=["openai", "ollama"])
def served(request, service, monkeypatch):
    monkeypatch.setattr(remote, "FIRST_RETRY_SECONDS", 0.001)
    chosen = provider(**{**service.settings, "embedding_provider": request.param}, ollama_host=service.url)
    yield chosen
    chosen.unload()


def test_a_service_gives_unit_vectors_in_the_order_of_the_texts(served, service):
    texts = ["one car", "two doctors here", "cat"]
    expected = [unit(bag_of_words(text, service.dimensions, served.model)) for text in texts]
    assert np.allclose(array(served.embed(texts)), expected)


def test_rate_limits_and_overload_are_retried(served, service):
    service.failures = [429, 503, 429]
    assert len(served.embed(["car"])) == 1
    assert len(service.requests) == 4


def test_a_query_is_retried_only_once(served, service):
    service.failures = [503] * 5
    with pytest.raises(EmbeddingError, match="503"):
        served.embed(["car"], query=True)
    assert len(service.requests) == 2


def test_a_refused_key_is_not_retried_and_not_shown(service):
    service.failures = [401]
    with pytest.raises(EmbeddingError, match="OPENAI_API_KEY") as refusal:
        provider(**service.settings).embed(["car"])
    assert "refused Bearer ***" in str(refusal.value)
    [request] = service.requests
    assert (request["authorization"], request["encoding_format"]) == ("Bearer sk-secret", "float")


def test_a_batch_that_is_too_large_is_halved_and_the_size_remembered(service):
    service.max_batch = 5
    chosen, texts = provider(**service.settings), [f"text {n}" for n in range(32)]
    assert len(chosen.embed(texts)) == 32
    assert (service.embedded, chosen.batch_size) == (texts, 4)


@pytest.mark.parametrize(
    ("url", "limit"),
    [
        (None, 2048),
        ("https://api.siliconflow.cn/v1", 64),
        ("https://dashscope.aliyuncs.com/compatible-mode/v1", 10),
        ("https://dashscope-intl.aliyuncs.com/compatible-mode/v1", 10),
    ],
)
def test_batches_start_within_each_known_limit(url, limit):
    assert provider(embedding_provider="openai", openai_base_url=url).batch_size <= limit


def test_a_password_in_an_address_is_not_shown():
    chosen = provider(
        embedding_provider="openai", openai_base_url="https://me:hunter2@example.org/v1?key=hunter2"
    )
    assert chosen.destination == "https://example.org/v1"
    assert "hunter2" not in chosen.identity


def test_a_service_of_ones_own_needs_no_key(service):
    assert provider(embedding_provider="openai", openai_base_url=service.url).embed(["car"])


def test_ollama_errors_say_what_to_run(service):
    service.failures = [404]
    with pytest.raises(EmbeddingError, match="ollama pull all-minilm"):
        provider(embedding_provider="ollama", ollama_host=service.url).embed(["car"])
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(EmbeddingError, match="ollama serve"):
            provider(embedding_provider="ollama", ollama_host="{}:{}".format(*unheard.getsockname())).embed(
                ["car"]
            )


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "0.0.0.0"])
@pytest.mark.parametrize("kind", ["openai", "ollama"])
def test_a_service_on_this_machine_is_reached_past_the_proxy(service, proxy, kind, host):
    address = f"{host}:{service.server_port}"
    chosen = provider(embedding_provider=kind, ollama_host=address, openai_base_url=f"http://{address}/v1")
    assert chosen.embed(["car"])
    [request] = service.requests
    assert not request["host"].startswith("0.0.0.0")  # Linux connects to it, and Windows does not
    assert proxy.requests == []


@pytest.mark.parametrize("kind", ["openai", "ollama"])
def test_a_service_elsewhere_is_reached_through_the_proxy(proxy, kind):
    address = "http://embeddings.invalid"
    assert provider(embedding_provider=kind, ollama_host=address, openai_base_url=address).embed(["car"])
    assert len(proxy.requests) == 1


@pytest.mark.parametrize("network", ["refuses", "stays silent"])
def test_without_internet_the_error_says_how_to_bring_the_model(tmp_path, network):
    program = (
        "from atlas_memory.search.providers import local\n"
        "local.HUB_SECONDS = 0.2\n"
        "local._fetch(local.DEFAULT_MODEL)"
    )
    with socket.socket() as hub:
        hub.bind(("127.0.0.1", 0))
        if network == "stays silent":
            hub.listen()
        offline = {"HF_ENDPOINT": "http://{}:{}".format(*hub.getsockname()), "HF_HUB_CACHE": str(tmp_path)}
        run = subprocess.run(
            [sys.executable, "-c", program],
            env=os.environ | offline,
            capture_output=True,
            text=True,
            timeout=60,
        )
    assert f"share {tmp_path}, copy models--Xenova--all-MiniLM-L6-v2" in run.stderr.splitlines()[-1]


def test_without_onnxruntime_the_error_names_another_provider(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(EmbeddingError, match=r"needs onnxruntime.*EMBEDDING_PROVIDER=ollama"):
        provider().embed(["car"])


def counts(text):
    return unit([text.split().count(word) for word in VOCABULARY])


@pytest.mark.parametrize(
    ("pooling", "kept"),
    [
        ({}, "car car doctor"),
        ({"pooling_mode_mean_tokens": True, "include_prompt": True}, "car car doctor"),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, "car"),
        ({"pooling_mode_max_tokens": True}, "car doctor"),
        ({"pooling_mode_lasttoken": True}, "doctor"),
        ({"pooling_mode": "cls"}, "car"),
    ],
)
def test_a_local_model_pools_as_its_files_say_and_ignores_padding(project, pooling, kept):
    save_lookup_model(project / "model", **{"1_Pooling/config.json": pooling})
    vectors = array(provider(embedding_model="model").embed(["car car doctor", "cat " * 9]))
    assert np.allclose(vectors, [counts(kept), counts("cat")])


def test_a_local_model_keeps_to_its_length_and_its_prompts(project):
    files = {
        "sentence_bert_config.json": {"max_seq_length": 2},
        "config_sentence_transformers.json": {"prompts": {"query": "ask "}},
    }
    local = provider(embedding_model=save_lookup_model(project / "model", **files))
    assert np.allclose(array(local.embed(["car doctor cat"])), counts("car doctor"))
    assert np.allclose(array(local.embed(["car doctor cat"], query=True)), counts("ask car"))


def test_a_folder_that_is_no_usable_model_is_named(project):
    with pytest.raises(EmbeddingError, match=r"needs tokenizer\.json and model\.onnx"):
        provider(embedding_model=project).embed(["car"])
    save_lookup_model(project, **{"1_Pooling/config.json": {"pooling_mode_weightedmean_tokens": True}})
    with pytest.raises(EmbeddingError, match="weightedmean"):
        provider(embedding_model=project).embed(["car"])


def test_new_weights_in_the_same_folder_are_another_model(project):
    before = provider(embedding_model=save_lookup_model(project / "model")).identity
    (project / "model/model.onnx").write_bytes(b"retrained")
    after = provider(embedding_model=project / "model")
    assert after.identity != before
    with pytest.raises(EmbeddingError, match="EMBEDDING_MODEL"):
        after.embed(["car"])
