"""The file that keeps one hosted server's OAuth tokens, in the user's data folder and for the user alone."""

import hashlib
import json
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import platformdirs

from dirt_kernel.errors import ConfigError
from dirt_kernel.files import write_text

FORMAT_VERSION = 1
_LOCK_SECONDS = 5
_TOKEN = re.compile(r'"(?:access_token|refresh_token|id_token|client_secret)": ?("(?:[^"\\]|\\.)+")')

_seen: defaultdict[str, frozenset[str]] = defaultdict(frozenset)


def seen(url: str) -> frozenset[str]:
    """Every token that this process has held for a server, so that replaced ones stay masked too."""
    return _seen.get(url, frozenset())


class TokenFile:
    """Text values by key, some of which expire. The two async methods make it the SDK's `OAuthStore`.

    The SDK's own file store would have to be created and opened for servers that need no login too.
    """

    def __init__(self, url: str) -> None:
        self._url = url
        name = hashlib.sha256(url.encode()).hexdigest()  # the URL itself may hold a key
        self.path = platformdirs.user_data_path("dirt") / "logins" / f"{name}.json"

    @property
    def has_tokens(self) -> bool:
        return any('"access_token"' in entry["value"] for entry in self._read().values())

    async def get(self, key: object, /) -> str | None:
        return _value(self._read(), key)

    async def compare_and_set(
        self, key: object, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        with self._locked():
            entries = self._read()
            if is_as_expected := _value(entries, key) == expected:
                entries.pop(str(key), None)
                if value is not None:
                    entries[str(key)] = {"value": value, "expires": ttl and time.time() + ttl}
                self.path.touch(mode=0o600)  # the mode that it keeps
                write_text(self.path, json.dumps({"version": FORMAT_VERSION, "entries": entries}, indent=2))
                self._note(value or "")
        return is_as_expected

    async def put(self, key: str, value: str | None, ttl: int | None = None) -> None:
        while (old := await self.get(key)) != value and not await self.compare_and_set(key, old, value, ttl):
            pass

    def delete(self) -> None:
        with self._locked():
            self.path.unlink(missing_ok=True)

    def _read(self) -> dict[str, Any]:
        try:
            content = json.loads(self.path.read_bytes())
            if content["version"] > FORMAT_VERSION:
                raise ConfigError(f"{self.path} was written by a newer Dirt. Upgrade Dirt, or delete it.")
            now = time.time()
            entries = {
                k: entry for k, entry in content["entries"].items() if (entry["expires"] or now) >= now
            }
            self._note("".join(entry["value"] for entry in entries.values()))
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return {}  # absent or damaged: either way, the user logs in
        return entries

    def _note(self, text: str) -> None:
        _seen[self._url] |= set(map(json.loads, _TOKEN.findall(text)))

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Holds the file's lock. Kernels share the file, and a refresh token may work only once."""
        from filelock import FileLock

        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(self.path.with_suffix(".lock"), timeout=_LOCK_SECONDS):
                yield
        except OSError as error:
            cause = error.strerror or "another process holds its lock"
            raise ConfigError(f"A login cannot be saved in {self.path.parent}: {cause}.") from None


def _value(entries: dict[str, Any], key: object) -> str | None:
    return entries[str(key)]["value"] if str(key) in entries else None
