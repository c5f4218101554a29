"""Starting server processes with their environment, and making sure that they end."""

import itertools
import os
import re
import subprocess
import sys
import sysconfig
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import anyio
from anyio.abc import Process

from dirt_kernel import platforms
from dirt_kernel.config import ServerConfig, without_project_code
from dirt_kernel.errors import ServerError
from dirt_kernel.servers import reaper

_EXIT_SECONDS = 1.0  # for a server to leave by itself once its input has ended

_INHERITED = re.compile(
    r"(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS"
    r"|LANG|LANGUAGE|LC_\w+|TZ|TMPDIR|TMP|TEMP|OLLAMA_HOST|OLLAMA_BASE_URL",
    re.IGNORECASE,
)


def inherited_variables() -> dict[str, str]:
    """The user's variables that every server gets, beyond those that the SDK passes on."""
    return {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)}


class Launcher:
    """Starts the processes of one pool, and keeps its watchdog informed of them."""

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
            return platforms.find_program([self._folder(config) / command])
        folders = _search_path(config)
        return platforms.find_program(self._folder(config) / folder / command for folder in folders)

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
        for root in config.roots or ():
            if not (self.project / root).is_dir():  # a server would pass over it, and serve what it likes
                raise ServerError(f"its root, {root}, is not a folder")
        mark = f"{self._mark}{next(self._serials)}."
        base = dict(os.environ) if config.inherit_env else get_default_environment() | inherited_variables()
        own = {"PATH": os.pathsep.join(_search_path(config)), reaper.MARK_VARIABLE: mark}
        env = base | platforms.variables(config.env) | own
        self._tell_watchdog()  # it exists before the server does, so that no moment is unguarded
        with anyio.CancelScope(shield=True):
            process = await platforms.start_process(self._command(config), self._folder(config), env)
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
        if platforms.WINDOWS:
            await platforms.end_job(process)
        else:
            for _ in reaper.end_processes(mark, [process.pid]):
                await anyio.sleep(reaper.POLL_SECONDS)
        self._groups.discard(process.pid)
        self._tell_watchdog()
        await process.aclose()

    def close(self) -> None:
        """Ends the watchdog. Call it once no server runs."""
        if self._watchdog:
            with self._watchdog:
                self._watchdog.kill()
            self._watchdog = None

    def _tell_watchdog(self) -> None:
        if platforms.WINDOWS:
            return  # a job ends with this process
        if self._watchdog is None or self._watchdog.poll() is not None:
            self.close()
            unmarked = {name: value for name, value in os.environ.items() if name != reaper.MARK_VARIABLE}
            self._watchdog = subprocess.Popen(
                [sys.executable, "-P", reaper.__file__, str(os.getpid()), self._mark],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                # Unmarked and in its own session, it outlives whatever ends this process.
                env=without_project_code(unmarked, self.project),
                start_new_session=True,
            )
        assert self._watchdog.stdin
        with suppress(BrokenPipeError):
            self._watchdog.stdin.write(f"{' '.join(map(str, self._groups))}\n".encode())

    def _command(self, config: ServerConfig) -> list[str]:
        """The command line, with `-P` added to our Python's `-m NAME` unless NAME is in its folder.

        Without that, modules in the working directory would hide the installed ones.
        """
        program, arguments = Path(self.locate(config) or str(config.command)), config.args
        is_our_python = program.parent == Path(sys.executable).parent and program.name.startswith("python")
        if is_our_python and (module := re.match(r"(?:-[uBOsE]+ )*-m (\w+)", " ".join(arguments))):
            own = self._folder(config) / module[1]
            if not (own.is_dir() or own.with_suffix(".py").is_file()):
                arguments = ["-P", *arguments]  # which another Python may be too old to know
        return [str(program), *arguments]

    def _folder(self, config: ServerConfig) -> Path:
        return self.project / (config.cwd or "")


def _search_path(config: ServerConfig) -> list[str]:
    """The folders of a server's PATH. An empty entry, which means the working directory, is a slip."""
    node = [Path(config.node_modules_path, ".bin")] if config.node_modules_path else []
    python = [Path(sys.executable).parent, sysconfig.get_path("scripts")]  # two folders in conda on Windows
    rest = platforms.variables(config.env).get("PATH", os.environ.get("PATH", os.defpath))
    folders = (str(folder).strip('"') for folder in [*node, *python, *rest.split(os.pathsep)])
    return list(dict.fromkeys(filter(None, folders)))
