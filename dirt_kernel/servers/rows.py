"""Finding the rows of a table in a tool's JSON result, which often wraps them beside a count or a note."""

from typing import Any

from dirt_kernel.errors import DirtError
from dirt_kernel.servers.content import is_records, parse_json

_USUAL_KEYS = {"data", "entries", "hits", "items", "records", "result", "results", "rows", "values"}


def rows_within(data: Any) -> Any:
    """The list of rows, or else the data with its wrappers taken off."""
    while isinstance(data, dict) and (inner := _unwrapped(data)) is not None:
        data = inner
    return data


def _unwrapped(data: dict[str, Any]) -> Any:
    members = {
        # Python servers wrap a tool's text, which may be JSON, as {"result": text}.
        key: parse_json(value) if isinstance(value, str) and data.keys() == {"result"} else value
        for key, value in data.items()
    }
    lists = {key: value for key, value in members.items() if isinstance(value, list)}
    tables = [key for key, value in lists.items() if is_records(value)]
    usual = [key for key, value in members.items() if key.lower() in _USUAL_KEYS and _holds_rows(value)]
    if len(usual) == 1 and (usual[0] in lists or not tables):
        return _with_columns(members[usual[0]], data.get("columns"))
    if len(tables) > 1:
        raise DirtError(
            f"This result holds several lists ({', '.join(tables)}). "
            f"Choose one: pandas.json_normalize(result.data[{tables[0]!r}])"
        )
    if tables:
        return lists[tables[0]]
    if len(members) == 1 and _holds_rows(only := next(iter(members.values()))):
        return only
    return [] if lists and not any(lists.values()) else None


def _holds_rows(value: Any) -> bool:
    return isinstance(value, list) or (isinstance(value, dict) and any(map(_holds_rows, value.values())))


def _with_columns(rows: Any, columns: Any) -> Any:
    """Rows that are lists, as records, if a list of names beside them fits them all."""
    is_named = isinstance(columns, list) and all(isinstance(name, str) for name in columns)
    if is_named and all(
        isinstance(row, list) and len(row) == len(set(columns)) == len(columns) for row in rows
    ):
        return [dict(zip(columns, row, strict=True)) for row in rows]
    return rows
