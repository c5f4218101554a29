import shutil
from importlib.util import find_spec
from pathlib import Path
from textwrap import dedent

import pytest


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty project, which is also the working directory."""
    root = tmp_path / "project"
    root.mkdir()
    (root / "pyproject.toml").touch()
    monkeypatch.chdir(root)
    return root


@pytest.fixture
def write(project):
    """`write({"pkg/a.py": "source"})` saves files, dedented, into the project."""

    def write_files(files):
        for name, text in files.items():
            path = project / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(dedent(text).lstrip("\n"), encoding="utf-8")
        return project

    return write_files


@pytest.fixture(scope="session")
def flask_project(tmp_path_factory):
    """A project that holds Flask 3.1.2 as `flask/`. Tests share it, so they do not edit it."""
    root = tmp_path_factory.mktemp("flask-project")
    source = Path(find_spec("flask").origin).parent
    shutil.copytree(source, root / "flask", ignore=shutil.ignore_patterns("__pycache__"))
    (root / "pyproject.toml").touch()
    return root
