"""One search in any mode: by rank, by exact text, or by a range of lines."""

from collections.abc import Callable
from dataclasses import replace
from typing import cast

from atlas_memory.errors import EntityLookupError, SettingsError
from atlas_memory.memory.entity_names import normalized
from atlas_memory.memory.notes import live_notes
from atlas_memory.model import Entity, EntityType, Match, Page, SearchMode
from atlas_memory.model.arguments import (
    MAX_NAME_CHARACTERS,
    MAX_QUERY_CHARACTERS,
    check_choice,
    check_count,
    check_paging,
    checked_text,
    page,
)
from atlas_memory.model.kinds import RankedMode
from atlas_memory.model.places import under
from atlas_memory.queries import excerpts, lineage
from atlas_memory.queries.lookups import Queries
from atlas_memory.storage import places


class Finder:
    """`all_files` lists every file that is not ignored, indexed or not."""

    def __init__(self, queries: Queries, all_files: Callable[[], list[str]]) -> None:
        self._queries = queries
        self._all_files = all_files

    def search(
        self,
        query: str,
        entity_type: EntityType | None,
        mode: SearchMode,
        limit: int,
        offset: int,
        path: str | None = None,
        *,
        include_source: bool = False,
    ) -> Page[Entity] | Page[Match]:
        """Each row comes with its notes."""
        if not isinstance(query, str):
            raise SettingsError(f"query must be text, not {query!r:.80}.")
        check_choice("entity_type", entity_type, EntityType, optional=True)
        check_choice("mode", mode, SearchMode)
        check_count("limit", limit)
        check_paging(limit, offset)
        if mode in ("text", "regex"):
            return self._noted(self._exact(query, mode == "regex", range(offset, offset + limit), path))
        if in_range := self._in_range(query):
            return self._noted(
                page([in_range if include_source else replace(in_range, source=None)], limit, offset)
            )
        if entity_type == "data":
            files = lineage.search(self._queries.index, query)
            files = self._under(path, files) if path and files else files
            return self._noted(page([*map(lineage.entity, files)], limit, offset))
        found = self._ranked(query, entity_type, mode, limit, offset, path)
        return self._noted(self._with_sources(found) if include_source else found)

    def _exact(self, query: str, is_pattern: bool, rows: range, path: str | None) -> Page[Match]:
        from atlas_memory.queries.text_search import search_text

        query, paths = checked_text("query", query, MAX_QUERY_CHARACTERS), self._all_files()
        paths = self._under(path, paths) if path else paths
        return search_text(
            self._queries.index, self._queries.settings, paths, query, rows, is_pattern=is_pattern
        )

    def _ranked(
        self, query: str, type: EntityType | None, mode: RankedMode, limit: int, offset: int, path: str | None
    ) -> Page[Entity]:
        queries = self._queries
        with queries.index.reading() as connection:
            paths = set(self._under(path, places.paths(connection))) if path else None
        found = queries.searcher.search(
            query, entity_type=type, mode=mode, limit=limit, offset=offset, paths=paths
        )
        gone = {placed.place.entity_id for placed in queries.memory.view().orphans}
        found[:] = [replace(entity, gone=True) if entity.id in gone else entity for entity in found]
        return found

    def _under(self, path: str, paths: list[str]) -> list[str]:
        filter = normalized(
            checked_text("path", path, MAX_NAME_CHARACTERS).strip(), self._queries.memory.root
        )
        if found := under(filter, paths):
            return found
        raise EntityLookupError(f"No file that can be searched fits the path {path!r:.80}.")

    def _in_range(self, query: str) -> Entity | None:
        """None unless the query is a range of lines in one of the project's files."""
        wanted = excerpts.read_range(query) if len(query) <= MAX_NAME_CHARACTERS else None
        if wanted is None:
            return None
        queries, name = self._queries, normalized(wanted.path, self._queries.memory.root).removeprefix("./")
        files = (
            [name] if (indexed := queries.index.get(name)) and indexed.type == "file" else self._all_files()
        )
        fitting = [name] if name in files else [path for path in files if path.endswith(f"/{name}")]
        if len(fitting) > 1:
            raise EntityLookupError(f"{name!r} fits several files. Give one: {', '.join(fitting[:8])}")
        if not fitting:
            return None
        [path] = fitting
        cells = queries.lines(path)
        if wanted.cell not in cells:
            hint = f"Give a cell from 1 to {len(cells)}, as in `{path} cell 1:1-20`."
            raise EntityLookupError(
                hint if cells and None not in cells else f"{path} has no such text to show."
            )
        return excerpts.in_range(wanted._replace(path=path), queries.in_file(path), cells[wanted.cell])

    def _with_sources(self, found: Page[Entity]) -> Page[Entity]:
        found[:] = map(self._queries.with_source, found)
        paths = {each.path for each in found if each.path and not (each.source or each.gone)}
        for path in filter(self._queries.has_changed, sorted(paths)):
            found.notices.append(f"{path} has changed since it was indexed, so its source is left out.")
        return found

    def _noted(self, found: Page[Entity] | Page[Match]) -> Page[Entity] | Page[Match]:
        memory = self._queries.memory
        noted = memory.view().by_entity
        rows = [replace(row, notes=live_notes(memory, row.id)) if row.id in noted else row for row in found]
        return cast(Page[Entity], Page(rows, found.more, found.notices))
