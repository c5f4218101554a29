import json
from html.parser import HTMLParser

from hypothesis import given
from hypothesis import strategies as st

from dirt_kernel.servers.content import MOST_CHARACTERS_SHOWN
from dirt_kernel.servers.results import ToolResult

MARKUP = '"><marquee>hi</marquee>'


class Page(HTMLParser):
    """A result's HTML view, as its elements and its pieces of text."""

    def __init__(self, result):
        super().__init__()
        self.elements, self.texts = [], []
        self.feed(result._repr_html_())

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data)

    def sources(self):
        return [(tag, attributes["src"]) for tag, attributes in self.elements if "src" in attributes]


def test_text_is_shown_as_written_and_json_is_indented():
    assert Page(ToolResult.of_text("a <b>\n  c")).texts == ["a <b>\n  c"]
    assert Page(ToolResult.of_text('{"a":["é"]}')).texts == ['{\n  "a": [\n    "é"\n  ]\n}']


def test_a_list_of_records_is_a_table():
    page = Page(ToolResult.of_text('[{"a": 1}, {"a": "x", "b": [true]}]'))
    assert "table" in dict(page.elements)
    assert page.texts == ["a", "b", "1", "x", "[true]"]


def test_images_and_sounds_are_embedded_and_other_files_and_links_are_named():
    blocks = [
        {"type": "image", "mimeType": "image/png", "data": "AAAA"},
        {"type": "audio", "mimeType": "audio/wav", "data": "BBBB"},
        {"type": "resource", "resource": {"uri": "x://a", "mimeType": "image/gif", "blob": "CCCC"}},
        {"type": "resource", "resource": {"uri": "x://b", "mimeType": "text/html", "blob": "DDDD"}},
        {"type": "resource", "resource": {"uri": "x://c", "text": "inside"}},
        {"type": "resource_link", "uri": "https://example.org/d.png", "name": "d", "mimeType": "image/png"},
    ]
    page = Page(ToolResult(blocks))
    assert page.sources() == [
        ("img", "data:image/png;base64,AAAA"),
        ("audio", "data:audio/wav;base64,BBBB"),
        ("img", "data:image/gif;base64,CCCC"),
    ]
    assert page.texts == [
        "[resource: x://b, text/html, 3 bytes]",
        "x://c",
        "inside",
        "[resource link: d, https://example.org/d.png]",
    ]


def test_both_views_say_when_a_result_is_empty_failed_or_replayed():
    result = ToolResult([], is_error=True, replayed=True)
    assert repr(result) == "[replayed] [error] (empty result)"
    assert Page(result).texts == [
        "Replayed from a recording.",
        "The tool reported an error.",
        "(empty result)",
    ]
    assert Page(ToolResult.of_text("")).texts == ["(empty result)"]


def test_a_huge_result_has_small_views_that_say_where_the_rest_is():
    wide = [{f"column {n}": "x" * 400 for n in range(25)}] * 60
    for result, note in [
        (ToolResult.of_text("x" * 5_000_000), "4,980,000 more characters in .text"),
        (ToolResult([{"type": "text", "text": "x"}] * 20_000), "19,950 more in .content"),
        (ToolResult.of_text(json.dumps(wide)), "50 of 60 rows, 20 of 25 columns"),
        (
            ToolResult([{"type": "image", "mimeType": "image/png", "data": "A" * 12_000_000}]),
            "9,000,000 bytes",
        ),
    ]:
        assert note in Page(result).texts[-1]
        assert len(result._repr_html_()) < 500_000
        assert len(repr(result)) < MOST_CHARACTERS_SHOWN + 100


def test_json_that_escapes_half_a_character_can_still_be_sent_to_the_browser():
    for text in (r'{"cut": "\ud83d"}', r'[{"cut": "\ud83d"}]'):
        assert b"ud83d" in ToolResult.of_text(text)._repr_html_().encode()


WORDS = (
    st.sampled_from([MARKUP, f"image/png{MARKUP}", "image/png", json.dumps([{MARKUP: MARKUP}])]) | st.text()
)
BLOCKS = st.one_of(
    st.fixed_dictionaries({"type": st.just(kind), **dict.fromkeys(keys, WORDS)})
    for kind, keys in [
        ("text", ["text"]),
        ("image", ["data", "mimeType"]),
        ("resource_link", ["uri", "name"]),
    ]
) | st.fixed_dictionaries(
    {
        "type": st.just("resource"),
        "resource": st.fixed_dictionaries({"uri": WORDS}, optional={"text": WORDS, "blob": WORDS}),
    }
)


@given(st.lists(BLOCKS, max_size=4))
def test_whatever_a_server_sends_stays_text_and_fetches_nothing(blocks):
    page = Page(ToolResult(blocks))
    assert dict(page.elements).keys() <= {"div", "pre", "img", "table", "thead", "tbody", "tr", "th", "td"}
    assert all(source.startswith("data:image/png;") for _, source in page.sources())
