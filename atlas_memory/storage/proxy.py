"""Bypassing the user's proxy for a service on this machine."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from atlas_memory.shared.addresses import host_of, is_local

_NO_PROXY = "no_proxy"  # it wins over the name in capitals
_environment = threading.Lock()


def client_options(address: str) -> dict[str, Any]:
    """Arguments for an httpx client. For loopback they leave out every proxy, and keep `SSL_CERT_FILE`."""
    import ssl

    return {"trust_env": False, "verify": ssl.create_default_context()} if is_local(address) else {}


@contextmanager
def without_proxy(address: str) -> Iterator[None]:
    """Clients made meanwhile reach a loopback address directly. For a library that takes no options."""
    from urllib.request import getproxies

    proxies = getproxies()
    if not proxies or not is_local(address):
        yield
        return
    with _environment:
        before = os.environ.get(_NO_PROXY)
        os.environ[_NO_PROXY] = f"{proxies.get('no', '')},{host_of(address)}"
        try:
            yield
        finally:
            if before is None:
                del os.environ[_NO_PROXY]
            else:
                os.environ[_NO_PROXY] = before
