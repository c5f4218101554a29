"""C, C++ and CUDA, and the names under which they offer functions to Python.

One grammar reads all three, since CUDA's extends the other two and a `.h` file may hold any of them.
"""

from collections.abc import Iterator, Mapping

from atlas_memory.languages.base import Changes, Configuration, Extraction, Links, Source, State, Stored
from atlas_memory.languages.outline import Outline
from atlas_memory.languages.standalone import TextFiles


class Native(TextFiles):
    name = "native"
    suffixes: tuple[str, ...] = (".c", ".cc", ".cpp", ".cxx", ".cu", ".h", ".hh", ".hpp", ".hxx", ".cuh")
    settings_files: tuple[str, ...] = ("setup.py",)

    def configure(self, name: str, files: Mapping[str, bytes]) -> Configuration:
        from atlas_memory.languages.native.extensions import module_names

        return Configuration(module_names(files), {})

    def extract(self, path: str, source: Source) -> Extraction:
        from atlas_memory.languages.native.extraction import extract

        found = Outline(path, source)
        facts = extract(source.text, found)
        return Extraction(found.described(), facts, found.problem)

    def link(self, changes: Changes, stored: Stored) -> Iterator[Links | State]:
        from atlas_memory.languages.native.linking import link

        return link(changes, stored)
