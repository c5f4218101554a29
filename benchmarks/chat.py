"""How often a small model gets it right through Dirt's loop, beside a plain loop in the same run.

    python -m benchmarks.chat [--set click|flask|requests] [--loop dirt|plain] [--model NAME] [--verbose]

It starts an Ollama of its own, which needs the model that `.ci/install-model` builds. Each question in
`data/chat/` starts a new conversation; its row holds the calls that it needs and the names that the
answer must hold. The questions are model-labelled, from the libraries' source. Those on Flask and
Requests are for tuning, and click's are kept out of it.

A success is every expected name in the final answer, or no call where none is needed. A call is valid
if the server ran it without an error. The plain loop has the same Atlas server, system prompt, context
size and round limit; it hands the schemas to `ollama.chat` as they are, and each result back whole.
"""

import argparse
import csv
import os
import re
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import ollama

from benchmarks.common import corpus, report, seconds
from dirt_kernel import DirtError, Workbench
from dirt_kernel.config import ATLAS_SERVER
from tests.support.real_ollama import MODEL, serving
from tests.support.scripted_ollama import ScriptedOllama

SETS = {"click": "click==8.3.0", "flask": "flask==3.1.2", "requests": "requests==2.32.5"}
MOST_REPLY_TOKENS = 400  # for the plain loop, in which a rambling reply would otherwise take minutes
ROUNDS_TIMED = 200


@dataclass
class Outcome:
    text: str
    calls: list[tuple[str, bool]]  # each as text, and whether it was valid


def through_dirt(bench: Workbench, question: str) -> Outcome:
    bench.clear()
    answer = bench.ask(question, run_unconfirmed=True)
    return Outcome(
        answer.text, [(str(c), bool(c.result and not c.result.is_error)) for c in answer.tool_calls]
    )


def through_plain_loop(bench: Workbench, question: str) -> Outcome:
    client, model, calls = ollama.Client(), bench.model(), []
    tools = [
        {
            "type": "function",
            "function": {"name": t.name, "description": t.description, "parameters": t.input_schema},
        }
        for t in bench.list_tools(ATLAS_SERVER)
    ]
    messages = [
        {"role": "system", "content": bench.settings.system_prompt},
        {"role": "user", "content": question},
    ]
    options = {"num_ctx": model.context_size, "num_predict": MOST_REPLY_TOKENS}
    for _ in range(bench.settings.max_rounds):
        reply = client.chat(model.name, messages, tools=tools, options=options).message
        messages.append(reply)
        for call in reply.tool_calls or ():
            name, arguments = call.function.name, call.function.arguments
            try:
                result = bench.call(ATLAS_SERVER, name, arguments)
                text, valid = result.text, not result.is_error
            except DirtError as error:
                text, valid = str(error), False
            calls.append((f"{name}({arguments})", valid))
            messages.append({"role": "tool", "tool_name": name, "content": text})
        if not reply.tool_calls:
            break
    return Outcome(reply.content or "", calls)


def score(
    name: str,
    loop: Callable[[Workbench, str], Outcome],
    bench: Workbench,
    rows: list[list[str]],
    verbose: bool,
) -> int:
    """Report one loop's figures, and give its number of failures."""
    passed: dict[str, list[bool]] = {"0": [], "1": [], "2": []}
    validity, started = [], time.perf_counter()
    for needed, question, *expected in rows:
        try:
            outcome = loop(bench, question)
        except (DirtError, ollama.ResponseError) as error:
            outcome = Outcome("", [(str(error), False)])
        named = all(
            re.search(rf"(?<!\w){re.escape(word)}(?!\w)", outcome.text) for word in " ".join(expected).split()
        )
        passed[needed].append(named if expected else not outcome.calls)
        validity += [valid for _, valid in outcome.calls]
        if verbose:
            print(
                "pass" if passed[needed][-1] else "FAIL",
                question,
                *outcome.calls,
                repr(outcome.text),
                sep="\n    ",
                flush=True,
            )
    failures = sum(results.count(False) for results in passed.values())
    parts = ", ".join(f"{results.count(False)} of {len(results)}" for results in passed.values())
    report(f"{name}: failures (needing no call, one, two)", f"{failures} of {len(rows)} ({parts})")
    report(f"{name}: valid calls", f"{sum(validity)} of {len(validity)}", "90%" if name == "dirt" else "")
    report(f"{name}: seconds a question", f"{(time.perf_counter() - started) / len(rows):.1f}")
    return failures


def own_time(bench: Workbench) -> None:
    """Turns of two rounds with a model that answers at once, less the tool's time. HTTP counts as ours."""
    script, times = ScriptedOllama(), []
    os.environ["OLLAMA_HOST"], bench.settings.model = script.host, None
    for _ in range(ROUNDS_TIMED // 2):
        script.call("search_entities", query="context")
        script.say("The context is defined in one of these files, as the search shows.")
        elapsed = seconds(lambda: bench.ask("Where is the context?"))
        times.append((elapsed - bench.conversation.turns[-1].calls[0].seconds) / 2)
    script.close()
    report(
        "Our own time a round, with the context full",
        f"{statistics.median(times) * 1000:.1f} ms",
        "20 ms",
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--set", choices=SETS, default="click")
    parser.add_argument("--loop", choices=["dirt", "plain", "none"], help="only this loop")
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--verbose", action="store_true")
    options = parser.parse_args()
    with (
        Path(__file__).with_name("data").joinpath("chat", f"{options.set}.tsv").open(encoding="utf-8") as file
    ):
        rows = list(csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    loops = {"dirt": through_dirt, "plain": through_plain_loop}
    with tempfile.TemporaryDirectory() as notes, serving() as host:
        os.environ.update(OLLAMA_HOST=host, EMBEDDING_PROVIDER="none", MEMORY_DB_PATH=f"{notes}/memory.db")
        with Workbench(project=corpus(SETS[options.set])) as bench:
            bench.settings.model = options.model
            bench.settings.muted_servers = set(bench.configs) - {ATLAS_SERVER}
            chosen = [name for name in loops if options.loop in (None, name)]
            failures = [score(name, loops[name], bench, rows, options.verbose) for name in chosen]
            if len(failures) == len(loops):
                report("Failures, over the plain loop's", f"{failures[0] / failures[1]:.2f}", "0.5")
            own_time(bench)


if __name__ == "__main__":
    main()
