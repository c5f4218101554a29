from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dirt_kernel.config.expansion import Expander

VARIABLES = {"A": "apple", "EMPTY": "", "SLY": "${A} ~ \\1"}
FRAGMENTS = ["$", "{", "}", "${", ":-", "env:", "input:", "A", "SLY", "UNSET", "~", "/", "\\", "\n", "é"]
TEXT = st.lists(st.sampled_from(FRAGMENTS)).map("".join)


def expand(text, **variables):
    return Expander(Path("/my/project"), VARIABLES | variables).expand(text)


@pytest.mark.parametrize(
    ("text", "expanded"),
    [
        ("${A}/${env:A}", "apple/apple"),
        ("${A:-pear} ${EMPTY:-pear} ${UNSET:-pear}", "apple pear pear"),
        ("[${EMPTY}${UNSET:-}]", "[]"),
        ("${env:UNSET:-http://host:1/$a}", "http://host:1/$a"),
        ("${UNSET:-${A}/b}", "apple/b"),
        ("${A:-${UNSET}}", "apple"),
        ("${workspaceFolder}${/}${workspaceFolderBasename}", "/my/project/project"),
        ("${SLY}", "${A} ~ \\1"),
        ("$${UNSET} ${A}", "${UNSET} apple"),
    ],
)
def test_variables_are_filled_in(text, expanded):
    assert expand(text) == expanded


def test_a_tilde_is_the_home_folder_where_a_path_starts(home):
    texts = ["~", "~/a", "--dir=~/a", "${userHome}/a", "${UNSET:-~/a}"]
    assert [*map(expand, texts)] == [f"{home}", f"{home}/a", f"--dir={home}/a", f"{home}/a", f"{home}/a"]


@pytest.mark.parametrize(
    "text", ["pa$$word", "$A", "%A%", "${", "${}", "${A", "${1}", "${A%.*}", "~1.2", "a~/"]
)
def test_other_text_stays_as_written(text):
    assert expand(text) == text


@pytest.mark.parametrize(
    ("text", "cause"),
    [("${UNSET}", "UNSET is not set"), ("${input:key}", "only VS Code"), ("${config:a.b}", "only VS Code")],
)
def test_a_reference_that_has_no_value_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        expand(text)


def test_a_small_file_cannot_expand_to_fill_memory():
    with pytest.raises(ValueError, match="more than 5,000,000 characters"):
        expand("${BIG}" * 100_000, BIG="x" * 100_000)


def test_every_setting_that_holds_text_is_expanded(server, project, monkeypatch):
    monkeypatch.setenv("A", "apple")
    local = server(
        command="${A}", args=["${A}", "${OWN}"], env={"OWN": "${A}s"}, cwd="${A}", node_modules_path="${A}"
    )
    assert (local.command, local.args, local.env) == ("apple", ["apple", "apples"], {"OWN": "apples"})
    assert local.cwd == local.node_modules_path == str(project / "apple")
    remote = server(url="https://${A}.example/", headers={"X": "${A}"})
    assert (remote.url, remote.headers) == ("https://apple.example/", {"X": "apple"})


@given(TEXT, st.text())
def test_a_value_arrives_exactly_as_it_is_held(sly, other):
    assert expand("${V}|${W}", V=sly, W=other) == f"{sly}|{other}"


@given(TEXT)
def test_any_text_can_be_escaped(text):
    assert expand("x" + text.replace("${", "$${")) == "x" + text


@settings(max_examples=500)
@given(TEXT)
def test_any_text_is_expanded_or_refused_for_a_stated_reason(text):
    try:
        expanded = expand(text)
    except ValueError as error:
        refusal = str(error)
    else:
        assert expanded == text or "${" in text or text.startswith("~")
        return
    assert "is not set" in refusal or "only VS Code" in refusal
