"""Starts server processes in the environment that they are promised, and sees that they end."""

import itertools
import os
import re
import shutil
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import anyio
from anyio.abc import Process

from dirt_kernel.config import ServerConfig
from dirt_kernel.errors import ServerError
from dirt_kernel.servers import reaper

_EXIT_SECONDS = 1.0  # for a server to leave by itself once its input has ended

_INHERITED = re.compile(
    r"(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS"
    r"|LANG|LANGUAGE|LC_\w+|TZ|TMPDIR|TMP|TEMP|OLLAMA_HOST|OLLAMA_BASE_URL",
    re.IGNORECASE,
)


def inherited_variables() -> dict[str, str]:
    """What every server gets beyond the SDK's safe variables."""
    return {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)}


class Launcher:
    def __init__(self, project: Path) -> None:
        self.project = project
        self._mark = f"{os.urandom(8).hex()}."
        self._serials = itertools.count()
        self._groups: set[int] = set()
        self._watchdog: subprocess.Popen[bytes] | None = None

    def locate(self, config: ServerConfig) -> str | None:
        """The program that `config.command` names, if it is installed."""
        command = config.command or ""
        if Path(command).name != command:
            return shutil.which(self._folder(config) / command)
        return shutil.which(command, path=_search_path(config))

    def not_installed(self, config: ServerConfig) -> str:
        command = config.command or ""
        where = "is not on its PATH" if Path(command).name == command else "is not an executable file"
        return f"Server {config.name!r} is not installed: {command!r} {where}."

    @asynccontextmanager
    async def running(self, config: ServerConfig) -> AsyncIterator[Process]:
        """The server's process. Afterwards neither it nor anything that it started is left."""
        from mcp.client.stdio import get_default_environment

        if not self._folder(config).is_dir():
            raise ServerError(f"its cwd, {self._folder(config)}, is not a folder")
        mark = f"{self._mark}{next(self._serials)}."
        base = dict(os.environ) if config.inherit_env else get_default_environment() | inherited_variables()
        env = base | config.env | {"PATH": _search_path(config), reaper.MARK_VARIABLE: mark}
        self._tell_watchdog()  # it exists before the server does, so that no moment is unguarded
        with anyio.CancelScope(shield=True):
            process = await anyio.open_process(
                [self.locate(config) or str(config.command), *config.args],
                cwd=self._folder(config),
                env=env,
                start_new_session=True,  # or an interrupt of the kernel would reach it
            )
        try:
            self._groups.add(process.pid)
            self._tell_watchdog()
            yield process
        finally:
            with anyio.CancelScope(shield=True):
                await self._end(process, mark)

    async def _end(self, process: Process, mark: str) -> None:
        assert process.stdin
        with anyio.move_on_after(_EXIT_SECONDS):
            with suppress(OSError):
                await process.stdin.aclose()
            await process.wait()
        for _ in reaper.ending(mark, [process.pid]):
            await anyio.sleep(reaper.POLL_SECONDS)
        self._groups.discard(process.pid)
        self._tell_watchdog()
        await process.aclose()

    def close(self) -> None:
        """For when no server runs any more."""
        if self._watchdog:
            with self._watchdog:
                self._watchdog.kill()
            self._watchdog = None

    def _tell_watchdog(self) -> None:
        if self._watchdog is None or self._watchdog.poll() is not None:
            self.close()
            self._watchdog = subprocess.Popen(
                [sys.executable, "-P", reaper.__file__, str(os.getpid()), self._mark],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                # Unmarked and in its own session, it outlives whatever ends this process.
                env={name: value for name, value in os.environ.items() if name != reaper.MARK_VARIABLE},
                start_new_session=True,
            )
        assert self._watchdog.stdin
        with suppress(BrokenPipeError):
            self._watchdog.stdin.write(f"{' '.join(map(str, self._groups))}\n".encode())

    def _folder(self, config: ServerConfig) -> Path:
        return self.project / (config.cwd or "")


def _search_path(config: ServerConfig) -> str:
    node = [Path(config.node_modules_path, ".bin")] if config.node_modules_path else []
    rest = config.env.get("PATH", os.environ.get("PATH", os.defpath))
    return os.pathsep.join(map(str, filter(None, [*node, Path(sys.executable).parent, rest])))
