"""Run one script, and answer its `mem.*` calls."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from atlas_memory.errors import AtlasError
from atlas_memory.sandbox import failures
from atlas_memory.sandbox.failures import MAX_INPUT_CHARACTERS, MAX_OUTPUT_CHARACTERS, ScriptError
from atlas_memory.sandbox.node import Node, read_script, start_node

Mem = Mapping[str, Callable[..., object]]
Table = Mapping[str, Sequence[object]]  # columns, by name
_SLICE_ITEMS = 10_000
_MAX_ERROR_CHARACTERS = 2000
_FENCE = re.compile(r"\s*+```\w*+(?P<code>.*)```\s*", re.DOTALL)  # as small models send it


class WithTable(NamedTuple):
    """A call's value, and a table from which tables.js answers later calls of the same function."""

    value: object
    table: Table


def run_code(code: str, mem: Mem) -> dict[str, Any]:
    """Run the body of an async function. The functions in `mem` are called on this thread.

    Gives `{success: true, result, logs}` or `{success: false, error, hint}`, the latter with `logs` too
    when there are some. A script that neither returns nor logs anything gets a `hint` as well.
    """
    logs: list[str] = []
    try:
        if len(code) > MAX_INPUT_CHARACTERS:
            raise ScriptError(f"The script is over {MAX_INPUT_CHARACTERS:,} characters.", "Send less.")
        if fenced := _FENCE.fullmatch(code):
            code = fenced["code"]
        with start_node() as node:
            sources = {name: read_script(name) for name in ("prelude", "tables")}
            settings = {"calls": list(mem), "maxMessage": MAX_INPUT_CHARACTERS}
            node.send({**sources, "settings": settings, "code": code})
            result = _serve(node, mem, logs)
    except ScriptError as failure:
        error = str(failure)[:_MAX_ERROR_CHARACTERS]
        return {"success": False, "error": error, "hint": failure.hint} | ({"logs": logs} if logs else {})
    answer = {"success": True, "result": result, "logs": logs}
    return answer | {"hint": failures.NO_RESULT_HINT} if result is None and not logs else answer


def _serve(node: Node, mem: Mem, logs: list[str]) -> object:
    room = MAX_OUTPUT_CHARACTERS
    table: Table = {}
    while True:
        match node.receive():
            case ["call", name, arguments]:
                reply, table = _call(mem, name, arguments)
                lengths = {column: len(items) for column, items in table.items()}
                node.send(reply | {"lengths": lengths} if table else reply)
            case ["slice", column, start]:
                node.send(table[column][start : start + _SLICE_ITEMS])
            case ["log", text] if (size := _size(text) + len(", ")) <= room:
                logs.append(text)
                room -= size
            case ["result", value] if _size(value) <= room:
                return value
            case ["error", text]:
                raise ScriptError(text)
            case _:  # a log or result for which there is no room, or word of one too long to send
                logs.clear()
                raise failures.too_much_output()


def _call(mem: Mem, name: str, arguments: list[object]) -> tuple[dict[str, object], Table]:
    try:
        value = mem[name](*arguments)
        return (
            ({"value": value.value}, value.table) if isinstance(value, WithTable) else ({"value": value}, {})
        )
    except AtlasError as error:
        return {"error": f"mem.{name}: {error}"}, {}
    except Exception as error:  # a script can pass anything, and that must fail the script alone
        return {"error": f"mem.{name} failed on these arguments: {type(error).__name__}: {error}"}, {}


def _size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False))
