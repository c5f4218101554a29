"""Reading the names that people give entities, as copied from an editor, a traceback or a model's answer."""

import os
import re
from pathlib import Path

from atlas_memory.errors import EntityLookupError
from atlas_memory.languages import SUFFIX_PATTERN, dotted_parts, is_notebook, language_of
from atlas_memory.model import Entity, ids
from atlas_memory.storage.index import Index

_LINE = re.compile(rf"(.+{SUFFIX_PATTERN})(?::|#L)(\d{{1,9}})(?::\d+)?")
_ONE_COLON = re.compile(rf"({SUFFIX_PATTERN}):(?=[^\W\d])")


def normalized(text: str, root: Path) -> str:
    """A name without the quotes and punctuation around it, and with its path as ids have it."""
    text = text.lstrip("`'\"").rstrip("`'\":,;?").replace("\\", "/")
    path, name = ids.split(_ONE_COLON.sub(rf"\1{ids.SEPARATOR}", text))
    prefix = f"{root.as_posix()}/"
    if os.path.normcase(path).startswith(os.path.normcase(prefix)):  # VS Code writes C: as c:
        path = path[len(prefix) :]
    return ids.join(path, name.replace(ids.SEPARATOR, "."))


def at_line(index: Index, text: str) -> Entity | None:
    """For `app.py:120`, the innermost function or class around that line, or else the file."""
    if not (place := _LINE.fullmatch(text)) or is_notebook(place[1]):
        return None
    entity, line = index.find(place[1]), int(place[2])
    while True:
        held = (index.get(relation.from_id) for relation in index.relations(entity.id, "in", "depends_on"))
        around = [each for each in held if each and (each.line_start or 0) <= line <= (each.line_end or 0)]
        if not around:
            return entity
        entity = around[0]


def inherited(index: Index, text: str) -> Entity | None:
    """For `Child.method`, the method of a base class. The graph does not say which of two bases is first."""
    owner, _, member = text.removesuffix("()").rpartition(".")
    try:
        bases = _bases(index, index.find(owner).id)
    except EntityLookupError:
        return None
    members = {base: found for base in bases if (found := index.get(f"{base}.{member}"))}
    overridden = {hidden for base in members for hidden in _bases(index, base)}
    nearest = [members[base] for base in sorted(members.keys() - overridden)]
    if len(nearest) > 1:
        listed = ", ".join(entity.id for entity in nearest)
        raise EntityLookupError(f"Several bases of {owner} define {member}. Give one id: {listed}")
    return nearest[0] if nearest else None


def namesake_within(index: Index, text: str, found: Entity) -> Entity | None:
    """The definition named like the package or file that holds it, as `simplify` in `sympy.simplify`."""
    if found.type not in ("module", "file") or "/" in text or language_of(text):
        return None
    name = text.rpartition(".")[2].removesuffix("()")
    inner = (
        each
        for each in index.named(name)
        if ids.is_within(each.id, found.id) and ids.qualified_name_of(each.id) == name
    )
    return next(inner, None)


def completions(index: Index, start: str) -> list[str]:
    """The ways to finish the last part of a dotted name."""
    owner, dot, last = start.rpartition(".")
    if not last and not owner:
        return []
    with index.reading() as connection:
        query = "SELECT id, name FROM entities WHERE name >= ?1 AND name < ?1 || char(1114111)"
        rows = connection.execute(query, [last]).fetchall()
    dotted = ((".".join(["", *dotted_parts(id)]), name) for id, name in rows if ids.is_definition(id))
    return sorted({owner + dot + name for path, name in dotted if path.endswith(f"{dot}{owner}.{name}")})


def _bases(index: Index, class_id: str) -> set[str]:
    found, waiting = set[str](), [class_id]
    while waiting:
        relations = index.relations(waiting.pop(), "out")
        new = {each.to_id for each in relations if each.type in ("extends", "implements")} - found
        found |= new
        waiting += new
    return found
