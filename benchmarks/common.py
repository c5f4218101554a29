"""What the benchmarks share: public code to measure on, a clock, and one way to print a figure."""

import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import platformdirs

CACHE = platformdirs.user_cache_path("dirt-benchmarks")
_LINUX = " ".join(f"--platform manylinux{each}_x86_64" for each in (2014, 2010, 1))
OLD_WHEELS = [f"{_LINUX} --python-version 3.9", f"{_LINUX} --python-version 3.6 --abi cp36m"]


def corpus(requirement: str, *, any_python: bool = False) -> Path:
    """The folder into which the wheel of `name==version` is unpacked, fetched once.

    With `any_python`, a Linux wheel for an old Python will do, for code that is only read.
    """
    root = CACHE / requirement.replace("==", "-")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--target", root]
    for tags in OLD_WHEELS if any_python else [""]:
        if not root.exists():
            subprocess.run([*pip, *tags.split(), requirement], capture_output=any_python)
    if not root.exists():
        raise SystemExit(f"{requirement} could not be fetched.")
    return root


def unpack_source(requirement: str, folder: Path, python: str = sys.executable) -> Path:
    """The top of a source distribution, fetched into a folder."""
    download = ["download", "--quiet", "--no-deps", "--no-binary", requirement.partition("==")[0]]
    subprocess.run([python, "-m", "pip", *download, "--dest", folder, requirement], check=True)
    shutil.unpack_archive(next(folder.glob("*.tar.gz")), folder / "source", filter="data")
    [top] = (folder / "source").iterdir()
    return top


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def median_seconds(action: Callable[[], object], runs: int) -> float:
    return statistics.median(seconds(action) for _ in range(runs))


def report(figure: str, value: str) -> None:
    print(f"| {figure} | {value} |", flush=True)
