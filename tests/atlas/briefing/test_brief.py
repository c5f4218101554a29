import pytest

from atlas_memory.briefing.brief import brief


@pytest.fixture
def on(lab):
    lab.index()
    return lambda question, *topic: brief(lab._queries, question, topic)


def test_a_name_brings_its_place_its_callers_its_notes_and_its_lines(lab, on):
    lab.observe("decay", "Per second.")
    assert on("who uses `decay`?").text.splitlines() == [
        "decay is a function in lab/model.py, line 16.",
        "decay is called by Model.__call__ (in lab/model.py).",
        "A note on decay says: Per second.",
        "```",
        "def decay(t):",
        "    return RATE**t",
        "```",
    ]


def test_of_a_long_function_it_shows_the_lines_with_the_questions_words_and_marks_the_gaps(lab, on):
    steps = [f"    step_{number} = 0\n" for number in range(12)]
    steps[5] = "    momentum = 0.9\n"
    (lab.settings.project_root / "lab/train.py").write_text("def train_all(data):\n" + "".join(steps))
    lab.index()
    code = on("what is the momentum in train_all?").text.split("```")[1]
    assert code == "\ndef train_all(data):\n    ...\n    momentum = 0.9\n    ...\n"


def test_it_says_that_nothing_calls_a_function_even_a_misspelt_one(on):
    assert "Nothing in the project calls Model._never." in on("is `_nevver` still used").text


def test_a_class_that_only_names_itself_is_not_in_use(lab, on):
    source = "class SineMap:\n    def __eq__(self, other):\n        return isinstance(other, SineMap)\n"
    (lab.settings.project_root / "lab/maps.py").write_text(source)
    lab.index()
    assert "Nothing in the project calls SineMap." in on("is SineMap used?").text


def test_plain_words_find_their_subject(on):
    assert on("which bit fits the points?").subjects == ["lab/fit.py::fit"]


def test_a_follow_up_keeps_the_subject_and_other_questions_get_nothing(on):
    topic = "lab/plot.py::draw"
    assert on("and who else uses that?", topic).subjects == [topic]
    for question in ("What is the capital of France?", "thanks!", "what is 17 * 3", ""):
        assert on(question, topic).text == ""
