"""`dirt login` and `dirt logout`."""

import os
import sys
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Annotated

import typer

from dirt_kernel.cli.arguments import SERVER
from dirt_kernel.cli.invocation import Invocation
from dirt_kernel.cli.servers import ready_to_run
from dirt_kernel.cli.terminal import can_ask, note, warn
from dirt_kernel.errors import ArgumentError, DirtError


def login(ctx: typer.Context, server: Annotated[str, SERVER]) -> None:
    """Log in to a hosted server with OAuth."""
    invocation: Invocation = ctx.obj
    bench = ready_to_run(invocation, server)
    if url := bench.login(server):
        note(f"Open this address to log in to {server}:\n\n{url}\n")
        note("If the browser ends on a page that does not load, paste that page's address here.")
        _in_background(lambda: _read_address(lambda address: bench.finish_login(server, address)))
        # Without a desktop, `webbrowser` would start a text browser on this terminal.
        has_desktop = sys.platform in ("win32", "darwin") or os.environ.keys() & {
            "DISPLAY",
            "WAYLAND_DISPLAY",
        }
        if can_ask() and has_desktop:
            _in_background(lambda: webbrowser.open(url))
    invocation.report(asdict(bench.finish_login(server)), f"Logged in to {server}.")


def logout(ctx: typer.Context, server: Annotated[str, SERVER]) -> None:
    """Delete a hosted server's tokens, and ask it to revoke them."""
    invocation: Invocation = ctx.obj
    revoked = ready_to_run(invocation, server).logout(server)
    invocation.report({"revoked": revoked}, f"Logged out of {server}.")


def _read_address(finish: Callable[[str], object]) -> None:
    """Tries each line of stdin. Any failure but a wrong address is the main thread's to report."""
    # Unbuffered, since a thread that waits on `sys.stdin` holds a lock that Python needs at exit.
    with suppress(OSError, DirtError), open(0, "rb", buffering=0, closefd=False) as stdin:
        for line in filter(bytes.strip, stdin):
            try:
                finish(line.decode(errors="replace"))
                return
            except ArgumentError as error:
                warn(str(error))


def _in_background(action: Callable[[], object]) -> None:
    threading.Thread(target=action, daemon=True).start()
