"""A script cannot tell whether its answers come from Python or from a table."""

import json
import runpy

import pytest

from atlas_memory.sandbox import mem, run_code, runner, tables
from atlas_memory.sandbox.runner import WithTable
from tests.support import needs

PROGRAM = """
    def again(n): return n and again(n - 1) + 计算()
    def 计算(): return 1
    class Box:
        def unpack_all(self): return again(1)
    def hidden(): return Box
    def main(thing):
        again(2), globals()["hid" + "den"]()
        return thing.unpack_all()
    main(globals()["Box"]())
"""
CELLS = ["from program import again, hidden\nhidden()", "\n\ndef late(): again(1)\nagain(3)"]
EVERYTHING = """
    const attempt = (call) => { try { return call() } catch (error) { return error.message } };
    const ids = [...mem.query("", {limit: Infinity}).map(e => e.id), "hidden", "nothing", 5];
    const all = () => ids.map(id => [
        mem.get(String(id)),
        ...["in", "out", "both", null, undefined, "up"].map(way => attempt(() => mem.relations(id, way))),
    ]);
    for (const [entity, ...lists] of all()) {  // what a script does to an answer stays in that answer
        if (entity) entity.name = "changed";
        for (const list of lists) if (list.pop) Object.assign(list.pop() ?? {}, {type: "changed"});
    }
    return JSON.stringify(all());
"""


@pytest.fixture
def calls(monkeypatch):
    """The arguments of the calls that reach Python."""
    needs.program("node")
    made, call = [], runner._call
    monkeypatch.setattr(runner, "_call", lambda *given: made.append(given[2]) or call(*given))
    return made


def test_tables_give_the_same_answers_in_the_same_order(write, open_atlas, monkeypatch, calls):
    cells = [{"cell_type": "code", "source": source} for source in CELLS]
    root = write({"program.py": PROGRAM, "book.ipynb": json.dumps({"nbformat": 4, "cells": cells})})
    atlas = open_atlas()
    with atlas.trace():
        runpy.run_path(str(root / "program.py"))
    answers = []
    for due in (10**9, 1):
        calls.clear()
        monkeypatch.setattr(mem, "CALLS_BEFORE_A_TABLE", due)
        answers.append((atlas.exec_code(EVERYTHING)["result"], calls.count(["program.py::main", "in"])))
    (asked, times_asked), (in_bulk, times_in_bulk) = answers
    assert in_bulk == asked
    assert (times_asked, times_in_bulk) == (2, 0)
    assert asked.count('"observed"') > 1
    assert '"cell":2' in asked


def test_a_graph_too_large_to_send_is_still_asked_for(atlas, monkeypatch, calls):
    code = "return Array(50).fill('auth.py::login').map(id => [mem.get(id), mem.relations(id)]).pop()"
    expected = atlas.exec_code(code)["result"]
    assert len(calls) < 50
    calls.clear()
    monkeypatch.setattr(tables, "MAX_TABLE_BYTES", 100)
    assert (atlas.exec_code(code)["result"], len(calls)) == (expected, 100)


def test_the_largest_tables_leave_a_script_half_of_its_memory(monkeypatch):
    needs.program("node")
    monkeypatch.setattr("atlas_memory.sandbox.failures.TIME_LIMIT_SECONDS", 120)
    entities = [f"{number:070}" for number in range(150_000)]
    count = (tables.MAX_TABLE_BYTES - 70 * len(entities)) // tables.BYTES_PER_RELATION
    relations = {
        "entities": entities,
        "names": [id[-15:] for id in entities],
        "kinds": [["calls", "resolved", False]],
        "from": [149_999] * (count - 1) + [2],
        **dict.fromkeys(["id", "to", "kind", "cell"], [0] * count),
        "line": [7] * count,
    }
    kept = entities[: tables.MAX_TABLE_BYTES // 2 // 290]
    records = {"id": kept, "record": [json.dumps({"id": id * 3}) for id in kept]}
    functions = {"relations": lambda: WithTable([], relations), "get": lambda: WithTable(None, records)}
    code = f"""
        const held = Array.from({{length: 128}}, () => new Array(1 << 17).fill(0.5));  // 128 MB
        mem.get(), mem.relations();
        return [mem.relations("{entities[2]}")[0].line, mem.get("{entities[2]}").id.length, held.length]
    """
    assert run_code(code, functions) == {"success": True, "result": [7, 210, 128], "logs": []}
