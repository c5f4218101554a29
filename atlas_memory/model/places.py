"""Places in a project: the paths that a filter means, supporting code, and what holds a line."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from atlas_memory.model import ids
from atlas_memory.model.records import Entity

# A nested `test` or `migrations` package may be a product, as in Django.
_SUPPORTING = re.compile(
    r"""(^|/)(tests|examples?|docs?|demos?|benchmarks?|_?vendor(ed)?|externals|third_party|dirt-tour)(/|$)
    | ^test/ | (^|/)(test_[^/]*|[^/]*_test|tests|conftest|_?compat)\.py$
    | (^|/)(migrations/(\d|versions/)|alembic/versions/)""",
    re.VERBOSE,
)


def is_supporting(path: str) -> bool:
    """Whether a file supports the project, as tests, examples, docs and vendored code do."""
    return _SUPPORTING.search(path) is not None


def under(filter: str, paths: Sequence[str]) -> list[str]:
    """The paths that a file, a folder or a glob means: from the root if any, and otherwise at any depth."""
    filter = filter.replace("\\", "/").removeprefix("./").strip("/")
    if filter in ("", "."):
        return list(paths)
    for start in ("", "*/"):
        literal = filter.replace("[", "[[]")
        globs = {
            start + each + end for each in (literal, filter, filter.replace("**/", "")) for end in ("", "/*")
        }
        if found := [path for path in paths if any(fnmatchcase(path, glob) for glob in globs)]:
            return found
    return []


class Holders:
    """The innermost definition at each line of one file."""

    def __init__(self, path: str, entities: Iterable[Entity]) -> None:
        self._path = path
        self._ids: dict[tuple[int | None, int], str] = {}
        for entity in sorted(entities, key=lambda each: (-len(lines_of(each)), len(each.id))):
            if ids.is_definition(entity.id):
                self._ids |= {(entity.cell, line): entity.id for line in lines_of(entity)}

    def at(self, cell: int | None, line: int) -> str:
        """Its id, or the file's."""
        return self._ids.get((cell, line), self._path)


def lines_of(entity: Entity) -> range:
    return (
        range(entity.line_start, entity.line_end + 1) if entity.line_start and entity.line_end else range(0)
    )
