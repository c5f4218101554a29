"""How often a small model mends or writes a cell that works, through Dirt and from the error or task alone.

    python -m benchmarks.notebook [--kind fix|cell] [--loop dirt|plain|none] [--model NAME] [--every N]

It starts an Ollama of its own, as `benchmarks.chat` does, and a real kernel. The tasks in `data/notebook/`
are model-written, and were fixed before any prompt was tried. A success is a cell that runs and then passes
the task's asserts. The plain model gets the failed cell and its error, or the task, and is asked for code.
The PyTorch tasks are left out where it is not installed.

Last comes the time to gather a task's context among 1,000 variables and a memory-mapped array of 10 GB.
"""

import argparse
import re
import shutil
import tempfile
import time
import tomllib
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

import ollama

from benchmarks.common import report
from tests.support.kernel import Kernel
from tests.support.real_ollama import MODEL, serving
from tests.support.scripted_ollama import ScriptedOllama

DATA = Path(__file__).with_name("data") / "notebook"
MOST_REPLY_TOKENS = 300
CROWD = """import numpy as np, pandas as pd, time
kinds = [lambda: np.zeros((9, 9)), lambda: pd.DataFrame({"a": [1]}), lambda: {"lr": 1}, lambda: "text"]
globals().update({f"v{n}": kinds[n % 4]() for n in range(1000)})
frames = np.memmap("frames.dat", "float32", "w+", shape=(2500, 1000, 1000))"""


def through_dirt(
    kernel: Kernel, task: dict, _error: str, _client: ollama.Client, _model: str
) -> tuple[str, str]:
    cell = kernel.attempt(f"%%mcp cell --again\n{task['task']}" if "task" in task else "%mcp fix --again")
    return cell.inserted or "", cell.text


def through_plain_model(
    _: Kernel, task: dict, error: str, client: ollama.Client, model: str
) -> tuple[str, str]:
    asked = task.get("task") or f"Fix this cell.\n```python\n{task['cell']}\n```\n{error}"
    message = {"role": "user", "content": f"In my notebook: {asked}\nReply with one short ```python block."}
    text, block, limits = "", None, {"num_predict": MOST_REPLY_TOKENS, "num_ctx": 8192}
    for piece in client.chat(model, [message], think=False, options=limits, stream=True):
        text += piece.message.content or ""
        if (block := re.search(r"```\w*\n(.*?)(```|\Z)", text, re.DOTALL)) and block[2]:
            break
    return block[1] if block else text, text


def score(name: str, kernel: Kernel, tasks: list[dict], host: str, options: argparse.Namespace) -> None:
    loop = {"dirt": through_dirt, "plain": through_plain_model}[name]
    passed, started = Counter(), time.perf_counter()
    for task in tasks:
        kernel.run("%reset -f\n%mcp clear")
        for cell in task["setup"]:
            kernel.run(cell)
        error = kernel.attempt(task["cell"]).error if "cell" in task else ""
        code, shown = loop(kernel, task, error, ollama.Client(host), options.model)
        failure = kernel.attempt(code).error or kernel.attempt(task["check"]).error
        passed[task["library"]] += not failure
        if options.verbose:
            print(
                "FAIL" if failure else "pass",
                task["id"],
                failure or "",
                f"\n{shown}\n" * bool(failure),
                flush=True,
            )
    kind, pace = "written" if "task" in tasks[0] else "mended", (time.perf_counter() - started) / len(tasks)
    report(f"{name}: cells {kind}", f"{passed.total()} of {len(tasks)}: {dict(passed)}; {pace:.0f} s each")


def context_time(project: Path) -> None:
    """The whole of `%mcp cell`, with a model that answers at once. The first run also starts Atlas."""
    model = ScriptedOllama()
    with Kernel(project, OLLAMA_HOST=model.host, EMBEDDING_PROVIDER="none") as kernel:
        kernel.run("%load_ext dirt_kernel\n%atlas index\n%mcp start")
        kernel.run(CROWD)
        times = []
        for _ in range(6):
            model.say("```python\nmean = frames[0].mean()\n```")
            kernel.run("began = time.time()\n%mcp cell the mean of frames\ntook = time.time() - began")
            times.append(kernel.value("took"))
    model.close()
    report(
        "`%mcp cell` among 1,000 variables: first, later", f"{times[0]:.2f} s, {sorted(times[1:])[2]:.2f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--kind", choices=["fix", "cell"])
    parser.add_argument("--loop", choices=["dirt", "plain", "none"], help="only this loop")
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--every", type=int, default=1, help="take every Nth task")
    parser.add_argument("--verbose", action="store_true")
    options = parser.parse_args()
    kinds = tomllib.loads((DATA / "tasks.toml").read_text("utf-8"))
    with tempfile.TemporaryDirectory() as folder, serving() as host:
        project = shutil.copytree(DATA / "project", Path(folder, "project"))
        settings = {"DIRT_MODEL": options.model, "DIRT_THINK": "off", "EMBEDDING_PROVIDER": "none"}
        with Kernel(project, OLLAMA_HOST=host, **settings) as kernel:
            kernel.run("%load_ext dirt_kernel")
            for tasks in (tasks for kind, tasks in kinds.items() if options.kind in (None, kind)):
                runnable = [task for task in tasks if task["library"] != "torch" or find_spec("torch")]
                for name in (name for name in ("dirt", "plain") if options.loop in (None, name)):
                    score(name, kernel, runnable[:: options.every], host, options)
        context_time(project)


if __name__ == "__main__":
    main()
