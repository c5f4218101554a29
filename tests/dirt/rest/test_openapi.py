"""The OpenAPI document against the running service, with requests that schemathesis makes up."""

from contextlib import closing

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from schemathesis.specs.openapi.checks import positive_data_acceptance

from tests.support.fronts import serving, write_config
from tests.support.scripted_ollama import ScriptedOllama

TOKEN = "the-service-token"
AUTHORIZED = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture(scope="module")
def model():
    with closing(ScriptedOllama()) as script:
        yield script


@pytest.fixture(scope="module")
def document(tmp_path_factory, model):
    project = tmp_path_factory.mktemp("served")
    with serving(
        project, "--config", write_config(project), OLLAMA_HOST=model.host, DIRT_TOKEN=TOKEN
    ) as served:
        yield schemathesis.openapi.from_url(f"{served.url}/openapi.json", headers=AUTHORIZED)


def test_the_document_is_valid_and_has_the_routes_of_the_stand_alone_client(document):
    document.validate()
    assert {result.ok().label for result in document.get_all_operations()} >= {
        *("POST /chat", "GET /history", "POST /clear", "GET /models", "GET /mcp/servers"),
        *("POST /mcp/servers/start", "POST /mcp/servers/stop", "POST /mcp/servers/start_all"),
        *("POST /mcp/tools/call", "GET /mcp/servers/{server_name}/config"),
    }


def test_every_response_is_as_documented(document, model):
    # The tools' own routes are left out: made-up arguments would have the toy crash, or sleep for years.
    for result in document.exclude(path_regex="^/tools/").get_all_operations():
        check_operation(result.ok(), model)
    assert model.requests, "no request was good enough to reach the model"


def check_operation(operation, model):
    is_chat = operation.path == "/chat"
    modes = list(schemathesis.GenerationMode) if operation.body else [schemathesis.GenerationMode.POSITIVE]
    for mode in modes:

        @given(operation.as_strategy(generation_mode=mode))
        @settings(max_examples=40 if is_chat else 10, suppress_health_check=list(HealthCheck))
        def check(case):
            model.say("Yes.")
            # JSON Schema cannot say that the last message must be a question.
            excluded = [positive_data_acceptance] if is_chat else []
            case.call_and_validate(headers=AUTHORIZED, excluded_checks=excluded)

        check()
