"""Real JupyterLab in real Chromium: one server, one browser and one page for a whole run.

def test_a_widget_greets(open_notebook):
    notebook = open_notebook("from greeter import Greeter", "greeter = Greeter(); greeter")
    notebook.widget().get_by_role("button", name="Greet").click()
    expect(notebook.widget()).to_contain_text("Hello")
    assert notebook.value("greeter.count") == 1
"""

import ast
import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import needs
from tests.support.fronts import stop_jupyterlab
from tests.support.waiting import accepts_connections, wait_until

PATIENCE_SECONDS = 60
THEMES = ("light", "dark")

_CHROMIUM_FLAGS = [
    *("--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_LAB_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none"},  # draw the cells that are out of sight too
    "docmanager-extension/plugin": {"autosave": False},
    "cell-toolbar-extension/plugin": {"showToolbar": False},
}
_PANEL = "jupyterapp.shell.currentWidget"


class Notebook:
    """The notebook that is open in the page."""

    def __init__(self, page, path):
        self.page = page
        self.path = path
        self.cells = page.locator(".jp-Notebook:visible .jp-Cell")

    def widget(self, index=0):
        return self.cells.locator(".dirt").nth(index)

    def run(self, source):
        """Add a cell, run it to its end and return its locator. An error in it fails the test."""
        outputs = self.page.evaluate(
            f"""async (source) => {{
                const {{ content }} = {_PANEL};
                const metadata = {{ trusted: true }};
                content.model.sharedModel.addCell({{ cell_type: "code", source, metadata }});
                content.activeCellIndex = content.widgets.length - 1;
                const cell = content.activeCell;
                await cell.ready;
                await jupyterapp.commands.execute("notebook:run-cell");
                return cell.model.outputs.toJSON();
            }}""",
            source,
        )
        for output in outputs:
            assert output["output_type"] != "error", "\n".join(output["traceback"])
        return self.cells.nth(self.cells.count() - 1)

    def value(self, expression, setup=""):
        """What a Python expression gives in the kernel, which must be a literal. It adds no cell."""
        reply = self.page.evaluate(
            f"""async (request) =>
                (await {_PANEL}.sessionContext.session.kernel.requestExecute(request).done).content""",
            {"code": setup, "silent": True, "user_expressions": {"value": expression}},
        )
        result = reply["user_expressions"].get("value", reply)
        assert result["status"] == "ok", "\n".join(result["traceback"])
        return ast.literal_eval(result["data"]["text/plain"])

    def wait_until(self, expression):
        wait_until(lambda: self.value(f"bool({expression})"), expression)

    def save(self):
        """Save, and return the notebook as it is on disk."""
        self.page.evaluate(f"{_PANEL}.context.save()")
        return nbformat.read(self.path, as_version=4)

    def reload(self):
        """Save, and load the page again. The kernel stays."""
        self.save()
        address = self.page.evaluate(f"{_PANEL}.context.path")
        _load(self.page, self.page.url)
        _open(self.page, address)

    def reopen(self):
        """Save, end the kernel, close the notebook and open it again."""
        self.save()
        address = self.page.evaluate(f"{_PANEL}.context.path")
        self.page.evaluate(f"{_PANEL}.sessionContext.shutdown().then(() => {_PANEL}.dispose())")
        _open(self.page, address)

    def sources(self):
        return self.page.evaluate(f"{_PANEL}.model.sharedModel.cells.map((cell) => cell.getSource())")

    def restart(self):
        self.page.evaluate(f"{_PANEL}.sessionContext.restartKernel()")

    def shut_down(self):
        self.page.evaluate(f"{_PANEL}.sessionContext.shutdown()")

    @contextmanager
    def leaving_for(self, name):
        """The block opens the file of this name in another tab, which is then closed."""
        home = self.page.evaluate(f"{_PANEL}.id")
        yield
        self.page.wait_for_function(f"name => {_PANEL}.title.label === name", arg=name)
        self.page.evaluate(
            f"async (id) => {{ await {_PANEL}.sessionContext?.shutdown(); {_PANEL}.dispose(); "
            "jupyterapp.shell.activateById(id); }",
            home,
        )
        self.page.wait_for_function(f"id => {_PANEL}?.id === id", arg=home)

    def set_theme(self, theme):
        name = f"JupyterLab {theme.title()}"
        if self.page.locator("body").get_attribute("data-jp-theme-name") != name:
            self.page.evaluate("theme => jupyterapp.commands.execute('apputils:change-theme', {theme})", name)
            expect(self.page.locator("body")).to_have_attribute("data-jp-theme-name", name)
            expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def screenshot(self, path, target=None):
        """Save a picture of a locator, by default the first widget."""
        self.page.mouse.move(0, 0)
        (target or self.widget()).screenshot(path=path, animations="disabled")

    def screenshots(self, folder, name, target=None):
        """Save NAME-dark.png and NAME-light.png."""
        for theme in reversed(THEMES):
            self.set_theme(theme)
            self.screenshot(Path(folder, f"{name}-{theme}.png"), target)


class Lab:
    """A page that shows JupyterLab. It keeps the script errors and the requests to other hosts."""

    def __init__(self, page, root, url):
        self.page = page
        self.root = root
        self.url = url
        self.script_errors = []
        self.foreign_requests = []
        page.on("pageerror", lambda error: self.script_errors.append(error.stack or error.message))
        page.on("request", self._note_request)
        page.on("dialog", lambda dialog: dialog.accept())  # "Leave this page?"
        _load(page, url)

    def _note_request(self, request):
        address = urlsplit(request.url)
        if address.scheme.startswith("http") and address.netloc != urlsplit(self.url).netloc:
            self.foreign_requests.append(request.url)

    @contextmanager
    def notebook(self, folder, *cells, env=None):
        """A new notebook and kernel in a folder under the root, with these cells run."""
        path = Path(folder, f"notebook-{secrets.token_hex(3)}.ipynb")
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        first = nbformat.v4.new_markdown_cell("")
        nbformat.write(nbformat.v4.new_notebook(cells=[first], metadata={"kernelspec": kernel}), path)
        _open(self.page, path.relative_to(self.root).as_posix())
        notebook = Notebook(self.page, path)
        try:
            notebook.value("None", setup=f"__import__('os').environ.update({env or {}!r})")
            for source in cells:
                notebook.run(source)
            yield notebook
        finally:
            self.page.evaluate(f"{_PANEL}.sessionContext.shutdown().then(() => {_PANEL}.dispose())")


@contextmanager
def running_lab(root, *, scale=1):
    """JupyterLab on the folder `root`, with settings of its own, open in a browser on PATH."""
    # Firefox ESR 153 starts under Playwright 1.61, not 1.66, and gets a double click as two single ones.
    # Playwright sees no download there, and the tests that follow the explorer's export then fail too.
    if os.environ.get("TEST_BROWSER") == "firefox":
        kind = "firefox"
        options = {"executable_path": needs.program("firefox-esr", "firefox"), "channel": "moz-firefox"}
    else:
        kind, program = "chromium", needs.program("chromium", "chromium-browser", "google-chrome")
        options = {"executable_path": program, "args": _CHROMIUM_FLAGS}
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with _server(root) as url, sync_playwright() as playwright:
        browser = playwright[kind].launch(**options)
        page = browser.new_page(viewport={"width": 1280, "height": 1100}, device_scale_factor=scale)
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        yield Lab(page, root, url)


@contextmanager
def _server(root):
    with tempfile.TemporaryDirectory(prefix="dirt-lab-") as name, socket.socket() as closed:
        home = Path(name)
        for plugin, values in _LAB_SETTINGS.items():
            file = home / "config/lab/user-settings/@jupyterlab" / f"{plugin}.jupyterlab-settings"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps(values))
        closed.bind(("127.0.0.1", 0))  # bound but not listening: no kernel finds a real Ollama by chance
        env = os.environ | {
            "OLLAMA_HOST": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "IPYTHONDIR": str(home / "ipython"),
            **{f"JUPYTER_{kind.upper()}_DIR": str(home / kind) for kind in ("config", "data", "runtime")},
        }
        token = secrets.token_hex()
        command = [
            *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root"),
            *("--ip=127.0.0.1", "--port=0"),
            *(f"--ServerApp.root_dir={root}", f"--IdentityProvider.token={token}"),
            *("--expose-app-in-browser", "--LabApp.news_url=", "--LabApp.extension_manager=readonly"),
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        ]
        log = home / "server.log"
        with log.open("w") as output, subprocess.Popen(command, env=env, stderr=output) as server:
            try:

                def announced():
                    assert server.poll() is None, log.read_text()
                    return next((file.read_text() for file in home.glob("runtime/jpserver-*.json")), "")

                address = json.loads(wait_until(announced, "JupyterLab"))
                wait_until(lambda: accepts_connections(address["port"]), "JupyterLab to listen")
                yield f"{address['url']}lab?token={token}"
            finally:
                stop_jupyterlab(server)


def _load(page, url):
    page.goto(url)
    page.wait_for_function("window.jupyterapp")
    page.evaluate("jupyterapp.restored.then(() => jupyterapp.shell.collapseLeft())")
    expect(page.locator("#jupyterlab-splash")).to_have_count(0)


def _open(page, address):
    page.evaluate(
        """async (path) => {
            const panel = await jupyterapp.commands.execute("docmanager:open", { path });
            await Promise.all([panel.revealed, panel.sessionContext.ready]);
            await panel.sessionContext.session.kernel.info;
        }""",
        address,
    )
    page.wait_for_function(f"path => {_PANEL}?.context?.path === path", arg=address)


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    with running_lab(tmp_path_factory.getbasetemp()) as running:
        yield running


@pytest.fixture
def watched_page(lab):
    """The test fails if a widget's script raises an error, or if the page asks another host for anything."""
    lab.script_errors.clear()
    lab.foreign_requests.clear()
    yield lab.page
    ours = [error for error in lab.script_errors if "blob:" in error]  # anywidget runs our scripts from blobs
    assert not ours, "\n".join(ours)
    assert not lab.foreign_requests, lab.foreign_requests


@pytest.fixture
def open_notebook(lab, watched_page, project):
    """`open_notebook(*cells, env={}, folder=project)` runs the cells in a new kernel and gives a Notebook."""
    with ExitStack() as opened:
        yield lambda *cells, env=None, folder=project: opened.enter_context(
            lab.notebook(folder, *cells, env=env)
        )
