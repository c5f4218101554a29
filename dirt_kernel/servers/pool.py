"""Every configured server behind one interface. It runs on one event loop, and starts no thread."""

import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypeVar

import anyio
from anyio.abc import TaskGroup

from dirt_kernel.config import Config, ServerConfig
from dirt_kernel.errors import ArgumentError, DirtError, ServerError, UnknownNameError
from dirt_kernel.servers.calls import OnElicit, OnProgress, SessionExpiredError
from dirt_kernel.servers.launcher import Launcher
from dirt_kernel.servers.log import ServerLog
from dirt_kernel.servers.results import CallRecord, Prompt, Resource, ServerStatus, Tool, ToolResult
from dirt_kernel.servers.supervisor import Supervisor

if TYPE_CHECKING:
    from dirt_kernel.servers.login import BrowserLogin
    from dirt_kernel.servers.oauth import OAuthClient
    from dirt_kernel.servers.session import Session

MOST_RECENT_CALLS = 100
_ANNOUNCE_SECONDS = 0.1  # listeners hear of logs and calls at most this often

T = TypeVar("T")


class ServerPool:
    """All servers, usable within `async with pool:`. Its plain methods are safe from any thread."""

    def __init__(self, config: Config) -> None:
        self._launcher = Launcher(config.project)
        self._listeners: list[Callable[[], None]] = []
        self._calls: deque[CallRecord] = deque(maxlen=MOST_RECENT_CALLS)
        self._tasks: TaskGroup | None = None
        self._logins: dict[str, BrowserLogin] = {}
        self._announcement_is_due = False
        # Replaced and never edited, so that other threads can read it without a lock.
        self._servers = {name: self._supervise(server) for name, server in config.servers.items()}

    async def __aenter__(self) -> Self:
        self._tasks = await anyio.create_task_group().__aenter__()
        return self

    async def __aexit__(self, *exception: object) -> None:
        tasks, self._tasks = self._tasks, None
        assert tasks
        tasks.cancel_scope.cancel()
        try:
            await tasks.__aexit__(None, None, None)  # the body's own exception passes by, ungrouped
        finally:
            self._launcher.close()

    @property
    def configs(self) -> Mapping[str, ServerConfig]:
        return {name: server.config for name, server in self._servers.items()}

    def statuses(self) -> list[ServerStatus]:
        return [server.status() for server in self._servers.values()]

    def logs(self, name: str) -> str:
        return self._server(name).log.text()

    def recent_calls(self) -> list[CallRecord]:
        """Oldest first."""
        return list(self._calls)

    def subscribe(self, listener: Callable[[], None]) -> Callable[[], None]:
        """Calls `listener` on the pool's loop after each change. Gives the function that unsubscribes."""
        self._listeners.append(listener)

        def unsubscribe() -> None:
            with suppress(ValueError):
                self._listeners.remove(listener)

        return unsubscribe

    async def configure(self, servers: Iterable[ServerConfig], *, remove: Iterable[str] = ()) -> None:
        """Adds, replaces or removes servers. One whose settings changed is stopped."""
        table = dict(self._servers)
        outdated = [table.pop(name) for name in remove if name in table]
        for config in servers:
            if config.trusted:  # it may have waited for trust under another name
                table = {name: s for name, s in table.items() if not _is_untrusted_copy(s.config, config)}
            old = table.get(config.name)
            if old and old.config == config:
                old.config = config
                continue
            table[config.name] = self._supervise(config, old.log if old else None)
            outdated += [old] if old else []
        self._servers = table
        await _concurrently(Supervisor.retire, outdated)
        self._announce()

    async def start(self, names: Iterable[str] = ()) -> list[ServerStatus]:
        """Starts these servers, or all. A failure is a status."""

        async def start(server: Supervisor) -> ServerStatus:
            with suppress(ServerError):
                await server.connect(tasks, at_once=True)
            return server.status()

        tasks = self._open_tasks()
        return await _concurrently(start, self._named(names))

    async def stop(self, names: Iterable[str] = ()) -> list[ServerStatus]:
        servers = self._named(names)
        await _concurrently(Supervisor.stop, servers)
        return [server.status() for server in servers]

    async def restart(self, names: Iterable[str] = ()) -> list[ServerStatus]:
        names = list(names)
        await self.stop(names)
        return await self.start(names)

    async def login(self, name: str) -> str | None:
        """Begins a login, and gives the address to open. None if the server needs nothing from a browser."""
        from dirt_kernel.servers.login import BrowserLogin

        server, client = await self._prepare_login(name)
        [status] = await self.start([name])  # which tries the saved login, and learns what the server wants
        is_logged_in = status.state == "running" and client.file.has_tokens
        if status.state == "disabled" or not client.needs_browser:
            return None
        if is_logged_in and not await client.last_challenge():
            return None
        login = self._logins[name] = BrowserLogin(server.config, server.log, partial(self.restart, [name]))
        return await login.begin(self._open_tasks())

    async def finish_login(self, name: str, address: str | None = None) -> ServerStatus:
        """Waits until the login has ended and the server runs. Raises ServerError if either fails."""
        if login := self._logins.get(name):
            await login.finish(address)
        elif address is not None:
            self._server(name)
            raise ServerError(f"No login to {name!r} is waiting for an address. Log in again.")
        status = self._server(name).status()
        if status.state != "running":
            raise ServerError(status.error or f"Server {name!r} is {status.state}.")
        return status

    async def logout(self, name: str) -> bool:
        """Stops the server and deletes its tokens. Gives whether they were revoked too."""
        server, client = await self._prepare_login(name)
        await server.stop()
        try:
            return await client.logout()
        finally:
            self._announce()

    async def tools(self, server: str | None = None) -> list[Tool]:
        return await self._gather(server, lambda session: session.list_tools())

    async def instructions(self, server: str) -> str:
        """What the server wants a model to be told."""

        async def read(session: "Session") -> str:
            return session.client.instructions or ""

        return await self._with_session(self._server(server), read)

    async def resources(self, server: str | None = None) -> list[Resource]:
        return await self._gather(server, lambda session: session.list_resources())

    async def prompts(self, server: str | None = None) -> list[Prompt]:
        return await self._gather(server, lambda session: session.list_prompts())

    async def read(self, server: str, uri: str) -> ToolResult:
        return await self._with_session(self._server(server), lambda session: session.read(uri))

    async def prompt(self, server: str, name: str, arguments: Mapping[str, Any] | None = None) -> ToolResult:
        return await self._with_session(
            self._server(server), lambda session: session.prompt(name, arguments or {})
        )

    async def call(
        self,
        server: str,
        tool: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        on_progress: OnProgress | None = None,
        on_elicit: OnElicit | None = None,
    ) -> ToolResult:
        """A tool that fails gives a result with `is_error`. A server that fails raises ServerError."""

        async def call(session: "Session") -> ToolResult:
            sendable = await session.prepare_call(tool, arguments or {})
            started, clock, is_error = time.time(), time.perf_counter(), True
            try:
                result = await session.call(tool, sendable, on_progress, on_elicit)
                is_error = result.is_error
                return result
            finally:
                self._calls.append(
                    CallRecord(server, tool, sendable, started, time.perf_counter() - clock, is_error)
                )
                self._announce_soon()

        return await self._with_session(self._server(server), call)

    async def _prepare_login(self, name: str) -> tuple[Supervisor, "OAuthClient"]:
        """The server and its OAuth client, with any login that was waiting cancelled."""
        from dirt_kernel.servers.oauth import OAuthClient

        server = self._server(name)
        if not server.config.trusted:
            raise ServerError(server.status().error)
        if not server.config.uses_oauth:
            why = (
                "its settings give its credentials or turn OAuth off"
                if server.config.url
                else "it has no url"
            )
            raise ArgumentError(f"Server {name!r} has no login: {why}.")
        if waiting := self._logins.pop(name, None):
            await waiting.cancel()
        return server, OAuthClient(server.config)

    async def _with_session(self, server: Supervisor, action: Callable[["Session"], Awaitable[T]]) -> T:
        session = await server.connect(self._open_tasks())
        try:
            return await action(session)
        except SessionExpiredError:
            return await action(await server.connect(self._open_tasks()))

    async def _gather(self, name: str | None, listing: Callable[["Session"], Awaitable[list[T]]]) -> list[T]:
        if name is not None:
            return await self._with_session(self._server(name), listing)

        async def or_nothing(server: Supervisor) -> list[T]:
            with suppress(DirtError):
                return await self._with_session(server, listing)
            return []

        # One that hangs at its start would otherwise hold up every question. Naming it tries it again.
        servers = [server for server in self._servers.values() if not server.failed_to_start]
        return [item for items in await _concurrently(or_nothing, servers) for item in items]

    def _supervise(self, config: ServerConfig, log: ServerLog | None = None) -> Supervisor:
        return Supervisor(config, self._launcher, self._announce, log or ServerLog(self._announce_soon))

    def _server(self, name: str) -> Supervisor:
        if server := self._servers.get(name):
            return server
        raise UnknownNameError.among("server", name, self._servers)

    def _named(self, names: Iterable[str]) -> list[Supervisor]:
        return [*map(self._server, dict.fromkeys(names))] or list(self._servers.values())

    def _open_tasks(self) -> TaskGroup:
        if self._tasks is None:
            raise ServerError("The servers have been shut down.")
        return self._tasks

    def _announce(self) -> None:
        for listener in list(self._listeners):
            try:
                listener()
            except Exception:
                logging.getLogger(__name__).exception("A listener to the servers failed")

    def _announce_soon(self) -> None:
        async def announce() -> None:
            try:
                await anyio.sleep(_ANNOUNCE_SECONDS)
            finally:
                self._announcement_is_due = False
            self._announce()

        if self._listeners and self._tasks and not self._announcement_is_due:
            self._announcement_is_due = True
            self._tasks.start_soon(announce)


def _is_untrusted_copy(waiting: ServerConfig, config: ServerConfig) -> bool:
    same_entry = waiting.claim and (waiting.source, waiting.claim.name) == (config.source, config.name)
    return bool(same_entry) and waiting.name != config.name


async def _concurrently(action: Callable[[Supervisor], Awaitable[T]], servers: list[Supervisor]) -> list[T]:
    results: dict[Supervisor, T] = {}

    async def run(server: Supervisor) -> None:
        results[server] = await action(server)

    async with anyio.create_task_group() as tasks:
        for server in servers:
            tasks.start_soon(run, server)
    return [results[server] for server in servers]
