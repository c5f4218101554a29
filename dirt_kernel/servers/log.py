"""A server's log: the last of its stderr, its stray stdout and its log messages."""

import re
from collections.abc import Callable
from threading import Lock

from dirt_kernel.config.masking import hide

MAX_LOG_BYTES = 256 * 1024
_TAIL_LINES = 3
_LONGEST_TAIL_LINE = 240

_TERMINAL_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f]")
_STACK_FRAME = re.compile(r"""[\s|+]*(at |File "|Node\.js v|Traceback |[\W\d]*$)""")
_CAUSE = re.compile(r"(Error|Exception)\b[^:]{0,40}: ")


class ServerLog:
    """The last MAX_LOG_BYTES of a server's output. Any thread can read it, with secrets masked."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self.secrets: frozenset[str] = frozenset()
        self.position = 0  # how many bytes were ever written
        self._on_change = on_change
        self._kept = bytearray()
        self._lock = Lock()

    def write(self, data: bytes) -> None:
        with self._lock:
            self._kept += data
            del self._kept[:-MAX_LOG_BYTES]
            self.position += len(data)
        self._on_change()

    def note(self, label: str, text: str) -> None:
        start = "\n" if self._kept and not self._kept.endswith(b"\n") else ""
        self.write(f"{start}[{label}] {text}\n".encode(errors="replace"))

    def hide(self, text: str) -> str:
        return hide(text, self.secrets)

    def text(self, since: int = 0) -> str:
        with self._lock:
            dropped = self.position - len(self._kept)
            kept = self._kept[max(since - dropped, 0) :]
        text = self.hide(_TERMINAL_CODES.sub("", kept.decode(errors="replace")))
        if since >= dropped:
            return text
        # The cut may have fallen within a secret, whose remainder would not be recognised.
        return f"[dirt] earlier output was dropped\n{text[max(map(len, self.secrets), default=0) :]}"

    def tail(self, since: int) -> str:
        """The last few lines as one. Node prints its error above the stack, so that line is sought out."""
        lines = [line.strip() for line in self.text(since).splitlines() if not _STACK_FRAME.match(line)]
        causes = [line for line in lines if _CAUSE.search(line)][-1:]
        last = lines[-_TAIL_LINES:]
        chosen = [*(line for line in causes if line not in last), *last]
        return " | ".join(line[:_LONGEST_TAIL_LINE] for line in chosen)
