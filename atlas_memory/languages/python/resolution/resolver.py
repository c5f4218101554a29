"""The entry point of resolution: takes changed facts, and gives the affected edges and the new state."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, partial

from atlas_memory.languages.base import Changes, DamagedError, Edge, Evidence, Links, Source, State, Stored
from atlas_memory.languages.python.facts import Facts, load_facts
from atlas_memory.languages.python.resolution import names, values
from atlas_memory.languages.python.resolution.bodies import Body
from atlas_memory.languages.python.resolution.edits import Edit
from atlas_memory.languages.python.resolution.program import Program
from atlas_memory.languages.python.resolution.project import Project, Tables
from atlas_memory.languages.python.resolution.queries import Dependencies
from atlas_memory.languages.python.resolution.rounds import Rounds
from atlas_memory.languages.python.resolution.run import LinkType
from atlas_memory.languages.python.resolution.shelves import Shelf, Table
from atlas_memory.model import ids
from atlas_memory.model.kinds import RELATION_KINDS

TABLE_PARTS = 64  # Their entries are small.


def resolve(changes: Changes, stored: Stored) -> Iterator[Links | State]:
    shelf = partial(Shelf, read=stored.state)
    tables = _tables(stored)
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


def find(name: str, project: Changes, stored: Stored) -> list[str]:
    """The definitions that `from package import name` would give, for a dotted name."""
    program = Program(_projects(project, stored, _tables(stored))[1])
    top, *rest = name.split(".")
    origins = names.within(program, names.imported(program, "", top, None), rest)
    found = (ids.member(*each) if isinstance(each, names.Variable) else each.ref for each in origins)
    return sorted(found)


def _tables(stored: Stored) -> Tables:
    return Tables._make(Table(Shelf(name, stored.state, TABLE_PARTS)) for name in Tables._fields)


def _projects(changes: Changes, stored: Stored, tables: Tables) -> tuple[Project, Project]:
    """The project before the changes, and after them."""

    @cache
    def unchanged(path: str) -> Facts:
        if (data := stored.facts(path)) is None:
            raise DamagedError
        return load_facts(data)

    def project(paths: frozenset[str], changed: Mapping[str, bytes], tables: Tables) -> Project:
        load = cache(lambda path: load_facts(changed[path]) if path in changed else unchanged(path))
        return Project(changes.settings, paths, load, tables)

    earlier_paths = changes.paths.difference(changes.after).union(changes.before)
    return (
        project(earlier_paths, changes.before, Tables._make(table.unedited() for table in tables)),
        project(changes.paths, changes.after, tables),
    )


def _links(path: str, project: Project, results: Shelf) -> Links:
    edges: dict[Edge, Evidence] = {}
    lines: defaultdict[tuple[str, str, LinkType], list[int]] = defaultdict(list)
    certain = set()
    facts, unresolved = project.facts(path), 0
    for id, definition in facts.items():
        links, count = results.get(id, id, ((), 0))
        unresolved += count
        if parent := definition.outline.parent:
            edges[id, parent, "depends_on"] = ("resolved", ())
        for variable in definition.variables:
            edges[variable, id, "depends_on"] = ("resolved", ())
        for position, target, type, likely in links:
            link = (path if type in ("imports", "unplaced") else id, target, type)
            lines[link] += definition.lines[position], *definition.repeats.get(position, ())
            if not likely:
                certain.add(link)

    found = Links(path, edges, {}, {}, unresolved, set())
    locate = cache(Source("", facts[path].cells).locate)
    for link, numbers in lines.items():
        start, target, type = link
        sites = tuple(map(locate, filter(None, sorted(set(numbers)))))
        evidence: Evidence = ("resolved" if link in certain else "inferred", sites)
        if type == "unplaced":
            found.unplaced[target] = sites
        elif type == "calls outside":
            found.references[start, target, "calls"] = evidence
        elif RELATION_KINDS[type].on_request:
            found.references[start, target, type] = evidence
        else:
            edges[start, target, type] = evidence
            if type == "imports" and target not in project.paths:
                found.outside_modules.add(target)
    return found
