"""The way in: from a file's text to its entities and facts."""

from typing import NamedTuple

from atlas_memory.analysis.extraction.definitions import FileReader
from atlas_memory.analysis.extraction.entities import Described, describe
from atlas_memory.analysis.extraction.syntax import parse
from atlas_memory.analysis.facts import Facts
from atlas_memory.analysis.source import Source


class Extraction(NamedTuple):
    entities: list[Described]
    facts: Facts
    problem: str | None  # where the file is broken, if part of it was left out


def extract(path: str, source: Source) -> Extraction:
    """Raises TooDeepError for nesting past the limit."""
    root, error_line = parse(source.text)
    reader = FileReader(path, root)
    facts = {id: scope.finish(reader.variables_of(scope)) for id, scope in reader.scopes.items()}
    facts[path] = facts[path]._replace(cells=source.cells)
    problem = None
    if error_line:
        cell, line = source.locate(error_line)
        problem = f"syntax error at line {line}" + (f" of cell {cell}" if cell else "")
    return Extraction(list(describe(path, source, root, reader)), facts, problem)
