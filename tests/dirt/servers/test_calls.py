import anyio

from dirt_kernel.servers.calls import CallsInFlight
from dirt_kernel.servers.results import Elicitation


def test_a_question_that_names_no_call_reaches_its_caller_though_a_later_call_runs():
    calls, later_is_asked, withdrawn = CallsInFlight(), [], []

    async def answer(question):
        await anyio.wait_all_tasks_blocked()
        return {"name": "Ada"}

    async def ignore(question):
        later_is_asked.append(True)
        try:
            await anyio.sleep_forever()
        finally:
            withdrawn.append(True)

    async def call(on_elicit, task_status):
        with calls.track(60, on_elicit):
            task_status.started()
            await anyio.sleep_forever()

    async def main():
        async with anyio.create_task_group() as group:
            for on_elicit in (answer, ignore):
                await group.start(call, on_elicit)
            assert await calls.ask(Elicitation("toy", "Your name?", {})) == {"name": "Ada"}
            assert later_is_asked == withdrawn == [True]
            group.cancel_scope.cancel()

    anyio.run(main)
