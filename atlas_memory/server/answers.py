"""A page of rows as a tool's answer, in JSON or in text, and no longer than a client can take."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import accumulate, takewhile
from typing import Any

from atlas_memory.atlas import Atlas
from atlas_memory.languages import is_notebook
from atlas_memory.memory.notes import live_notes
from atlas_memory.model import Entity, Match, Observation, Page, Relation, ids
from atlas_memory.queries import excerpts, rows, text
from atlas_memory.queries.rows import Record, shorten

MAX_ANSWER_CHARACTERS = 65_536  # all blocks together
MAX_REMARK_CHARACTERS = 2_000  # what follows the rows
MAX_JSON_CHARACTERS = MAX_ANSWER_CHARACTERS - MAX_REMARK_CHARACTERS
SOURCE_IN_TEXT = 3_000  # characters, after which the further rows of a text answer come without source


class Answers(ABC):
    """For one call. Each method gives the blocks of the answer."""

    def __init__(self, atlas: Atlas, offset: int) -> None:
        self._atlas = atlas
        self._queries = atlas._queries
        self._offset = offset

    @abstractmethod
    def entities(
        self, page: Page[Entity], query: str = "", *, with_source: bool = False, with_relations: bool = False
    ) -> list[str]: ...

    @abstractmethod
    def matches(self, page: Page[Match]) -> list[str]: ...

    @abstractmethod
    def relations(self, page: Page[Relation], subject: Entity) -> list[str]: ...

    @abstractmethod
    def notes(self, page: Page[Observation]) -> list[str]: ...

    @abstractmethod
    def whole(self, as_text: str, record: Record) -> list[str]: ...

    def _excerpt(self, entity: Entity, query: str, *, fold: bool) -> Entity:
        """The entity, with an outline or a window in place of a long source."""
        is_range = excerpts.read_range(query) is not None
        if is_notebook(entity.id) and not is_range:
            return replace(entity, source=excerpts.cell_outline(self._queries.lines(entity.id)))
        has_outline = entity.type in ("file", "class") and not is_range
        outline = has_outline and excerpts.outline(entity, self._queries.in_file(entity.path or ""))
        source = outline or (entity.source and excerpts.window(entity, is_range=is_range, fold=fold))
        return replace(entity, source=source)

    def _neighbours(self, entity: Entity) -> Record:
        relations, unplaced = self._atlas._relations_of(entity)
        return rows.neighbours_record(entity, relations) | ({"unplaced": unplaced} if unplaced else {})

    def _notes_on(self, subject: Entity) -> list[str]:
        notes = () if self._offset else live_notes(self._queries.memory, subject.id)
        return text.note_lines(notes, ids.qualified_name_of(subject.id) or subject.id)


class JsonAnswers(Answers):
    def entities(
        self, page: Page[Entity], query: str = "", *, with_source: bool = False, with_relations: bool = False
    ) -> list[str]:
        def record(entity: Entity) -> Record:
            found = rows.entity_record(self._excerpt(entity, query, fold=False) if with_source else entity)
            if "source" in found:
                found["source"] = _head(found["source"], MAX_JSON_CHARACTERS * 3 // 4)
            return found | (self._neighbours(entity) if with_relations else {})

        return self._rows(page, map(record, page))

    def matches(self, page: Page[Match]) -> list[str]:
        return self._rows(page, map(rows.match_record, page))

    def relations(self, page: Page[Relation], subject: Entity) -> list[str]:
        noted = Page(page, page.more, page.notices + self._notes_on(subject))
        return self._rows(noted, map(rows.relation_record, page))

    def notes(self, page: Page[Observation]) -> list[str]:
        return self._rows(page, (rows.note_record(_cut_note(note)) for note in page))

    def note(self, note: Observation) -> list[str]:
        return [as_json(rows.note_record(_cut_note(note)))]

    def whole(self, as_text: str, record: Record) -> list[str]:
        return [as_json(record)]

    def _rows(self, page: Page[Any], records: Iterable[Record]) -> list[str]:
        fitting = list(_fitting(map(as_json, records)))
        said = page.notices
        if more := page.more + len(page) - len(fitting):
            change = f"offset={self._offset + len(fitting)}" if fitting else "a higher limit"
            said = [f"{more} more. To get them, call again with {change}.", *said]
        return [f"[{','.join(fitting)}]", *remarks(said)]


class TextAnswers(Answers):
    def entities(
        self, page: Page[Entity], query: str = "", *, with_source: bool = False, with_relations: bool = False
    ) -> list[str]:
        """Where the query is the very name of the first rows, only those are given."""
        named = [] if self._offset else _named(page, query.strip().strip("`").removesuffix("()"))

        def blocks() -> Iterator[text.Block]:
            spent = 0
            for entity in named or page:
                is_shown = with_source and spent < SOURCE_IN_TEXT
                entity = self._excerpt(entity, query, fold=True) if is_shown else replace(entity, source=None)
                spent += len(entity.source or "")
                neighbours = self._neighbours(entity) if with_relations else None
                yield text.entity_block(entity, in_full=len(named or page) == 1, neighbours=neighbours)

        return self._rows(page, blocks())

    def matches(self, page: Page[Match]) -> list[str]:
        return self._rows(page, text.match_blocks(page))

    def relations(self, page: Page[Relation], subject: Entity) -> list[str]:
        queries = self._queries
        lines_of = cache(lambda path: {} if queries.has_changed(path) else queries.lines(path))

        def line_at(path: str, cell: int | None, line: int) -> str:
            return "".join(lines_of(path).get(cell, [])[line - 1 : line])

        head = subject.id + (
            f", line {subject.line_start}" if ids.is_definition(subject.id) and subject.line_start else ""
        )
        blocks = (text.relation_block(relation, subject.id, line_at) for relation in page)
        [answer] = self._rows(page, blocks, "No such relation is known.")
        return ["\n".join([head, *self._notes_on(subject), answer])]

    def notes(self, page: Page[Observation]) -> list[str]:
        return self._rows(page, (text.note_block(_cut_note(note)) for note in page), "No notes.")

    def whole(self, as_text: str, record: Record) -> list[str]:
        return [shorten(as_text, MAX_ANSWER_CHARACTERS)]

    def _rows(
        self, page: Page[Any], blocks: Iterable[text.Block], empty: str = "Nothing found."
    ) -> list[str]:
        listed = list(blocks)
        sizes = accumulate(len(text.grouped([block])) + 1 for block in listed)
        fitting = [
            block for block, size in zip(listed, sizes, strict=True) if size < MAX_JSON_CHARACTERS - 3_000
        ]
        more = page.more + len(page) - len(fitting)
        said = [f"{more} more: offset={self._offset + len(fitting)}"] if more else []
        return ["\n".join([text.grouped(fitting) or empty, *remarks(said + page.notices)])]


def remarks(said: list[str]) -> list[str]:
    return [shorten("\n".join(said), MAX_REMARK_CHARACTERS)] if said else []


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _named(page: Page[Entity], name: str) -> list[Entity]:
    """The first rows, as far as this is their id, their name, or a dotted name of theirs."""
    parts = ids.qualified_name_of(name).split(".") if ids.is_definition(name) else name.split(".")
    last = parts[-1] if all(map(str.isidentifier, parts)) else None
    namesakes = list(
        takewhile(lambda entity: entity.name in (last, ids.name_of(name)) or entity.id == name, page)
    )
    fitting = [
        each for each in namesakes if each.id == name or each.id.endswith((*ids.endings(name), f"/{name}"))
    ]
    return fitting or namesakes[:1]


def _fitting(records: Iterable[str]) -> Iterator[str]:
    room = MAX_JSON_CHARACTERS - 1
    for record in records:
        if (room := room - len(record) - 1) < 0:
            return
        yield record


def _cut_note(note: Observation) -> Observation:
    """Only an imported note can be too long for an answer."""
    kept = _head(note.content, MAX_JSON_CHARACTERS * 3 // 4)
    return (
        note
        if kept == note.content
        else replace(note, content=f"{kept}\n[Cut. `atlas notes` shows all of it.]")
    )


def _head(whole: str, longest: int) -> str:
    """The start of a text, such that it takes at most this many characters as JSON."""
    start = whole[:longest]
    while (length := len(as_json(start))) > longest:
        start = start[: len(start) * longest // length - 1]
    return start
