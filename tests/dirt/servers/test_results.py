import json
import sys

import pytest

from dirt_kernel.errors import DirtError
from dirt_kernel.servers.results import ToolResult

IMAGE = {"type": "image", "mimeType": "image/png", "data": "AAAAAA=="}
RECORDS = [{"name": "a", "at": {"line": 1}}, {"name": "b", "at": {"line": 2}}]


def text(words):
    return {"type": "text", "text": words}


def of_json(value):
    return ToolResult.of_text(json.dumps(value))


def test_text_joins_the_blocks_with_a_label_for_each_that_is_not_text():
    result = ToolResult(
        [
            text("Here:"),
            IMAGE,
            {"type": "audio", "mimeType": "audio/wav", "data": "AAAA"},
            {"type": "resource", "resource": {"uri": "x://a", "text": "inside"}},
            {"type": "resource", "resource": {"uri": "x://b", "blob": "AAA="}},
            {"type": "resource_link", "uri": "x://c", "name": "c"},
        ]
    )
    assert result.text.splitlines() == [
        "Here:",
        "[image: image/png, 4 bytes]",
        "[audio: audio/wav, 3 bytes]",
        "inside",
        "[resource: x://b, application/octet-stream, 2 bytes]",
        "[resource link: c, x://c]",
    ]
    assert result.images == [("image/png", "AAAAAA==")]


def test_data_is_the_structured_content_else_the_first_text_that_is_json():
    assert ToolResult([text("[1]")], structured={}).data == {}
    assert ToolResult([text("Found:"), IMAGE, text("[1]"), text("[2]")]).data == [1]
    assert ToolResult.of_text("0").data == 0
    assert ToolResult.of_text("plain").data is None
    assert ToolResult.of_text("[" * 100_000).data is None


def test_structured_content_alone_is_shown_as_json():
    result = ToolResult([], structured={"city": "Tromsø"})
    assert repr(result) == result.text == '{"city": "Tromsø"}'
    assert "Tromsø" in result._repr_html_()


@pytest.mark.parametrize(
    "wire",
    [{"content": [IMAGE], "isError": True}, {"content": [], "structuredContent": {"a": 1}, "isError": False}],
)
def test_the_wire_spelling_survives_a_round_trip(wire):
    assert ToolResult.from_wire(wire).to_wire() == wire


@pytest.mark.parametrize(
    "result",
    [
        of_json(RECORDS),
        ToolResult([], structured={"result": RECORDS}),
        of_json({"total": 2, "results": RECORDS, "notes": ["stale"]}),
        ToolResult([text(json.dumps(record)) for record in RECORDS]),
    ],
    ids=["list", "wrapped", "beside other facts", "a block each"],
)
def test_records_become_the_rows_of_a_dataframe(result):
    assert result.to_dataframe().to_dict("list") == {"name": ["a", "b"], "at.line": [1, 2]}


def test_other_json_makes_a_dataframe_too():
    assert of_json({"a": 1, "b": [2]}).to_dataframe().to_dict("records") == [{"a": 1, "b": [2]}]
    assert of_json({"result": [[1, 2], [3, 4]]}).to_dataframe().shape == (2, 2)
    assert of_json({"total": 0, "results": []}).to_dataframe().empty


@pytest.mark.parametrize(
    "data",
    [
        {"total": 2, "items": [{"n": 1}, {"n": 2}], "warnings": [{"text": "a"}]},
        {"result": {"total": 2, "found": [{"n": 1}, {"n": 2}]}},
        {"result": '{"total": 2, "items": [{"n": 1}, {"n": 2}]}'},
        {"took": 3, "hits": {"total": {"value": 2}, "hits": [{"n": 1}, {"n": 2}]}},
        {"columns": ["n"], "rows": [[1], [2]]},
    ],
)
def test_the_rows_are_found_inside_a_wrapper(data):
    for result in (of_json(data), ToolResult([], structured=data)):
        assert result.to_dataframe().to_dict("list") == {"n": [1, 2]}


def test_a_dataframe_that_cannot_be_made_says_why(monkeypatch):
    with pytest.raises(DirtError, match="no JSON list or object"):
        ToolResult.of_text("plain").to_dataframe()
    with pytest.raises(DirtError, match=r"several lists \(nodes, edges\)"):
        of_json({"nodes": RECORDS, "edges": RECORDS}).to_dataframe()
    with pytest.raises(DirtError, match="reported an error"):
        ToolResult.of_text('{"error": "no"}', is_error=True).to_dataframe()
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(DirtError, match="pip install pandas"):
        of_json(RECORDS).to_dataframe()
