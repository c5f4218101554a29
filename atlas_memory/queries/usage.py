"""The whole project's usage graph, in memory. Overview, impact and unused code are read from it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from typing import NamedTuple

from atlas_memory.garbage import collection_paused
from atlas_memory.languages.base import Site
from atlas_memory.languages.python import conventions
from atlas_memory.model import Entity, Relation, RelationType, ids
from atlas_memory.model.places import Holders
from atlas_memory.queries import mentions
from atlas_memory.queries.lineage import may_be_same
from atlas_memory.storage import references, relation_table
from atlas_memory.storage.index import Index, relation_of

Lines = Callable[[str], dict[int | None, list[str]]]  # of a file, by cell


class Use(NamedTuple):
    user: str
    used: str
    type: RelationType
    is_guess: bool
    line: int | None


class Usage:
    """Every relation, those given only on request too. `added` are those that the index does not hold."""

    @collection_paused()
    def __init__(self, index: Index, added: Iterable[Relation], lines: Lines) -> None:
        self.index = index
        self.lines = cache(lines)
        self.in_file: defaultdict[str, list[Entity]] = defaultdict(list)
        self.holders: dict[str, str] = {}
        self.members: defaultdict[str, list[str]] = defaultdict(list)
        self.users: defaultdict[str, list[Use]] = defaultdict(list)
        self.uses: defaultdict[str, list[Use]] = defaultdict(list)
        self._places = cache(lambda path: Holders(path, self.in_file[path]))
        with index.reading() as connection:
            self.entities = {entity.id: entity for entity in index.entities()}
            stored = [relation_of(*row) for row in relation_table.rows(connection)]
            on_request = mentions.resolved(index, references.to_any_starting(connection, ""))
        for entity in self.entities.values():
            self.in_file[entity.path or ""].append(entity)
        for relation in (*stored, *on_request, *added):
            self._add(relation)

    def at(self, path: str, site: Site) -> str:
        """The id of the innermost definition at a place, or of the file."""
        return self._places(path).at(*site)

    def holder(self, id: str) -> Entity | None:
        return self.entities.get(self.holders.get(id, ""))

    def within(self, id: str) -> Iterator[str]:
        """An entity, and all that it holds."""
        yield id
        for member in self.members.get(id, ()):
            yield from self.within(member)

    def subclasses(self, id: str) -> list[str]:
        """A class, and all that derive from it."""
        found = [id]
        for each in found:
            uses = self.users.get(each, ())
            found += sorted({use.user for use in uses if use.type in ("extends", "implements")} - {*found})
        return found

    def lineage(self, id: str) -> list[str]:
        """A class, and its bases within the project."""
        found = [id]
        for each in found:
            bases = {use.used for use in self.uses.get(each, ()) if use.type in ("extends", "implements")}
            found += sorted(bases.difference(found) & self.entities.keys())
        return found

    def family(self, id: str) -> list[str]:
        """A class, its subclasses, and the bases of them all."""
        return list(
            dict.fromkeys(each for subclass in self.subclasses(id) for each in self.lineage(subclass))
        )

    @cached_property
    def flows(self) -> list[Use]:
        return [use for uses in self.uses.values() for use in uses if use.type in references.FLOWS]

    def readers(self, path: str) -> Iterator[Use]:
        """The reads that may be of this file, or of one that fits this pattern."""
        return (use for use in self.flows if use.type == "reads" and may_be_same(use.used, path))

    def unplaced_callers(self, name: str) -> list[str]:
        """What calls something of this name that could not be placed."""
        with self.index.reading() as connection:
            return [self.at(*place) for place in references.unplaced(connection, name)]

    def code_lines(self) -> Iterator[tuple[str, Site, str]]:
        """The path, place and text of every line of Python."""
        for path in filter(conventions.is_python, list(self.in_file)):
            for cell, lines in self.lines(path).items():
                yield from ((path, (cell, number), line) for number, line in enumerate(lines, 1))

    @cached_property
    def lookers(self) -> dict[str, list[str]]:
        """By a module's last name, what takes its members by computed name, as `getattr(models, x)` does."""
        found = defaultdict(list)
        for path, site, line in self.code_lines():
            for module in conventions.modules_looked_into(line) if "(" in line or "__" in line else ():
                found[module].append(self.at(path, site))
        return found

    def source(self, entity: Entity) -> list[str]:
        lines = self.lines(entity.path or "").get(entity.cell, [])
        return lines[(entity.line_start or 1) - 1 : entity.line_end]

    def _add(self, relation: Relation) -> None:
        user, used, type = relation.from_id, relation.to_id, relation.type
        if type == "depends_on":
            self.holders[user] = used
            self.members[used].append(user)
            return
        lines: dict[str, int | None] = {user: relation.line}
        # What a table or a decorator's argument merely names is used by that variable or that function.
        if type == "uses" and (entity := self.entities.get(user)) and entity.type in ("file", "class"):
            lines = {self.at(ids.path_of(user), site): site[1] for site in relation.sites} or lines
        for user, line in lines.items():
            use = Use(user, used, type, relation.confidence == "inferred", line)
            self.users[used].append(use)
            self.uses[user].append(use)
