"""The time of `%load_ext dirt_kernel` in a new kernel, beside that of importing the MCP SDK in another."""

import statistics
import tempfile

from benchmarks.common import report, seconds
from tests.support.kernel import Kernel

RUNS = 7


def first_cell_seconds(code: str) -> float:
    with tempfile.TemporaryDirectory() as folder, Kernel(folder) as kernel:
        kernel.run("pass")
        return seconds(lambda: kernel.run(code))


if __name__ == "__main__":
    pairs = [
        (first_cell_seconds("%load_ext dirt_kernel"), first_cell_seconds("import mcp")) for _ in range(RUNS)
    ]
    ours, baseline = map(statistics.median, zip(*pairs, strict=True))
    report("`%load_ext dirt_kernel`", f"{ours:.2f} s, {ours / baseline:.2f}x importing the SDK")
