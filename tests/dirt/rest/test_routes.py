import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from dirt_kernel.rest.guards import MAX_BODY_BYTES
from tests.support import toy_server
from tests.support.waiting import wait_until

SECRET = "sk-0123456789abcdef"


def test_servers_are_running_by_the_first_request_and_a_missing_one_holds_up_no_other(service):
    assert service.get("/mcp/servers").json == {
        "configured": ["atlas-memory", "toy", "absent"],
        "active": ["toy"],
    }
    states = {server["name"]: server["state"] for server in service.get("/mcp/status").json["servers"]}
    assert states == {"atlas-memory": "disabled", "toy": "running", "absent": "missing"}


def test_stopping_and_starting_succeed_also_when_it_is_already_so(service):
    for verb, active in ("stop", []), ("start", ["toy"]):
        for _ in range(2):
            reply = service.post(f"/mcp/servers/{verb}", {"server_name": "toy"})
            assert reply.json == {"success": True, "server": "toy"}
            assert service.get("/mcp/servers").json["active"] == active


@pytest.mark.parametrize(
    ("verb", "name", "cause"),
    [("start", "absent", "no-such-mcp-server"), ("start", "tyo", "'toy'"), ("stop", "tyo", "'toy'")],
)
def test_a_failure_to_start_or_stop_is_a_200_with_its_cause(service, verb, name, cause):
    reply = service.post(f"/mcp/servers/{verb}", {"server_name": name})
    assert (reply.status, reply.json["success"], reply.json["server"]) == (200, False, name)
    assert cause in reply.json["error"]


def test_start_all_reports_each_server(service):
    results = service.post("/mcp/servers/start_all").json["results"]
    assert (results["toy"], results["absent"]) == (True, False)


def test_a_call_gives_the_result_in_wire_spelling(service):
    assert service.call("add", a=2, b=3).json == {
        "content": [{"type": "text", "text": "5"}],
        "isError": False,
    }
    assert service.call("plan", title="x", stops=[]).json["structuredContent"]["start"] is None
    [block] = service.post("/mcp/tools/call", {"server_name": "toy", "tool_name": "image"}).json["content"]
    assert (block["mimeType"], block["data"]) == ("image/png", toy_server.PIXEL)


def test_a_tool_that_fails_is_a_result_and_a_call_that_cannot_be_made_is_an_error(service):
    failed = service.call("fail")
    assert (failed.status, failed.json["isError"]) == (200, True)
    for reply, status, cause in [
        (service.call("ecoh"), 404, "'echo'"),
        (service.call("echo", server="tyo"), 404, "'toy'"),
        (service.call("echo", server="absent"), 502, "no-such-mcp-server"),
    ]:
        assert reply.status == status
        assert cause in reply.json["detail"]


def test_config_masks_secrets_and_lists_the_discovered_tools(service):
    reply = service.get("/mcp/servers/toy/config")
    assert SECRET not in reply.text + service.get("/mcp/status").text
    assert (reply.json["name"], reply.json["command"]) == ("toy", sys.executable)
    assert (reply.json["env"]["COLOUR"], reply.json["node_modules_path"]) == ("red", None)
    assert "echo" in reply.json["tools"]
    assert reply.json["roots"] is None
    assert service.get("/mcp/servers/absent/config").json["tools"] == []
    assert service.get("/mcp/servers/nobody/config").status == 404


def test_concurrent_callers_get_their_own_results(service):
    texts = [f"caller {number} \N{SNOWMAN}" for number in range(100)]
    with ThreadPoolExecutor(20) as threads:
        replies = list(threads.map(lambda text: service.call("echo", text=text), texts))
    assert [reply.json["content"][0]["text"] for reply in replies] == texts


def test_hanging_up_cancels_the_call_in_the_server(service):
    log = service.project / "toy.log"
    before = len(log.read_text())
    body = {"server_name": "toy", "tool_name": "slow", "arguments": {"seconds": 600}}
    connection = service.send("POST", "/mcp/tools/call", body)
    wait_until(lambda: "slow started" in log.read_text()[before:])
    connection.close()
    wait_until(lambda: "slow cancelled" in log.read_text()[before:])
    assert service.call("echo", text="still here").status == 200


def test_a_body_is_json_whatever_curl_calls_it(service):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert service.post("/mcp/servers/start", b'{"server_name": "toy"}', form).json["success"]


@pytest.mark.parametrize(
    "arguments",
    [b"{", b"[]", b'{"text": NaN}', b'{"text": 1e999}', b'{"text": "\\ud800"}', b'{"text": "\xff"}']
    + [b'{"text": ' + b"[" * depth + b"]" * depth + b"}" for depth in (300, 100_000)],
    ids=lambda arguments: f"{arguments[:18]!r} of {len(arguments)}",
)
def test_a_bad_body_gets_one_line_and_leaves_the_server_running(service, arguments):
    before = service.call("pid").json
    reply = service.post(
        "/mcp/tools/call", b'{"server_name": "toy", "tool_name": "echo", "arguments": %s}' % arguments
    )
    assert reply.status in (400, 422)
    assert isinstance(reply.json["detail"], str)
    assert service.call("pid").json == before


def test_broken_json_is_named_with_its_place(service):
    detail = service.post("/mcp/servers/start", b'{"server_name" "toy"}').json["detail"]
    assert detail == "The body is not JSON: Expecting ':' delimiter at character 16."


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_may_reach_the_limit_but_not_pass_it(service, chunked):
    for size, status in (MAX_BODY_BYTES, 200), (MAX_BODY_BYTES + 1, 413):
        body = b'{"server_name": "toy"}'.ljust(size)
        reply = service.post("/mcp/servers/start", iter([body[:100], body[100:]]) if chunked else body)
        assert reply.status == status
    assert f"{MAX_BODY_BYTES:,}" in reply.json["detail"]


def test_a_body_announced_as_too_large_is_refused_before_it_is_sent(service):
    assert service.post("/chat", None, {"Content-Length": str(10**12)}).status == 413


@pytest.mark.parametrize(
    "host", ["localhost", "LOCALHOST:8000", "127.0.0.1:9", "[::1]:8000", "lab.example:443"]
)
def test_our_own_names_are_accepted_as_host(service, host):
    assert service.get("/history", {"Host": host}).status == 200


@pytest.mark.parametrize(
    "host", ["other.example", "localhost.other.example", "127.0.0.1.other.example", "[", ""]
)
def test_a_foreign_host_is_refused(service, host):
    reply = service.get("/history", {"Host": host})
    assert reply.status == 403
    assert "Host" in reply.json["detail"]


def test_only_our_own_origin_is_accepted(service):
    assert service.post("/clear", None, {"Origin": service.url}).status == 200
    for origin in "https://other.example", "null", "http://127.0.0.1:1":
        assert service.post("/clear", None, {"Origin": origin}).status == 403


def test_there_is_an_openapi_document_and_no_page_that_would_use_a_cdn(service):
    assert "/mcp/tools/call" in service.get("/openapi.json").json["paths"]
    assert [service.get(page).status for page in ("/docs", "/redoc")] == [404, 404]
