"""`mem`, the object through which a script in `exec_code` sees the database."""

import inspect
from collections.abc import Callable
from dataclasses import asdict
from itertools import count
from typing import Any

from atlas_memory.errors import EntityLookupError, SettingsError
from atlas_memory.memory.notes import add_note, read_notes
from atlas_memory.model import Entity, Match, Page
from atlas_memory.model.arguments import MAX_COUNT
from atlas_memory.model.ids import name_of
from atlas_memory.queries import questions
from atlas_memory.queries.finding import Finder
from atlas_memory.queries.lookups import Queries
from atlas_memory.queries.rows import Record, entity_record, match_record, note_record, relation_record
from atlas_memory.sandbox.runner import Table, WithTable
from atlas_memory.sandbox.tables import entities_table, relations_table

FUNCTIONS = (
    "query",
    "get",
    "relations",
    "observations",
    "observe",
    "semantic",
    "overview",
    "impact",
    "unused",
)
QUERY_OPTIONS = ("type", "limit", "offset", "mode", "path")
DEFAULT_ENTITIES, DEFAULT_NOTES, DEFAULT_NEIGHBOURS = 20, 10, 10
# A table is sent once the calls so far have cost about as much as the table will.
CALLS_BEFORE_A_TABLE, CALLS_PER_ENTITY = 20, 0.02


class Mem:
    """For one script. An argument that JavaScript left undefined arrives as None.

    A script may walk the whole graph, which says nothing of what matters, so reading raises no weight.
    """

    def __init__(self, queries: Queries, finder: Finder) -> None:
        self.notices: list[str] = []
        self._queries = queries
        self._finder = finder
        # A script may ask about each of many thousands of entities, so what it needs for that is kept.
        self._observed = queries.added()
        self._listed: set[str] = set()

    def functions(self) -> dict[str, Callable[..., Any]]:
        functions = {name: _lenient(getattr(self, name)) for name in FUNCTIONS}
        index = self._queries.index
        due = CALLS_BEFORE_A_TABLE + int(CALLS_PER_ENTITY * index.count())
        return functions | {
            "get": _with_table(functions["get"], due, lambda: entities_table(index)),
            "relations": _with_table(
                functions["relations"], due, lambda: relations_table(index, self._observed)
            ),
        }

    def query(self, keyword: Any = None, options: Any = None) -> list[Record]:
        options = options or {}
        if not isinstance(options, dict) or not options.keys() <= set(QUERY_OPTIONS):
            raise SettingsError(f"The options of mem.query are an object: {{{', '.join(QUERY_OPTIONS)}}}.")
        limit = _given(options.get("limit", DEFAULT_ENTITIES), MAX_COUNT)  # Infinity arrives as None
        offset = options.get("offset") or 0
        found = self._finder.search(
            keyword or "",
            options.get("type"),
            options.get("mode") or "keyword",
            limit,
            offset,
            options.get("path"),
        )
        if found.more and "limit" not in options:  # a count over them would be wrong in silence
            found.notices.append(f"mem.query stopped at {limit} entities. For all, pass {{limit: Infinity}}.")
        return self._records(found)

    def semantic(self, query: Any, top_k: Any = None) -> list[Record]:
        return self._records(
            self._finder.search(query, None, "semantic", _given(top_k, DEFAULT_NEIGHBOURS), 0)
        )

    def get(self, entity_id: Any) -> Record | None:
        try:
            return entity_record(self._queries.find(entity_id))
        except EntityLookupError:
            return None

    def relations(self, entity_id: Any, direction: Any = None) -> list[Record]:
        if not (isinstance(entity_id, str) and entity_id in self._listed):
            entity_id = self._queries.find(entity_id).id
        relations = self._queries.relations(entity_id, _given(direction, "both"), observed=self._observed)
        return [
            relation_record(each) | {"from_name": name_of(each.from_id), "to_name": name_of(each.to_id)}
            for each in relations
        ]

    def observations(self, entity_id: Any, limit: Any = None, offset: Any = None) -> list[Record]:
        entity = self._queries.find(entity_id)
        notes = read_notes(self._queries.memory, entity, _given(limit, DEFAULT_NOTES), offset or 0)
        return [note_record(note) for note in notes]

    def observe(self, entity_id: Any, content: Any) -> Record:
        return note_record(add_note(self._queries.memory, self._queries.find(entity_id), content, "agent"))

    def overview(self) -> str:
        return str(questions.overview_of(self._queries))

    def impact(self, targets: Any = None) -> Record:
        listed = targets if isinstance(targets, list) else [] if targets is None else [targets]
        return asdict(questions.impact_of(self._queries, listed))

    def unused(self, path: Any = None) -> list[Record]:
        return self._records(Page(questions.unused_in(self._queries, path)))

    def _records(self, found: Page[Entity] | Page[Match]) -> list[Record]:
        self.notices += found.notices
        self._listed.update(row.id for row in found if isinstance(row, Entity))
        return [entity_record(row) if isinstance(row, Entity) else match_record(row) for row in found]


def _given(value: Any, default: object) -> Any:
    return default if value is None else value


def _with_table(function: Callable[..., Any], due: int, table: Callable[[], Table]) -> Callable[..., Any]:
    """The function, which adds the table to its answer number `due`."""
    answers = count(1)

    def answer(*arguments: Any) -> Any:
        value = function(*arguments)
        return WithTable(value, table()) if next(answers) == due else value

    return answer


def _lenient(method: Callable[..., Any]) -> Callable[..., Any]:
    """As in JavaScript, missing arguments are undefined and extra ones, such as `map` passes, are dropped."""
    count = len(inspect.signature(method).parameters)
    return lambda *arguments: method(*(*arguments, *[None] * count)[:count])
