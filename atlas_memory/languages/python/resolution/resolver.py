"""The way in: give it the facts of changed files, and ask for the edges of the files that those affect."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from atlas_memory.languages.base import Source
from atlas_memory.languages.python.facts import Definition, Facts, Outline
from atlas_memory.languages.python.resolution import classes
from atlas_memory.languages.python.resolution.bodies import Body
from atlas_memory.languages.python.resolution.guesses import plain_name
from atlas_memory.languages.python.resolution.modules import folder_of
from atlas_memory.languages.python.resolution.program import Program, Table
from atlas_memory.languages.python.resolution.rounds import Rounds
from atlas_memory.languages.python.resolution.run import Cells, Link, Readers
from atlas_memory.model import ids

UPDATES_PER_COMPACTION = 200

Edge = tuple[str, str, str]  # from, to, type


class Links(NamedTuple):
    """The edges that start in one file, and how many of its calls could not be placed."""

    edges: dict[Edge, tuple[str, int | None, int | None]]  # the confidence, line and cell of each
    unresolved: int
    outside_modules: set[str]  # those that it imports


class Resolver:
    def __init__(self, root_name: str = "") -> None:
        self._program = Program(root_name)
        self._rounds = Rounds(self._start)
        self._updates = 0
        self._files: dict[str, Facts] = {}
        self._definitions: dict[str, Definition] = {}
        self._found: dict[str, tuple[dict[int, list[Link]], int]] = {}
        self._classes: set[str] = set()
        self._files_below: Counter[str] = Counter()

    @property
    def paths(self) -> Iterable[str]:
        return self._files.keys()

    def update(self, files: Mapping[str, Facts | None], projects: frozenset[str]) -> set[str]:
        """Take new facts (None for a file that is gone), and give the files whose links may differ."""
        program = self._program
        program.projects[""] = frozenset(f"{folder}/" if folder else "" for folder in projects)
        bodies: set[str] = set()
        outlines: dict[str, tuple[Outline | None, Outline | None]] = {}
        for path, facts in files.items():
            before, after = self._files.pop(path, {}), facts or {}
            if after:
                self._files[path] = after
            self._count_file(path, bool(after) - bool(before))
            for id in before.keys() | after.keys():
                old, new = before.get(id), after.get(id)
                if not (old and new and old.steps == new.steps):
                    bodies.add(id)
                if not (old and new and old.outline == new.outline):
                    outlines[id] = (old.outline if old else None, new.outline if new else None)
                if new:
                    self._definitions[id] = new
                else:
                    del self._definitions[id]
        self._update_outlines(outlines)
        ran = self._rounds.solve(bodies | program.stale_bodies())
        for id, body in ran.items():
            self._found[id] = (body.links, body.unresolved())
        for id in bodies.difference(self._definitions):
            del self._found[id]
        self._updates += 1
        if self._updates % UPDATES_PER_COMPACTION == 0:
            program.compact()
        return {path for path in (*files, *map(ids.path_of, ran)) if path in self._files}

    def links(self, path: str) -> Links:
        edges: dict[Edge, tuple[str, int | None, int | None]] = {}
        unresolved = 0
        for id, definition in self._files[path].items():
            found, count = self._found[id]
            unresolved += count
            if parent := definition.outline.parent:
                edges[id, parent, "depends_on"] = ("resolved", None, None)
            for variable in definition.variables:
                edges[variable, id, "depends_on"] = ("resolved", None, None)
            for position, links in found.items():
                line = definition.lines[position]
                for target, type, likely in links:
                    key = (path if type == "imports" else id, target, type)
                    confidence, first, _ = edges.get(key) or ("inferred", line, None)
                    edges[key] = (
                        confidence if likely else "resolved",
                        min(line, first or line) or None,
                        None,
                    )
        if cells := self._files[path][path].cells:
            locate = Source("", cells).locate
            edges |= {edge: (sure, *locate(line)[::-1]) for edge, (sure, line, _) in edges.items() if line}
        outside = {target for _, target, type in edges if type == "imports" and target not in self._files}
        return Links(edges, unresolved, outside)

    def _start(self, id: str, cells: Cells, readers: Readers) -> Body:
        steps = self._definitions[id].steps if id in self._definitions else ()
        return Body(self._program, id, steps, cells, readers)

    def _count_file(self, path: str, change: int) -> None:
        while path and change:
            self._files_below[path] += change
            self._program.exists[path] = self._files_below[path] > 0
            path = folder_of(path)

    def _update_outlines(self, outlines: dict[str, tuple[Outline | None, Outline | None]]) -> None:
        program = self._program
        edited: dict[tuple[Table[frozenset[str]], str], set[str]] = {}
        for id, (old, new) in outlines.items():
            program.outlines[id] = new or program.outlines.default
            for outline, edit in ((old, set.remove), (new, set.add)):
                if outline and outline.kind == "class":
                    edit(self._classes, id)
                    namesakes = (program.namesakes, plain_name(ids.name_of(id)))
                    for table, key in (namesakes, *((program.owners, name) for name in outline.names)):
                        if (table, key) not in edited:
                            edited[table, key] = set(table.entries.get(key, ()))
                        edit(edited[table, key], id)
        for (table, key), members in edited.items():
            table[key] = frozenset(members)
        if outlines or program.changed:
            program.forget_stale_answers()
            self._update_subclasses()

    def _update_subclasses(self) -> None:
        program = self._program
        program.asker = None
        below: defaultdict[str, set[str]] = defaultdict(set)
        for id in self._classes:
            for base in classes.bases(program, id):
                below[base].add(id)
        for id in below.keys() | program.subclasses.entries.keys():
            program.subclasses[id] = frozenset(below[id])
