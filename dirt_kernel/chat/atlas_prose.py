"""Atlas's rows as sentences, for a very small model.

A small model takes a row's hash for the entity, and mixes the facts of one row with those of the
next. Sentences it can repeat, and it is given no more of them than the question is likely to need.
"""

import re
from collections import defaultdict
from typing import Any

from dirt_kernel.chat.conversation.events import ToolCall

_ROLES = {
    "extends": "extends",
    "extended_by": "has the subclasses",
    "implements": "implements or overrides",
    "implemented_by": "is implemented or overridden by",
    "called_by": "is used and called by",
    "calls": "calls",
    "imports": "imports",
    "imported_by": "is imported by",
    "contains": "contains",
    "uses": "uses",
}
_MORE_ROWS = re.compile(r"\d+ more\. ")

Row = dict[str, Any]


def sentences(call: ToolCall, data: Any, remarks: str) -> list[str] | None:
    """None unless `data` holds entities, relations or notes from Atlas."""
    if not data:
        return None
    told = remarks.strip().splitlines()
    try:
        match call.tool:
            case "search_entities":
                return _matches(call.arguments.get("query"), data, told)
            case "get_relations":
                return _relations(data) + told
            case "list_observations":
                return [*map(_note, data), *told]
            case "add_observation":
                return [f"The note on {_name(data['entity_id'])} is saved.", *told]
    except (AttributeError, KeyError, TypeError):  # another server's tool of the same name
        pass
    return None


def _matches(query: str | None, rows: list[Row], remarks: list[str]) -> list[str]:
    if not query:
        return [*map(_definition, rows), *remarks]
    named = [row for row in rows if query in (row["name"], row["id"], _name(row["id"]))]
    if len(named) < len(rows):  # what follows is an even worse match
        remarks = [remark for remark in remarks if not _MORE_ROWS.match(remark)]
    if named:
        return [*(line for row in named for line in _in_full(row)), *remarks]
    others = [f"Less good matches: {_listed([row['id'] for row in rows[1:]])}."] if rows[1:] else []
    return [*_in_full(rows[0]), *others, *remarks]


def _definition(row: Row) -> str:
    owner = row["id"].partition("::")[2].rpartition(".")[0]
    place = [
        f" of {owner}" if owner else "",
        f" in the file {row['path']}" if "path" in row else "",
        f", cell {row['cell']}" if "cell" in row else "",
        f", line {row['line_start']}" if "line_start" in row else "",
        ". Its code is gone" if row.get("gone") else "",
    ]
    return f"{row['name']} is a {row['type']}{''.join(place)}."


def _in_full(row: Row) -> list[str]:
    about = [_definition(row), row.get("docstring"), row.get("source") or row.get("signature")]
    relations, more = dict(row.get("relations", {})), row.get("more_relations", {})
    if "contains" in relations:
        relations["contains"] = [_name(member).rpartition(".")[2] for member in relations["contains"]]
    lines = [" ".join(filter(None, about))]
    for role, verb in _ROLES.items():
        guessed = row.get("inferred", {}).get(role, [])
        if sure := [id for id in relations.get(role, ()) if id not in guessed]:
            lines.append(f"{row['name']} {verb} {_listed(sure, 0 if guessed else more.get(role, 0))}.")
        if guessed:
            lines.append(f"{row['name']} probably {verb} {_listed(guessed, more.get(role, 0))}.")
    return [*lines, *filter(None, [row.get("unplaced")])]


def _relations(rows: list[Row]) -> list[str]:
    targets: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for row in rows:
        if row["type"] == "depends_on":
            targets[row["to_id"], "contains"].append(row["from_id"])
            continue
        verb = _ROLES[row["type"]]
        likely = "probably " if row["confidence"] == "inferred" else ""
        targets[row["from_id"], likely + verb].append(row["to_id"])
    return [f"{_name(source)} {verb} {_listed(ids)}." for (source, verb), ids in targets.items()]


def _note(row: Row) -> str:
    age = ", from before its code changed," if row["stale"] else ""
    return f"A note on {_name(row['entity_id'])}{age} says: {row['content']}"


def _listed(ids: list[str], more: int = 0) -> str:
    *names, last = [*dict.fromkeys(map(_name, ids)), *([f"{more} more"] if more else [])]
    return f"{', '.join(names)} and {last}" if names else last


def _name(entity_id: str) -> str:
    """Without its file, which the model would give in its place."""
    return entity_id.partition("::")[2] or entity_id
