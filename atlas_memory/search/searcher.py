"""One search, from its text to a page of entities: embed the query, find its matches, cut the page."""

import difflib
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

from atlas_memory.config import Settings
from atlas_memory.errors import EmbeddingError
from atlas_memory.model import Entity, EntityType, Page, Progress
from atlas_memory.model.arguments import MAX_QUERY_CHARACTERS, page
from atlas_memory.model.kinds import RankedMode
from atlas_memory.search.clues import passages
from atlas_memory.search.providers import choose_provider
from atlas_memory.search.semantic import SemanticIndex
from atlas_memory.search.words import terms, whole_name
from atlas_memory.storage import places
from atlas_memory.storage.index import Index

if TYPE_CHECKING:
    from atlas_memory.search.matches import Matcher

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
        self._provider_name = settings.embedding_provider
        provider = choose_provider(settings)
        self._semantic = provider and SemanticIndex(index, settings, provider)

    def search(
        self,
        query: str,
        *,
        entity_type: EntityType | None = None,
        mode: RankedMode = "keyword",
        limit: int = 10,
        offset: int = 0,
        paths: Collection[str] | None = None,
    ) -> Page[Entity]:
        """The best entities first. An empty query lists all. Without vectors, the answer is by keyword."""
        text = query.strip()
        if not text and paths is not None:
            with self._index.reading() as connection:
                held = self._index.by_keys(places.keys_in(connection, paths)).values()
            wanted = (each for each in held if entity_type in (None, each.type))
            return page(sorted(wanted, key=lambda each: each.id), limit, offset)
        if not text:
            with self._index.reading():
                rows = self._index.entities(entity_type, limit, offset)
                return Page(rows, max(0, self._index.count(entity_type) - offset - len(rows)))

        notices = []
        if len(text) > MAX_QUERY_CHARACTERS:
            notices.append(f"Only the first {MAX_QUERY_CHARACTERS:,} characters of the query were used.")
        text = text[:MAX_QUERY_CHARACTERS].encode(errors="replace").decode()
        neighbours = None
        if mode != "keyword" and not self._semantic:
            notices.append("These results are by keyword only, since EMBEDDING_PROVIDER is none.")
        elif mode != "keyword" and self._semantic:
            count = min(max(self._matcher.MEANING_POOL, offset + limit + 1), MAX_NEIGHBOURS)
            try:
                neighbours = self._semantic.nearest(passages(text), entity_type, count)
            except EmbeddingError as error:
                notices.append(f"These results are by keyword only. {error}")

        with self._index.reading() as connection:
            notes, use = self._memory.notes_by_entity(), self._memory.weights()
            found = self._matcher.matches(
                connection, text, entity_type, paths, notes, use, neighbours, hybrid=mode == "hybrid"
            )
            shown = found[offset : offset + limit]
            entities = self._index.by_keys(each for each in shown if isinstance(each, int))
        rows = [entities[each] if isinstance(each, int) else each for each in shown]
        return Page(rows, max(0, len(found) - offset - limit), notices)

    def best_fits(self, question: str, count: int) -> list[tuple[Entity, float]]:
        """The best matches, each with about the share of the question that it accounts for."""
        mode: RankedMode = "hybrid" if self._semantic and self._semantic.is_ready else "keyword"
        found = [
            each for each in self.search(question, mode=mode, limit=count) if each.path and question.strip()
        ]
        with self._index.reading() as connection:
            return list(
                zip(found, self._matcher.fits(connection, question, [e.id for e in found]), strict=True)
            )

    def files_with(self, name: str) -> list[str]:
        """Files in which a definition has all the words of a name, and so may spell it."""
        with self._index.reading() as connection:
            keys = self._matcher.postings(connection).having_all(terms(name).split())
            paths = dict.fromkeys(each.path for each in self._index.by_keys(keys).values())
        return list(filter(None, paths))

    def named_like(self, name: str, likeness: float) -> list[Entity]:
        """The entities whose name is nearest to a misspelt one."""
        wanted = whole_name(name)
        with self._index.reading() as connection:
            code = self._matcher.postings(connection)
            close = difflib.get_close_matches(wanted, code.terms_starting(wanted[:2]), 1, likeness)
            return sorted(self._index.by_keys(code.having_all(close)).values(), key=lambda each: each.id)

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

    @cached_property
    def _matcher(self) -> "Matcher":
        from atlas_memory.search.matches import Matcher  # NumPy, which a listing or a status does not need

        return Matcher()
