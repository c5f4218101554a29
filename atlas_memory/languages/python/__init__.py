"""Python, in modules and in notebooks."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from atlas_memory.languages.base import Changes, Configuration, Extraction, Links, Source, State, Stored
from atlas_memory.languages.python.source import read_source, size_problem
from atlas_memory.languages.secrets import masked


class Python:
    name = "python"
    suffixes: tuple[str, ...] = (".py", ".ipynb", "__init__.pyi")  # A package's stub lists its lazy exports.
    interpreters: tuple[str, ...] = ("python", "ipython", "pypy", "uv")
    settings_files: tuple[str, ...] = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini")

    def configure(self, name: str, files: Mapping[str, bytes]) -> Configuration:
        from atlas_memory.languages.python.configuration import configure

        settings, problems = configure(name, files)  # A problem may quote a line.
        return Configuration(settings, {path: masked("", why) for path, why in problems.items()})

    def size_problem(self, path: str, size: int, max_bytes: int) -> str | None:
        return size_problem(path, size, max_bytes)

    def read(self, file: Path, max_bytes: int) -> Source:
        return read_source(file, max_bytes)

    def extract(self, path: str, source: Source) -> Extraction:
        from atlas_memory.languages.python.extraction.extract import extract
        from atlas_memory.languages.python.facts import dump_facts
        from atlas_memory.languages.python.sections import with_sections

        found = extract(path, source)
        return with_sections(path, source, Extraction(found.entities, dump_facts(found.facts), found.problem))

    def link(self, changes: Changes, stored: Stored) -> Iterator[Links | State]:
        from atlas_memory.languages.python.resolution.resolver import resolve
        from atlas_memory.languages.python.sections import code_only, with_links

        return with_links(resolve(*code_only(changes, stored)), changes, stored)

    def find(self, name: str, project: Changes, stored: Stored) -> list[str]:
        from atlas_memory.languages.python.resolution.resolver import find
        from atlas_memory.languages.python.sections import code_only

        return find(name, *code_only(project, stored))
