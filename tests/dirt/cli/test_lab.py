import json
import os
import secrets
import shutil
import subprocess
import sysconfig
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import pytest
from jupyterlab.labapp import LabApp

from tests.support.fronts import DIRT, PATIENCE_SECONDS, stop_jupyterlab
from tests.support.waiting import accepts_connections, wait_until

SHIPPED = Path(__file__).parents[3] / "notebooks"


@pytest.fixture
def launches(monkeypatch):
    """The arguments of each start of JupyterLab, which is left out."""
    arguments = []
    monkeypatch.setattr(LabApp, "launch_instance", arguments.append)
    monkeypatch.setattr(os, "environ", dict(os.environ))
    return arguments


def test_an_edited_tour_is_kept_and_a_deleted_file_comes_back(dirt, project, launches):
    notebook = Path(dirt("lab", "--json").json["notebook"])
    recording = notebook.parent / "recordings" / "tour.json"
    assert notebook.read_bytes() == (SHIPPED / "01_tour.ipynb").read_bytes()
    notebook.write_text("my work")
    recording.unlink()
    assert dirt("lab").status == 0
    assert notebook.read_text() == "my work"
    assert recording.read_bytes() == (SHIPPED / "recordings" / "tour.json").read_bytes()


@pytest.mark.parametrize(
    "line", ["sub --port 8890", "--port 8890 sub", "--no-browser sub --port 8890", "--port=8890 sub -y"]
)
def test_the_project_may_stand_anywhere_among_jupyterlabs_options(dirt, project, launches, line):
    (project / "sub").mkdir()
    assert dirt("lab", *line.split(), "--json").json["project"] == str(project / "sub")
    options = [word for word in line.split() if word != "sub"]
    assert launches[0][-len(options) :] == options
    assert os.environ["PROJECT_ROOT"] == str(project / "sub")


def test_a_notebook_finds_our_commands_in_an_environment_that_is_not_active(dirt, project, launches):
    os.environ["PATH"] = os.defpath
    dirt("lab")
    for command in ("atlas", "dirt"):
        assert Path(shutil.which(command)).parent == Path(sysconfig.get_path("scripts"))
    assert os.environ["PATH"].endswith(os.defpath)


def test_language_servers_are_not_looked_for_where_that_would_run_the_projects_code(dirt, project, launches):
    dirt("lab")
    (project / ".Rprofile").touch()
    dirt("lab")
    dirt("lab", "--LanguageServerManager.autodetect=True")
    chosen = [[word.partition("=")[2] for word in words if "autodetect" in word] for words in launches]
    assert chosen == [[], ["False"], ["True"]]


def test_a_project_that_does_not_exist_is_not_made(dirt, project, launches):
    run = dirt("lab", "typo")
    assert (run.status, launches) == (1, [])
    assert "typo" in run.err
    assert not (project / "typo").exists()


def test_jupyterlab_opens_on_the_tour_with_our_own_kernel(tmp_path):
    project, data = tmp_path / "my prøject", tmp_path / "jupyter"
    project.mkdir()
    foreign = data / "kernels" / "python3" / "kernel.json"
    foreign.parent.mkdir(parents=True)
    foreign.write_text(json.dumps({"argv": ["elsewhere"], "display_name": "Foreign", "language": "python"}))
    token = secrets.token_hex()
    settings = {"JUPYTER_DATA_DIR": str(data), "JUPYTER_PREFER_ENV_PATH": "0", "JUPYTER_TOKEN": token}
    command = [*DIRT, "lab", project, "--no-browser", "--ip=127.0.0.1", "--port=0"]
    command.append("--LabApp.extension_manager=readonly")  # the default one talks to a package index

    def get(path):
        with closing(HTTPConnection("127.0.0.1", port, timeout=PATIENCE_SECONDS)) as connection:
            connection.request("GET", path, headers={"Authorization": f"token {token}"})
            response = connection.getresponse()
            return response.headers["Location"] or json.load(response)

    log = tmp_path / "lab.log"
    with log.open("w") as stderr, subprocess.Popen(command, env=os.environ | settings, stderr=stderr) as lab:
        try:
            wait_until(lambda: lab.poll() is not None or "Control-C" in log.read_text())
            assert lab.poll() is None, log.read_text()
            wait_until(lambda: any(file.read_text() for file in data.glob("runtime/jpserver-*.json")))
            [state] = data.glob("runtime/jpserver-*.json")
            port = json.loads(state.read_text())["port"]
            wait_until(lambda: accepts_connections(port))  # it announces itself before it listens
            assert get("/").startswith("/lab/tree/dirt-tour/01_tour.ipynb")
            assert get("/api/contents/dirt-tour/01_tour.ipynb")["content"]["cells"]
            assert get("/api/kernelspecs")["kernelspecs"]["python3"]["spec"]["argv"] != ["elsewhere"]
        finally:
            stop_jupyterlab(lab)
