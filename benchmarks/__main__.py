"""Every benchmark in turn: `python -m benchmarks`. Each also runs alone, as `benchmarks.NAME`."""

import compileall
import subprocess
import sys
import time

UNTIMED = ["call_graph", "search", "bug_reports --test", "against_grep", "reach"]
# These come last, so that the machine needs to be idle only from then on.
TIMED = [
    "indexing",
    "atlas_server",
    "startup",
    "servers",
    "rest",
    "explorer",
    "chat_widget",
    "chat",
    "notebook",
]

for package in "atlas_memory", "dirt_kernel":
    compileall.compile_dir(package, quiet=1)  # or every start would pay for compiling
failed = []
for command in UNTIMED + TIMED:
    print(f"\n## {command}\n", flush=True)
    start = time.monotonic()
    if subprocess.run([sys.executable, "-m", *f"benchmarks.{command}".split()]).returncode:
        failed.append(command)
    print(f"\nThat took {(time.monotonic() - start) / 60:.1f} min.", flush=True)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
