"""Named endpoints, and where their keys go."""

import json

import pytest

from dirt_kernel.chat.backends import endpoints
from dirt_kernel.errors import ConfigError, ModelError
from tests.support.services import Anthropic
from tests.support.waiting import free_port

KEY = "plain-words-key"


@pytest.fixture
def lab(bench, serve, monkeypatch):
    service = serve()
    service.key = KEY
    monkeypatch.setenv("LAB", f"{KEY}\r\n")
    bench.settings.endpoints = {"lab": {"url": service.url, "key_env": "LAB", "context_size": 9000}}
    return service


def test_the_list_holds_each_endpoints_models_and_says_which_is_down(bench, scripted, serve, lab):
    bench.settings.endpoints |= {
        "claude": {"url": serve(Anthropic).url, "service": "anthropic"},
        "gpu": {"url": f"http://{scripted.host}", "service": "ollama"},
        "fixed": {"url": lab.url, "models": ["a/b@c"]},
        "down": f"http://127.0.0.1:{free_port()}/v1",
    }
    models = bench.models()
    names = ["scripted:latest", "m@lab", "m@claude", "scripted:latest@gpu", "a/b@c@fixed"]
    assert [model.name for model in models] == names
    assert "the url of the endpoint down" in repr(models)


def test_a_conversation_moves_between_endpoints(bench, scripted, lab):
    assert bench.model("@lab").name == "m@lab"
    answer = bench.ask("1 + 2?")
    assert (answer.model, answer.context_size, answer.text) == ("m@lab", 9000, "It is 3.")
    scripted.say("Yes.")
    bench.ask("Sure?", model="scripted")
    assert scripted.requests[0]["messages"][-2]["content"] == "It is 3."


def test_a_key_goes_only_to_its_own_endpoint(bench, scripted, serve, lab, monkeypatch):
    for variable in "DIRT_API_KEY", "OPENAI_API_KEY", "OPENAI_ORG_ID", "OLLAMA_API_KEY", "GEMINI_API_KEY":
        monkeypatch.setenv(variable, "for-another")
    other = serve()
    bench.settings.endpoints |= {
        "other": {"url": other.url, "service": "gemini"},
        "gpu": {"url": f"http://{scripted.host}", "service": "ollama"},
    }
    scripted.say("Hi.")
    for model in "@lab", "@other", "@gpu":
        bench.ask("Hi", model=model)
    sent = "".join(map(str, other.headers + scripted.headers))
    assert KEY not in sent
    assert "for-another" not in sent


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://api.deepseek.com", KEY),
        ("http://api.deepseek.com", ""),
        ("https://api.deepseek.com.test", ""),
    ],
)
def test_a_services_usual_key_is_for_its_own_address(bench, monkeypatch, url, key):
    monkeypatch.setenv("DEEPSEEK_API_KEY", KEY)
    bench.settings.endpoints = {"it": url}
    assert endpoints.named(bench.settings)["it"].key == key


def test_a_key_stays_out_of_errors_and_files(bench, lab, tmp_path):
    bench.record(tmp_path / "run.json")
    bench.ask(f"Is {KEY} my key?", model="m@lab")
    lab.key = "renewed"
    with pytest.raises(ModelError, match=r"key provided: \*\*\*"):
        bench.ask("Hi", model="m@lab")
    bench.save_conversation(tmp_path / "talk.json")
    assert KEY not in (tmp_path / "run.json").read_text() + (tmp_path / "talk.json").read_text()


def test_a_loaded_conversation_cannot_choose_the_endpoint(bench, scripted, lab, tmp_path):
    bench.ask("1 + 2?", model="m@lab")
    bench.save_conversation(tmp_path / "talk.json")
    bench.load_conversation(tmp_path / "talk.json")
    scripted.say("Here.")
    assert bench.retry().text == "Here."


def test_endpoints_come_from_the_users_file_and_not_from_a_projects(
    bare, write, serve, monkeypatch, tmp_path
):
    url = serve().url
    write({name: json.dumps({"theirs": url}) for name in ("endpoints.json", "dirt/endpoints.json")})
    monkeypatch.setattr(endpoints, "file_path", lambda: tmp_path / "endpoints.json")
    endpoints.file_path().write_bytes(f'\ufeff{{\r\n\t"mine": "{url}", // at work\r\n}}'.encode())
    assert [model.name for model in bare.models()] == ["m@mine"]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("host:8000", "must start with http"),
        ({"url": "http://host:port"}, "must start with http"),
        ({"url": "http://host", "key": KEY}, "Did you mean 'key_env'"),
        ({"url": "http://host", "key_env": KEY}, "not the key itself"),
        ({"url": "http://host", "service": "antropic"}, "Did you mean 'anthropic'"),
        ({"url": "http://host", "models": "m"}, "of the type list"),
        (None, "give an address"),
    ],
)
def test_a_faulty_endpoint_is_named_with_its_cause(bench, entry, cause):
    bench.settings.endpoints = {"it": entry}
    with pytest.raises(ConfigError, match=f"endpoint 'it': .*{cause}") as caught:
        bench.models()
    assert KEY not in str(caught.value)
