"""`dirt lab`: JupyterLab on the user's own copy of the tour."""

import os
import shutil
import sys
import sysconfig
from collections.abc import Container
from pathlib import Path
from typing import Annotated

import typer

from dirt_kernel.cli.invocation import Invocation
from dirt_kernel.cli.terminal import warn
from dirt_kernel.errors import ConfigError

_FOLDER = "dirt-tour"
_NOTEBOOK = "01_tour.ipynb"
_RECORDING = "recordings/tour.json"
# To find language servers, JupyterLab runs R in the working directory, and searches its Node modules.
_RUN_BY_DETECTION = (".Rprofile", ".Renviron", "node_modules")
_DETECTION = "--LanguageServerManager.autodetect"


def lab(
    ctx: typer.Context,
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="PROJECT", help="The project's folder, and any options for JupyterLab."),
    ] = None,
) -> None:
    """Open JupyterLab on a copy of the tour notebook."""
    from jupyterlab.labapp import LabApp

    from dirt_kernel.config import find_project

    invocation: Invocation = ctx.obj
    if invocation.config_path:
        raise typer.BadParameter("a notebook loads its own, with `%mcp config PATH`.", param_hint="--config")
    named, options = _split(words or [], LabApp.flags)
    if named:
        project = Path(named).expanduser().resolve()
        if not project.is_dir():
            raise ConfigError(f"The project {project} is not a folder.")
        os.environ["PROJECT_ROOT"] = str(project)  # it may have nothing that marks it as a project
    else:
        project = find_project()
    notebook = _copy_tour(project / _FOLDER)
    invocation.report({"project": project, "notebook": notebook}, f"Opening {notebook}")
    # A `python3` kernel in the user's home may belong to another environment, one without Dirt.
    _prepend("JUPYTER_PATH", str(Path(sys.prefix, "share", "jupyter")))
    # `!atlas` and `!dirt` in a notebook need the environment's commands, though it was never activated.
    for scheme in (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user")):
        if shutil.which("dirt", path=(commands := sysconfig.get_path("scripts", scheme))):
            _prepend("PATH", commands)
            break
    start = [f"--ServerApp.root_dir={project}", f"--LabApp.default_url=/lab/tree/{_FOLDER}/{_NOTEBOOK}"]
    if any(map(os.path.lexists, _RUN_BY_DETECTION)) and not any(
        word.startswith(_DETECTION) for word in options
    ):
        start.append(f"{_DETECTION}=False")
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # as in a container, where JupyterLab would refuse
        warn("You are root, so every notebook and server will run as root.")
        start.append("--allow-root")
    LabApp.launch_instance([*start, *options])  # type: ignore[no-untyped-call]


def _prepend(variable: str, folder: str) -> None:
    os.environ[variable] = os.pathsep.join(filter(None, [folder, os.environ.get(variable)]))


def _split(words: list[str], flags: Container[str]) -> tuple[str | None, list[str]]:
    """The first word that is neither an option of JupyterLab's nor its value, and the other words."""
    is_value = False
    for place, word in enumerate(words):
        if not is_value and not word.startswith("-"):
            return word, words[:place] + words[place + 1 :]
        is_value = word.startswith("-") and "=" not in word and word.lstrip("-") not in flags
    return None, words


def _copy_tour(folder: Path) -> Path:
    """Copy what is missing. Whatever is there may hold the user's work."""
    package = Path(__file__).parents[1]
    # A wheel has the notebooks inside the package, and a checkout has them beside it.
    shipped = package / "notebooks" if (package / "notebooks").is_dir() else package.parent / "notebooks"
    for name in _NOTEBOOK, _RECORDING:
        copy = folder / name
        if not os.path.lexists(copy):
            copy.parent.mkdir(parents=True, exist_ok=True)
            # A copy that a full disk cut short would otherwise be kept for good.
            shutil.copyfile(shipped / name, copy.with_suffix(".part")).replace(copy)
    return folder / _NOTEBOOK
