"""The half of the workbench that deals with servers: settings, lifecycle, tools and calls."""

import atexit
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable, Mapping
from concurrent.futures import Future
from contextlib import asynccontextmanager
from functools import partial, wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from dirt_kernel import config
from dirt_kernel.chat.conversation.recording import Journal
from dirt_kernel.chat.tools.arguments import read_typed
from dirt_kernel.chat.tools.schemas import self_contained
from dirt_kernel.config import Config, ServerConfig
from dirt_kernel.servers.background import BackgroundLoop, for_caller
from dirt_kernel.servers.pool import ServerPool
from dirt_kernel.servers.results import (
    CallRecord,
    Elicitation,
    ProgressUpdate,
    Prompt,
    Resource,
    ServerStatus,
    Tool,
    ToolResult,
)
from dirt_kernel.views import Table
from dirt_kernel.workbench import tables
from dirt_kernel.workbench.namespace import Namespace, functions_of

T = TypeVar("T")
P = ParamSpec("P")
Bench = TypeVar("Bench", bound="ServerBench")


def blocking(
    method: Callable[Concatenate[Bench, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Bench, P], T]:
    """The blocking form of an async method. It can be interrupted, and runs callbacks on its own thread."""

    @wraps(method)
    def twin(self: Bench, /, *arguments: P.args, **keywords: P.kwargs) -> T:
        return self._loop.run(method(self, *arguments, **keywords))

    twin.__name__ = method.__name__.removesuffix("_async")
    return twin


class ServerBench:
    """The base of Workbench: all that needs no model."""

    def __init__(self, config_path: str | Path | None = None, *, project: str | Path | None = None) -> None:
        self._config_path = Path(config_path).expanduser().absolute() if config_path else None
        self._given_project = Path(project).expanduser().resolve() if project else None
        self._loading = threading.Lock()
        self._loaded: tuple[Config, ServerPool] | None = None
        self._loop = BackgroundLoop(self._lifetime)
        self._journal = Journal()
        self._added: dict[str, ServerConfig] = {}  # servers that come from no file, and so outlast a reload
        if config_path:
            self._load()  # a wrong path should fail where it was typed

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Cancel whatever is running, and stop every server."""
        atexit.unregister(self.close)
        self._loop.close()

    @property
    def closed(self) -> bool:
        return self._loop.closed

    @property
    def project(self) -> Path:
        return self._load()[0].project

    @property
    def configs(self) -> Mapping[str, ServerConfig]:
        return self._pool.configs

    @property
    def problems(self) -> list[str]:
        """What is wrong in the settings, one line each. The other servers are unaffected."""
        return self._load()[0].problems

    @property
    def edited_files(self) -> list[Path]:
        """The settings files that have changed since they were read."""
        return self._load()[0].edited_files()

    @property
    def untrusted(self) -> list[ServerConfig]:
        """The servers of the project's own config file that wait for `trust`."""
        return [server for server in self.configs.values() if not server.trusted]

    @property
    def replaying(self) -> bool:
        return self._journal.replaying

    @property
    def tools(self) -> Namespace[Namespace[Callable[..., ToolResult]]]:
        """Each tool as a function: `bench.tools.atlas_memory.search_entities(query="login")`."""

        def of_server(name: str) -> Namespace[Callable[..., ToolResult]]:
            return functions_of(partial(self.list_tools, name), self.call)

        return Namespace("server", lambda: {name: partial(of_server, name) for name in self.configs})

    def load_config(self, path: str | Path | None = None) -> Table[ServerStatus]:
        """Read the settings again, with this file among them.

        Servers that did not change keep running, and so do those whose settings now have a fault.
        """
        path = Path(path).expanduser().absolute() if path else self._config_path
        previous = list(self.configs.values())
        # The built-in server may have been moved to another project, where it should stay.
        added = [server for server in previous if server.builtin or self._added.get(server.name) is server]
        loaded = config.load_config(path, self.project, added=added, previous=previous)
        self._config_path, self.problems[:] = path, loaded.problems
        self._load()[0].stamps = loaded.stamps
        gone = self.configs.keys() - loaded.servers.keys()
        self._loop.run(self._pool.configure(loaded.servers.values(), remove=gone))
        return self.servers()

    def configure(self, servers: Iterable[ServerConfig]) -> None:
        """Add these servers, in place of any that have their names."""
        servers = list(servers)
        self._added |= {server.name: server for server in servers if not server.claim}
        self._loop.run(self._pool.configure(servers))

    def add(self, name: str, *words: str, roots: Iterable[str | Path] | None = None) -> Table[ServerStatus]:
        """Add a server by its command and arguments, or by its URL, and start it afresh.

        Args:
            roots: the folders to offer it. By default the project, unless the arguments name another.
        """
        self.configure([config.server_from_words(name, list(words), self.project, roots)])
        self._loop.run(self._pool.stop([name]))  # the same command may now run edited code
        return self.start(name)

    def trust(self) -> list[ServerConfig]:
        """Allow the servers of the project's own config file to run, as they now stand."""
        trusted = config.trust(self.untrusted)
        self.configure(trusted)
        return trusted

    def servers(self) -> Table[ServerStatus]:
        """Every server with its state. This starts nothing."""
        return self._server_table(self._journal.glance("servers", self._pool.statuses))

    def logs(self, name: str) -> str:
        """The end of what a server wrote to stderr or logged."""
        return self._pool.logs(name)

    def recent_calls(self) -> list[CallRecord]:
        return self._pool.recent_calls()

    def watch_servers(self, listener: Callable[[], None]) -> Callable[[], None]:
        """Call `listener` after any change of a server. Gives the function that ends this."""
        return self._pool.subscribe(listener)

    def submit(self, job: Coroutine[Any, Any, T]) -> Future[T]:
        """Run a coroutine in the background, and return at once. Cancelling the future cancels it."""
        return self._loop.submit(job)

    async def start_async(self, *names: str) -> Table[ServerStatus]:
        """Start these servers, or all, side by side. One that fails shows as such."""
        return self._server_table(await self._step("start", self._pool.start, names=names))

    async def stop_async(self, *names: str) -> Table[ServerStatus]:
        """Stop these servers, or all."""
        return self._server_table(await self._step("stop", self._pool.stop, names=names))

    async def restart_async(self, *names: str) -> Table[ServerStatus]:
        """Stop these servers, or all, and start them again."""
        return self._server_table(await self._step("restart", self._pool.restart, names=names))

    # A login is no step of a recording, and a replay needs none.
    async def login_async(self, server: str) -> str | None:
        """Begin an OAuth login, and give the address to open in a browser. None if none is needed."""
        return None if self.replaying else await self._loop.run_async(self._pool.login(server))

    async def finish_login_async(self, server: str, address: str | None = None) -> ServerStatus:
        """Wait until the login is done and the server runs.

        Args:
            address: the one that the browser ended on, if it is on another machine and cannot come back.
        """
        if self.replaying:
            return ServerStatus(server, "stopped")
        return await self._loop.run_async(self._pool.finish_login(server, address))

    async def logout_async(self, server: str) -> bool:
        """Stop the server and delete its tokens. Gives whether they were revoked too."""
        return not self.replaying and await self._loop.run_async(self._pool.logout(server))

    async def list_tools_async(self, server: str | None = None) -> Table[Tool]:
        """The tools of one server, or of all that can start."""
        return tables.tools(await self._step("tools", self._pool.tools, server=server), self._notes(server))

    async def call_async(
        self,
        server: str,
        tool: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        convert: bool = False,
        on_progress: Callable[[ProgressUpdate], Any] | None = None,
        on_elicit: Callable[[Elicitation], Any] | None = None,
    ) -> ToolResult:
        """Call a tool.

        Args:
            convert: turn the arguments into the types that the tool's schema asks for, as `"5"` into 5.
            on_elicit: answers the server's questions with a dict, or declines with None.
        """
        report, elicit = (for_caller(f) if f else None for f in (on_progress, on_elicit))

        async def call(server: str, tool: str, arguments: dict[str, Any]) -> ToolResult:
            for offered in await self._pool.tools(server) if convert else ():
                if offered.name == tool:
                    arguments = read_typed(arguments, self_contained(offered.input_schema))
            return await self._pool.call(server, tool, arguments, on_progress=report, on_elicit=elicit)

        return await self._step("call", call, server=server, tool=tool, arguments=dict(arguments or {}))

    async def resources_async(self, server: str | None = None) -> Table[Resource]:
        """The resources and resource templates of one server, or of all."""
        found = await self._step("resources", self._pool.resources, server=server)
        return tables.resources(found, self._notes(server))

    async def read_async(self, server: str, uri: str) -> ToolResult:
        """The content of a resource."""
        return await self._step("read", self._pool.read, server=server, uri=uri)

    async def prompts_async(self, server: str | None = None) -> Table[Prompt]:
        """The prompts of one server, or of all."""
        return tables.prompts(
            await self._step("prompts", self._pool.prompts, server=server), self._notes(server)
        )

    async def prompt_async(
        self, server: str, name: str, arguments: Mapping[str, str] | None = None
    ) -> ToolResult:
        """A prompt's messages, with its arguments filled in."""
        return await self._step(
            "prompt", self._pool.prompt, server=server, name=name, arguments=dict(arguments or {})
        )

    start = blocking(start_async)
    stop = blocking(stop_async)
    restart = blocking(restart_async)
    login = blocking(login_async)
    finish_login = blocking(finish_login_async)
    logout = blocking(logout_async)
    list_tools = blocking(list_tools_async)
    call = blocking(call_async)
    resources = blocking(resources_async)
    read = blocking(read_async)
    prompts = blocking(prompts_async)
    prompt = blocking(prompt_async)

    async def _step(self, action: str, live: Callable[..., Awaitable[T]], **request: Any) -> T:
        """Do something on the background loop, where a recording can keep it or stand in for it."""
        return await self._loop.run_async(self._journal.step(action, request, partial(live, **request)))

    @property
    def _pool(self) -> ServerPool:
        return self._load()[1]

    def _load(self) -> tuple[Config, ServerPool]:
        with self._loading:
            if self._loaded is None:
                loaded = config.load_config(self._config_path, self._given_project)
                self._loaded = loaded, ServerPool(loaded)
            return self._loaded

    @asynccontextmanager
    async def _lifetime(self) -> AsyncIterator[None]:
        atexit.register(self.close)
        async with self._pool:
            yield

    def _server_table(self, statuses: Iterable[ServerStatus]) -> Table[ServerStatus]:
        return tables.servers(statuses, [*self.problems, *self._replay_note()])

    def _notes(self, server: str | None) -> list[str]:
        """The notes under a list: that it is replayed, or which servers it lacks as they could not start."""
        left_out = [] if server else [f"{s.name}: {s.error}" for s in self._pool.statuses() if s.error]
        return self._replay_note() or left_out

    def _replay_note(self) -> list[str]:
        return ["(replayed)"] if self.replaying else []
