import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dirt_kernel.notebook.widgets.fields import Form

NULL = {"type": "null"}
STOP = {
    "type": "object",
    "properties": {"city": {"type": "string"}, "nights": {"type": "integer", "minimum": 1, "default": 1}},
    "required": ["city"],
}


def form_of(schema, required=True):
    required = ["x"] if required else []
    return Form(
        {"type": "object", "properties": {"x": schema}, "required": required, "$defs": {"Stop": STOP}}
    )


@pytest.mark.parametrize(
    ("schema", "kind"),
    [
        ({"type": "string"}, "text"),
        ({"type": ["integer", "null"]}, "integer"),
        ({"anyOf": [{"type": "number"}, NULL]}, "number"),
        ({"type": "boolean", "default": True}, "switch"),
        ({"type": "boolean"}, "choice"),
        ({"enum": ["a", 1]}, "choice"),
        ({"oneOf": [{"const": "a"}, {"const": "b"}]}, "choice"),
        ({"anyOf": [{"type": "array"}, NULL]}, "list"),
        ({"anyOf": [{"$ref": "#/$defs/Stop"}, NULL]}, "group"),
        ({"type": "object"}, "json"),
        ({"anyOf": [{"type": "string"}, {"type": "integer"}]}, "json"),
        ({}, "json"),
        (True, "json"),
    ],
)
def test_each_schema_gets_the_control_that_can_express_it(schema, kind):
    assert form_of(schema, required=False).root.children[0].kind == kind


@pytest.mark.parametrize(
    ("schema", "entered", "value"),
    [
        ({"type": "string"}, " 007 \n", " 007 \n"),
        ({"type": "integer"}, " 9007199254740993 ", 9007199254740993),
        ({"type": "integer"}, "1e3", 1000),
        ({"type": "integer"}, "0", 0),
        ({"type": "number"}, "-.5", -0.5),
        ({"type": "boolean"}, False, False),
        ({"enum": [1, "1"]}, 0, 1),
        ({"enum": [1, "1"]}, 1, "1"),
        ({"type": "array"}, [], []),
        ({"type": ["string", "null"]}, "", None),
        ({"type": "integer", "default": 4}, "", 4),
        ({}, "plain words", "plain words"),
        ({}, '{"a": [1]}', {"a": [1]}),
        (
            {"type": "array", "items": {"$ref": "#/$defs/Stop"}},
            [{"city": "Oslo", "nights": ""}],
            [{"city": "Oslo"}],
        ),
    ],
)
def test_what_is_entered_arrives_in_the_schemas_type(schema, entered, value):
    arguments, faults = form_of(schema).read({"x": entered})
    assert (json.dumps(arguments), faults) == (json.dumps({"x": value}), {})


@pytest.mark.parametrize(
    ("schema", "entered"),
    [
        ({"type": "string", "default": "a"}, ""),
        ({"type": "number"}, "  "),
        ({"type": "boolean", "default": True}, True),
        ({"type": "boolean"}, None),
        ({"type": "array"}, []),
        (STOP, None),
    ],
)
def test_an_optional_field_left_alone_is_left_out(schema, entered):
    assert form_of(schema, required=False).read({"x": entered}) == ({}, {})


@pytest.mark.parametrize(
    ("schema", "entered", "words"),
    [
        ({"type": "string"}, "", "Fill this in"),
        ({"enum": ["a"]}, None, "Choose one"),
        ({"type": "number"}, "1,5", "not a number"),
        ({"type": "number"}, "nan", "not a number"),
        ({"type": "integer"}, "1.5", "integer"),
        ({"anyOf": [{"type": "integer", "maximum": 3}, NULL]}, "4", "maximum of 3"),
        ({"type": "array", "minItems": 2}, ["1"], "too short"),
        ({"type": "object"}, "{a: 1}", "not JSON"),
        ({}, "[1e999]", "not JSON"),
    ],
)
def test_a_wrong_value_is_refused_with_the_reason(schema, entered, words):
    arguments, faults = form_of(schema).read({"x": entered})
    assert arguments == {}
    assert list(faults) == ['["x"]']
    assert words in faults['["x"]']


@pytest.mark.parametrize(
    "choices",
    [
        {"enum": ["s", "l"], "enumNames": ["Small", "Large"]},
        {"oneOf": [{"const": "s", "title": "Small"}, {"const": "l", "title": "Large"}]},
    ],
)
def test_choices_show_their_titles_and_send_their_values(choices):
    form = form_of({"type": "string", "title": "Size", "default": "s", **choices})
    (drawn,) = form.root.to_json()["children"]
    assert (drawn["options"], drawn["default"]) == (["Small", "Large"], "Small")
    assert form.read({"x": 1}) == ({"x": "l"}, {})


def test_every_fault_in_a_nested_value_names_its_own_field():
    form = form_of({"type": "array", "items": {"$ref": "#/$defs/Stop"}})
    _, faults = form.read({"x": [{"city": "Oslo", "nights": "0"}, {"city": "", "nights": "2"}]})
    assert list(faults) == ['["x",0,"nights"]', '["x",1,"city"]']


def test_a_rule_across_fields_is_checked_too():
    text = {"type": "string"}
    form = Form({"properties": {"a": text, "b": text}, "dependentRequired": {"a": ["b"]}})
    assert "'b'" in form.read({"a": "1", "b": ""})[1]["[]"]


def test_a_tool_that_takes_any_names_is_filled_in_as_json():
    form = Form({"type": "object", "additionalProperties": True})
    assert form.read('{"a": 1}') == ({"a": 1}, {})
    assert form.read("") == ({}, {})
    assert "object" in form.read("[1]")[1]["[]"]


def test_a_schema_that_contains_itself_gives_a_form_that_ends():
    form = Form({"type": "object", "properties": {"name": {"type": "string"}, "parent": {"$ref": "#"}}})
    assert '"json"' in json.dumps(form.root.to_json())
    assert form.read({"parent": {"name": "a"}}) == ({"parent": {"name": "a"}}, {})


KEYWORDS = [
    *("type", "enum", "enumNames", "const", "title", "default", "format"),
    *("properties", "required", "items", "anyOf", "oneOf", "x"),
]
ODD_SCHEMAS = st.recursive(
    st.sampled_from([None, True, 1, "x", "string", "boolean", "array", "object", "null"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYWORDS), inner, max_size=4),
)


@settings(max_examples=300)
@given(ODD_SCHEMAS, st.booleans())
def test_any_schema_gives_a_form_that_can_be_drawn_and_sent_blank(schema, required):
    form = form_of(schema, required)
    assert json.loads(json.dumps(form.root.to_json()))["children"][0]["name"] == "x"
    assert not all(form.read({}))  # arguments or faults, never both


@given(st.sampled_from(["string", "integer", "number", "object"]), st.text())
def test_any_text_gives_either_json_or_a_fault(kind, text):
    arguments, faults = form_of({"type": kind}).read({"x": text})
    assert bool(faults) != ("x" in json.loads(json.dumps(arguments, allow_nan=False)))


@pytest.mark.parametrize(
    ("schema", "values"),
    [
        ({"type": "string", "default": "a"}, [""]),
        ({"anyOf": [{"type": "string"}, NULL], "default": "a"}, ["", None]),
        ({"anyOf": [{"type": "array"}, NULL]}, [[], None]),
        ({"anyOf": [{"$ref": "#/$defs/Stop"}, NULL]}, [None]),
        ({"enum": ["a", None]}, [None]),
        ({"type": "integer"}, []),
    ],
)
def test_each_empty_value_that_the_schema_admits_can_be_sent(schema, values):
    form = form_of(schema, required=False)
    assert form.root.children[0].empty_values == values
    for index, value in enumerate(values):
        assert form.read({"x": {"$empty": index}}) == ({"x": value}, {})


def test_fields_for_code_and_long_text_take_several_lines():
    text = {"type": "string"}
    long = dict.fromkeys(["code", "sqlQuery", "file_content", "newText"], text) | {
        "a": text | {"description": "A Python expression"},
        "b": text | {"maxLength": 5000},
        "c": {"type": "object"},
    }
    short = dict.fromkeys(["title", "encoder", "query"], text) | {"zip_code": text | {"maxLength": 5}}
    fields = Form({"properties": long | short}).root.children
    assert [field.name for field in fields if field.is_multiline] == list(long)
