"""What every widget gets from the base, tried on the smallest one."""

import nbformat
from playwright.sync_api import expect

COUNTER = {
    "parts.js": """
        const label = "Count";
        export { label };
    """,
    "counter.js": """
        import {
          button, codeLink, widget,
        } from "./dom.js";
        import { label as text } from "./parts.js";
        const label = "each file has its own names";
        export default widget(({ model, root, send }) => {
          root.append(button(text, () => send("count")), codeLink(model.get("href"), "in a widget"));
        });
    """,
    "counter.css": "",
    "counter.py": """
        import shutil, traitlets
        from pathlib import Path
        from dirt_kernel.notebook.widgets import base

        shutil.copy(Path(base.__file__).with_name("dom.js"), ".")

        class Counter(base.DirtWidget, script=Path("counter.js"), styles=Path("counter.css")):
            href = traitlets.Unicode().tag(sync=True)
            count = 0
            def _on_count(self): self.count += 1
            def _static_html(self): return ""
    """,
}
LINKS = """
from pathlib import Path
from IPython.display import HTML
from dirt_kernel.notebook.code_links import code_href, code_link
from counter import Counter
top = Path.cwd().parent
HTML(code_link("in an output", top / "study.ipynb", 1, 3).html)
"""
CURRENT = "jupyterapp.shell.currentWidget"


def test_a_widget_sends_once_opens_code_and_says_when_it_is_dead(write, project, open_notebook):
    write({f"work/{name}": text for name, text in COUNTER.items()})
    write({"a b#é.py": "one = 1\ntwo = 2\nthree = 3\n", ".venv/hidden.py": ""})
    cells = [nbformat.v4.new_markdown_cell("Title"), *map(nbformat.v4.new_code_cell, "ab")]
    kernel = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(
        nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), project / "study.ipynb"
    )
    made = 'counter = Counter(href=code_href(top / "a b#é.py", 3))'
    notebook = open_notebook(LINKS, f"{made}\ncounter", folder=project / "work")
    page, widget = notebook.page, notebook.widget()

    widget.get_by_role("button", name="Count").dblclick()
    notebook.wait_until("counter.count")
    assert notebook.value("counter.count") == 1

    unserved = "top / '.venv/hidden.py', top / 'absent.py', Path(nbformat.__file__)"
    assert notebook.value(f"[code_link('<', file) for file in ({unserved})]", "import nbformat") == ["<"] * 3
    with notebook.leaving_for("a b#é.py"):
        widget.get_by_role("link", name="in a widget").click()
        page.wait_for_function(f"{CURRENT}.content.editor?.getCursorPosition().line === 2")
    with notebook.leaving_for("study.ipynb"):
        page.get_by_role("link", name="in an output").click()
        page.wait_for_function(
            f"{CURRENT}.title.label === 'study.ipynb' && {CURRENT}.content.activeCellIndex === 2"
        )

    notebook.restart()
    expect(widget.get_by_role("status")).to_contain_text(f"Run cell [2], {made}, again")
    expect(widget.get_by_role("button", name="Count")).to_be_disabled()

    again = notebook.run("from counter import Counter\nCounter()")
    expect(again.get_by_role("button", name="Count")).to_be_enabled()
    notebook.shut_down()
    expect(again.get_by_role("status")).to_contain_text("Run cell [1]")
