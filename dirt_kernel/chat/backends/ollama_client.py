"""Requests to Ollama, as plain JSON.

Its own library strips tool schemas, opens any image string that is a file's path, and cannot be imported
while a SOCKS proxy is set.
"""

import json
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import httpx2

from dirt_kernel import network
from dirt_kernel.chat.backends import CONNECT_SECONDS, LOOKUP_SECONDS, unusable_proxy
from dirt_kernel.errors import ModelError

_DEFAULT_PORT = 11434


class ResponseError(Exception):
    """An error that Ollama sent as its answer."""


class OllamaClient:
    def __init__(self, host: str, key: str) -> None:
        """`host` is spelt as OLLAMA_HOST is: its scheme, its name and its port are each optional."""
        url = _url(host)
        self.address = url.netloc.decode()
        try:
            self._http = httpx2.AsyncClient(
                base_url=url,
                headers={"Authorization": f"Bearer {key}"} if key else {},
                timeout=httpx2.Timeout(LOOKUP_SECONDS, connect=CONNECT_SECONDS),
                follow_redirects=True,
                **network.client_options(str(url)),
            )
        except (ImportError, ValueError) as error:
            raise unusable_proxy(error) from None

    async def send(self, method: str, path: str, body: Any = None) -> dict[str, Any]:
        response = await self._http.request(method, path, json=body)
        await _check(response)
        return dict(response.json())

    async def stream(
        self, path: str, body: Any, read_timeout: float | None = None
    ) -> AsyncGenerator[dict[str, Any], None]:
        """POST a body, and yield each line of the reply as JSON.

        `read_timeout` is the longest silence allowed, in seconds.
        """
        timeout = httpx2.Timeout(read_timeout, connect=CONNECT_SECONDS)
        async with self._http.stream("POST", path, json=body, timeout=timeout) as response:
            await _check(response)
            rest = b""
            async for chunk in response.aiter_bytes():  # `aiter_lines` would also split at a model's U+0085
                *lines, rest = (rest + chunk).split(b"\n")
                for line in lines:
                    yield _part(line)
            if rest.strip():
                yield _part(rest)

    async def aclose(self) -> None:
        await self._http.aclose()


def _url(host: str) -> httpx2.URL:
    host = network.connectable(host)
    try:
        parts = urlsplit(host if "://" in host else f"http://{host}")
        port = parts.port or (None if "://" in host else _DEFAULT_PORT)
        return httpx2.URL(scheme=parts.scheme, host=parts.hostname or "127.0.0.1", port=port, path=parts.path)
    except (ValueError, httpx2.InvalidURL):
        raise ModelError("OLLAMA_HOST is not an address. It reads like 127.0.0.1:11434.") from None


def _part(line: bytes) -> dict[str, Any]:
    part = dict(json.loads(line))
    if error := part.get("error"):
        raise ResponseError(error)
    return part


async def _check(response: httpx2.Response) -> None:
    if not response.is_success:
        await response.aread()
        reason = response.text
        with suppress(ValueError, LookupError, TypeError):
            reason = response.json()["error"]
        raise ResponseError(reason)
