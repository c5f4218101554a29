"""How smoothly the chat streams after a long conversation, in real JupyterLab and headless Chromium.

    python -m benchmarks.chat_widget [MESSAGES [RUNS]]

A scripted model streams one Markdown answer at 100 words a second, faster than a local model does, so the
figures are the widget's. It does so in turn into a new chat, which is the baseline, and into one that holds
MESSAGES questions and answers (200), each answer with a tool card and a block of code.

The page notes the time of each frame, from the question to a second after the answer, and of each frame
that has new text. Each figure is the median over RUNS answers (5).
"""

import statistics
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

from playwright.sync_api import Locator, expect

from benchmarks.common import report
from tests.support.lab import Notebook, running_lab
from tests.support.scripted_ollama import ScriptedOllama

SECONDS_PER_WORD = 0.01
SECTION = """The function `load` reads the **settings**, checks each of them and gives them to its caller.

```python
def load(path):
    with open(path) as file:
        return check(json.load(file))
```

- It is called at start-up.
- It is called again when the file changes.

"""

_SETUP = '''
%load_ext dirt_kernel
from dirt_kernel import get_workbench
bench = get_workbench()
bench.settings.muted_servers = {"atlas-memory"}

@bench.add_tool
def callers(name: str) -> list[dict]:
    """Who calls a function."""
    return [{"name": f"caller_{n}", "line": n} for n in range(10)]
'''
_WATCH = """async (root) => {
    const turns = root.querySelector(".dirt-transcript").lastChild, before = turns.children.length;
    const frames = [], updates = [], start = performance.now();
    let text = "", end = Infinity;
    root.querySelector("[aria-label=Send]").click();
    do {
        await new Promise(requestAnimationFrame);
        const now = performance.now() - start, turn = turns.children[before];
        const said = [...turn?.querySelectorAll(".dirt-said") ?? []].map((part) => part.textContent).join("");
        frames.push(now);
        if (said !== text) updates.push(now);
        if (turn?.ariaBusy === "false") end = Math.min(end, now);
        text = said;
    } while (frames.at(-1) < end + 1000);
    return { frames, updates, end };
}"""


def main() -> None:
    messages = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    runs = int(sys.argv[2]) if len(sys.argv) > 2 else 5
    model = ScriptedOllama()
    with (
        tempfile.TemporaryDirectory() as folder,
        running_lab(Path(folder)) as lab,
        lab.notebook(folder, _SETUP, env={"OLLAMA_HOST": model.host}) as notebook,
    ):
        _converse(notebook, model, messages // 2)
        chat = notebook.run("%mcp chat").locator(".dirt")
        new, long = [], []
        for _ in range(runs):
            notebook.value("None", setup="bench.clear()")
            new.append(_stream(chat, model, turns=0))
            notebook.value("None", setup="bench.load_conversation('long.json')")
            long.append(_stream(chat, model, turns=messages // 2))
    model.close()
    for figure in new[0]:
        before, after = (statistics.median(run[figure] for run in side) for side in (new, long))
        value = f"{after:.0f} ms, {after / before:.2f} x a new chat's {before:.0f} ms"
        report(f"Chat of {messages} messages: {figure}", value)


def _converse(notebook: Notebook, model: ScriptedOllama, turns: int) -> None:
    for number in range(turns):
        model.call("callers", name=f"load_{number}")
        model.say(SECTION * 2)
        notebook.value("None", setup=f"bench.ask('Who calls load_{number}?')")
    notebook.value("None", setup="bench.save_conversation('long.json')")


def _stream(chat: Locator, model: ScriptedOllama, turns: int) -> dict[str, float]:
    """Milliseconds, by the name of the figure."""
    expect(chat.locator(".dirt-turn")).to_have_count(turns)
    model.say(SECTION * 10, delay=SECONDS_PER_WORD)
    chat.get_by_label("Message").fill("And the rest?")
    chat.page.wait_for_timeout(1000)  # drawing the loaded conversation is not part of streaming
    seen = chat.evaluate(_WATCH)
    frames, updates = ([b - a for a, b in pairwise(seen[kind])] for kind in ("frames", "updates"))
    return {
        "first word shown": seen["updates"][0],
        "between updates, median": statistics.median(updates),
        "between updates, longest": max(updates),
        "longest frame": max(frames),
        "whole answer": seen["end"],
    }


if __name__ == "__main__":
    main()
