"""Atlas's rows as sentences, for a very small model.

A small model takes a relation's hash for the caller, and loses the answer among repeated keys. Sentences
it can repeat, and they take fewer tokens.
"""

from collections import defaultdict
from typing import Any

ROWS_IN_FULL = 2  # of a search; later rows lose their signature and docstring

_VERBS = {"depends_on": "is part of", "implements": "implements or overrides"}

Row = dict[str, Any]


def sentences(tool: str, rows: Any) -> list[str] | None:
    """None unless these are rows of Atlas's `search_entities` or `get_relations`."""
    if not rows or not isinstance(rows, list):
        return None
    try:
        if tool == "get_relations":
            return _relations(rows)
        if tool == "search_entities":
            return [_entity(row, rank < ROWS_IN_FULL) for rank, row in enumerate(rows)]
    except (AttributeError, KeyError, TypeError):  # another server's tool of the same name
        pass
    return None


def _entity(row: Row, in_full: bool) -> str:
    owner = row["id"].partition("::")[2].rpartition(".")[0]
    place = [
        f" in {owner}" if owner else "",
        f", in the file {row['path']}" if "path" in row else "",
        f", cell {row['cell']}" if "cell" in row else "",
        f", line {row['line_start']}" if "line_start" in row else "",
        ". Its code is gone" if row.get("gone") else "",
    ]
    about = (
        [row.get("docstring"), row.get("source") or row.get("signature")] if in_full else [row.get("source")]
    )
    return " ".join(filter(None, [f"The {row['type']} {row['name']} is defined{''.join(place)}.", *about]))


def _relations(rows: list[Row]) -> list[str]:
    targets: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for row in rows:
        verb = _VERBS.get(row["type"]) or row["type"]
        likely = "probably " if row["confidence"] == "inferred" else ""
        targets[row["from_id"], likely + verb].append(row["to_id"])
    return [
        f"{_name(source)} {verb} {', '.join(_name(target, beside=source) for target in ids)}."
        for (source, verb), ids in targets.items()
    ]


def _name(entity_id: str, beside: str = "") -> str:
    path, _, name = entity_id.partition("::")
    if not name:
        return path
    return name if beside.startswith(f"{path}::") else f"{name} (in {path})"
