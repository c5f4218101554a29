"""The REST service under load: errors, answers that reach the wrong caller, and memory.

Starts `dirt serve` on a free loopback port, in an empty project and home folder, with the tests' toy
server. Each client is a thread, with one kept-alive connection for each tenth of the run. Every call
asks `echo` for a text that no other call has, so any other reply went to the wrong caller. Memory is
the service's resident size after each tenth of the calls; the first tenth is the baseline, since it
pays for imports and buffers.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from benchmarks.common import report
from tests.support import toy_server

STAGES = 10
CALL_TIMEOUT_SECONDS = 120


@contextmanager
def running_service() -> Iterator[tuple[str, psutil.Process]]:
    with tempfile.TemporaryDirectory() as folder:
        servers = {"toy": toy_server.entry(), "atlas-memory": {"disabled": True}}
        config = toy_server.write_config(Path(folder), **servers)
        ours = ("DIRT_", "MCP_SERVER", "XDG_")
        env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        env |= {"HOME": folder, "PROJECT_ROOT": folder}
        command = [sys.executable, "-m", "dirt_kernel", "--config", config, "--json", "serve", "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=env) as process:
            try:
                url = json.loads(process.stdout.readline())["url"]
                yield urlsplit(url).netloc, psutil.Process(process.pid)
            finally:
                process.terminate()


def outcome_of_call(connection: HTTPConnection, text: str) -> str:
    body = {"server_name": "toy", "tool_name": "echo", "arguments": {"text": text}}
    try:
        connection.request("POST", "/mcp/tools/call", json.dumps(body).encode())
        response = connection.getresponse()
        result = json.load(response)
    except (OSError, HTTPException, ValueError):
        connection.close()
        return "error"
    if response.status != 200 or result["isError"]:
        return "error"
    return "right" if result["content"][0]["text"] == text else "wrong caller"


def run_client(address: str, numbers: range) -> Counter[str]:
    connection = HTTPConnection(address, timeout=CALL_TIMEOUT_SECONDS)
    outcomes = Counter(outcome_of_call(connection, f"call {number}") for number in numbers)
    connection.close()
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=10_000)
    parser.add_argument("--clients", type=int, default=50)
    options = parser.parse_args()

    outcomes: Counter[str] = Counter()
    mebibytes = []
    with running_service() as (address, service), ThreadPoolExecutor(options.clients) as threads:
        for stage in range(STAGES):
            numbers = range(options.calls)[stage::STAGES]
            shares = [numbers[client :: options.clients] for client in range(options.clients)]
            outcomes += sum(threads.map(lambda share: run_client(address, share), shares), Counter())
            mebibytes.append(service.memory_info().rss / 2**20)

    load = f"{outcomes.total():,} REST calls from {options.clients} clients"
    report(f"Errors in {load}", str(outcomes["error"]))
    report("Answers to the wrong caller", str(outcomes["wrong caller"]))
    first, middle, last = mebibytes[0], mebibytes[STAGES // 2 - 1], mebibytes[-1]
    memory = f"{first:.1f}, {middle:.1f}, {last:.1f} MiB ({last / first:.2f}x)"
    report("The service's memory after a tenth, half and all of them", memory)


if __name__ == "__main__":
    main()
