import pytest

from dirt_kernel.servers.results import Elicitation
from dirt_kernel.workbench.user_dialog import UserDialog

TRIP = {
    "properties": {
        "nights": {"type": "integer", "minimum": 1},
        "pace": {"type": "string", "enum": ["slow", "fast"], "default": "slow"},
        "insured": {"type": "boolean"},
    },
    "required": ["nights"],
}


@pytest.mark.parametrize(
    ("typed", "answer"),
    [
        ("y\n3\nFast\nno\n", {"nights": 3, "pace": "fast", "insured": False}),
        ("y\nmany\n0\n2\n\n\n", {"nights": 2, "pace": "slow"}),
        ("y\n\n", None),
        ("y\n", None),
        ("\n3\n", None),
    ],
)
def test_a_servers_question_is_answered_in_its_own_types_or_declined(typed, answer):
    lines = iter(typed.splitlines())
    assert UserDialog(lambda _: next(lines, None)).elicit(Elicitation("toy", "Where to?", TRIP)) == answer


def test_a_page_to_open_is_shown_whole():
    question = Elicitation("toy", "Connect your account.", {}, "https://example.org/connect?id=1")
    assert UserDialog(lambda prompt: "y" if question.url in prompt else "n").elicit(question) == {}
