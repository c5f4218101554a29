"""Compatible services, each by a stand-in that enforces its rules."""

import pytest

from dirt_kernel.errors import ModelError, UnknownModelError
from tests.support import services
from tests.support.services import Anthropic, Azure, DeepSeek, Gemini, OpenAI, OpenRouter


@pytest.fixture
def use(bench, serve):
    def use_service(kind=services.Compatible):
        service = serve(kind)
        bench.settings.base_url, bench.settings.model, bench.settings.seed = service.url, "m", 1
        return service

    return use_service


@pytest.mark.parametrize("kind", [Anthropic, Azure, DeepSeek, Gemini, OpenAI, OpenRouter])
def test_a_conversation_with_tools_goes_on_after_saving_and_after_a_replay(bench, use, kind, tmp_path):
    use(kind)
    bench.record(tmp_path / "run.json")
    assert bench.ask("1 + 2?").text == "It is 3."
    bench.go_live()
    bench.save_conversation(tmp_path / "talk.json")
    bench.load_conversation(tmp_path / "talk.json")
    assert bench.ask("Again?").text == "It is 3."
    bench.clear()
    bench.replay(tmp_path / "run.json")
    assert bench.ask("1 + 2?").replayed
    bench.go_live()
    assert bench.ask("Again?").text == "It is 3."


@pytest.mark.parametrize(("first", "second"), [(DeepSeek, Gemini), (Gemini, DeepSeek), (OpenRouter, Azure)])
def test_one_services_reasoning_does_not_go_to_the_next(bench, use, first, second):
    use(first)
    bench.ask("1 + 2?")
    later = use(second)
    assert bench.ask("Again?").text == "It is 3."
    assert not any(sent in str(later.requests[0]) for sent in (services.SEAL, "I add."))


def test_reasoning_is_not_sent_back_to_a_service_that_refuses_it(bench, use):
    service = use(DeepSeek)
    refusal = "Property 'reasoning_content' is unsupported."
    service.check = lambda body, _: services.demand("reasoning_content" not in str(body), refusal)
    assert bench.ask("1 + 2?").text == "It is 3."


def test_a_secret_in_the_reasoning_is_not_saved(bench, use, monkeypatch, tmp_path):
    use(OpenRouter)
    bench.ask("1 + 2?")
    monkeypatch.setenv("SOME_PASSWORD", "I add.")
    bench.save_conversation(tmp_path / "talk.json")
    assert "I add." not in (tmp_path / "talk.json").read_text()


def test_openrouter_without_tools_gets_them_in_the_prompt(bench, use):
    service = use(OpenRouter)
    service.takes_tools = False
    assert bench.ask("Hi").context_size == 16_000
    assert "call_mcp_tool" in service.requests[1]["messages"][0]["content"]


@pytest.mark.parametrize("owner", ["vllm", "anyone"])
def test_a_misspelt_model_gets_the_nearest_name(bench, use, owner):
    use().listing = [{"id": "mistral", "owned_by": owner}]
    with pytest.raises(UnknownModelError, match="Did you mean 'mistral'"):
        bench.ask("Hi", model="mistrel")


LOADED = [{"id": "m", "config": {"context_length": 20_000}}]


@pytest.mark.parametrize(
    ("path", "page"),
    [
        ("/props", {"default_generation_settings": {"n_ctx": 20_000}}),
        (
            "/api/v1/models",
            {"models": [{"key": "m", "max_context_length": 10**6, "loaded_instances": LOADED}]},
        ),
        (
            "/api/v0/models",
            {"data": [{"id": "m", "max_context_length": 10**6, "loaded_context_length": 20_000}]},
        ),
    ],
)
def test_a_server_is_asked_for_its_context_size(bench, use, path, page):
    use().pages = {"/props": {"error": "Unexpected endpoint or method."}, path: page}
    bench.settings.context_size = 50_000
    assert bench.ask("Hi").context_size == bench.model().context_size == 20_000


def test_llama_cpp_is_not_given_tools_that_it_would_drop(bench, use):
    service = use()
    caps = {"supports_tool_calls": False}
    service.pages = {"/props": {"default_generation_settings": {"n_ctx": 8192}, "chat_template_caps": caps}}
    bench.ask("Hi")
    assert "call_mcp_tool" in service.requests[0]["messages"][0]["content"]


@pytest.mark.parametrize(
    ("name", "think", "fields"),
    [
        ("compatible", False, {"reasoning_effort": "none"}),
        ("gemini", "low", {"reasoning_effort": "low"}),
        ("llama.cpp", False, {"chat_template_kwargs": {"enable_thinking": False}}),
        ("deepseek", True, {"thinking": {"type": "enabled"}}),
        ("openrouter", "high", {"reasoning": {"effort": "high"}}),
    ],
)
def test_thinking_is_asked_for_in_each_services_words(bench, serve, name, think, fields):
    service = serve()
    bench.settings.endpoints = {"it": {"url": service.url, "service": name}}
    bench.settings.think, bench.settings.muted_servers = think, {"toy"}
    bench.ask("Hi", model="m@it")
    assert fields.items() <= service.requests[0].items()


def test_a_filtered_answer_names_the_filter(bench, use):
    use().calling = lambda _: [services.chunk("content_filter")]
    with pytest.raises(ModelError, match="content filter"):
        bench.ask("Hi")
