"""The facts of a project at one moment, loaded as they are needed, and the tables derived from them."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from atlas_memory.languages.python.configuration import Settings
from atlas_memory.languages.python.facts import ABSENT, Definition, Facts
from atlas_memory.languages.python.libraries import Libraries
from atlas_memory.languages.python.resolution.shelves import Table
from atlas_memory.model import ids


class Tables(NamedTuple):
    owners: Table  # name -> the classes that bind it
    namesakes: Table  # plain name -> the classes that are called so
    bases: Table  # class -> its direct bases in the project, in order
    outside_bases: Table  # class -> the dotted names of its other direct bases
    subclasses: Table  # class, or the short name of an outside one -> the direct ones


class Project:
    def __init__(
        self, settings: Settings, paths: frozenset[str], load: Callable[[str], Facts], tables: Tables
    ) -> None:
        self.name = settings["name"]
        self.projects = frozenset(settings["projects"])
        self.mounts = settings["mounts"]
        named = (name for mounts in self.mounts.values() for name, _ in mounts)
        self.package_names = {self.name, *named}  # those that no file or folder within it need have
        self._libraries = settings["libraries"]
        self.paths = paths
        self.tables = tables
        self.facts = load

    def definition(self, id: str) -> Definition:
        path = ids.path_of(id)
        return self.facts(path).get(id, ABSENT) if path in self.paths else ABSENT

    @cached_property
    def libraries(self) -> Libraries:
        return Libraries(self._libraries)

    @cached_property
    def module_names(self) -> set[str]:
        return set(map(module_name, (*self.paths, *self.folders)))

    @cached_property
    def folders(self) -> set[str]:
        """Those that hold a source file at any depth."""
        return {each for folder in set(map(folder_of, self.paths)) for each in upwards(folder) if each}


def folder_of(path: str) -> str:
    """Folders end in a slash, except the root, which is empty."""
    return path[: path.rfind("/", 0, -1) + 1]


def module_name(path: str) -> str:
    """By which a file or folder would be imported."""
    return ids.name_of(path).removesuffix(".py")


def upwards(folder: str) -> list[str]:
    folders = [folder]
    while folders[-1]:
        folders.append(folder_of(folders[-1]))
    return folders


def plain_name(name: str) -> str:
    """What `_data_loader` and `DataLoader` share."""
    return name.replace("_", "").lower()
