"""What the benchmarks share: public code to measure on, a clock, and one way to print a figure."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import platformdirs

CACHE = platformdirs.user_cache_path("dirt-benchmarks")


def corpus(requirement: str) -> Path:
    """The folder into which the wheel of `name==version` is unpacked, fetched once."""
    root = CACHE / requirement.replace("==", "-")
    if not root.exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
        subprocess.run([*pip, "--target", root, requirement], check=True)
    return root


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def median_seconds(action: Callable[[], object], runs: int) -> float:
    return statistics.median(seconds(action) for _ in range(runs))


def report(figure: str, value: str, goal: str = "") -> None:
    print(f"| {figure} | {value} | {goal} |", flush=True)
