"""How Dirt's HTTP clients reach an address: this machine directly, and others through the user's proxy."""

from typing import Any

from atlas_memory.shared.addresses import connectable, is_local, is_loopback

__all__ = ["client_options", "connectable", "is_local", "is_loopback"]

_USUAL_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")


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
