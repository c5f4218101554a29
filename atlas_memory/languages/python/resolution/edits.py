"""Finding what an edit invalidates: bodies, tables, and the base queries of `program`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from atlas_memory.languages.python.facts import ABSENT, Definition
from atlas_memory.languages.python.resolution.classes import reachable
from atlas_memory.languages.python.resolution.names import dotted
from atlas_memory.languages.python.resolution.program import Program
from atlas_memory.languages.python.resolution.project import (
    Project,
    folder_of,
    module_name,
    plain_name,
    upwards,
)
from atlas_memory.languages.python.resolution.queries import Dependencies, Question
from atlas_memory.languages.python.resolution.values import CLASS, OUTSIDE, Value
from atlas_memory.languages.python.steps import are_same
from atlas_memory.model import ids

Toggles = defaultdict[str, set[str]]


class Edit:
    """The difference between two projects that differ only in these files. It edits the later's tables."""

    def __init__(self, before: Project, after: Project, paths: Iterable[str]) -> None:
        self._before, self._after = before, after
        self._is_first = not before.paths  # Nothing has been asked yet, so nothing is in doubt.
        self.bodies: set[str] = set()
        self._suspects: list[Question] = []
        self._classes: set[str] = set()  # whose bases may be written otherwise
        self._owners, self._namesakes = Toggles(set), Toggles(set)
        for path in paths:
            old, new = (each.facts(path) if path in each.paths else {} for each in (before, after))
            if not (old and new):
                for each in (path, *upwards(folder_of(path))):
                    self._suspects += [("exists", each), ("is_module_name", module_name(each))]
            for id in old.keys() | new.keys():
                self._compare(id, old.get(id, ABSENT), new.get(id, ABSENT))
        after.tables.owners.toggle(self._owners)
        after.tables.namesakes.toggle(self._namesakes)

    def update_hierarchy(self, program: Program, dependencies: Dependencies) -> None:
        """Resolve the bases that may have changed. This comes first, since most queries rest on them."""
        tables, subclasses = self._after.tables, Toggles(set)

        def short_name(base: str) -> str:
            return self._after.libraries.short_name(base)

        for id in self._classes | dependencies.affected(self._suspects, Program(self._before), program):
            program.asker = id
            found = list(_written_bases(program, id))
            bases = tuple(dict.fromkeys(each.ref for each in found if each.kind == CLASS))
            outside = tuple(sorted({each.ref for each in found if each.kind == OUTSIDE}))
            earlier = {*tables.bases[id], *map(short_name, tables.outside_bases[id])}
            for base in earlier ^ {*bases, *map(short_name, outside)}:
                subclasses[base].add(id)
            if (bases, outside) != (tables.bases[id], tables.outside_bases[id]):
                tables.bases.edits[id], tables.outside_bases.edits[id] = bases, outside
        tables.subclasses.toggle(subclasses)

    def suspects(self, dependencies: Dependencies) -> Iterator[Question]:
        """The questions of `Program` that may have another answer now."""
        if self._is_first:
            return
        tables = self._after.tables
        yield from self._suspects
        yield from (("namesakes", name) for name in self._namesakes)
        yield from ((name, id) for id in tables.bases.edits for name in ("bases", "direct_outside_bases"))
        yield from (("subclasses", id) for id in tables.subclasses.edits)
        near = cache(lambda id: _near(self._before, id) | _near(self._after, id))
        for name, owners in self._owners.items():
            yield "owners", name
            yield from dependencies.asked_about(set().union(*map(near, owners)), ("near_owners", name))

    def _compare(self, id: str, old: Definition, new: Definition) -> None:
        if old is ABSENT or not are_same(old.body, new.body):
            self.bodies.add(id)
        old_class, new_class = old.outline.kind == "class", new.outline.kind == "class"
        if old_class != new_class:
            self._namesakes[plain_name(ids.name_of(id))].add(id)
        if old_class or new_class:
            for name in set(old.names if old_class else ()).symmetric_difference(
                new.names if new_class else ()
            ):
                self._owners[name].add(id)
            if old.outline != new.outline:
                self._classes.add(id)
        if self._is_first:
            return
        if id in self.bodies:
            self._suspects.append(("accesses", id))
        self._suspects += [("path", id, name) for name, _ in old.paths.items() ^ new.paths.items()]
        if old.outline != new.outline:
            self._suspects.append(("outline", id))
        if list(old.names.items()) != list(new.names.items()):
            self._suspects.append(("bindings", id))
            self._suspects += [("binding", id, name) for name, _ in old.names.items() ^ new.names.items()]


def _written_bases(program: Program, id: str) -> Iterator[Value]:
    outline = program.project.definition(id).outline
    for name, _ in outline.bases:
        origins = dotted(program, outline.parent or "", name)
        yield from sorted(each for each in origins if isinstance(each, Value) and each.ref != id)


def _near(project: Project, id: str) -> set[str]:
    """The classes that share a descendant with this one. Each counts as a descendant of itself."""
    below = {id} | reachable({id}, project.tables.subclasses.__getitem__)
    return below | reachable(below, project.tables.bases.__getitem__)
