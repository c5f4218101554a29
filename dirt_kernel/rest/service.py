"""Running the service: its socket, its token, its servers and its state file."""

import os
import secrets
import signal
import socket
from collections.abc import Callable, Iterable
from concurrent.futures import wait
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

import uvicorn

from atlas_memory.shared.addresses import is_loopback
from atlas_memory.shared.serving import listen
from dirt_kernel.errors import ConfigError
from dirt_kernel.rest.app import create_app
from dirt_kernel.rest.registry import Service, registered
from dirt_kernel.workbench import Workbench

# The first request should find the servers running, but one that hangs must not hold up the rest.
SERVER_START_WAIT_SECONDS = 15
SHUTDOWN_GRACE_SECONDS = 2


def serve(
    bench: Workbench,
    host: str,
    port: int,
    *,
    config_path: Path | None,
    allowed_hosts: Iterable[str],
    on_ready: Callable[[Service], None],
) -> None:
    """Serve until Ctrl-C or SIGTERM."""
    token = os.environ.get("DIRT_TOKEN", "").strip()
    if not token and not is_loopback(host):
        raise ConfigError(f"Other machines could run your tools through {host!r}. Set DIRT_TOKEN first.")
    # uvicorn raises the signal again once it has shut down, which must not skip the clean-up.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), _listen(host, port) as listener:
        service = _describe(listener, bench.project, config_path)
        own_names = [] if is_loopback(host) else [host, socket.gethostname()]
        app = create_app(
            bench, hosts=[*own_names, *allowed_hosts], tokens=[token, service.key] if token else []
        )
        config = uvicorn.Config(
            app,
            lifespan="off",
            ws="none",
            log_level="warning",
            timeout_graceful_shutdown=SHUTDOWN_GRACE_SECONDS,
        )
        with registered(service):
            wait([bench.submit(bench.start_async())], SERVER_START_WAIT_SECONDS)
            on_ready(service)
            uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        return listen(host, port)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise ConfigError(
            f"Cannot listen on {host}:{port}: {cause}. Try another --host or --port."
        ) from error


def _describe(listener: socket.socket, project: Path, config_path: Path | None) -> Service:
    host, port = listener.getsockname()[:2]
    if ip_address(host).is_unspecified:
        host = "::1" if ":" in host else "127.0.0.1"
    config = str(config_path) if config_path else None
    return Service(str(project), config, host, port, os.getpid(), secrets.token_urlsafe())
