"""What a change reaches: code, notebooks, result files, notes and tests."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import chain

from atlas_memory.languages import is_notebook
from atlas_memory.languages.python import conventions
from atlas_memory.model import Observation, ids
from atlas_memory.queries.changes import Changed
from atlas_memory.queries.reach import Reach
from atlas_memory.queries.rows import shorten
from atlas_memory.queries.usage import Usage

MAX_LISTED = 15  # in each part of the text
_WORD = re.compile(r"\w+")


@dataclass(frozen=True, slots=True)
class Reached:
    id: str
    path: tuple[str, ...]  # from what changed to this entity
    inferred: bool  # whether every path has a guess

    @property
    def route(self) -> str:
        """The names on the way back to the change."""
        names = [ids.qualified_name_of(id) or id for id in self.path[-2::-1]]
        shown = names if len(names) <= 4 else [*names[:2], "…", names[-1]]
        return " > ".join(shown) + " (probably)" * self.inferred


@dataclass(frozen=True)
class Impact:
    """Each list holds ids, the nearest first. It prints as a short report."""

    changed: list[str]
    removed: list[str]  # among those
    reached: list[Reached]
    notebooks: list[str]
    results: list[str]  # the files that are now out of date. A `*` stands for any text
    notes: list[Observation]  # that are stale, or would be
    tests: list[str]
    pytest: list[str]  # the same tests, as arguments for pytest
    notices: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        return self.text()

    @property
    def code(self) -> list[Reached]:
        """What is reached, but for tests and results."""
        others = (each for each in self.reached if each.id not in self.results)
        return [each for each in others if not conventions.is_test_code(ids.path_of(each.id))]

    @property
    def remarks(self) -> list[str]:
        if not self.changed:
            return [*self.notices, "Nothing has changed."]
        return self.notices if self.tests else [*self.notices, "No test is known to reach this."]

    def text(self, at_least: int = 0) -> str:
        """A report that lists this many rows of each part, or a few more."""
        most = max(at_least, MAX_LISTED)
        parts = {
            "Changed": [id + " (removed)" * (id in self.removed) for id in self.changed],
            "Reaches": [f"{each.id} > {each.route}" for each in self.code],
            "Notebooks": self.notebooks,
            "Results out of date": self.results,
            "Notes that turn stale": [
                f"{n.entity_id}: {shorten(' '.join(n.content.split()), 120)}" for n in self.notes
            ],
            "Tests to run": self.pytest,
        }
        lines = list(self.remarks)
        for title, rows in parts.items():
            if rows:
                lines += [f"{title} ({len(rows)}):", *(f" {row}" for row in rows[:most])]
                lines += [f" and {len(rows) - most} more"] if rows[most:] else []
        return "\n".join(lines)


def impact(usage: Usage, changed: Changed, notes: Sequence[Observation]) -> Impact:
    everything = list(dict.fromkeys([*changed.edited, *changed.removed, *changed.inert]))
    orphans = _former_users(usage, changed.removed)
    reach = Reach(usage, [*changed.edited, *changed.removed, *orphans])
    reach.via |= {user: id for user, id in orphans.items() if user not in everything}
    reached = [Reached(id, reach.path(id), id in reach.guessed) for id, before in reach.via.items() if before]
    tests = list(dict.fromkeys(test for id in reach.via for test in _tests_at(usage, id)))
    return Impact(
        everything,
        changed.removed,
        reached,
        list(dict.fromkeys(filter(is_notebook, map(ids.path_of, reach.via)))),
        list(reach.results),
        [note for note in notes if any(_holds(note.entity_id, id) for id in everything)],
        tests,
        _pytest_arguments(usage, tests),
    )


def _holds(holder: str, id: str) -> bool:
    return not ids.is_package(holder) and ids.is_within(id, holder)


def _former_users(usage: Usage, removed: Sequence[str]) -> dict[str, str]:
    """What still spells a removed name, with that name's id. No edge is left to tell.

    It counts in the name's own file, and in a file that spells its module or its folder.
    """
    by_name = defaultdict(list)
    for id in removed:
        by_name[ids.name_of(id) if ids.is_definition(id) else conventions.module_name(id)].append(id)
    words_in = cache(lambda path: set(_WORD.findall(" ".join(chain(*usage.lines(path).values())))))
    found = {}
    for path, site, line in usage.code_lines() if removed else ():
        for id in (id for name in by_name.keys() & _WORD.findall(line) for id in by_name[name]):
            home = ids.path_of(id)
            if home == path or {conventions.module_name(home), ids.name_of(ids.holder_of(home))} & words_in(
                path
            ):
                found[usage.at(path, site)] = id
    return found


def _tests_at(usage: Usage, id: str) -> Iterable[str]:
    """The tests that run if this entity does: itself, or all those of its file, its class or its folder."""
    entity, holder = usage.entities.get(id), usage.holder(id)
    if not entity or not conventions.is_test_code(entity.path or ""):
        return []
    scopes = [id]
    if (folder := conventions.tests_folder(id)) is not None:
        scopes = [path for path in usage.in_file if path and path.startswith(folder)]
    elif holder and conventions.runs_around_tests(entity):
        scopes = [holder.id]
    elif entity.type == "function":
        return [id] if conventions.is_test(entity, holder) else []
    held = (each for scope in scopes for kin in usage.family(scope) for each in usage.within(kin))
    return [each for each in held if conventions.is_test(usage.entities[each], usage.holder(each))]


def _pytest_arguments(usage: Usage, tests: Sequence[str]) -> list[str]:
    """A method is named in each class that inherits it, and a file stands for all its tests."""
    files: dict[str, list[str]] = {}
    for id in tests:
        for owner in usage.subclasses(usage.holders[id]):
            path = ids.path_of(owner)
            if all(conventions.is_collected(usage.entities[each]) for each in (owner, path)):
                files.setdefault(path, []).append(conventions.pytest_id(ids.member(owner, ids.name_of(id))))
    chosen, arguments = set(tests), list[str]()
    for path, named in files.items():
        own = [id for id in usage.within(path) if conventions.is_test(usage.entities[id], usage.holder(id))]
        arguments += [path] if len(own) > 1 and chosen.issuperset(own) else dict.fromkeys(named)
    return arguments
