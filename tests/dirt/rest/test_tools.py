"""A route for each tool."""

import pytest
import schemathesis

from tests.support.toy_server import PIXEL


@pytest.mark.parametrize(
    ("tool", "arguments", "value"),
    [
        ("add", {"a": 20, "b": 22}, 42),
        ("echo", {"text": "NaN"}, "NaN"),
        ("echo", {"text": '{"a": [1]}'}, {"a": [1]}),
        ("image", None, f"data:image/png;base64,{PIXEL}"),
    ],
)
def test_a_tools_route_takes_its_arguments_and_gives_its_plain_result(service, tool, arguments, value):
    assert service.post(f"/tools/toy/{tool}", arguments).json == value


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("toy/fail", {}, 422, "it went wrong"),
        ("toy/add", b"[1]", 422, "dictionary"),
        ("toy/ad", {}, 404, "Did you mean 'add'"),
        ("toi/add", {}, 404, "Did you mean 'toy'"),
        ("toy/greet", {}, 403, '"approve"'),
        ("absent/add", {}, 502, "not installed"),
    ],
)
def test_a_failure_has_a_status_and_a_cause(service, path, body, status, cause):
    reply = service.post(f"/tools/{path}", body)
    assert (reply.status, cause in reply.json["detail"]) == (status, True)


@pytest.mark.parametrize(("base", "start"), [("", "/tools/toy"), ("/tools", "/toy"), ("/tools/toy", "")])
def test_a_client_made_from_each_document_can_call_a_tool_with_nested_arguments(service, base, start):
    document = schemathesis.openapi.from_url(f"{service.url}{base}/openapi.json")
    paths = document.raw_schema["paths"]
    assert (f"{start}/greet" in paths, "/chat" in paths) == (False, not base)
    plan = paths[f"{start}/plan"]["post"]
    schema = plan["requestBody"]["content"]["application/json"]["schema"]
    assert plan["operationId"] == "toy_plan"
    assert schema["properties"]["stops"]["items"]["properties"]["nights"]["maximum"] == 30
    case = document[f"{start}/plan"]["POST"].Case(body={"title": "a", "stops": [{"city": "Oslo"}]})
    assert case.call().json()["stops"] == [{"city": "Oslo", "nights": 1}]
