"""The entry point of extraction, which turns a file's text into its entities and facts."""

from typing import NamedTuple

from atlas_memory.languages.base import Described, Source
from atlas_memory.languages.python.extraction.definitions import FileReader
from atlas_memory.languages.python.extraction.entities import describe
from atlas_memory.languages.python.extraction.files import read_files
from atlas_memory.languages.python.extraction.syntax import parse
from atlas_memory.languages.python.facts import Facts


class PythonFile(NamedTuple):
    entities: list[Described]
    facts: Facts
    problem: str | None  # where the file is broken, if part of it was left out


def _imports_only(stub: str) -> str:
    """A stub's definitions are twins of the real ones, so they are left out."""
    lines = stub.split("\n")
    kept = [""] * len(lines)
    for node in parse(stub)[0].named_children:
        if node.type in ("import_statement", "import_from_statement"):
            rows = slice(node.start_point[0], node.end_point[0] + 1)
            kept[rows] = lines[rows]
    return "\n".join(kept)


def extract(path: str, source: Source) -> PythonFile:
    """Raises TooDeepError for nesting past the limit."""
    root, error_line = parse(_imports_only(source.text) if path.endswith(".pyi") else source.text)
    reader = FileReader(path, root)
    read_files(reader)
    facts = {id: scope.finish(reader.variables_of(scope)) for id, scope in reader.scopes.items()}
    facts[path] = facts[path]._replace(cells=source.cells)
    problem = None
    if error_line:
        cell, line = source.locate(error_line)
        problem = f"syntax error at line {line}" + (f" of cell {cell}" if cell else "")
    return PythonFile(list(describe(path, source, root, reader)), facts, problem)
