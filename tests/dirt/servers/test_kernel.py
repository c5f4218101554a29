"""Servers under a real Jupyter kernel."""

import psutil
import pytest
from jupyter_client import KernelManager

from tests.support.odd_server import entry as odd
from tests.support.pools import PATIENCE_SECONDS, is_alive, until
from tests.support.toy_server import write_config

pytestmark = pytest.mark.anyio


class Kernel:
    def __init__(self):
        self.manager = KernelManager()
        self.manager.start_kernel()
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(PATIENCE_SECONDS)

    def run(self, code, on_print=lambda: None):
        """The name of the cell's error, or None."""

        def hear(message):
            if message["msg_type"] == "stream":
                on_print()

        reply = self.client.execute_interactive(
            code, output_hook=hear, stop_on_error=False, timeout=PATIENCE_SECONDS
        )
        return reply["content"].get("ename")

    def descendants(self):
        return [child.pid for child in psutil.Process(self.manager.provisioner.pid).children(recursive=True)]


@pytest.fixture
def kernel(project):
    write_config(project, odd=odd("stubborn=1"))
    kernel = Kernel()
    try:
        assert not kernel.run("from dirt_kernel import Workbench; bench = Workbench('mcp_config.json')")
        assert not kernel.run("bench.call('odd', 'children')")
        yield kernel
    finally:
        kernel.client.stop_channels()
        kernel.manager.shutdown_kernel(now=True)


async def test_a_server_outlives_cells_and_interrupts_but_not_a_restart(kernel):
    assert not kernel.run("assert bench.call('odd', 'count').data == 1")
    call = "bench.call('odd', 'silent', {'report': True}, on_progress=lambda _: print(end='.', flush=True))"
    for cell in (call, f"await bench.list_tools_async('odd'); {call}"):
        assert kernel.run(cell, on_print=kernel.manager.interrupt_kernel) == "KeyboardInterrupt"
    assert not kernel.run("assert (await bench.call_async('odd', 'count')).data == 2")
    assert not kernel.run("bench.call('odd', 'log', {'data': 'x'}); assert 'cancelled' in bench.logs('odd')")

    pids = kernel.descendants()
    assert len(pids) == 4  # the server, its two children and the watchdog
    kernel.manager.restart_kernel()
    await until(lambda: not any(map(is_alive, pids)))


async def test_nothing_survives_a_killed_kernel(kernel):
    pids = kernel.descendants()
    assert len(pids) == 4
    kernel.manager.provisioner.process.kill()
    await until(lambda: not any(map(is_alive, pids)))
