"""The graph and the explorer on an indexed project, in real JupyterLab and headless Chromium.

    python -m benchmarks.explorer [name==version]

Graph: `%atlas graph`, timed in the kernel, against networkx copying that same graph.
Drawn: from running `%atlas explore` to the first frame that has its view, against a cell that shows one
ipywidgets button: the map, and the focus view of the most used entity, each in a new kernel with the
index open. Later runs reuse the libraries, the graph and the layout, so their median is given apart.
Click: from a click on a card to the first frame that shows that entity, timed in the page, along a seeded
walk that starts at the most used entity; against a request that the kernel answers with no work.
The browser draws in software here, so a desktop draws faster.
"""

import random
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.common import corpus, median_seconds, report, seconds
from tests.support.lab import Notebook, running_lab

RUNS = 3
CLICKS = 40

_NEXT_FRAME = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
_CLICK = f"""async (card) => {{
    const root = card.closest(".explorer"), id = card.title, start = performance.now();
    card.click();
    do await {_NEXT_FRAME}; while (root.querySelector(".atlas-central").title !== id);
    return (performance.now() - start) / 1000;
}}"""


def main() -> None:
    requirement = sys.argv[1] if len(sys.argv) > 1 else "django==5.2"
    with tempfile.TemporaryDirectory() as name:
        root = Path(shutil.copytree(corpus(requirement), Path(name, "project")))
        (root / "pyproject.toml").touch()
        cells = ("%load_ext dirt_kernel", "%atlas index", "import ipywidgets, timeit")
        env = {"EMBEDDING_PROVIDER": "none"}
        with running_lab(root) as lab:
            with lab.notebook(root, *cells, env=env) as notebook:
                _drawn(notebook, "Map", "%atlas explore", ".atlas-island >> nth=0")
                _graph(notebook)
                hub = notebook.value("max((node for node in graph if '::' in node), key=graph.in_degree)")
            with lab.notebook(root, *cells, env=env) as notebook:
                _drawn(notebook, "Focus view", f"%atlas explore {hub}", ".atlas-central")
                _clicks(notebook, hub)


def _drawn(notebook: Notebook, view: str, source: str, selector: str) -> None:
    def show(source: str, selector: str) -> None:
        notebook.run(source).locator(selector).wait_for(state="attached")
        notebook.page.evaluate(_NEXT_FRAME)

    first = seconds(lambda: show(source, selector))
    again = median_seconds(lambda: show(source, selector), RUNS)
    button = median_seconds(lambda: show("ipywidgets.Button()", ".jupyter-button"), RUNS)
    report(f"{view} drawn, first time", f"{first:.2f} s, {first / button:.1f} x a button")
    report(f"{view} drawn again", f"{again:.2f} s, {again / button:.1f} x a button")


def _graph(notebook: Notebook) -> None:
    notebook.run("graph = %atlas graph")
    load, copy = (
        statistics.median(notebook.value(f"timeit.repeat({action}, 'gc.enable()', number=1, repeat={RUNS})"))
        for action in ("lambda: get_ipython().run_line_magic('atlas', 'graph')", "graph.copy")
    )
    nodes, edges = notebook.value("len(graph), graph.size()")
    figure = f"`%atlas graph`, {nodes:,} nodes and {edges:,} edges"
    report(figure, f"{load:.2f} s, {load / copy:.1f} x copying it")


def _clicks(notebook: Notebook, hub: str) -> None:
    cell = notebook.run(f"%atlas explore {hub}")
    cell.locator(".atlas-central").wait_for()
    chance = random.Random(0)
    times = []
    for _ in range(CLICKS):
        here = cell.locator(".atlas-central").get_attribute("title")
        cards = cell.locator(".atlas-card:not(.atlas-fold)").all()
        others = [card for card in cards if card.get_attribute("title") != here]
        times.append(chance.choice(others).evaluate(_CLICK))
    idle = median_seconds(lambda: notebook.value("None"), CLICKS)
    median = statistics.median(times)
    value = f"{median * 1000:.0f} ms, {median / idle:.1f} x a round trip"
    report(f"A click answered, median of {CLICKS}", value)
    report(f"A click answered, slowest of {CLICKS}", f"{max(times) * 1000:.0f} ms")


if __name__ == "__main__":
    main()
