"""Servers under a real Jupyter kernel."""

import psutil
import pytest

from tests.support.kernel import Kernel
from tests.support.odd_server import entry as odd
from tests.support.pools import is_alive, until
from tests.support.toy_server import write_config

pytestmark = pytest.mark.anyio


@pytest.fixture
def kernel(project):
    write_config(project, odd=odd("stubborn=1"))
    with Kernel(project) as kernel:
        kernel.run("from dirt_kernel import Workbench; bench = Workbench('mcp_config.json')")
        kernel.run("bench.call('odd', 'children')")
        yield kernel


def descendants(kernel):
    children = psutil.Process(kernel.manager.provisioner.pid).children(recursive=True)
    assert len(children) == 4  # the server, its two children and the watchdog
    return [child.pid for child in children]


async def test_a_server_outlives_cells_and_interrupts_but_not_a_restart(kernel):
    assert kernel.value("bench.call('odd', 'count').data") == 1
    call = "bench.call('odd', 'silent', {'report': True}, on_progress=lambda _: print('waiting'))"
    for cell in (call, f"await bench.list_tools_async('odd'); {call}"):
        assert kernel.attempt(cell, interrupt_on="waiting").error.startswith("KeyboardInterrupt")
    assert kernel.value("(await bench.call_async('odd', 'count')).data") == 2
    await until(lambda: kernel.value("bench.logs('odd')").count("got notifications/cancelled") == 2)

    pids = descendants(kernel)
    kernel.restart()
    await until(lambda: not any(map(is_alive, pids)))


async def test_nothing_survives_a_killed_kernel(kernel):
    pids = descendants(kernel)
    kernel.manager.provisioner.process.kill()
    await until(lambda: not any(map(is_alive, pids)))
