"""How Dirt's HTTP clients reach an address: this machine directly, and others through the user's proxy."""

import re
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

_ANY_ADDRESS = re.compile(r"(\w+://(?:[^/@]*@)?)?(?:(?P<v4>0\.0\.0\.0)|\[::\]|::\Z)(?=[:/?]|\Z)")
_USUAL_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")


def is_loopback(host: str) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return host == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def connectable(address: str) -> str:
    """A URL or `host:port`, with loopback in place of 0.0.0.0 or [::].

    Servers are told to listen on those, and print them as their address. Windows cannot connect to them.
    """
    if found := _ANY_ADDRESS.match(address):
        return (found[1] or "") + ("127.0.0.1" if found["v4"] else "[::1]") + address[found.end() :]
    return address


def is_local(address: str) -> bool:
    """Whether a URL or `host:port` leads to this machine. Raises ValueError if it is neither."""
    address = connectable(address)
    host = (urlsplit(address if "://" in address else f"//{address}").hostname or "localhost").rstrip(".")
    return is_loopback(host) or host.endswith(".localhost")


def client_options(address: str) -> dict[str, Any]:
    """Arguments for a client of httpx or httpx2 that will talk to this address."""
    if not is_local(address):
        return {"mounts": {f"all://{host}": None for host in _USUAL_LOOPBACK}}  # for redirects
    # An exemption is not enough: a client fails on a proxy that it cannot speak to, even an unused one.
    options: dict[str, Any] = {"trust_env": False}
    if address.lower().startswith("https:"):
        import httpx2

        options["verify"] = httpx2.create_ssl_context()  # which still reads SSL_CERT_FILE
    return options
