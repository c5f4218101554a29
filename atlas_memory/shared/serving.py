"""The listening socket and the token check of `atlas serve` and `dirt serve`."""

import socket
from collections.abc import Iterable
from hmac import compare_digest


def listen(host: str, port: int) -> socket.socket:
    """A listening socket for uvicorn. Raises OSError."""
    listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    # asyncio sets this only on the sockets that it makes. Without it, each reply waits for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def has_token(authorization: str, tokens: Iterable[str]) -> bool:
    """Whether an `Authorization` header holds one of these bearer tokens."""
    scheme, _, given = authorization.partition(" ")
    sent = given.strip().encode("latin-1")  # the bytes as they were on the wire
    return scheme.lower() == "bearer" and any(compare_digest(sent, token.encode()) for token in tokens)
