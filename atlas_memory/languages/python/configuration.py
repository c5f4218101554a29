"""Reading a project's Python settings: its import roots, and its own library rules."""

import configparser
import posixpath
import re
import tomllib
from collections.abc import Iterator, Mapping
from typing import Any, TypedDict

from atlas_memory.languages.base import Configuration

PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")

# Under `tool` in a pyproject.toml: the keys that name folders of packages, and those that name packages.
_ROOT_KEYS = (
    "setuptools.packages.find.where", "poetry.packages.from", "pdm.build.package-dir",
    "maturin.python-source", "uv.build-backend.module-root", "hatch.build.sources",
    "hatch.build.targets.wheel.sources", "pytest.pythonpath", "pytest.ini_options.pythonpath",
)  # fmt: skip
_PACKAGE_KEYS = ("hatch.build.packages", "hatch.build.targets.wheel.packages", "scikit-build.wheel.packages")
_INI_ROOTS = (("options.packages.find", "where"), ("tool:pytest", "pythonpath"), ("pytest", "pythonpath"))
_PACKAGE_DIR = re.compile(r"package_dir\s*=\s*\{([^}]*)\}")
_PAIR = re.compile(r"""['"](\w*)['"]\s*:\s*['"]([^'"]*)['"]""")
_FIND_PACKAGES = re.compile(r"""find_(?:namespace_)?packages\(\s*(?:where\s*=\s*)?['"]([^'"]*)['"]""")

Mount = tuple[str, str]  # a package's name and its folder, or "" and a folder that holds packages


class Settings(TypedDict):
    """Folders end in a slash, except the root, which is empty."""

    name: str  # of the root folder, which may itself be a package
    projects: list[str]
    mounts: dict[str, list[Mount]]  # by the folder whose settings name them
    libraries: dict[str, Any]


def configure(name: str, files: Mapping[str, bytes]) -> Configuration:
    settings = Settings(name=name, projects=[], mounts={}, libraries={})
    problems = {}
    for path, content in sorted(files.items()):
        folder = path[: path.rfind("/") + 1]
        if path.removeprefix(folder) in PROJECT_FILES and folder not in settings["projects"]:
            settings["projects"].append(folder)
        text = content.decode("utf-8-sig", errors="replace")
        try:
            for package, place in _mounts(path, text, settings["libraries"]):
                inner = posixpath.normpath(folder + place.replace("\\", "/"))
                settings["mounts"].setdefault(folder, []).append(
                    (package, "" if inner == "." else f"{inner}/")
                )
        except (ValueError, RecursionError, configparser.Error) as error:
            problems[path] = f"its settings are not used: {' '.join(str(error).split())}"
    return Configuration(settings, problems)


def _mounts(path: str, text: str, libraries: dict[str, Any]) -> Iterator[Mount]:
    if path.endswith(".toml"):
        tool = tomllib.loads(text).get("tool")
        yield from (("", folder) for key in _ROOT_KEYS for folder in _strings(tool, key))
        yield from (
            ("", posixpath.dirname(each.rstrip("/"))) for key in _PACKAGE_KEYS for each in _strings(tool, key)
        )
        for table in _values(tool, "setuptools.package-dir"):
            yield from (
                (name, str(folder)) for name, folder in (table.items() if isinstance(table, dict) else ())
            )
        for table in _values(tool, "atlas.libraries"):
            libraries |= _checked_libraries(table)
    elif path.endswith(".py"):
        yield from (pair for table in _PACKAGE_DIR.findall(text) for pair in _PAIR.findall(table))
        yield from (("", folder) for folder in _FIND_PACKAGES.findall(text))
    else:
        ini = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
        ini.read_string(text, path)
        yield from (
            ("", folder) for key in _INI_ROOTS for folder in (ini.get(*key, fallback="") or "").split()
        )
        yield from re.findall(r"(\w*) *= *(\S+)", ini.get("options", "package_dir", fallback="") or "")


def _checked_libraries(table: object) -> dict[str, Any]:
    from atlas_memory.languages.python.libraries import parse

    if not isinstance(table, dict):
        raise ValueError("tool.atlas.libraries must be a table")
    for name, library in table.items():
        parse(name, library)
    return table


def _values(table: object, dotted_key: str) -> list[Any]:
    """What a key leads to, through any lists on the way."""
    found = [table]
    for key in dotted_key.split("."):
        found = [each[key] for each in found if isinstance(each, dict) and key in each]
        found = [item for each in found for item in (each if isinstance(each, list) else [each])]
    return found


def _strings(table: object, dotted_key: str) -> list[str]:
    return [each for each in _values(table, dotted_key) if isinstance(each, str)]
