"""The five tools: a call to `Atlas` each, and an answer of bounded size as blocks of text."""

import json
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from atlas_memory.atlas import Atlas
from atlas_memory.model import Entity, Observation, Page, Row
from atlas_memory.queries.rows import (
    Record,
    entity_record,
    neighbours_record,
    note_record,
    relation_record,
    shorten,
)
from atlas_memory.server.definitions import read_arguments

MAX_ANSWER_CHARACTERS = 65_536  # all blocks together
MAX_REMARK_CHARACTERS = 2_000  # what follows the JSON
MAX_JSON_CHARACTERS = MAX_ANSWER_CHARACTERS - MAX_REMARK_CHARACTERS
MAX_SOURCE_CHARACTERS = 20_000
MAX_ROWS = 1_000  # more than fit in an answer


def call(atlas: Atlas, tool: str, given: Mapping[str, Any]) -> list[str]:
    """The JSON, and then remarks on it if there are any."""
    arguments = read_arguments(tool, given)
    if "limit" in arguments:
        arguments["limit"] = min(arguments["limit"], MAX_ROWS)
    entity, offset = arguments.pop("entity_id", ""), arguments.get("offset", 0)
    match tool:
        case "search_entities":
            record = partial(_related_entity, atlas) if arguments.pop("include_relations") else _entity
            return _rows(atlas.search(**arguments), record, offset)
        case "get_relations":
            return _rows(atlas.relations(entity, **arguments), relation_record, offset)
        case "list_observations":
            return _rows(atlas.observations(entity, **arguments), _note, offset)
        case "add_observation":
            return [_json(_note(atlas.observe(entity, **arguments)))]
        case _:
            answer = atlas.exec_code(**arguments)
            notices = answer.pop("notices", [])
            return [_json(answer), *_remarks(notices)]


def _rows(page: Page[Row], record: Callable[[Row], Record], offset: int) -> list[str]:
    rows, room = [], MAX_JSON_CHARACTERS - 1
    for row in page:
        text = _json(record(row))
        room -= len(text) + 1
        if room < 0:
            break
        rows.append(text)
    remarks = page.notices
    if more := page.more + len(page) - len(rows):
        change = f"offset={offset + len(rows)}" if rows else "a higher limit"
        remarks = [f"{more} more. To get them, call again with {change}.", *remarks]
    return [f"[{','.join(rows)}]", *_remarks(remarks)]


def _remarks(remarks: list[str]) -> list[str]:
    return [shorten("\n".join(remarks), MAX_REMARK_CHARACTERS)] if remarks else []


def _entity(entity: Entity) -> Record:
    record = entity_record(entity)
    if entity.source and (kept := _head(entity.source, MAX_SOURCE_CHARACTERS)) != entity.source:
        kept = kept.rpartition("\n")[0] or kept
        line = (entity.line_start or 1) + kept.count("\n") + 1
        record["source"] = (
            f"{kept}\n[Cut. Read {entity.path} from line {line}, or search for one part of it.]"
        )
    return record


def _related_entity(atlas: Atlas, entity: Entity) -> Record:
    relations, unplaced = atlas._relations_of(entity)
    return (
        _entity(entity) | neighbours_record(entity, relations) | ({"unplaced": unplaced} if unplaced else {})
    )


def _note(note: Observation) -> Record:
    record = note_record(note)
    # Only an imported note can be this long.
    if (kept := _head(note.content, MAX_JSON_CHARACTERS * 3 // 4)) != note.content:
        record["content"] = f"{kept}\n[Cut. `atlas notes` shows all of it.]"
    return record


def _head(text: str, longest: int) -> str:
    """The start of a text, such that it takes at most this many characters as JSON."""
    text = text[:longest]
    while (length := len(_json(text))) > longest:
        text = text[: len(text) * longest // length - 1]
    return text


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
