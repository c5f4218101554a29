import json
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dirt_kernel import markup
from dirt_kernel.chat.conversation.events import Called, Returned, Text, Thinking, ToolCall
from dirt_kernel.chat.conversation.turns import Turn
from dirt_kernel.notebook.widgets.transcript import Transcript, paragraphs
from dirt_kernel.servers.results import ToolResult

BLOCKS = [
    *("Some words.", "# Title", "- a\n\n- b", "1. a\n\n   more\n\n2. b", "> quoted", "| a |\n|---|\n| 1 |"),
    *("$$\na\n=\nb\n$$", "$$", "$x$ or \\(y\\)"),
    *(
        "```python\nx = 1\n\ny = 2\n```",
        "````\n```\n\nstill code\n````",
        "~~~\na\n\nb\n~~~",
        "```a``` inline",
    ),
]


def finished(question, answer):
    turn = Turn(question, [Text(answer)])
    turn.finish()
    return turn


def apply(page, patch):
    """What transcript.js does with a patch."""
    if patch:
        page[:] = [*page, *({} for _ in range(patch["count"]))][: patch["count"]]
        for change in patch["changes"]:
            parts = page[change["index"]] | change["parts"]
            page[change["index"]] = {key: parts[key] for key in change["keys"]}
    return page


@given(st.lists(st.sampled_from(BLOCKS), max_size=6))
def test_markdown_drawn_piece_by_piece_is_the_same_as_drawn_whole(blocks):
    def inner(text):
        return markup.markdown(text).partition(">")[2].removesuffix("</div>")

    text = "\n\n".join(blocks)
    assert "".join(map(inner, paragraphs(text))) == inner(text)


def test_one_more_word_costs_the_same_after_200_messages_and_many_paragraphs():
    def size(history, earlier_paragraphs):
        turn = Turn("Why?", [Text("Because of this.\n\n" * earlier_paragraphs + "And")])
        transcript = Transcript()
        transcript.patch([*history, turn])
        turn.add(Text(" so"))
        (change,) = transcript.patch([*history, turn])["changes"]
        return len(json.dumps(list(change["parts"].values())))

    assert size([finished(f"q{n}", f"a{n}") for n in range(100)], 50) == size([], 0)


def test_nothing_is_sent_when_nothing_changed():
    transcript, turns = Transcript(), [finished("q", "a"), Turn("again", [Text("so")])]
    assert transcript.patch(turns)["count"] == 2
    assert transcript.patch(turns) is None


@given(st.lists(st.sampled_from(["ask", "say", "break", "think", "call", "return", "end", "drop", "clear"])))
def test_patches_add_up_to_what_a_new_view_is_sent(steps):
    turns, transcript, page = [], Transcript(), []
    for number, step in enumerate(steps):
        turn = turns[-1] if turns and not turns[-1].answer else None
        if step == "ask":
            turns.append(Turn(f"q{number}"))
        elif step in ("drop", "clear"):
            del turns[: 1 if step == "drop" else None]
        elif turn and step == "end":
            turn.finish()
        elif turn and step == "return":
            for call in turn.calls[:1]:
                turn.add(Returned(replace(call, result=ToolResult.of_text(str(number)))))
        elif turn:
            call = Called(ToolCall(f"1.{number}", "toy", "add", {"a": number}))
            turn.add(
                {"say": Text("word "), "break": Text("\n\n"), "think": Thinking("hm"), "call": call}[step]
            )
        apply(page, transcript.patch(turns))
        assert json.dumps(page) == json.dumps(apply([], Transcript().patch(turns)))


def test_a_card_follows_its_call_from_approval_to_an_interrupt():
    turn = Turn("q", [Text("Let me look."), Called(ToolCall("1.0", "toy", "slow", {})), Text("Well")])

    def drawn(asking=None):
        (parts,) = apply([], Transcript().patch([turn], asking))
        return [part.get("state", part["kind"]) for part in parts.values()]

    assert drawn(asking="1.0") == ["asked", "text", "asking", "text"]
    assert drawn() == ["asked", "text", "running", "text"]
    turn.finish(error="Stopped.")
    assert drawn() == ["asked", "text", "stopped", "text", "end"]


@pytest.mark.parametrize(
    ("text", "formulas"),
    [
        ("So $a_1 * b_1 * c$, or \\(x<y\\).", [r"\(a_1 * b_1 * c\)", r"\(x&lt;y\)"]),
        ("Then:\n$$\na\n=\n- b\n$$\nand \\[c\\]", ["\\[\na\n=\n- b\n\\]", r"\[c\]"]),
        ("- The $n$th:\n  \\[\n  a \\\\[2pt] b\n  \\]", [r"\(n\)", "\\[\n  a \\\\[2pt] b\n  \\]"]),
        ("From $5 to $10, or $5-$10, in $HOME/$USER, `$a$` and \\$b$", []),
        (r"$\href{https://example.com}{x}$ $\def\a{b}$", []),
    ],
)
def test_formulas_are_marked_for_mathjax_and_prices_are_not(text, formulas):
    assert re.findall(r'mathjax_process">(.*?)</', markup.markdown(text), re.DOTALL) == formulas


def test_a_special_methods_name_is_not_bold():
    html = markup.markdown("__call__, Net.__init__ and __init__.py are **bold** or __bold too__")
    assert "__call__, Net.__init__ and __init__.py are <strong>bold</strong> or <strong>bold too" in html
