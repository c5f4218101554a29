"""An `ollama serve` of our own, for users who have Ollama installed but not running."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from pathlib import Path

import anyio
from anyio.abc import ByteReceiveStream

from dirt_kernel.config import ServerConfig
from dirt_kernel.errors import ModelError
from dirt_kernel.servers.launcher import Launcher

START_SECONDS = 60.0  # it looks for graphics cards before it answers
_POLL_SECONDS = 0.1
_LOG_TAIL_BYTES = 2000


class OllamaService:
    """An `ollama serve` process. It has an MCP server's watchdog, so it ends if Dirt is killed."""

    def __init__(self, address: str) -> None:
        self._config = ServerConfig("ollama", "ollama", ["serve"], {"OLLAMA_HOST": address}, inherit_env=True)
        self._launcher = Launcher(Path.home())
        self._running = AsyncExitStack()
        self._lock = anyio.Lock()
        self._log_tail = b""

    @property
    def is_installed(self) -> bool:
        return self._launcher.locate(self._config) is not None

    async def start(self, is_up: Callable[[], Awaitable[bool]]) -> bool:
        """Start Ollama if it is installed and not up. True if that was needed."""
        async with self._lock:
            if await is_up() or not self.is_installed:
                return False
            await self.stop()
            self._running.callback(self._launcher.close)
            process = await self._running.enter_async_context(self._launcher.running(self._config))
            for stream in filter(None, (process.stdout, process.stderr)):
                self._running.callback(asyncio.create_task(self._drain(stream)).cancel)
            with anyio.move_on_after(START_SECONDS):
                while not await is_up() and process.returncode is None:
                    await anyio.sleep(_POLL_SECONDS)
            if await is_up():
                return process.returncode is None  # else another notebook started one at the same moment
            await self.stop()
            last_words = self._log_tail.decode(errors="replace").strip().rpartition("\n")[2]
            raise ModelError(
                f"Ollama did not start: {last_words or 'no answer'}. Try `ollama serve` by hand."
            )

    async def stop(self) -> None:
        await self._running.aclose()

    async def _drain(self, stream: ByteReceiveStream) -> None:
        async for data in stream:  # or a full pipe would stall it
            self._log_tail = (self._log_tail + data)[-_LOG_TAIL_BYTES:]
