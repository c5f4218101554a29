"""The way in: from the facts of changed files to the edges that those affect, and the state to store."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, partial

from atlas_memory.languages.base import Changes, DamagedError, Edge, Evidence, Links, Source, State, Stored
from atlas_memory.languages.python.facts import Facts, load_facts
from atlas_memory.languages.python.resolution import values
from atlas_memory.languages.python.resolution.bodies import Body
from atlas_memory.languages.python.resolution.edits import Edit
from atlas_memory.languages.python.resolution.program import Program
from atlas_memory.languages.python.resolution.project import Project, Tables
from atlas_memory.languages.python.resolution.queries import Dependencies
from atlas_memory.languages.python.resolution.rounds import Rounds
from atlas_memory.languages.python.resolution.shelves import Shelf, Table
from atlas_memory.model import ids

TABLE_PARTS = 64  # Their entries are small.


def resolve(changes: Changes, stored: Stored) -> Iterator[Links | State]:
    shelf = partial(Shelf, read=stored.state)
    tables = Tables._make(Table(shelf(name, parts=TABLE_PARTS)) for name in Tables._fields)
    before, after = _projects(changes, stored, tables)
    edit = Edit(before, after, {*changes.before, *changes.after})
    try:
        for_bases, asked_for_bases = Program(after), Dependencies(shelf("asked for bases"))
        edit.update_hierarchy(for_bases, asked_for_bases)

        program, asked = Program(after), Dependencies(shelf("asked"))
        stale = edit.bodies | asked.affected(edit.suspects(asked), Program(before), program)
        rounds, results = Rounds(partial(Body, program), shelf("slots"), shelf("writers")), shelf("results")
        paths = set(changes.after)
        for body in rounds.solve(stale):
            links, unresolved = body.result()
            known, count = results.get(body.id, body.id, ((), 0))
            if count != unresolved or links != set(known):
                results.put(body.id, body.id, (links or unresolved) and (tuple(links), unresolved))
                paths.add(ids.path_of(body.id))

        for path in sorted(paths & after.paths):
            yield _links(path, after, results)
        yield from results.changes()
        yield from rounds.changes()
        yield from asked.changes(program)
        yield from asked_for_bases.changes(for_bases)
        for table in tables:
            yield from table.changes()
    finally:
        values.forget()


def _projects(changes: Changes, stored: Stored, tables: Tables) -> tuple[Project, Project]:
    """The project before the changes, and after them."""

    @cache
    def unchanged(path: str) -> Facts:
        if (data := stored.facts(path)) is None:
            raise DamagedError
        return load_facts(data)

    def project(paths: frozenset[str], changed: Mapping[str, bytes], tables: Tables) -> Project:
        load = cache(lambda path: load_facts(changed[path]) if path in changed else unchanged(path))
        return Project(changes.layout, paths, load, tables)

    earlier_paths = changes.paths.difference(changes.after).union(changes.before)
    return (
        project(earlier_paths, changes.before, Tables._make(table.unedited() for table in tables)),
        project(changes.paths, changes.after, tables),
    )


def _links(path: str, project: Project, results: Shelf) -> Links:
    edges: dict[Edge, Evidence] = {}
    lines: defaultdict[Edge, list[int]] = defaultdict(list)
    certain: set[Edge] = set()
    facts, unresolved = project.facts(path), 0
    for id, definition in facts.items():
        links, count = results.get(id, id, ((), 0))
        unresolved += count
        if parent := definition.outline.parent:
            edges[id, parent, "depends_on"] = ("resolved", None, None)
        for variable in definition.variables:
            edges[variable, id, "depends_on"] = ("resolved", None, None)
        for position, target, type, likely in links:
            edge = (path if type == "imports" else id, target, type)
            lines[edge].append(definition.lines[position])
            if not likely:
                certain.add(edge)
    locate = Source("", facts[path].cells).locate
    for edge, found in lines.items():
        first = min(filter(None, found), default=0)
        cell, line = locate(first) if first else (None, None)
        edges[edge] = ("resolved" if edge in certain else "inferred", line, cell)
    outside = {target for _, target, type in lines if type == "imports" and target not in project.paths}
    return Links(path, edges, unresolved, outside)
