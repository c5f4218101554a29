"""The five tools: a call to `Atlas` each, and an answer of bounded size as blocks of text."""

import re
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any, cast

from atlas_memory.atlas import Atlas
from atlas_memory.model.arguments import check_choice
from atlas_memory.model.kinds import Format, RankedMode
from atlas_memory.server.answers import (
    MAX_JSON_CHARACTERS,
    Answers,
    JsonAnswers,
    TextAnswers,
    as_json,
    remarks,
)
from atlas_memory.server.definitions import ToolMode, read_arguments

MAX_ROWS = 1_000  # more than fit in an answer

Writer = Callable[[Answers], list[str]]  # of what was found, in either format


def call(atlas: Atlas, tool: str, given: Mapping[str, Any]) -> list[str]:
    """JSON, and then remarks on it if there are any. In the format text, one block has both."""
    return answer(atlas, tool, given)[0]


def answer(atlas: Atlas, tool: str, given: Mapping[str, Any]) -> tuple[list[str], str]:
    """The blocks. The format `both`, for a client that shows JSON and tells its model text, adds the text."""
    arguments = read_arguments(tool, given)
    format = arguments.pop("format", None) or atlas.settings.atlas_format
    if format != "both":
        check_choice("format", format, Format)
    if "limit" in arguments:
        arguments["limit"] = min(arguments["limit"], MAX_ROWS)
    in_json, in_text = (kind(atlas, arguments.get("offset", 0)) for kind in (JsonAnswers, TextAnswers))
    write = _run(atlas, tool, **arguments)
    return write(in_text if format == "text" else in_json), "\n".join(
        write(in_text) if format == "both" else ()
    )


def _run(atlas: Atlas, tool: str, entity_id: str = "", **arguments: Any) -> Writer:
    match tool:
        case "search_entities":
            return _search(atlas, **arguments)
        case "get_relations":
            relations, subject = atlas.relations(entity_id, **arguments), atlas._queries.subject(entity_id)
            return lambda answers: answers.relations(relations, subject)
        case "list_observations":
            notes = atlas.observations(entity_id, **arguments)
            return lambda answers: answers.notes(notes)
        case "add_observation":
            note = atlas.observe(entity_id, **arguments)
            return lambda _: JsonAnswers(atlas, 0).note(note)
        case _:
            result = atlas.exec_code(**arguments)
            notices = result.pop("notices", [])
            return lambda _: [as_json(result), *remarks(notices)]


def _search(atlas: Atlas, query: str, mode: str, include_relations: bool, **rest: Any) -> Writer:
    check_choice("mode", mode, ToolMode)
    part = {name: rest[name] for name in ("path", "limit", "offset")}
    match mode:
        case "overview":
            overview = atlas.overview()
            return lambda answers: answers.whole(overview, {"about": overview.about, **overview.sections})
        case "impact":
            impact = atlas.impact(re.findall(r"[^,\s]+", query))
            return lambda answers: answers.whole(impact.text(at_least=rest["limit"]), _cut(asdict(impact)))
        case "unused":
            unused = atlas.unused(**part)
            return lambda answers: answers.entities(unused)
        case "text" | "regex":
            lines = atlas.search(query, mode=mode, **part)
            return lambda answers: answers.matches(lines)
    found = atlas.search(query, mode=cast(RankedMode, mode), **rest)
    return lambda answers: answers.entities(
        found, query, with_source=rest["include_source"], with_relations=include_relations
    )


def _cut(lists: dict[str, Any]) -> dict[str, Any]:
    """The longest lists are halved until all fit in an answer. `more` counts what each lost."""
    more: dict[str, int] = {}
    while len(as_json(lists)) > MAX_JSON_CHARACTERS // 4:
        name = max(lists, key=lambda name: len(as_json(lists[name])))
        kept = len(lists[name]) // 2
        more[name] = more.get(name, 0) + len(lists[name]) - kept
        lists[name] = lists[name][:kept]
    return lists | ({"more": more} if more else {})
