"""One search, from its text to a page of entities: gather candidates, rank them, cut the page."""

import sqlite3
from collections.abc import Mapping
from typing import Protocol

from atlas_memory.config import Settings
from atlas_memory.errors import EmbeddingError
from atlas_memory.model import Entity, EntityType, Page, Progress, SearchMode
from atlas_memory.search import ranking
from atlas_memory.search.notes import NoteIndex, gone_candidate, gone_entity
from atlas_memory.search.providers import choose_provider
from atlas_memory.search.query import Query, parse
from atlas_memory.search.semantic import Neighbours, SemanticIndex
from atlas_memory.storage import keywords
from atlas_memory.storage.index import Index

MAX_QUERY_CHARACTERS = 1000
# How many candidates from each source are ranked. The other matches follow them in their own order.
KEYWORD_POOL = 100
SUPPORTING_POOL = 30  # apart, so that tests cannot crowd out the code that they test
NAMESAKE_POOL = 100
NOTE_POOL = 50
MEANING_POOL = 100
MAX_NEIGHBOURS = 1000


class Memory(Protocol):
    """What is remembered, by entity id. Each method gives the same object until its answer changes."""

    def weights(self) -> Mapping[str, float]: ...
    def notes_by_entity(self) -> Mapping[str, str]: ...


class Searcher:
    """Keyword, semantic and hybrid search over one index. Any thread may use it."""

    def __init__(self, index: Index, settings: Settings, memory: Memory) -> None:
        self._index = index
        self._memory = memory
        self._notes = NoteIndex()
        self._provider_name = settings.embedding_provider
        provider = choose_provider(settings)
        self._semantic = provider and SemanticIndex(index, settings, provider)

    def search(
        self,
        query: str,
        *,
        entity_type: EntityType | None = None,
        mode: SearchMode = "keyword",
        limit: int = 10,
        offset: int = 0,
    ) -> Page[Entity]:
        """The best entities first. An empty query lists all. Without vectors, the answer is by keyword."""
        text = query.strip()
        if not text:
            with self._index.reading():
                rows = self._index.entities(entity_type, limit, offset)
                return Page(rows, max(0, self._index.count(entity_type) - offset - len(rows)))

        notices = []
        if len(text) > MAX_QUERY_CHARACTERS:
            notices.append(f"Only the first {MAX_QUERY_CHARACTERS} characters of the query were used.")
        text = text[:MAX_QUERY_CHARACTERS].encode(errors="replace").decode()
        neighbours = None
        if mode != "keyword" and not self._semantic:
            notices.append("These results are by keyword only, since EMBEDDING_PROVIDER is none.")
        elif mode != "keyword" and self._semantic:
            count = min(max(MEANING_POOL, offset + limit + 1), MAX_NEIGHBOURS)
            try:
                neighbours = self._semantic.nearest(text, entity_type, count)
            except EmbeddingError as error:
                notices.append(f"These results are by keyword only. {error}")

        with self._index.reading() as connection:
            found = self._rank(connection, text, entity_type, neighbours, hybrid=mode == "hybrid")
            page = found[offset : offset + limit]
            entities = self._index.by_keys(each for each in page if isinstance(each, int))
        rows = [entities[each] if isinstance(each, int) else gone_entity(each) for each in page]
        return Page(rows, max(0, len(found) - offset - limit), notices)

    def embed(self, on_progress: Progress | None = None) -> None:
        """Block until every entity has its vector, or raise EmbeddingError. With no provider, do nothing."""
        if self._semantic:
            self._semantic.update(on_progress)

    def status(self) -> dict[str, str]:
        details = self._semantic.status() if self._semantic else {"code_sent_to": "nowhere"}
        return {"embedding_provider": self._provider_name, **details}

    def close(self) -> None:
        if self._semantic:
            self._semantic.close()

    def _rank(
        self,
        connection: sqlite3.Connection,
        text: str,
        type: EntityType | None,
        neighbours: Neighbours | None,
        *,
        hybrid: bool,
    ) -> list[int | str]:
        """Every match in order: its key, or its id if only its notes are left."""
        query = parse(connection, text)
        pool, rest = _split(_namesakes(connection, query, type), NAMESAKE_POOL)
        notes: dict[str, str] = {}
        if neighbours is None or hybrid:
            for supporting, size in ((False, KEYWORD_POOL), (True, SUPPORTING_POOL)):
                matches = keywords.matching(connection, query.lookups, type, supporting=supporting)
                pool += matches[:size]
                rest += matches[size:]
            notes = self._notes.matching(query, self._memory.notes_by_entity(), NOTE_POOL)
        if neighbours is not None:
            near = neighbours.keys(connection)
            pool += near[:MEANING_POOL]
            rest += near[MEANING_POOL:]

        noted = keywords.keys_of(connection, notes)
        gone = [gone_candidate(id) for id in notes if id not in noted]
        candidates = keywords.candidates(connection, [*pool, *noted.values()]) + gone
        candidates = [each for each in candidates if type in (None, each.type)]
        use = self._memory.weights()
        if neighbours is None:
            ranked = ranking.by_keyword(query, candidates, notes, use)
        else:
            similarities = neighbours.similarities(connection, [each.digest for each in candidates])
            ranked = ranking.by_meaning(query, candidates, notes, use, similarities, hybrid=hybrid)
        return list(dict.fromkeys([*(each.key or each.id for each in ranked), *rest]))


def _namesakes(connection: sqlite3.Connection, query: Query, type: EntityType | None) -> list[int]:
    """Keys of what has the name that the query spells out, those with the right owner first."""
    if not query.name:
        return []
    ids = keywords.namesakes(connection, query.whole_name, type)
    return sorted(
        ids, key=lambda key: (-ranking.qualifier_fit(query.name, ids[key]), ids[key].count("."), ids[key])
    )


def _split(keys: list[int], size: int) -> tuple[list[int], list[int]]:
    return keys[:size], keys[size:]
