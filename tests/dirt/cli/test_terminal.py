import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from dirt_kernel.cli.terminal import one_line, plain

texts = st.text(st.characters(max_codepoint=0xFF) | st.characters())


@given(texts)
def test_no_control_character_but_tab_and_line_feed_gets_through(text):
    assert {char for char in plain(text) if unicodedata.category(char) == "Cc"} <= {"\t", "\n"}


@given(texts, texts)
def test_it_does_not_matter_where_a_stream_is_cut(head, tail):
    assert plain(head) + plain(tail) == plain(head + tail)


@given(texts)
def test_a_line_is_one_line_of_bounded_width(text):
    line = one_line(text, 10)
    assert len(line) <= 10
    assert len(line.splitlines()) <= 1


def test_escapes_are_spelled_out_and_other_text_is_untouched():
    assert plain("\x1b[2J\u202e[bold]né 数据\r\n") == "\\x1b[2J\\u202e[bold]né 数据\n"
