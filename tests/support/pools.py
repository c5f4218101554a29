"""What the tests of the server pool share."""

from pathlib import Path

import anyio
import psutil

from dirt_kernel.config import read_file
from dirt_kernel.servers.pool import ServerPool
from tests.support.toy_server import write_config

PATIENCE_SECONDS = 60


def pool_of(**servers):
    """A pool for these config entries, with the working directory as its project."""
    config = read_file(write_config(Path.cwd(), **servers), Path.cwd())
    assert config.problems == []
    return ServerPool(config)


async def until(condition):
    with anyio.fail_after(PATIENCE_SECONDS):
        while not condition():
            await anyio.sleep(0.02)


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def states(pool):
    return {status.name: status.state for status in pool.statuses()}
