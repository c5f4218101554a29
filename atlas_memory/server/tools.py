"""The five tools: a call to `Atlas` each, and an answer of bounded size as blocks of text."""

from collections.abc import Mapping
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


def call(atlas: Atlas, tool: str, given: Mapping[str, Any]) -> list[str]:
    """JSON, and then remarks on it if there are any. In the format text, one block has both."""
    arguments = read_arguments(tool, given)
    format = arguments.pop("format", None) or atlas.settings.atlas_format
    check_choice("format", format, Format)
    if "limit" in arguments:
        arguments["limit"] = min(arguments["limit"], MAX_ROWS)
    entity = arguments.pop("entity_id", "")
    answers = (TextAnswers if format == "text" else JsonAnswers)(atlas, arguments.get("offset", 0))
    match tool:
        case "search_entities":
            return _search(atlas, answers, **arguments)
        case "get_relations":
            return answers.relations(atlas.relations(entity, **arguments), atlas._queries.subject(entity))
        case "list_observations":
            return answers.notes(atlas.observations(entity, **arguments))
        case "add_observation":
            return JsonAnswers(atlas, 0).note(atlas.observe(entity, **arguments))
        case _:
            answer = atlas.exec_code(**arguments)
            notices = answer.pop("notices", [])
            return [as_json(answer), *remarks(notices)]


def _search(
    atlas: Atlas, answers: Answers, query: str, mode: str, include_relations: bool, **rest: Any
) -> list[str]:
    check_choice("mode", mode, ToolMode)
    match mode:
        case "overview":
            overview = atlas.overview()
            return answers.whole(str(overview), {"about": overview.about, **overview.sections})
        case "impact":
            from atlas_memory.queries.questions import targets_in

            impact = atlas.impact(targets_in(query))
            return answers.whole(impact.text(max(rest["limit"], 15)), _cut(asdict(impact)))
        case "unused":
            return answers.entities(
                atlas.unused(path=rest["path"], limit=rest["limit"], offset=rest["offset"])
            )
        case "text" | "regex":
            del rest["entity_type"], rest["include_source"]
            return answers.matches(atlas.search(query, mode="text" if mode == "text" else "regex", **rest))
    found = atlas.search(query, mode=cast(RankedMode, mode), **rest)
    return answers.entities(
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
