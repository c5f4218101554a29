"""Telling whether a network address leads to this machine."""

import re
from ipaddress import ip_address
from urllib.parse import urlsplit

_ANY_ADDRESS = re.compile(r"(\w+://(?:[^/@]*@)?)?(?:(?P<v4>0\.0\.0\.0)|\[::\]|::\Z)(?=[:/?]|\Z)")


def is_loopback(host: str) -> bool:
    """Whether a bare host is a loopback address or `localhost`."""
    try:
        address = ip_address(host)
    except ValueError:
        return host == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def is_local(address: str) -> bool:
    """Whether a URL or `host:port` leads to this machine. Raises ValueError if it is neither."""
    host = host_of(connectable(address)).rstrip(".")
    return is_loopback(host) or host.endswith(".localhost")


def host_of(address: str) -> str:
    """The host of a URL or `host:port`. A port alone means this machine, as it does to Ollama."""
    return urlsplit(address if "://" in address else f"//{address}").hostname or "localhost"


def connectable(address: str) -> str:
    """A URL or `host:port`, with loopback in place of 0.0.0.0 or [::].

    Servers are told to listen on those, and print them as their address. Windows cannot connect to them.
    """
    if found := _ANY_ADDRESS.match(address):
        return (found[1] or "") + ("127.0.0.1" if found["v4"] else "[::1]") + address[found.end() :]
    return address
