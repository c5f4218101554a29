import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dirt_kernel.config import document, read_file
from dirt_kernel.config.document import Document
from dirt_kernel.errors import ConfigError

CLEAN = """\
{
  "servers": {
    "web": {
      "command": "fetch",
      "args": ["https://example.org//a", "/* kept */", "é名,]", "a\u00a0b"]
    }
  }
}
"""
ARGS = ["https://example.org//a", "/* kept */", "é名,]", "a\u00a0b"]
AS_SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": "// mine\r\n" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": "// mine\r" + CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace("  ", "\t"),
    "indented by a web page": CLEAN.replace("  ", "\u00a0 "),
    "line comments": CLEAN.replace("{\n", "{ // it's \"mine\n") + "// no newline",
    "block comments": CLEAN.replace('"command"', '/* "command": "old",\n // */ "command"'),
    "trailing commas": CLEAN.replace('"]\n', '",],\n').replace("    }\n", "    }, // last\n"),
    "another client's key": CLEAN.replace('"servers"', '"theme": "dark", "mcpServers"'),
    "VS Code's settings": '{"editor.tabSize": 2, "mcp": ' + CLEAN + "}",
}
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text('a"\\/*,]}\n:\u00a0é'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('a"/,}'), inner, max_size=3),
)
shares_its_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.mark.parametrize("text", AS_SAVED.values(), ids=AS_SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, text):
    config = read(text)
    assert config.problems == []
    assert [(s.name, s.command, s.args) for s in config.servers.values()] == [("web", "fetch", ARGS)]


@pytest.mark.parametrize("text", ["", "\n", "// nothing yet\n", "{}", '{"servers": {}}'])
def test_an_empty_file_has_no_servers(read, text):
    config = read(text)
    assert (config.servers, config.problems) == ({}, [])


@pytest.mark.parametrize(
    ("typed", "line", "cause"),
    [
        ('"fetch"', 5, "Expecting ',' delimiter"),
        ("'fetch',", 4, "needs double quotes"),
        ("“fetch”,", 4, "needs straight double quotes"),
        (r'"C:\Tools\fetch",', 4, "write a backslash twice"),
        ('"fetch", # mine', 4, "a comment starts with //"),
        ('"fetch", "disabled": True,', 4, "spells it true"),
        ('"fetch", Timeout: 1,', 4, r"double quotes\.$"),
        ('"fetch,', 4, "control character"),
    ],
)
def test_broken_json_names_the_file_the_line_and_the_cause(read, typed, line, cause):
    with pytest.raises(ConfigError, match=rf"given\.json, line {line}, column \d+: .*{cause}"):
        read(CLEAN.replace('"fetch",', typed))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("utf-16"), "Save it as UTF-8"),
        (CLEAN.encode("cp1252", errors="replace"), "Save it as UTF-8"),
        ('"mcpServers": {"a": {"command": "a"}}', "is a { missing"),
        ('{"severs": {"a": {"command": "a"}}}', 'go under a top-level "servers" or "mcpServers"'),
        ('{\n"servers": [{"command": "a"}]}', "line 2: servers: must be an object"),
        ("{} /* mine", "comment is never closed"),
        (f"```json\n{CLEAN}```", "leave out the Markdown fence"),
        ("[" * 100_000, "nested too deeply"),
        (" " * (document.MAX_FILE_BYTES + 1), "larger than the 5 MB"),
    ],
    ids=["UTF-16", "ANSI", "fragment", "no section", "list", "comment", "fenced", "deep", "huge"],
)
def test_a_file_that_cannot_be_used_says_why(read, content, cause):
    with pytest.raises(ConfigError, match=rf"given\.json.*{cause}"):
        read(content)


def test_a_missing_file_and_a_folder_are_told_apart(project):
    with pytest.raises(ConfigError, match="does not exist"):
        read_file("absent.json", project)
    with pytest.raises(ConfigError, match="is not a file"):
        read_file(project, project)


def test_a_server_that_is_pasted_twice_is_pointed_out_once(read, project):
    config = read('{"servers": {\n"a": {"command": "old"},\n"a": {"command": "new"}}}')
    assert config.servers["a"].command == "new"
    assert config.problems == [
        f"{project / 'given.json'}, line 3: servers.a: also given on line 2; the last one is used."
    ]


@shares_its_folder
@given(JSON, st.sampled_from([" ", ' // "a, \n', ' /* ]" // */ ']))
def test_comments_and_trailing_commas_never_change_a_value(tmp_path, value, filler):
    lines = json.dumps(value, indent=0, ensure_ascii=False).split("\n")
    lines = [
        line + ("," if following[0] in "]}" else "")
        for line, following in zip(lines, [*lines[1:], "end"], strict=True)
    ]
    (tmp_path / "a.json").write_text(filler.join(lines) + filler, encoding="utf-8")
    assert Document(tmp_path / "a.json").value == value


@settings(shares_its_folder, max_examples=300)
@given(st.integers(0, len(CLEAN)), st.integers(0, 5), st.text('{}[]",:/*\\\n\0a1\ufeff', max_size=4))
def test_a_damaged_file_gives_servers_or_one_line_that_names_it(read, at, cut, typed):
    try:
        problems = read(CLEAN[:at] + typed + CLEAN[at + cut :]).problems
    except ConfigError as error:
        problems = [str(error)]
    assert all("given.json, line " in problem and "\n" not in problem for problem in problems)
