"""The two HTTP transports, with headers, OAuth, and the status codes that the SDK does not pass on."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp.client.oauth import Challenge
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from dirt_kernel import network
from dirt_kernel.config import ServerConfig, tokens
from dirt_kernel.servers.log import ServerLog
from dirt_kernel.servers.oauth import OAuthClient
from dirt_kernel.servers.stdio import MAX_MESSAGE_BYTES

# No limit on reading: a stream is silent for as long as a tool works, and each call has its own timeout.
_TIMEOUT = httpx2.Timeout(30.0, read=None)


@asynccontextmanager
async def http_transport(
    config: ServerConfig, log: ServerLog, *, sse: bool, on_refusal: Callable[[httpx2.Response], None]
) -> AsyncIterator[Any]:
    """A transport for the SDK's client.

    `on_refusal` hears of each message that the server answers with an error status.
    """
    assert config.url
    url = network.connectable(config.url)
    oauth = OAuthClient(config).auth if config.uses_oauth else None

    async def check(response: httpx2.Response) -> None:
        log.secrets |= tokens.seen(str(config.url))
        is_for_oauth = oauth and Challenge.from_response(response, url)  # which refreshes, or raises
        if response.is_error and response.request.method == "POST" and not is_for_oauth:
            on_refusal(response)

    def new_client(headers: Any = None, timeout: Any = None, auth: Any = None) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(
            headers=config.headers,
            auth=oauth,
            timeout=_TIMEOUT,
            event_hooks={"response": [check]},
            **network.client_options(url),
        )

    limit = MAX_MESSAGE_BYTES
    if sse:
        async with sse_client(url, httpx_client_factory=new_client, max_sse_event_size=limit) as streams:
            yield streams
    else:
        async with (
            new_client() as client,
            streamable_http_client(url, http_client=client, max_sse_event_size=limit) as streams,
        ):
            yield streams
