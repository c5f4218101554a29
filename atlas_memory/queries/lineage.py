"""Which code reads and writes which files. A file is known by its path from the root, or by a pattern.

In a pattern, `*` stands for part of one name. At the start, and as `**`, it stands for any folders too.
"""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from atlas_memory.errors import EntityLookupError
from atlas_memory.model import Entity, Relation, ids
from atlas_memory.queries import mentions
from atlas_memory.storage import references
from atlas_memory.storage.index import Index
from atlas_memory.storage.references import FLOWS

MAX_CANDIDATES = 8
_NAME, _TEXT, _FOLDERS = _WILDCARDS = ("*", "**", "**/")
_TOKEN = re.compile(r"\*\*+/|\*\*+|.", re.DOTALL)


def flows(index: Index) -> list[Relation]:
    """All the reads and writes that the code shows."""
    with index.reading() as connection:
        return mentions.resolved(index, references.flows(connection))


def fitting(index: Index, path: str) -> list[Relation]:
    """The reads and writes of other paths or patterns that may be this file."""
    return [
        replace(each, confidence="inferred")
        for each in ([] if ids.is_definition(path) else flows(index))
        if each.to_id != path and may_be_same(each.to_id, path)
    ]


def file(index: Index, name: str, observed: Iterable[Relation] = ()) -> Entity | None:
    """The file that a path means, if code reads or writes it. The end of a path will do."""
    path = posixpath.normpath(name.strip().replace("\\", "/"))
    known = {each.to_id for each in (*flows(index), *observed) if each.type in FLOWS}
    longer = [] if path in known else sorted(each for each in known if each.endswith(f"/{path}"))
    longer = [each for each in longer if not each.startswith("*")]
    if len(longer) > 1:
        raise EntityLookupError(
            f"{name!r} fits several files. Give one: {', '.join(longer[:MAX_CANDIDATES])}"
        )
    if longer:
        return entity(longer[0])
    is_path = not ids.is_definition(path) and (path in known or "." in path or "/" in path)
    return entity(path) if is_path and any(may_be_same(each, path) for each in known) else None


def search(index: Index, query: str) -> list[str]:
    """The paths that hold every word of the query. They are in no search index."""
    words, known = query.casefold().split(), sorted({each.to_id for each in flows(index)})
    return [path for path in known if all(word in path.casefold() for word in words)]


def entity(path: str) -> Entity:
    return Entity(path, posixpath.basename(path), path, "data")


def may_be_same(a: str, b: str) -> bool:
    """Whether some file fits both, each of which is a path or a pattern."""
    if "*" not in a + b:
        return a == b
    starts, ends = sorted(each.partition("*")[0] for each in (a, b)), (_ending(a), _ending(b))
    if not starts[1].startswith(starts[0]) or not (ends[0].endswith(ends[1]) or ends[1].endswith(ends[0])):
        return False
    first, second = _tokens(a), _tokens(b)
    reached = {(0, 0)}  # pairs of places, one in each, that the same text leads to
    pending = [(0, 0)]
    while pending:
        here, there = pending.pop()
        ours, theirs = first[here], second[there]
        following = {(here + skip, there) for skip in _skips(ours)}
        following |= {(here, there + skip) for skip in _skips(theirs)}
        if _overlap(ours, theirs):
            following.add((here + (ours not in _WILDCARDS), there + (theirs not in _WILDCARDS)))
        pending += following - reached
        reached |= following
    return (len(first) - 1, len(second) - 1) in reached


def _ending(pattern: str) -> str:
    return pattern.rpartition("*")[2].removeprefix("/")


@lru_cache(4096)
def _tokens(pattern: str) -> tuple[str, ...]:
    """Characters and wildcards, and "" at the end. `**/` is a choice: to skip the `**` and `/` after it."""
    tokens: list[str] = []
    for token in _TOKEN.findall(f"*{pattern}" if pattern.startswith("*") else pattern):
        is_folders = token.startswith(_TEXT) and token.endswith("/")
        tokens += (_FOLDERS, _TEXT, "/") if is_folders else (token[:2],)
    return (*tokens, "")


def _skips(token: str) -> tuple[int, ...]:
    """How far one may go on from a token with no text."""
    return (1, 3) if token == _FOLDERS else (1,) if token in _WILDCARDS else ()


def _overlap(a: str, b: str) -> bool:
    """Whether two tokens can stand for the same character."""
    pair = {a, b}
    if pair & {"", _FOLDERS}:
        return False
    return a == b or _TEXT in pair or (_NAME in pair and "/" not in pair)
