"""How often a small model gets it right through Dirt's loop, beside a plain loop in the same run.

    python -m benchmarks.chat [--set seaborn|lmfit|zuko] [--loop dirt|plain] [--model NAME] [--verbose]

It starts an Ollama of its own, which needs the model that `.ci/install-model` builds. Each row in
`data/chat/` has the kind of a question, its freely worded text, and the words that the answer must hold, with
commas between alternatives. A follow-up continues the conversation, and any other question starts one. The
questions are model-written, from the libraries' source. No prompt was tuned on zuko's, but
its answers have shaped the check, so further tuning needs a new set.

A success is every expected word in the final answer, or for a general question an answer without a lookup.
That passes an answer which also holds a false sentence: `--verbose` prints them all, to be read. The plain
loop has the same Atlas server, system prompt, context size and round limit; it hands the schemas to
`ollama.chat` as they are, and each result back whole. Its answers are checked too, though only to be printed.
"""

import argparse
import csv
import json
import os
import re
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

import ollama

from atlas_memory import Atlas
from benchmarks.common import corpus, report, seconds
from dirt_kernel import DirtError, Workbench
from dirt_kernel.chat.conversation.events import Text, Withdrawn
from dirt_kernel.config import ATLAS_SERVER
from tests.support.real_ollama import MODEL, serving
from tests.support.scripted_ollama import ScriptedOllama

SETS = {"seaborn": "seaborn==0.13.2", "lmfit": "lmfit==1.3.4", "zuko": "zuko==1.4.1"}
MOST_REPLY_TOKENS = 400  # for the plain loop, in which a rambling reply would otherwise take minutes
ROUNDS_TIMED = 200
DJANGO = "django==5.2"


@dataclass
class Outcome:
    text: str
    lookups: list[str]
    doubts: Sequence[str] = ()
    withdrawn: str = ""  # a first answer, and why it went back


def through_dirt(bench: Workbench, question: str, _: list) -> Outcome:
    answer = bench.ask(question, run_unconfirmed=True)
    turn = bench.conversation.turns[-1]
    said = [each for each in turn.events if isinstance(each, Text | Withdrawn)]
    end = max((place + 1 for place, each in enumerate(said) if isinstance(each, Withdrawn)), default=0)
    lookups = [*([turn.brief.title] if turn.brief else []), *map(str, answer.tool_calls)]
    return Outcome(answer.text, lookups, answer.doubts, " ".join(each.text for each in said[:end]))


def through_plain_loop(bench: Workbench, question: str, messages: list) -> Outcome:
    client, model, calls = ollama.Client(), bench.model(), []
    tools = [
        {
            "type": "function",
            "function": {"name": t.name, "description": t.description, "parameters": t.input_schema},
        }
        for t in bench.list_tools(ATLAS_SERVER)
    ]
    messages.append({"role": "user", "content": question})
    options = {"num_ctx": model.context_size, "num_predict": MOST_REPLY_TOKENS}
    for _ in range(bench.settings.max_rounds):
        reply = client.chat(model.name, messages, tools=tools, options=options).message
        messages.append(reply)
        for call in reply.tool_calls or ():
            name, arguments = call.function.name, call.function.arguments
            try:
                text = bench.call(ATLAS_SERVER, name, arguments).text
            except DirtError as error:
                text = str(error)
            calls.append(f"{name}({arguments})")
            messages.append({"role": "tool", "tool_name": name, "content": text})
        if not reply.tool_calls:
            break
    checked = look_up(bench, "check", answer=reply.content or "", shown=["."])
    return Outcome(reply.content or "", calls, checked.get("doubts", ()))


def look_up(bench: Workbench, resource: str, **arguments: object) -> dict:
    found = bench.read(ATLAS_SERVER, f"atlas://{resource}?{urlencode(arguments, doseq=True)}")
    return json.loads(found.content[0]["resource"]["text"])


def is_success(outcome: Outcome, expected: str) -> bool:
    patterns = (rf"(?<!\w)({'|'.join(map(re.escape, group.split(',')))})(?!\w)" for group in expected.split())
    if not expected:
        return bool(outcome.text.strip()) and not outcome.lookups
    return all(re.search(each, outcome.text) for each in patterns)


def score(
    name: str, loop: Callable[..., Outcome], bench: Workbench, rows: list[list[str]], verbose: bool
) -> int:
    """Report one loop's figures, and give its number of failures."""
    failures, started = Counter(), time.perf_counter()
    for kind, question, expected in rows:
        if kind != "follow-up":
            bench.clear()
            messages = [{"role": "system", "content": bench.settings.system_prompt}]
        try:
            outcome = loop(bench, question, messages)
        except (DirtError, ollama.ResponseError) as error:
            outcome = Outcome("", [str(error)])
        failures[kind] += (has_failed := not is_success(outcome, expected))
        if verbose:
            withdrawn = [f"Withdrawn: {outcome.withdrawn!r}"] * bool(outcome.withdrawn)
            told = [question, *outcome.lookups, *withdrawn, repr(outcome.text), *outcome.doubts]
            print("FAIL" if has_failed else "pass", *told, sep="\n    ", flush=True)
    report(f"{name}: failures", f"{failures.total()} of {len(rows)}: {dict(failures)}")
    report(f"{name}: seconds a question", f"{(time.perf_counter() - started) / len(rows):.1f}")
    return failures.total()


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
    )


def guide_time(folder: str) -> None:
    """The brief on each question of one set, and the check of an answer that repeats it, over stdio."""
    os.environ["MEMORY_DB_PATH"] = f"{folder}/django/memory.db"
    with Atlas(root := corpus(DJANGO)) as atlas:
        atlas.index()
    queries = (
        Path(__file__).with_name("data").joinpath("search", "django.tsv").read_text("utf-8").splitlines()
    )

    def both(question: str) -> None:
        brief = look_up(bench, "brief", question=f"where is the code that does this: {question}")
        look_up(bench, "check", answer=brief["text"][:600] or "Nowhere.", shown=brief["shown"])

    with Workbench(project=root) as bench:
        bench.call(ATLAS_SERVER, "search_entities", {"query": "model"})
        times = sorted(seconds(partial(both, row.split("\t")[0])) for row in queries)
    report(
        "The brief and the check on Django: median, slowest",
        f"{statistics.median(times):.3f} s, {times[-1]:.3f} s",
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--set", choices=SETS, default="zuko")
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
                report("Failures, over the plain loop's", f"{failures[0] / failures[1]:.2f}")
            own_time(bench)
        if options.loop in (None, "none"):
            guide_time(notes)


if __name__ == "__main__":
    main()
