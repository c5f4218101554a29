import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dirt_kernel.chat.tools.arguments import coerce, faults
from dirt_kernel.chat.tools.schemas import MAX_NODES, for_model, self_contained
from dirt_kernel.chat.tools.toolbox import Toolbox
from dirt_kernel.chat.tools.written_calls import WrittenCall
from dirt_kernel.servers.results import Tool

NAMES = st.sampled_from(["read", "a.b", "a_b", "読む", "1st", "x" * 80, "x" * 81, "call_mcp_tool", "s__read"])


@given(st.sets(st.tuples(st.sampled_from(["s", "s s", "s_s"]), NAMES), min_size=1))
def test_every_tool_gets_a_name_of_its_own_that_any_backend_accepts(addresses):
    tools = [Tool(server, name, "", {"type": "object"}) for server, name in sorted(addresses)]
    toolbox = Toolbox(tools)
    names = [function["name"] for function in toolbox.functions()]
    assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name) for name in names)
    assert [toolbox.check(WrittenCall(name, {})).tool for name in names] == tools


@pytest.mark.parametrize(
    ("schema", "written", "meant"),
    [
        ({"type": "integer"}, "5", {"value": 5}),
        ({"type": "integer"}, 5.5, {"value": 5.5}),
        ({"type": "integer"}, "", {}),
        ({"type": "integer"}, None, {}),
        ({"type": "boolean"}, "False", {"value": False}),
        ({"type": "string"}, 7, {"value": "7"}),
        ({"type": "string"}, "null", {"value": "null"}),
        ({"type": "string", "enum": ["function"]}, ["Functions"], {"value": "function"}),
        ({"type": "array", "items": {"type": "number"}}, "[1, '2']", {"value": [1, 2]}),
        ({"anyOf": [{"type": "array"}, {"type": "null"}]}, "a", {"value": ["a"]}),
        ({}, "5", {"value": "5"}),
    ],
)
def test_an_argument_is_coerced_where_nothing_is_lost(schema, written, meant):
    assert coerce({"Value": written}, self_contained({"properties": {"value": schema}})) == meant


INTEGER = {"type": "integer"}


def optional(depth):
    inner = {"type": "object", "properties": {"a": optional(depth - 1)}} if depth else INTEGER
    return {"anyOf": [{"allOf": [inner]}, {"type": "null"}]}


def nested(value, depth):
    return {"a": nested(value, depth - 1)} if depth else value


@pytest.mark.parametrize(
    ("schema", "written", "meant", "wrong"),
    [
        ({"$ref": "#/properties/other/anyOf/1"}, "5", 5, "x"),
        ({"$ref": "#/definitions/List%3Ca~1b%3E"}, "5", 5, "x"),
        ({"$ref": "#count"}, "5", 5, "x"),
        (optional(12), nested("5", 12), nested(5, 12), nested("x", 12)),
        ({"type": "array", "items": [{"type": "string"}, INTEGER]}, [1, "5"], ["1", 5], ["a", "x"]),
        ({"type": "array", "prefixItems": [{"type": "string"}, INTEGER]}, [1, "5"], ["1", 5], ["a", "x"]),
        ({**INTEGER, "minimum": 0, "exclusiveMinimum": True}, "1", 1, 0),
        ({**INTEGER, "maximum": 5, "exclusiveMaximum": False}, "5", 5, 6),
        ({"properties": {"a": {**INTEGER, "required": True}}}, {"a": "5"}, {"a": 5}, {}),
        ({"anyOf": [INTEGER, {"type": "object", "properties": []}]}, {}, {}, "x"),
    ],
)
def test_a_type_survives_each_form_of_schema(schema, written, meant, wrong):
    properties = {"value": schema, "other": {"anyOf": [{"type": "null"}, INTEGER]}}
    definitions = {"List<a/b>": INTEGER, "Count": {"id": "#count", **INTEGER}}
    toolbox = Toolbox([Tool("s", "t", "", {"properties": properties, "definitions": definitions})])
    assert "integer" in str(toolbox.functions()[0]["parameters"]["properties"]["value"])
    attempt = toolbox.check(WrittenCall("t", {"value": written}))
    assert (attempt.arguments, attempt.complaint) == ({"value": meant}, None)
    assert toolbox.check(WrittenCall("t", {"value": wrong})).complaint


def test_a_schema_that_refers_to_itself_stays_small():
    node = {"type": "object", "properties": {name: {"$ref": "#"} for name in "abcdefgh"}}
    assert str(for_model(self_contained(node))).count("object") <= MAX_NODES


def test_a_reference_to_another_document_is_not_followed():
    schema = {"properties": {"a": {"$ref": "file:///nowhere/schema.json"}}}
    assert self_contained(schema)["properties"] == {"a": {}}
    assert faults({"a": 1}, schema) == []


KEYWORDS = st.sampled_from(
    ["type", "properties", "items", "anyOf", "allOf", "enum", "const", "required", "$ref", "a"]
)
ODD = st.recursive(
    st.sampled_from([None, True, 1, "string", "object", "array", "#", "a"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYWORDS, inner, max_size=3),
)


@given(st.dictionaries(KEYWORDS, ODD), ODD)
def test_any_schema_can_be_offered_and_any_arguments_checked(schema, value):
    toolbox = Toolbox([Tool("s", "t", "", {"properties": {"a": schema}})])
    assert toolbox.functions()[0]["name"] == "t"
    assert all("- t" in listing for listing in toolbox.listings())
    assert toolbox.check(WrittenCall("t", {"a": value})).tool
