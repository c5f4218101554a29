"""Reading the graph: entities by id or name, and the relations around them."""

import difflib
import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from atlas_memory.errors import EntityLookupError
from atlas_memory.languages import LANGUAGES, PYTHON, SUFFIXES, dotted_parts, language_of
from atlas_memory.languages.base import Changes, Configuration
from atlas_memory.model import Confidence, Direction, Entity, EntityType, Relation, RelationType, ids
from atlas_memory.storage import link_state
from atlas_memory.storage.index_file import IndexFile
from atlas_memory.storage.index_writer import stored_configuration

MAX_CANDIDATES = 8
NO_CODE = ("setting", "section", "rule")
_PYTHON = 2  # the highest standing
ENTITY_COLUMNS = "id, name, path, type, signature, docstring, line_start, line_end, cell"
RELATION_COLUMNS = "source.id, target.id, relations.type, confidence, line"
RELATIONS = (
    "relations JOIN entities source ON source.key = from_key JOIN entities target ON target.key = to_key"
)
RELATION_ENDS = {"out": "source", "in": "target"}

RelationRow = tuple[str, str, RelationType, Confidence, int | None]


class Fingerprint(NamedTuple):
    """Hashes of an entity's source, blind to indentation and line ends. `shape` is blind to its name too."""

    digest: str
    shape: str


class Index(IndexFile):
    """The entities and relations in index.db. Any thread may use it."""

    @property
    def generation(self) -> int:
        """Rises whenever entities or relations change."""
        return int(self._rows("SELECT value FROM state WHERE name = 'generation'")[0][0])

    @property
    def complete(self) -> bool:
        """Whether a first index has finished."""
        return bool(self._rows("SELECT value FROM state WHERE name = 'complete'")[0][0])

    def get(self, id: str) -> Entity | None:
        return next(iter(self._select("id = ?", id)), None)

    def by_keys(self, keys: Iterable[int]) -> dict[int, Entity]:
        query = f"SELECT key, {ENTITY_COLUMNS} FROM entities WHERE key IN (SELECT value FROM json_each(?))"
        return {key: Entity(*row) for key, *row in self._rows(query, json.dumps(list(keys)))}

    def named(self, name: str) -> list[Entity]:
        return self._select("name = ? ORDER BY id", name)

    def with_shape(self, shape: str) -> list[Entity]:
        return self._select("shape = ? ORDER BY id", shape)

    def find(self, id_or_name: str) -> Entity:
        """The entity with this id, or the only one that a name such as `flask.app.Flask` fits."""
        text = id_or_name.strip().removeprefix("./").removesuffix("()")
        if entity := self.get(text):
            return entity
        matches = self.fitting(text)
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise EntityLookupError(f"{text!r} fits {len(matches)} entities. Give one id: {_list(matches)}")
        last = (dotted_parts(text) or [""])[-1]
        if near := self._namesakes(last) or self._named_like(last):
            raise EntityLookupError(f"No entity is called {text!r}. Did you mean: {_list(near)}")
        raise EntityLookupError(f"No entity is called {text!r}. Search for it to get its id.")

    def fitting(self, name: str) -> list[Entity]:
        """The entities that a plain or dotted name fits best. Code wins, and Python above all."""
        path, qualified_name = ids.split(name)
        files: list[Entity] = []
        wanted = dotted_parts(name)
        if not qualified_name and (language := language_of(name)):
            files = [each for each in self.named(ids.name_of(name)) if f"/{each.id}".endswith(f"/{name}")]
            if (language is PYTHON and " " not in name) or "/" in name:
                return files
            wanted = name.split(".")  # `Response.json` may be no file
        namesakes = self._namesakes(wanted[-1]) if wanted else []
        fits = [((_standing(each), fit), each) for each in namesakes if (fit := _fit(name, wanted, each))]
        standing, fit = best = max((fit for fit, _ in fits), default=(0, 0))
        matches = [entity for each, entity in fits if each == best]
        if files and standing < _PYTHON:
            return files
        if (len(matches) != 1 or fit == 1 or standing < _PYTHON) and wanted[1:] and "/" not in name:
            matches = self.exported_as(name) or matches
        if matches or "." not in (qualified_name or name):
            return matches
        return self._select(
            "id = ? OR name = ? ORDER BY id", ids.join(path, ids.undotted(qualified_name)), name
        )

    def entities(
        self, type: EntityType | None = None, limit: int | None = None, offset: int = 0
    ) -> list[Entity]:
        clause = "type = coalesce(?, type) ORDER BY id LIMIT coalesce(?, -1) OFFSET ?"
        return self._select(clause, type, limit, offset)

    def count(self, type: EntityType | None = None) -> int:
        if type is None:
            return int(self._rows("SELECT count(*) FROM entities")[0][0])
        return int(self._rows("SELECT count(*) FROM entities WHERE type = ?", type)[0][0])

    def relations(
        self, id: str, direction: Direction = "both", type: RelationType | None = None
    ) -> list[Relation]:
        """Outgoing relations first, then incoming; each by type, and then in the order of the source."""
        rows: list[Any] = []
        with self.reading():
            for side in ("out", "in") if direction == "both" else (direction,):
                rows += self._rows(
                    f"SELECT {RELATION_COLUMNS}, relations.cell, more_sites FROM {RELATIONS}"
                    f" WHERE {RELATION_ENDS[side]}.id = ? AND relations.type = coalesce(?, relations.type)"
                    " ORDER BY 3, 1, 6, 5, 2",
                    id,
                    type,
                )
        return [relation_of(*row) for row in dict.fromkeys(rows)]

    def all_relations(self) -> list[RelationRow]:
        return self._rows(f"SELECT {RELATION_COLUMNS} FROM {RELATIONS}")

    def fingerprint(self, id: str) -> Fingerprint | None:
        rows = self._rows("SELECT digest, shape FROM entities WHERE id = ? AND digest IS NOT NULL", id)
        return Fingerprint(*rows[0]) if rows else None

    def problems(self) -> dict[str, str]:
        """Why each skipped file was skipped, and where each partial one is broken."""
        found = dict(self._rows("SELECT path, problem FROM files WHERE problem IS NOT NULL"))
        for configuration in self._configurations().values():
            found |= configuration.problems
        return dict(sorted(found.items()))

    def exported_as(self, name: str) -> list[Entity]:
        """The entities that a public name leads to, as `scanpy.pp.pca` does through two imports."""
        found = []
        with self.reading() as connection:
            configurations = self._configurations()
            for language in (each for each in LANGUAGES if each.name in configurations):
                paths = link_state.paths(connection, language.name)
                project = Changes(configurations[language.name].settings, paths, {}, {})
                found += language.find(name, project, link_state.stored(connection, language.name))
            return list(filter(None, map(self.get, found)))

    def _configurations(self) -> dict[str, Configuration]:
        with self.reading() as connection:
            stored = json.loads(stored_configuration(connection) or "{}")
        return {name: Configuration(*each) for name, each in stored.items()}

    def stats(self) -> dict[str, int]:
        """Counts of files, entities, relations, skipped and partial files, and unresolved calls."""
        names = ("files", "entities", "relations", "skipped", "partial", "unresolved_calls")
        [counts] = self._rows("""
            SELECT total(status != 'skipped'), (SELECT count(*) FROM entities),
                (SELECT count(*) FROM relations), total(status = 'skipped'), total(status = 'partial'),
                total(unresolved)
            FROM files
        """)
        return dict(zip(names, map(int, counts), strict=True))

    def _namesakes(self, name: str) -> list[Entity]:
        names = json.dumps([name, *(name + suffix for suffix in SUFFIXES)])
        return self._select("name IN (SELECT value FROM json_each(?)) ORDER BY id", names)

    def _named_like(self, name: str) -> list[Entity]:
        query = "SELECT DISTINCT name FROM entities WHERE length(name) BETWEEN ? AND ?"
        names = [row[0] for row in self._rows(query, len(name) - 3, len(name) + 3)]
        return [entity for close in difflib.get_close_matches(name, names) for entity in self.named(close)]

    def _select(self, clause: str, *values: object) -> list[Entity]:
        rows = self._rows(f"SELECT {ENTITY_COLUMNS} FROM entities WHERE {clause}", *values)
        return [Entity(*row) for row in rows]

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self.reading() as connection:
            return connection.execute(query, values).fetchall()


def relation_of(
    from_id: str,
    to_id: str,
    type: RelationType,
    confidence: Confidence,
    line: int | None,
    cell: int | None,
    more_sites: str | None,
) -> Relation:
    sites = [(cell, line), *(json.loads(more_sites) if more_sites else ())] if line else []
    return Relation.at(from_id, to_id, type, confidence, sites)


def _standing(entity: Entity) -> int:
    """Which namesake wins: Python, then other languages' definitions, then the rest."""
    if entity.type in NO_CODE:
        return 0
    if language_of(entity.path or "") in (PYTHON, None):  # or an outside module, or a script with no suffix
        return _PYTHON
    return int(entity.type != "file")


def _fit(text: str, wanted: list[str], entity: Entity) -> int:
    """How well a name fits an entity of the same last name. Zero is not at all."""
    path, dotted_name = ids.split(entity.id)
    if text == dotted_name:
        return 4
    parts = dotted_parts(entity.id)
    if parts[-len(wanted) :] == wanted:
        return 3 if dotted_name or len(parts) == len(wanted) else 2
    # `flask.Flask`, as a package exports it.
    package = text.removesuffix(f".{dotted_name}").replace(".", "/")
    return int(f"/{package}/" in f"/{path}" and text.endswith(f".{dotted_name}"))


def _list(entities: list[Entity]) -> str:
    listed = ", ".join(entity.id for entity in entities[:MAX_CANDIDATES])
    rest = len(entities) - MAX_CANDIDATES
    return f"{listed} and {rest} more" if rest > 0 else listed
