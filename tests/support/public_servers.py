"""MCP servers that other people wrote, pinned, and installed once into $TEST_DOWNLOADS."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from filelock import FileLock

from tests.support import needs
from tests.support.waiting import accepts_connections

NODE_SERVERS_VERSION = "2026.8.31"
NODE_SERVERS = ("everything", "filesystem", "memory")
OLD_SDK = ("mcp==1.2.1", "pydantic==2.12.5")  # protocol 2024-11-05 only, and a pydantic that it imports


def _installed(name, command):
    """The folder that `command(folder)` fills."""
    folder = Path(os.environ["TEST_DOWNLOADS"]) / name
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        if not (folder / ".done").exists():
            run = subprocess.run(command(folder), capture_output=True, text=True)
            if run.returncode:
                needs.unavailable(f"{name} could not be installed: {run.stderr[-500:]}")
            (folder / ".done").touch()
    return folder


@pytest.fixture(scope="session")
def node_modules():
    """A node_modules folder whose .bin has mcp-server-everything, -filesystem and -memory."""
    npm = [needs.program("npm"), "install", "--no-audit", "--no-fund", "--ignore-scripts"]
    packages = [f"@modelcontextprotocol/server-{name}@{NODE_SERVERS_VERSION}" for name in NODE_SERVERS]
    folder = _installed(f"node-servers-{NODE_SERVERS_VERSION}", lambda to: [*npm, "--prefix", to, *packages])
    return folder / "node_modules"


@pytest.fixture(scope="session")
def old_sdk():
    """A folder for PYTHONPATH that holds version 1 of the Python SDK."""
    name = "-".join([*OLD_SDK, sys.implementation.cache_tag]).replace("==", "-")
    pip = [sys.executable, "-m", "pip", "install", "--quiet"]
    return _installed(name, lambda to: [*pip, "--upgrade", "--target", to, *OLD_SDK])


@contextmanager
def listening(command, port, **env):
    """Runs an HTTP server, and gives its process once it accepts connections."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | env, **quiet) as process:
        try:
            while not accepts_connections(port):
                assert process.poll() is None, f"{command} exited"
                time.sleep(0.05)
            yield process
        finally:
            process.kill()
