"""Reaching a service on this machine, which a proxy cannot do on our behalf."""

import ipaddress
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

_EVERY_INTERFACE = re.compile(r"^(\w+://)?(?:0\.0\.0\.0|(\[::\]))(?=[:/]|$)")
_NO_PROXY = "no_proxy"  # it wins over the name in capitals
_environment = threading.Lock()


def connectable(address: str) -> str:
    """An address with loopback in place of `0.0.0.0` or `[::]`, on which one can only listen."""
    return _EVERY_INTERFACE.sub(
        lambda found: (found[1] or "") + ("[::1]" if found[2] else "127.0.0.1"), address
    )


def is_loopback(address: str) -> bool:
    host = _host(address)
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def client_options(address: str) -> dict[str, Any]:
    """Arguments for an httpx client. For loopback they leave out every proxy, and keep `SSL_CERT_FILE`."""
    import ssl

    return {"trust_env": False, "verify": ssl.create_default_context()} if is_loopback(address) else {}


@contextmanager
def without_proxy(address: str) -> Iterator[None]:
    """Clients made meanwhile reach a loopback address directly. For a library that takes no options."""
    from urllib.request import getproxies

    proxies = getproxies()
    if not proxies or not is_loopback(address):
        yield
        return
    with _environment:
        before = os.environ.get(_NO_PROXY)
        os.environ[_NO_PROXY] = f"{proxies.get('no', '')},{_host(address)}"
        try:
            yield
        finally:
            if before is None:
                del os.environ[_NO_PROXY]
            else:
                os.environ[_NO_PROXY] = before


def _host(address: str) -> str:
    """Ollama reads an address that has only a port as one on this machine."""
    return urlsplit(address if "://" in address else f"//{address}").hostname or "localhost"
