"""The entities and links of one file, as a language collects them."""

from collections import defaultdict
from itertools import takewhile

from atlas_memory.languages.base import Described, Edge, Evidence, Links, Source
from atlas_memory.languages.hashes import dedented, hashes
from atlas_memory.model import Entity, EntityType, RelationType, ids
from atlas_memory.model.mentions import Name, mention

MAX_ENTITIES = 2000
MAX_COMMENT_LINES = 10
MAX_COMMENT_LENGTH = 1000


class Outline:
    """Lines count from 1 in the source's text. The file itself is the first entity."""

    def __init__(self, path: str, source: Source) -> None:
        self.path = path
        self.problem: str | None = None  # where the file is broken, if part of it was left out
        self.entities: dict[str, Entity] = {}
        self._source = source
        self.lines = source.text.removesuffix("\n").split("\n")
        self._spans: dict[str, range] = {}
        self._holders: dict[str, str] = {}
        self._edges: defaultdict[Edge, set[int]] = defaultdict(set)
        self._references: defaultdict[Edge, set[int]] = defaultdict(set)
        self.define("file", "", 1, len(self.lines))

    def define(
        self,
        type: EntityType,
        qualified_name: str,
        first: int,
        last: int,
        *,
        holder: str | None = None,
        name: str | None = None,
        signature: str | None = None,
        docstring: str | None = None,
    ) -> str:
        """Add an entity, and give its id. Of two with one id, the first stays. `name` may hold dots."""
        id = ids.join(self.path, qualified_name)
        if id not in self.entities:
            cell, line = self._source.locate(first)
            place = line, line + last - first, cell
            self.entities[id] = Entity(
                id, name or ids.name_of(id), self.path, type, signature, docstring, *place
            )
            self._spans[id] = range(first - 1, last)
            if qualified_name:
                self._holders[id] = holder or self.path
        return id

    def has_room(self) -> bool:
        """Whether to define one more entity. If not, that is the file's problem."""
        if len(self.entities) > MAX_ENTITIES:
            self.problem = f"only its first {MAX_ENTITIES} entries are entities"
        return len(self.entities) <= MAX_ENTITIES

    def comment_above(self, line: int) -> str | None:
        """The `#` comment that ends on the line before."""
        above = (
            self.lines[row].strip() for row in range(line - 2, max(line - 2 - MAX_COMMENT_LINES, -1), -1)
        )
        comments = [text.strip("# ") for text in takewhile(lambda text: text.startswith("#"), above)]
        return "\n".join(reversed(comments)).strip()[:MAX_COMMENT_LENGTH] or None

    def link(self, from_id: str, to_id: str, type: RelationType, line: int) -> None:
        """A certain relation between two entities of this file."""
        self._edges[from_id, to_id, type].add(line)

    def refer(self, from_id: str, target: str, type: RelationType, line: int) -> None:
        """A relation to what need not be an entity, such as a data file."""
        self._references[from_id, target, type].add(line)

    def mention(self, from_id: str, line: int, *names: Name) -> None:
        """A use of whatever the first of these names means, in any language."""
        if names:
            self.refer(from_id, mention(*names), "uses", line)

    def described(self) -> list[Described]:
        nested: defaultdict[str, set[int]] = defaultdict(set)
        for id, holder in self._holders.items():
            nested[holder].update(self._spans[id])
        found = []
        for id, entity in self.entities.items():
            rows = self._spans[id]
            own = "\n".join(self.lines[row] for row in rows if row not in nested[id])
            text = dedented(self.lines[rows.start : rows.stop])
            found.append(Described(entity, *hashes(entity.name, text), own))
        return found

    def links(self) -> Links:
        edges = self._located(self._edges)
        edges |= {(id, holder, "depends_on"): ("resolved", ()) for id, holder in self._holders.items()}
        return Links(self.path, edges, self._located(self._references), {}, 0, set())

    def _located(self, lines: dict[Edge, set[int]]) -> dict[Edge, Evidence]:
        return {
            edge: ("resolved", tuple(map(self._source.locate, sorted(numbers))))
            for edge, numbers in lines.items()
        }
