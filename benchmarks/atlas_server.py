"""What the MCP server costs, on a copy of Django 5.2 whose index is built, over stdio with the SDK's client.

- Start: from launching the process to its first answer, over the same for a server on the same SDK whose
  one tool returns a constant. The two take turns, and each figure is a median.
- `get_relations`: the median round trip over a seeded sample of functions. With AUTO_INDEX off the server
  looks at no source file, so the difference that turning it on makes is the freshness check.
- Scan: the part of that check which looks at the disk, over a plain `stat` of every folder and source file.
- Search: the median round trip over the queries of `benchmarks.search`, and over texts of 300 words from the
  project's docstrings. Both are without the freshness check.
- Edit: a function that calls `reverse` is added to a file, and the time runs from the save to an answer
  that lists it among the callers. The files are a seeded sample. The first edit is reported apart.
- Definitions: the characters of the tool list as JSON, and of the server's instructions.
- Script: `exec_code` counts the functions that have more than two callers. The graph checks its answer.
"""

import argparse
import json
import os
import random
import shutil
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from atlas_memory import Atlas
from atlas_memory.indexing.discovery import Discovery
from benchmarks.common import corpus, median_seconds, report, seconds
from benchmarks.search import LONG_QUERY_WORDS, long_queries, read_queries

ATLAS = ["-m", "atlas_memory.server"]
EMPTY = [
    "-c",
    """
import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

async def list_tools(context, request):
    return types.ListToolsResult(tools=[types.Tool(name="get_relations", input_schema={"type": "object"})])

async def call_tool(context, request):
    return types.CallToolResult(content=[types.TextContent(text="[]")])

async def serve():
    server = Server("empty", on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())

anyio.run(serve)
""",
]
SCRIPT = """
const callers = id => mem.relations(id, "in").filter(relation => relation.type === "calls").length;
return mem.query("", {type: "function", limit: Infinity}).filter(each => callers(each.id) > 2).length;
"""
# The package, its requirement, and a much-called function as (module, name).
CORPORA = {
    "django": ("django==5.2", "django.urls.base", "reverse"),
    "flask": ("flask==3.1.2", "flask.helpers", "url_for"),
}
SETTLE_SECONDS = 3  # for what a server does once, such as loading a model

Call = Callable[..., Any]


@contextmanager
def serving(arguments: list[str], root: Path, **settings: str) -> Iterator[tuple[Call, Callable[[], int]]]:
    """Gives a function that calls a tool, and one that measures the definitions."""
    environment = os.environ | {"PROJECT_ROOT": str(root), "EMBEDDING_PROVIDER": "none"} | settings
    client = Client(StdioServerParameters(command=sys.executable, args=arguments, env=environment))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):

        def call(tool: str, **given: object) -> Any:
            result = portal.call(client.call_tool, tool, given)
            assert not result.is_error, result.content
            return json.loads(result.content[0].text)

        def size() -> int:
            tools = portal.call(client.list_tools).tools
            listed = json.dumps([tool.model_dump(by_alias=True, exclude_none=True) for tool in tools])
            return len(listed) + len(client.instructions)

        yield call, size


def first_answer(arguments: list[str], root: Path, entity: str) -> float:
    start = time.perf_counter()
    with serving(arguments, root) as (call, _):
        call("get_relations", entity_id=entity)
        return time.perf_counter() - start


def round_trip(call: Call, entities: list[str]) -> float:
    return statistics.median(seconds(lambda id=id: call("get_relations", entity_id=id)) for id in entities)


def edit_to_answer(call: Call, root: Path, path: str, module: str, name: str) -> float:
    with (root / path).open("a", encoding="utf-8") as file:
        file.write(f"\n\ndef just_added():\n    from {module} import {name}\n    return {name}()\n")
    start = time.perf_counter()
    found = call("get_relations", entity_id=f"{module}.{name}", direction="in", limit=1000)
    elapsed = time.perf_counter() - start
    assert f"{path}::just_added" in {relation["from_id"] for relation in found}
    return elapsed


def measure(root: Path, module: str, name: str, runs: int, settle: float) -> None:
    with Atlas(root, embedding_provider="none") as atlas:
        graph = atlas.graph()
    functions = sorted(id for id, type in graph.nodes(data="type") if type == "function")
    callers = Counter(end for _, end, type in graph.edges(data="type") if type == "calls")
    sample = random.Random(0).choices(functions, k=runs * 30)
    files = random.Random(0).sample(
        sorted({id.partition("::")[0] for id in functions if ".py::" in id}), runs + 1
    )

    starts = [[first_answer(server, root, sample[0]) for server in (ATLAS, EMPTY)] for _ in range(runs)]
    ours, empty = map(statistics.median, zip(*starts, strict=True))
    report("Start to first answer, over an empty server", f"{ours / empty:.2f}x ({ours:.2f} s)")

    with serving(EMPTY, root) as (call, _):
        floor = round_trip(call, sample)
    with serving(ATLAS, root, AUTO_INDEX="false") as (call, size):
        bare = round_trip(call, sample)
        report("get_relations", f"{bare * 1000:.1f} ms ({bare / floor:.1f}x an empty tool)")
        report("Definitions and instructions", f"{size():,} characters")

    with serving(ATLAS, root) as (call, _):
        time.sleep(settle)
        report("The freshness check before each answer", f"{(round_trip(call, sample) - bare) * 1000:.1f} ms")
        start = time.perf_counter()
        answer = call("exec_code", code=SCRIPT)
        elapsed = time.perf_counter() - start
        assert answer.get("result") == sum(callers[id] > 2 for id in functions), answer
        report(f"exec_code over {len(functions):,} functions", f"{elapsed:.2f} s")
        first, *later = (edit_to_answer(call, root, path, module, name) * 1000 for path in files)
        spread = f"first {first:.0f} ms, slowest {max(later):.0f} ms"
        report("One edited file to a correct answer", f"{statistics.median(later):.0f} ms ({spread})")


def measure_scan(root: Path, runs: int) -> None:
    with Atlas(root, embedding_provider="none") as atlas:
        max_bytes = atlas.settings.max_file_bytes
    with closing(Discovery(root, max_bytes)) as discovery:
        folders = [folder for folder, _, _ in os.walk(root) if ".atlas" not in Path(folder).parts]
        paths = folders + [str(root / path) for path in discovery.scan().files]
        plain = median_seconds(lambda: list(map(os.stat, paths)), runs * 10)
        ours = median_seconds(discovery.scan, runs * 10)
    spent = f"{ours * 1000:.2f} ms against {plain * 1000:.1f} ms"
    report(f"A repeat scan, over a stat of {len(paths):,} paths", f"{ours / plain:.3f}x ({spent})")


def measure_search(root: Path, name: str, settle: float) -> None:
    with Atlas(root, embedding_provider="local") as atlas:
        atlas.embed()
        long = long_queries(atlas, 20)
    short = list(read_queries(name))
    cases = [
        ("keyword", "", short),
        ("keyword", f", {LONG_QUERY_WORDS} words", long),
        ("hybrid", "", short),
    ]
    with serving(ATLAS, root, AUTO_INDEX="false", EMBEDDING_PROVIDER="local") as (call, _):
        for mode, length, queries in cases:
            search = partial(call, "search_entities", mode=mode)
            search(query="first use")
            time.sleep(settle / 3)
            taken = statistics.median(seconds(partial(search, query=query)) for query in queries)
            report(f"search_entities, {mode}{length}", f"{taken * 1000:.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", choices=CORPORA, default="django")
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--settle", type=float, default=SETTLE_SECONDS, metavar="SECONDS")
    options = parser.parse_args()
    requirement, module, name = CORPORA[options.corpus]
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(corpus(requirement) / options.corpus, Path(folder, options.corpus))
        measure_scan(Path(folder), options.runs)
        measure(Path(folder), module, name, options.runs, options.settle)
    measure_search(corpus(requirement), options.corpus, options.settle)


if __name__ == "__main__":
    main()
