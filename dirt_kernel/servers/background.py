"""The one event loop that owns every session, and the ways to wait for it from outside.

An MCP session must end in the task that opened it, which no pair of notebook cells can promise. So
sessions live on a loop in a thread of its own, and callers hand it work. Callbacks travel the other
way: a cell can only display, or ask through `input()`, from its own thread.
"""

import asyncio
import os
import signal
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import AbstractAsyncContextManager, ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from inspect import isawaitable, iscoroutinefunction
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from anyio import to_thread
from anyio.from_thread import BlockingPortal, start_blocking_portal

from dirt_kernel.errors import DirtError
from dirt_kernel.platforms import new_event_loop

T = TypeVar("T")
Callback = tuple[Future[Any], Callable[[], Any]]
Inbox = SimpleQueue[Callback | None]  # what a blocked thread is asked to run; None when its job has ended

WIND_DOWN_SECONDS = 5.0  # how long an interrupted job may take to tidy up
_POLL_SECONDS = 0.2  # an interrupt on Windows and the closing of a loop are only seen by polling

_blocked_caller: ContextVar[Inbox | None] = ContextVar("blocked_caller", default=None)


class BackgroundLoop:
    """Starts on first use, and holds `lifetime()` open until it is closed."""

    def __init__(self, lifetime: Callable[[], AbstractAsyncContextManager[Any]]) -> None:
        self._lifetime = lifetime
        self._process = os.getpid()
        self._lock = threading.Lock()
        self._stack = ExitStack()
        self._portal: BlockingPortal | None = None
        self._thread: threading.Thread | None = None
        self._jobs: set[Future[Any]] = set()
        self.closed = False

    def submit(self, job: Coroutine[Any, Any, T], inbox: Inbox | None = None) -> Future[T]:
        """Start a job and return at once. Cancelling the future cancels the job."""

        async def run_job() -> T:
            _blocked_caller.set(inbox)
            try:
                return await job
            finally:
                if inbox:
                    inbox.put(None)

        try:
            future = self._started().start_task_soon(run_job)
        except BaseException:
            job.close()
            raise
        self._jobs.add(future)
        future.add_done_callback(self._jobs.discard)
        if self.closed:  # since the job began, and before `close` could see it
            future.cancel()
        return future

    def run(self, job: Coroutine[Any, Any, T]) -> T:
        """Wait for a job, running its callbacks on this thread. An interrupt cancels it."""
        inbox = Inbox()
        future = self.submit(job, inbox)
        try:
            with _interruptible():
                while _serve(inbox, _POLL_SECONDS) is not False:
                    pass
        except BaseException:
            if future.cancel():
                while _serve(inbox, WIND_DOWN_SECONDS):
                    pass
            raise
        try:
            return future.result()
        except CancelledError:
            raise DirtError("The workbench was closed while this was running.") from None

    async def run_async(self, job: Coroutine[Any, Any, T]) -> T:
        """Await a job from any event loop, this one included."""
        if threading.current_thread() is self._thread:
            return await job
        return await asyncio.wrap_future(self.submit(job))

    def close(self) -> None:
        if os.getpid() != self._process:
            return  # the servers are the parent's
        with self._lock:
            self.closed = True
        for job in list(self._jobs):
            job.cancel()
        self._stack.close()

    def _started(self) -> BlockingPortal:
        if os.getpid() != self._process:  # a fork has the portal but not its thread, and would wait for ever
            raise DirtError("This workbench belongs to another process. Make a new Workbench in this one.")
        if threading.current_thread() is self._thread:
            raise DirtError("This code runs on Dirt's own event loop. Await the method's _async twin.")
        with self._lock:
            if self.closed:
                raise DirtError("This workbench is closed. Make a new one.")
            if self._portal is None:
                options = {"loop_factory": new_event_loop}
                portal = self._stack.enter_context(start_blocking_portal("asyncio", options, name="dirt"))
                self._stack.enter_context(portal.wrap_async_context_manager(self._lifetime()))
                self._thread = portal.call(threading.current_thread)
                self._portal = portal
            return self._portal


def for_caller(callback: Callable[..., Any], *, slow: bool = False) -> Callable[..., Awaitable[Any]]:
    """Make a callback awaitable on the background loop, while it runs where the present caller waits.

    If the caller waits on an event loop, a `slow` plain function runs in a worker thread instead.
    """
    inbox, home = _blocked_caller.get(), asyncio.get_running_loop()

    async def invoke(work: Callable[[], Any]) -> Any:
        result = work()
        return await result if isawaitable(result) else result

    async def relay(*arguments: Any, **keywords: Any) -> Any:
        work = partial(callback, *arguments, **keywords)
        if not iscoroutinefunction(callback):
            if inbox:
                done: Future[Any] = Future()
                inbox.put((done, work))
                return await asyncio.wrap_future(done)
            if slow:
                return await to_thread.run_sync(work, abandon_on_cancel=True)
        if asyncio.get_running_loop() is home:
            return await invoke(work)
        return await _run_on(home, invoke(work))

    return relay


async def _run_on(home: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, T]) -> T | None:
    """Await work on another loop. Gives None if that loop closes first, as when its caller has left."""
    try:
        done = asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, home))
    except RuntimeError:
        work.close()
        return None
    try:
        while not (done.done() or home.is_closed()):
            await asyncio.wait([done], timeout=_POLL_SECONDS)
        return done.result() if done.done() and not done.cancelled() else None
    finally:
        work.close() if home.is_closed() else done.cancel()


def _serve(inbox: Inbox, timeout: float) -> bool | None:
    """Run one callback. True if there was one, False if the job has ended, None if time ran out."""
    try:
        work = inbox.get(timeout=timeout)
    except Empty:
        return None
    if work is None:
        return False
    done, function = work
    if done.set_running_or_notify_cancel():
        try:
            done.set_result(function())
        except Exception as error:
            done.set_exception(error)
    return True


@contextmanager
def _interruptible() -> Iterator[None]:
    # A cell that awaits hands interrupts to its event loop, which cannot act while we block it.
    with ExitStack() as stack:
        with suppress(RuntimeError, ValueError):  # no loop is blocked, or this is not the main thread
            asyncio.get_running_loop()
            previous = signal.signal(signal.SIGINT, signal.default_int_handler)
            stack.callback(signal.signal, signal.SIGINT, previous)
        yield
