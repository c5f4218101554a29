import asyncio
import multiprocessing
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

import anyio
import pytest
from anyio.from_thread import BlockingPortal

from dirt_kernel.errors import DirtError
from dirt_kernel.servers.background import BackgroundLoop, for_caller
from tests.support.pools import PATIENCE_SECONDS, until
from tests.support.waiting import wait_until


@pytest.fixture
def events():
    return []


@pytest.fixture
def loop(events):
    @asynccontextmanager
    async def lifetime():
        events.append("opened")
        yield
        events.append("closed")

    background = BackgroundLoop(lifetime)
    yield background
    background.close()


async def thread():
    return threading.current_thread()


async def relay(callback, *arguments, slow=False):
    return await for_caller(callback, slow=slow)(*arguments)


async def hang(started, events):
    try:
        started()
        await anyio.sleep_forever()
    finally:
        with anyio.CancelScope(shield=True):
            await relay(events.append, "tidied")


def test_one_thread_starts_on_first_use_serves_every_caller_and_ends_on_close(loop, events):
    assert events == []
    with ThreadPoolExecutor(8) as callers:
        [background] = set(callers.map(lambda _: loop.run(thread()), range(32)))
    loop.close()
    assert events == ["opened", "closed"]
    assert not background.is_alive()
    with pytest.raises(DirtError, match="is closed"):
        loop.run(thread())


def test_a_callback_runs_on_the_waiting_thread_and_may_use_the_loop_itself(loop):
    assert loop.run(relay(threading.current_thread)) is threading.current_thread()
    assert loop.run(relay(lambda: loop.run(relay(str, 1)))) == "1"


def test_an_error_in_a_callback_reaches_the_job_and_then_the_caller(loop):
    with pytest.raises(ValueError, match="'x'"):
        loop.run(relay(int, "x"))


def interrupt():
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)


@pytest.fixture
def interruptible():
    """A suite that a shell starts in the background ignores interrupts."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.usefixtures("interruptible")
@pytest.mark.parametrize("in_a_cell_that_awaits", [False, True])
def test_an_interrupt_cancels_the_job_and_lets_it_tidy_up(loop, events, in_a_cell_that_awaits):
    async def job():
        await relay(int)  # by now the caller is waiting
        await hang(interrupt, events)

    def block():
        handler = signal.getsignal(signal.SIGINT)
        with pytest.raises(KeyboardInterrupt):
            loop.run(job())
        assert signal.getsignal(signal.SIGINT) is handler

    async def cell():
        block()

    asyncio.run(cell()) if in_a_cell_that_awaits else block()
    assert events == ["opened", "tidied"]
    assert loop.run(relay(str, 1)) == "1"


def test_closing_cancels_a_job_and_tells_whoever_waits_for_it(loop, events):
    started = threading.Event()
    with ThreadPoolExecutor(1) as caller:
        waiting = caller.submit(loop.run, hang(started.set, events))
        started.wait()
        loop.close()
        with pytest.raises(DirtError, match="closed while this was running"):
            waiting.result()
    assert sorted(events) == ["closed", "opened", "tidied"]


def test_closing_cancels_a_job_that_is_only_just_being_handed_over(loop, events, monkeypatch):
    start = BlockingPortal.start_task_soon
    closing = threading.Thread(target=loop.close, daemon=True)

    def start_and_close(portal, job):
        monkeypatch.undo()
        future = start(portal, job)
        closing.start()
        wait_until(lambda: "closed" in events)
        return future

    loop.run(asyncio.sleep(0))
    monkeypatch.setattr(BlockingPortal, "start_task_soon", start_and_close)
    assert loop.submit(asyncio.sleep(5)).cancelled()
    closing.join()


@pytest.mark.anyio
async def test_an_awaiting_caller_gets_callbacks_on_its_own_loop_and_slow_ones_beside_it(loop):
    async def job(callback):
        return await callback()

    here, background = threading.current_thread(), await loop.run_async(thread())
    assert background is not here
    for callback in (thread, threading.current_thread):
        assert await loop.run_async(job(for_caller(callback))) is here
    slow = for_caller(threading.current_thread, slow=True)
    assert await loop.run_async(job(slow)) not in (here, background)


@pytest.mark.anyio
async def test_cancelling_an_await_cancels_the_job(loop, events):
    started = threading.Event()
    waiting = asyncio.create_task(loop.run_async(hang(started.set, events)))
    await asyncio.to_thread(started.wait)
    waiting.cancel()
    await until(lambda: "tidied" in events)


@pytest.mark.filterwarnings("error")
def test_a_callback_for_a_loop_that_closes_is_dropped_and_holds_up_nothing(loop):
    async def bind():
        return for_caller(lambda: "ran")

    home = asyncio.new_event_loop()
    callback = home.run_until_complete(bind())
    in_time = loop.submit(callback())
    loop.run(thread())  # by now the first waits in the queue of a loop that no longer runs
    home.close()
    assert (in_time.result(PATIENCE_SECONDS), loop.run(callback())) == (None, None)


def test_a_job_may_await_the_loop_but_not_block_it(loop):
    async def block():
        loop.run(thread())

    assert loop.run(loop.run_async(thread())) is loop.run(thread())
    with pytest.raises(DirtError, match="_async twin"):
        loop.run(block())


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_worker_is_refused_instead_of_waiting_for_ever(loop):
    def work():
        with pytest.raises(DirtError, match="another process"):
            loop.run(thread())
        loop.close()

    background = loop.run(thread())
    worker = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    worker.start()
    worker.join(PATIENCE_SECONDS)
    assert worker.exitcode == 0
    assert loop.run(thread()) is background
