"""How to call the project's code, for a model that is to write or mend a cell."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from atlas_memory.briefing.brief import MAX_NOTES, WIDTH, best_matches, note_text
from atlas_memory.errors import EntityLookupError
from atlas_memory.languages.python.conventions import PACKAGE_FILE, is_public, is_test_code
from atlas_memory.memory.notes import live_notes
from atlas_memory.model import Entity, ids
from atlas_memory.queries.lookups import Queries
from atlas_memory.queries.rows import shorten, summary
from atlas_memory.search.words import terms

FIT = 0.15  # the share of a task that a definition must account for
MAX_MATCHES, MAX_METHODS, MAX_NAMES = 3, 6, 60


@dataclass
class Signature:
    """`asked` is the name that led to it, if one did. A class's `header` has its constructor's parameters."""

    asked: str
    module: str
    name: str
    header: str
    summary: str
    notes: list[str]


def signatures(queries: Queries, task: str, names: Sequence[str]) -> list[Signature]:
    """The named definitions, then those that fit the task. With a task, a class brings its methods."""
    found: dict[Entity, str] = {}
    for name in names[:MAX_NAMES]:
        with suppress(EntityLookupError):
            found.setdefault(queries.find(name), name)
    matches = (each for each, fit in best_matches(queries, task, 3 * MAX_MATCHES) if fit >= FIT)
    for each in [each for each in matches if _is_importable(each) and is_public(each.name)][:MAX_MATCHES]:
        found.setdefault(each, "")
    rows = {}
    for entity, asked in found.items():
        if _is_importable(entity) or asked:
            rows[entity.id] = _signature(queries, entity, asked)
        for method in _methods(queries, entity, task) if task and entity.type == "class" else ():
            rows.setdefault(method.id, _signature(queries, method, ""))
    return list(rows.values())


def _is_importable(entity: Entity) -> bool:
    path = entity.path or ""
    return entity.type in ("function", "class") and path.endswith(".py") and not is_test_code(path)


def _signature(queries: Queries, entity: Entity, asked: str) -> Signature:
    header = entity.signature or ""
    if entity.type == "class":
        constructor = next((each for each in _members(queries, entity) if each.name == "__init__"), None)
        parameters = (constructor.signature or "").partition("(")[2] if constructor else ""
        header = f"def {entity.name}({re.sub(r'^self,? ?', '', parameters)}" if constructor else header
    notes = [note_text(note) for note in live_notes(queries.memory, entity.id)[:MAX_NOTES]]
    module = _module(queries, entity.path or "") if _is_importable(entity) else ""
    return Signature(
        asked, module, ids.qualified_name_of(entity.id), header, shorten(summary(entity), WIDTH), notes
    )


def _members(queries: Queries, owner: Entity) -> Iterator[Entity]:
    return (each for each in queries.in_file(owner.path or "") if ids.holder_of(each.id) == owner.id)


def _methods(queries: Queries, owner: Entity, task: str) -> list[Entity]:
    """The public ones, those that share most words with the task first."""
    wanted = set(terms(task).split())
    methods = [each for each in _members(queries, owner) if each.type == "function" and is_public(each.name)]
    methods.sort(key=lambda each: -len(wanted.intersection(terms(f"{each.name} {summary(each)}").split())))
    return methods[:MAX_METHODS]


def _module(queries: Queries, path: str) -> str:
    """The dotted name of a file, from its outermost package, or else from the project's root."""
    parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
    packages = (i for i in range(len(parts)) if queries.index.get("/".join([*parts[: i + 1], PACKAGE_FILE])))
    return ".".join(parts[next(packages, int(parts[0] == "src")) :])
