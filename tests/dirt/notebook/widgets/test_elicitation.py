import asyncio

import pytest

from dirt_kernel.notebook.widgets.elicitation import ElicitationQueue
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
def elicitations(screens):
    elicitations = ElicitationQueue(lambda: screens.put_nowait(elicitations.shown))
    return elicitations


def ask(elicitations, message="How old?"):
    return asyncio.create_task(elicitations.ask(Elicitation("toy", message, AGE)))


async def test_a_question_stays_until_its_answer_fits_and_the_answer_has_the_defaults(elicitations, screens):
    answer = ask(elicitations)
    question = (await screens.get())["id"]
    await elicitations.reply(question, {"age": "old"})
    assert list((await screens.get())["faults"]) == ['["age"]']
    await elicitations.reply(question, {"age": "36", "agrees": True})
    assert await answer == {"age": 36, "agrees": True}
    assert elicitations.shown is None


async def test_questions_take_turns_and_a_late_reply_does_not_answer_the_next(elicitations, screens):
    first, second = ask(elicitations, "First?"), ask(elicitations, "Second?")
    old = (await screens.get())["id"]
    await elicitations.reply(old, None)
    assert await first is None
    assert await screens.get() is None
    new = await screens.get()
    assert new["message"] == "Second?"
    await elicitations.reply(old, {"age": "1"})
    await elicitations.reply(new["id"], {"age": "2"})
    assert (await second)["age"] == 2


async def test_a_cancelled_question_leaves_the_screen(elicitations, screens):
    answer = ask(elicitations)
    await screens.get()
    answer.cancel()
    assert await screens.get() is None
