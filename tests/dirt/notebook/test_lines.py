import json
from contextlib import suppress
from pathlib import PurePosixPath
from types import SimpleNamespace
from typing import Literal

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dirt_kernel.chat.tools.arguments import read_typed
from dirt_kernel.errors import DirtError
from dirt_kernel.notebook.expansion import Scope
from dirt_kernel.notebook.lines import call_line, words
from dirt_kernel.notebook.mentions import mentioned
from dirt_kernel.notebook.verbs import Command, JsonObject, Magic, Pair, Prose

VARIABLES = {
    "x": 3,
    "n": 2,
    "a": "A",
    "b": "B",
    "name": 'say "hi" now',
    "ratio": 0.256,
    "items": [1, 2],
    "run": SimpleNamespace(label="first"),
    "folder": PurePosixPath("/data"),
    "array": numpy.arange(2),
}
SCOPE = Scope(VARIABLES)


class Toy(Magic):
    name, default_verb = "toy", "show"
    guesses = {"view": "%toy show NAME"}  # noqa: RUF012

    def show(self, *names: str, mode: Literal["fast", "slow"] = "fast", limit: int = 1, deep: bool = False):
        return names, mode, limit, deep

    def call(self, server: str, tool: str, *pairs: Pair, args: JsonObject | None = None):
        return read_typed({**(args or {}), **dict(pairs)}, {"properties": {}})

    def ask(self, question: Prose, *, model: str | None = None):
        return question, model

    def add(self, name: str, *command: Command, root: list[str] | None = None):
        return (command, root) if root else command


def run(line, body=None):
    return Toy()(line, body, SCOPE)


@pytest.mark.parametrize(
    "question",
    [
        "What's the user's name?",
        r"Why is $x^{2}$ not $\frac{a}{b}$ or $$x_{n}$$ or \(a^{n}\) or \sqrt[3]{x}?",
        "Is $x$ in x^{n}, a_{n} or {a, b}?",
        'Parse {"a": {"b": [1, 2]}, "x": null} and {} and {2} and {-1}',
        "It costs $5, or $unknown in ${HOME} on /users/{id}/{missing}",
        "What does `f'{x}' + $a` print?",
        "An open { brace, a closed } one, and {x",
    ],
)
def test_a_question_stays_as_typed(question):
    assert SCOPE.question(question) == question


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        ("Compare $a and $b?", "Compare A and B?"),
        ("$folder/$a.json and $run.label.", "/data/A.json and first."),
        ("{x + 1}, {len(items)}, {ratio:.1%}, {1 + 1}, {a.lower()}", "4, 2, 25.6%, 2, a"),
        ("Is $x^{2}$ more than $x?", "Is $x^{2}$ more than 3?"),
        ("Sum $items and {array}", "Sum @items and @array"),
    ],
)
def test_variables_are_written_into_a_question(typed, sent):
    assert SCOPE.question(typed) == sent


def test_only_marked_names_outside_code_and_formulas_are_mentions():
    found, _ = mentioned("@items, $array, x, me@name, `@a`, $n$, @nobody", SCOPE.variables)
    assert list(found) == ["items", "array"]


@pytest.mark.parametrize(
    ("typed", "arguments"),
    [
        (
            """q="two words" r='it' s=don't t=C:\\new\\x""",
            {"q": "two words", "r": "it", "s": "don't", "t": "C:\\new\\x"},
        ),
        ('q=\u201ctwo words\u201d r="a \\" b" s=""', {"q": "two words", "r": 'a " b', "s": ""}),
        (
            'a=5 b="5" c=true d=[1, 2] e={"k": "v w"} f=a=b',
            {"a": 5, "b": "5", "c": True, "d": [1, 2], "e": {"k": "v w"}, "f": "a=b"},
        ),
        (
            "q=$name r={x * 2} s=$items t=$array u=$folder",
            {"q": 'say "hi" now', "r": 6, "s": [1, 2], "t": [0, 1], "u": "/data"},
        ),
        ('--args {"q": "I $name", "k": {n}, "l": $items}', {"q": 'I say "hi" now', "k": 2, "l": [1, 2]}),
        ("""--args '{"q": "a b"}' r=1""", {"q": "a b", "r": 1}),
        ("--args {dict(q=x)}", {"q": 3}),
        ('q="a b", r="c", s=1  # as in Python', {"q": "a b", "r": "c", "s": 1}),
        ('{"q": "a b"} r=#fff args=1 #why', {"q": "a b", "r": "#fff", "args": 1}),
        ("q=NaN", {"q": "NaN"}),
    ],
)
def test_arguments_are_read_as_people_type_them(typed, arguments):
    assert run(f"call s t {typed}") == arguments


def test_options_stand_anywhere_among_words():
    assert run("show a --limit 5 b --mode=slow --deep -- --c") == (("a", "b", "--c"), "slow", 5, True)
    assert run("") == ((), "fast", 1, False)


@pytest.mark.parametrize(
    "typed",
    ["limit=5", "-limit 5", "\u2014limit 5", "\u2013limit=5", "--limit 5  # not --deep", "--limit='5'"],
)
def test_a_mistyped_option_or_a_comment_is_no_word(typed):
    assert run(f"show a {typed}") == (("a",), "fast", 5, False)


def test_what_only_looks_like_an_option_or_a_comment_stays():
    assert run("show 'limit=5' '#' #12 -1 a=b '-n'")[0] == ("limit=5", "#", "#12", "-1", "a=b", "-n")
    assert run("add s npx -y limit=5") == ("npx", "-y", "limit=5")
    for question in ("model=a # why", "-v or `--model m`", "Why --model?"):
        assert run(f"ask {question}") == (question, None)


def test_options_stand_only_before_a_question_or_command():
    assert run("ask --model m What  does --model do? ") == ("What  does --model do?", "m")
    assert run("add s -- npx --yes 'a b'") == run("add s npx --yes 'a b'") == ("npx", "--yes", "a b")


def test_an_option_that_takes_a_list_may_be_repeated():
    assert run("add s --root a --root='b c' --root $folder npx --root d") == (
        ("npx", "--root", "d"),
        ["a", "b c", "/data"],
    )


@pytest.mark.parametrize(
    "path", [r"C:\Users\O'Neil\new", "C:\\my papers\\", ".\\my data\\", r"\\host\c$\x y", r"..\a[1]\d"]
)
def test_a_windows_path_keeps_its_backslashes(path):
    assert run(f'add s run "{path}" "{path}" last') == ("run", path, path, "last")
    assert run(f'call s t a="{path}" b="{path}"') == {"a": path, "b": path}
    assert run(f"call s t --args {json.dumps({'a': path})}") == {"a": path}


def test_a_windows_path_that_is_pasted_into_json_keeps_its_backslashes():
    typed = r'call s t {"a": "C:\Users\new", "b": "Q:\nline"} c=["D:\data\bin"]'
    assert run(typed) == {"a": r"C:\Users\new", "b": "Q:\nline", "c": [r"D:\data\bin"]}


def test_an_unclosed_quote_with_many_escapes_is_read_as_a_plain_word():
    word = '"' + r"\"x" * 200
    assert run(f"show {word}")[0] == (word,)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("shwo", "Did you mean 'show'"),
        ("View", "Use `%toy show NAME`"),
        ("show -n 2", "No option of %toy show"),
        ("ask Why? --model m", "Put --model before the text"),
        ("ask Why? --model=m", "Put --model before the text"),
        ("call s t --query x", "Write an argument as query=VALUE"),
        ("show --limti 2", "Did you mean '--limit'"),
        ("show --mode slwo", "Did you mean 'slow'"),
        ("show --limit many", "whole number"),
        ("show --limit --deep", "--limit needs a value"),
        ("show --deep=no", "takes no value"),
        ("call s", "TOOL is missing. Usage: %toy call SERVER TOOL"),
        ("call s t q=two words", "'words' is not key=value"),
        ('call s t --args {"q": }', "not JSON: Expecting value"),
        ("call s t --args [1]", "must be a JSON object"),
        ("call s t q={items[9]}", "failed with IndexError"),
        ("call s t q=$run", "SimpleNamespace cannot be sent as JSON"),
        ("ask " + "x" * 100_000, "over 100,000 characters"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_is_named(line, message):
    with pytest.raises(DirtError, match=message):
        run(line)


def test_a_body_is_not_dropped_in_silence():
    with pytest.raises(DirtError, match="takes no cell body"):
        run("show", "text")


TRICKY = st.text("ab x$n{}[]'\"\\=-:.@`^_\u201c\u2028é", max_size=12)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TRICKY,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TRICKY, inner, max_size=3),
    max_leaves=6,
)


@given(st.dictionaries(st.sampled_from(["q", "k"]) | TRICKY, JSON, max_size=3))
def test_a_written_call_line_sends_the_same_arguments(arguments):
    [line] = call_line("s", "t", arguments).splitlines()
    assert json.dumps(run(line.removeprefix("%mcp "))) == json.dumps(arguments)


@given(st.sampled_from(["show ", "call s t ", "call s t --args ", "ask "]), st.lists(TRICKY).map(" ".join))
def test_any_line_is_read_whole_or_refused_in_words(start, rest):
    assert "".join("".join(rest[word.start : word.end] for word in words(rest)).split()) == "".join(
        rest.split()
    )
    with suppress(DirtError):
        run(start + rest)
        SCOPE.question(rest)
