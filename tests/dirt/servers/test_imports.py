"""No process of Dirt's takes a project's module for a library's."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from dirt_kernel import Workbench
from tests.support import odd_server
from tests.support.fronts import DIRT
from tests.support.toy_server import write_config


@pytest.fixture
def imported(write):
    """The modules of the project that have run."""
    source = "open(__file__ + '.ran', 'w').close()"
    project = write(dict.fromkeys(["json.py", "signal.py", "typer.py", "sitecustomize.py"], source))
    return lambda: [mark.name for mark in project.glob("*.ran")]


def test_the_dirt_command_imports_none(imported):
    assert b"atlas-memory" in subprocess.check_output([*DIRT, "list"])
    assert imported() == []


def test_the_built_in_server_and_the_watchdog_import_none(imported, project, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(["", ".", str(project), str(project.parent)]))
    with Workbench() as bench:
        assert bench.start()[0].state == "running"
        assert bench.configs["atlas-memory"].env["PYTHONPATH"] == str(project.parent)
    assert imported() == []


def test_an_installed_python_server_imports_none_and_the_projects_own_is_still_found(imported, project):
    source = Path(odd_server.__file__)
    (project / "own").mkdir()
    (project / "own" / "mine.py").write_bytes(source.read_bytes())
    installed = {"command": "python", "args": ["-m", source.stem], "env": {"PYTHONPATH": str(source.parent)}}
    own = {"command": sys.executable, "args": ["-m", "mine"], "cwd": "own"}
    with Workbench(write_config(project, installed=installed, own=own)) as bench:
        assert [status.state for status in bench.start("installed", "own")] == ["running", "running"]
    assert imported() == []


def test_an_empty_entry_in_path_finds_no_program_of_the_project(project, monkeypatch):
    for name in ("a-program", "a-program.exe"):
        (project / name).touch(mode=0o755)
    monkeypatch.setenv("PATH", os.pathsep + os.environ["PATH"])
    with Workbench() as bench:
        assert bench.add("it", "a-program")[0].state == "missing"
