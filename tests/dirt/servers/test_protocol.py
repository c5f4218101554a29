import json
import sys
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import anyio
import numpy
import pytest
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS

from dirt_kernel.errors import ArgumentError, ServerError, UnknownNameError
from dirt_kernel.servers.results import ProgressUpdate
from tests.support import toy_server
from tests.support.odd_server import entry as odd
from tests.support.pools import pool_of, states, until
from tests.support.public_servers import listening
from tests.support.waiting import free_port

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("project")]

MODERN = [sys.executable, str(Path(toy_server.__file__).with_name("modern_server.py"))]


async def names(pool, server):
    return [tool.name for tool in await pool.tools(server)]


@contextmanager
def toy_entry(command, transport):
    if transport == "stdio":
        yield {"command": command[0], "args": command[1:]}
    else:
        port = free_port()
        with listening([*command, transport, str(port)], port):
            yield {"url": f"http://127.0.0.1:{port}/{'sse' if transport == 'sse' else 'mcp'}"}


async def check_progress(pool):
    updates = []

    async def on_progress(update):
        updates.append(update)

    await pool.call("toy", "slow", {"seconds": 0.05, "steps": 2}, on_progress=on_progress)
    assert updates == [ProgressUpdate(1, 2, "step 1"), ProgressUpdate(2, 2, "step 2")]


async def check_elicitation(pool):
    async def answer(question):
        assert (question.server, question.message) == ("toy", "What is your name?")
        assert question.schema["required"] == ["name"]
        return {"name": "Ada"}

    async def decline(question):
        return None

    async def break_down(question):
        raise EOFError

    greetings = [
        (await pool.call("toy", "greet", on_elicit=f)).text for f in (answer, decline, break_down, None)
    ]
    assert greetings == ["Hello, Ada!", *["Hello, stranger!"] * 3]


async def check_resources_and_prompts(pool):
    resources = [(resource.uri, resource.template) for resource in await pool.resources()]
    assert resources == [("toy://readme", False), ("toy://square/{number}", True)]
    assert (await pool.read("toy", "toy://square/12")).data == 144
    with pytest.raises((ArgumentError, ServerError), match="toy://absent"):
        await pool.read("toy", "toy://absent")

    [prompt] = await pool.prompts("toy")
    assert [(a["name"], a["required"]) for a in prompt.arguments] == [("code", True), ("tone", False)]
    review = await pool.prompt("toy", "review", {"code": 42})
    assert (review.text, review.data["messages"][0]["role"]) == ("Give a kind review of: 42", "user")
    with pytest.raises(ArgumentError, match="needs a value for code"):
        await pool.prompt("toy", "review", {})
    with pytest.raises(UnknownNameError, match="Did you mean 'review'"):
        await pool.prompt("toy", "reveiw", {})


async def check_cancellation(pool):
    async def interrupt(update):
        scope.cancel()

    with anyio.CancelScope() as scope:
        await pool.call("toy", "slow", {"seconds": 100, "steps": 1000}, on_progress=interrupt)
    assert pool.recent_calls()[-1].is_error
    if pool.configs["toy"].command:
        await until(lambda: "slow cancelled" in pool.logs("toy"))
    assert (await pool.call("toy", "add", {"a": 2, "b": 3})).data == 5


@pytest.mark.parametrize(
    ("command", "transport"),
    [(toy_server.COMMAND, "stdio"), (MODERN, "stdio"), (MODERN, "streamable-http")],
    ids=["handshake", "newest", "newest over http"],
)
async def test_the_whole_protocol_works_in_both_eras(command, transport):
    with toy_entry(command, transport) as entry:
        async with pool_of(toy=entry) as pool:
            tools = {tool.name: tool for tool in await pool.tools("toy")}
            assert (tools["add"].read_only, tools["remember"].read_only) == (True, False)
            assert "Stop" in tools["plan"].input_schema["$defs"]
            assert (await pool.call("toy", "image")).images == [("image/png", toy_server.PIXEL)]
            assert (await pool.call("toy", "fail")).is_error
            await check_progress(pool)
            await check_elicitation(pool)
            await check_resources_and_prompts(pool)
            await check_cancellation(pool)
            if command is MODERN:
                assert (await pool.call("toy", "grow")).text == "2026-07-28"
                await until(lambda: pool.statuses()[0].tool_count == len(tools) + 1)
                await until(lambda: "[info] grew a tool" in pool.logs("toy"))


async def test_the_clock_stops_while_the_user_answers_and_a_cancelled_call_withdraws_its_question():
    withdrawn = anyio.Event()

    async def ponder(question):
        await anyio.sleep(2.5)
        return {"name": "Ada"}

    async def interrupt(question):
        scope.cancel()
        try:
            await anyio.sleep_forever()
        finally:
            withdrawn.set()

    async with pool_of(toy=toy_server.entry(timeout=2)) as pool:
        assert (await pool.call("toy", "greet", on_elicit=ponder)).text == "Hello, Ada!"
        with anyio.CancelScope() as scope:
            await pool.call("toy", "greet", on_elicit=interrupt)
        await until(withdrawn.is_set)


@pytest.mark.parametrize("version", HANDSHAKE_PROTOCOL_VERSIONS)
async def test_an_old_server_never_sees_the_probe_that_would_stall_or_kill_it(version):
    async with pool_of(odd=odd(f"version={version}", "probe=exit")) as pool:
        assert (await pool.call("odd", "count")).data == 1
        assert "server/discover" not in pool.logs("odd")


async def test_an_unknown_protocol_version_is_named():
    async with pool_of(odd=odd("version=1999-01-01")) as pool:
        [status] = await pool.start()
    assert "1999-01-01" in status.error


async def test_every_page_of_tools_is_read_and_the_tools_setting_limits_them():
    async with pool_of(odd=odd(), few=odd(tools=["count", "stray", "gone"])) as pool:
        assert {"big", "log", "stray"} <= set(await names(pool, "odd"))  # first, third and last page
        assert await names(pool, "few") == ["count", "stray"]
        assert "'gone'" in pool.logs("few")
        with pytest.raises(UnknownNameError):
            await pool.call("few", "crash")


async def test_an_approval_rule_for_a_misspelt_tool_is_pointed_out():
    async with pool_of(odd=odd(approve={"crahs": "never", "count": "ask", "*": "ask"})) as pool:
        await pool.start()
    notes = [line for line in pool.logs("odd").splitlines() if line.startswith("[dirt]")]
    assert notes == ["[dirt] \"approve\" names 'crahs', which this server does not offer"]


async def test_a_malformed_tool_is_mended_or_left_out_and_spares_the_rest():
    untyped = {"type": "object", "properties": {"x": {"description": "anything"}}}
    extra = [
        {"name": "untyped", "inputSchema": untyped},
        {"name": "schemaless"},
        {"name": "bad_hints", "inputSchema": {}, "annotations": {"readOnlyHint": "maybe"}},
        {"name": "hopeless", "inputSchema": "none"},
        {"description": "nameless"},
        None,
    ]
    async with pool_of(odd=odd(f"tools={json.dumps(extra)}")) as pool:
        tools = {tool.name: tool for tool in await pool.tools("odd")}
        assert {"count", "untyped", "schemaless", "bad_hints"} <= set(tools)
        assert tools["untyped"].input_schema == untyped
        assert not tools["bad_hints"].read_only
        assert "hopeless" not in tools
        assert "malformed tool 'hopeless'" in pool.logs("odd")


async def test_a_new_tool_is_found_whether_or_not_the_server_announces_it():
    async with pool_of(loud=odd(), quiet=odd()) as pool:
        before = len(await names(pool, "loud"))
        await pool.call("loud", "grow", {"announce": True})
        await until(lambda: pool.statuses()[0].tool_count == before + 1)
        await pool.call("quiet", "grow", {"announce": False})
        assert (await pool.call("quiet", "grown")).text == "here"


async def test_a_json_rpc_error_from_a_tool_is_an_error_result():
    async with pool_of(odd=odd()) as pool:
        result = await pool.call("odd", "error", {"message": "no such dream"})
    assert (result.is_error, result.text) == (True, "no such dream")


async def test_a_malformed_answer_fails_its_call_and_nothing_else():
    async with pool_of(odd=odd()) as pool:
        await pool.call("odd", "count")
        with pytest.raises(ServerError, match=r"broke the protocol: .*_meta"):
            await pool.call("odd", "raw", {"result": '{"content": [], "_meta": 5}'})
        assert "not valid JSON-RPC" in (await pool.call("odd", "raw", {"result": "{oops"})).text
        assert (await pool.call("odd", "count")).data == 2


async def test_what_a_server_without_an_sdk_answers_is_kept():
    hi, novel = {"type": "text", "text": "hi"}, {"type": "json", "json": 1}
    cut = {"type": "text", "text": "😀 \\ud83d \ud83d"}
    answers = [
        ({"content": [hi], "isError": None, "structuredContent": None}, "hi"),
        ({"content": [hi, novel, "bare"], "isError": True}, f"[error] hi\n{json.dumps(novel)}\nbare"),
        ({"dream": "é", "content": "x"}, '{"dream": "é", "content": "x"}'),
        ({"structuredContent": {"a": 1}}, '{"a": 1}'),
        ({}, "(empty result)"),
        ({"content": [cut]}, "😀 \\ud83d \ufffd"),
    ]
    async with pool_of(odd=odd()) as pool:
        for answer, shown in answers:
            assert repr(await pool.call("odd", "raw", {"result": json.dumps(answer)})) == shown
        assert "kept a malformed result as text: content: Field required" in pool.logs("odd")


async def test_log_messages_join_the_servers_log():
    async with pool_of(odd=odd()) as pool:
        await pool.call("odd", "log", {"data": {"disk": "full"}})
        await until(lambda: '[warning] odd: {"disk": "full"}' in pool.logs("odd"))


async def test_arguments_are_sent_as_json_or_refused_before_anything_is_sent():
    async with pool_of(odd=odd()) as pool:
        arguments = {"n": numpy.int64(3), "v": numpy.arange(2), "p": Path("a"), "none": None, "t": "名"}
        assert (await pool.call("odd", "echo", arguments)).data == {
            "n": 3,
            "v": [0, 1],
            "p": "a",
            "none": None,
            "t": "名",
        }
        for bad in ({"x": object()}, {"x": "\ud800"}, [1]):
            with pytest.raises(ArgumentError):
                await pool.call("odd", "echo", bad)
        assert len(pool.recent_calls()) == 1


@pytest.mark.parametrize("transport", ["streamable-http", "sse"])
async def test_a_remote_server_that_dies_fails_the_call_and_is_reconnected_when_it_is_back(transport):
    port = free_port()
    command = [*toy_server.COMMAND, transport, str(port)]
    url = f"http://127.0.0.1:{port}/{'sse' if transport == 'sse' else 'mcp'}"
    async with pool_of(toy={"url": url}) as pool:
        with listening(command, port):
            await check_elicitation(pool)
            with pytest.raises(ServerError, match="not repeated"):
                await pool.call("toy", "crash")
        with pytest.raises(ServerError, match="cannot be reached"):
            await pool.call("toy", "pid")
        with listening(command, port) as process:
            assert (await pool.call("toy", "pid")).data == process.pid
        if transport == "streamable-http":  # a session that it has forgotten is renewed unnoticed
            with listening(command, port) as process:
                assert (await pool.call("toy", "pid")).data == process.pid


@pytest.mark.parametrize("transport", ["http", "sse"])
async def test_headers_are_sent_and_a_refusal_names_its_status_but_no_secret(transport):
    seen = []

    class Doorman(BaseHTTPRequestHandler):
        def do_POST(self):
            seen.append(self.headers["Authorization"])
            self.rfile.read(int(self.headers["Content-Length"] or 0))
            self.send_error(401)

        do_GET = do_POST  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Doorman) as http:
        Thread(target=http.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{http.server_port}/?api_key=sesame"
        entry = {"url": url, "type": transport, "headers": {"Authorization": "Bearer sesame"}}
        try:
            async with pool_of(remote=entry) as pool:
                [status] = await pool.start()
                assert states(pool) == {"remote": "failed"}
        finally:
            http.shutdown()
    assert set(seen) == {"Bearer sesame"}
    assert "HTTP 401 Unauthorized (check its headers)" in status.error
    assert "sesame" not in repr(status) + pool.logs("remote")


async def test_an_empty_cursor_leads_to_a_page_and_one_that_starts_over_ends_the_list():
    async with pool_of(plain=odd(), empty=odd("cursor=empty"), endless=odd("cursor=endless")) as pool:
        plain, empty, endless = [[tool.name for tool in await pool.tools(name)] for name in pool.configs]
    assert plain == empty == endless


async def test_a_server_may_ask_the_user_to_open_a_web_page():
    url, asked = "https://example.org/connect", []

    async def agree(question):
        asked.append(question.url)
        return {}

    async with pool_of(odd=odd("version=2025-11-25")) as pool:

        async def visit(url, ask_first, on_elicit=agree):
            return await pool.call("odd", "visit", {"url": url, "ask_first": ask_first}, on_elicit=on_elicit)

        assert (await visit(url, True)).data == {"action": "accept"}
        assert (await visit(url, True, None)).data == {"action": "decline"}
        assert (await visit("javascript:alert(1)", True)).data == {"action": "decline"}
        assert (await visit(url, False)).text == "connected"
        assert asked == [url, url]
        unattended = await visit(url, False, None)
        assert unattended.is_error
        assert url in unattended.text
