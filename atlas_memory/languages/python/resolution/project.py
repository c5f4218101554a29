"""The facts of a project at one moment, loaded as they are needed, and the tables derived from them."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from atlas_memory.languages.base import Layout
from atlas_memory.languages.python.facts import ABSENT, Definition, Facts
from atlas_memory.languages.python.resolution.shelves import Table
from atlas_memory.model import ids


class Tables(NamedTuple):
    owners: Table  # name -> the classes that bind it
    namesakes: Table  # plain name -> the classes that are called so
    bases: Table  # class -> its direct bases in the project, in order
    outside_bases: Table  # class -> the dotted names of its other direct bases
    subclasses: Table  # class -> the direct ones


class Project:
    def __init__(
        self, layout: Layout, paths: frozenset[str], load: Callable[[str], Facts], tables: Tables
    ) -> None:
        self.name = layout.name  # The root folder may itself be a package.
        self.projects = frozenset(f"{folder}/" if folder else "" for folder in layout.projects)
        self.paths = paths
        self.tables = tables
        self.facts = load

    def definition(self, id: str) -> Definition:
        path = ids.path_of(id)
        return self.facts(path).get(id, ABSENT) if path in self.paths else ABSENT

    @cached_property
    def folders(self) -> set[str]:
        """Those that hold a source file at any depth."""
        return {each for folder in set(map(folder_of, self.paths)) for each in upwards(folder) if each}


def folder_of(path: str) -> str:
    """Folders end in a slash, except the root, which is empty."""
    return path[: path.rfind("/", 0, -1) + 1]


def upwards(folder: str) -> list[str]:
    folders = [folder]
    while folders[-1]:
        folders.append(folder_of(folders[-1]))
    return folders


def plain_name(name: str) -> str:
    """What `_data_loader` and `DataLoader` share."""
    return name.replace("_", "").lower()
