"""What supervision costs over the bare MCP SDK, and what killing things leaves behind.

The baseline is `mcp.Client` on the SDK's own stdio transport, with the same handshake and the same
server program. Dirt and the baseline take turns, so that a busy machine slows both.

Calls: the median time of the toy server's `echo` through the blocking `Workbench.call` that a cell uses.
The SDK is timed twice: awaited in the task that holds the session, and from blocking code through anyio's
portal, which a session that outlives one cell needs.

Starts: the median time until every server has listed its tools, with the SDK already imported, for the
toy server (which imports the SDK) and for one that imports nothing, where the client's share is largest.

Kills: each server has two children that ignore SIGTERM, one outside its process group and one with an
empty environment. Either the server gets SIGKILL during a call, or a real Jupyter kernel does. An
orphan is a descendant that is alive 30 s later, and a hang is a call that has not failed by then.
Descriptors are this process's, after the first cycle and after the last.
"""

import argparse
import asyncio
import gc
import os
import statistics
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import wait
from contextlib import asynccontextmanager, chdir, contextmanager, suppress
from functools import partial
from pathlib import Path
from subprocess import DEVNULL
from typing import Any

import psutil
from anyio.from_thread import start_blocking_portal
from jupyter_client.manager import run_kernel
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from benchmarks.common import report, seconds
from dirt_kernel import Workbench
from dirt_kernel.errors import ServerError
from tests.support import odd_server, toy_server
from tests.support.pools import is_alive

Entry = dict[str, Any]

PATIENCE_SECONDS = 30
CALLS_IN_A_TURN = 20


@contextmanager
def workbench(**servers: Entry) -> Iterator[Workbench]:
    with Workbench(toy_server.write_config(Path.cwd(), **servers)) as bench:
        yield bench


@asynccontextmanager
async def bare_client(entry: Entry) -> AsyncIterator[Client]:
    with Path(os.devnull).open("w") as stderr:
        async with Client(stdio_client(StdioServerParameters(**entry), stderr), mode="legacy") as client:
            page = await client.list_tools()
            while page.next_cursor:
                page = await client.list_tools(cursor=page.next_cursor)
            yield client


def measure_calls(calls: int) -> None:
    awaited, blocking, ours, arguments = [], [], [], {"text": "hello"}

    async def take_awaited_turn() -> None:
        for _ in range(CALLS_IN_A_TURN):
            start = time.perf_counter()
            await client.call_tool("echo", arguments)
            awaited.append(time.perf_counter() - start)

    async def take_blocking_turns() -> None:  # They block a running loop, as in a kernel.
        for times, call in (blocking, call_bare), (ours, call_ours):
            times.extend(seconds(call) for _ in range(CALLS_IN_A_TURN))

    with (
        workbench(toy=toy_server.entry()) as bench,
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(bare_client(toy_server.entry())) as client,
    ):
        call_ours = partial(bench.call, "toy", "echo", arguments)
        call_bare = partial(portal.call, client.call_tool, "echo", arguments)
        assert call_ours().text == call_bare().content[0].text == "hello"
        while len(ours) < calls:
            portal.call(take_awaited_turn)
            asyncio.run(take_blocking_turns())
    dirt = statistics.median(ours) * 1000
    for how, times in ("awaited", awaited), ("from blocking code", blocking):
        sdk = statistics.median(times) * 1000
        value = f"{dirt - sdk:+.2f} ms ({dirt:.2f} against {sdk:.2f} ms, {dirt / sdk:.2f}x)"
        report(f"A call, over the bare SDK's {how}", value)


async def start_bare(entry: Entry, count: int) -> float:
    everyone = asyncio.Barrier(count)
    start = time.perf_counter()

    async def run() -> float:
        async with bare_client(entry):
            await everyone.wait()
            return time.perf_counter() - start

    return min(await asyncio.gather(*(run() for _ in range(count))))


def start_ours(entry: Entry, count: int) -> float:
    servers = {f"server-{number}": entry for number in range(count)}
    with workbench(**servers) as bench:
        elapsed = seconds(lambda: bench.start(*servers))
        assert sum(status.state == "running" for status in bench.servers()) == count
    return elapsed


def measure_starts(kind: str, entry: Entry, count: int, rounds: int) -> None:
    turns = [(asyncio.run(start_bare(entry, count)), start_ours(entry, count)) for _ in range(rounds)]
    sdk, dirt = map(statistics.median, zip(*turns, strict=True))
    value = f"{dirt / sdk:.2f}x ({dirt:.2f} against {sdk:.2f} s)"
    report(f"Starting {count} {kind} servers, against the bare SDK", value)


def count_orphans(processes: list[psutil.Process]) -> int:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while any(is_alive(process.pid) for process in processes) and time.monotonic() < deadline:
        time.sleep(0.05)
    orphans = [process for process in processes if is_alive(process.pid)]
    for orphan in orphans:
        with suppress(psutil.Error):
            orphan.kill()
    return len(orphans)


def kill_server(bench: Workbench) -> tuple[int, int]:
    """How many orphans and how many hangs it left."""
    server = psutil.Process(bench.call("odd", "facts").data["pid"])
    children = [*map(psutil.Process, bench.call("odd", "children").data)]
    kill_once_heard = bench.call_async("odd", "silent", {"report": True}, on_progress=lambda _: server.kill())
    call = bench.submit(kill_once_heard)
    hung = bool(wait([call], PATIENCE_SECONDS).not_done)
    assert hung or isinstance(call.exception(), ServerError)
    return count_orphans([server, *children]), hung


def kill_kernel() -> tuple[int, int]:
    code = "from dirt_kernel import Workbench; Workbench('mcp_config.json').call('odd', 'children')"
    with run_kernel(stderr=DEVNULL) as client:
        try:
            reply = client.execute_interactive(code, output_hook=lambda _: None, timeout=PATIENCE_SECONDS)
        except TimeoutError:
            return 0, True
        assert reply["content"]["status"] == "ok", reply["content"]
        kernel = psutil.Process(client.parent.provisioner.pid)
        descendants = kernel.children(recursive=True)
        assert len(descendants) == 4  # the server, its children and the watchdog
        kernel.kill()
        return count_orphans(descendants), False


def open_descriptors() -> int:
    gc.collect()
    return psutil.Process().num_fds()


def measure_kills(cycles: int) -> None:
    with workbench(odd=odd_server.entry("stubborn=1")) as bench:
        for victim, kill in {"server": lambda: kill_server(bench), "kernel": kill_kernel}.items():
            outcomes = [kill()]
            descriptors = open_descriptors()
            outcomes += [kill() for _ in range(cycles - 1)]
            orphans, hangs = map(sum, zip(*outcomes, strict=True))
            value = f"{orphans} orphans, {hangs} hangs, {open_descriptors() - descriptors:+} descriptors"
            report(f"Killing a {victim} {cycles} times", value)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--calls", type=int, default=2000, help="0 leaves a part out")
    parser.add_argument("--servers", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=3, help="of starting the servers")
    parser.add_argument("--cycles", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ.update(HOME=folder, PROJECT_ROOT=folder, MCP_SERVERS="")  # none of the user's servers
        if options.calls:
            measure_calls(options.calls)
        if options.servers:
            measure_starts("SDK", toy_server.entry(), options.servers, options.rounds)
            measure_starts("minimal", odd_server.entry(), options.servers, options.rounds)
        if options.cycles:
            measure_kills(options.cycles)


if __name__ == "__main__":
    main()
