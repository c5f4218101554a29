import asyncio

import pytest

from dirt_kernel.notebook.widgets.interview import Interview
from dirt_kernel.servers.results import Elicitation

pytestmark = pytest.mark.anyio

AGE = {
    "type": "object",
    "properties": {"age": {"type": "integer"}, "agrees": {"type": "boolean", "default": True}},
    "required": ["age"],
}


@pytest.fixture
def screens():
    return asyncio.Queue()


@pytest.fixture
def interview(screens):
    interview = Interview(lambda: screens.put_nowait(interview.shown))
    return interview


def ask(interview, message="How old?"):
    return asyncio.create_task(interview.ask(Elicitation("toy", message, AGE)))


async def test_a_question_stays_until_its_answer_fits_and_the_answer_has_the_defaults(interview, screens):
    answer = ask(interview)
    question = (await screens.get())["id"]
    await interview.reply(question, {"age": "old"})
    assert list((await screens.get())["faults"]) == ['["age"]']
    await interview.reply(question, {"age": "36", "agrees": True})
    assert await answer == {"age": 36, "agrees": True}
    assert interview.shown is None


async def test_questions_take_turns_and_a_late_reply_does_not_answer_the_next(interview, screens):
    first, second = ask(interview, "First?"), ask(interview, "Second?")
    old = (await screens.get())["id"]
    await interview.reply(old, None)
    assert await first is None
    assert await screens.get() is None
    new = await screens.get()
    assert new["message"] == "Second?"
    await interview.reply(old, {"age": "1"})
    await interview.reply(new["id"], {"age": "2"})
    assert (await second)["age"] == 2


async def test_a_cancelled_question_leaves_the_screen(interview, screens):
    answer = ask(interview)
    await screens.get()
    answer.cancel()
    assert await screens.get() is None
