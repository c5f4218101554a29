"""Every benchmark in turn: `python -m benchmarks`. Each also runs alone, as `benchmarks.NAME`."""

import compileall
import subprocess
import sys

NAMES = """call_graph indexing atlas_server search bug_reports against_grep reach
    startup servers rest explorer chat_widget chat notebook"""

for package in "atlas_memory", "dirt_kernel":
    compileall.compile_dir(package, quiet=1)  # or every start would pay for compiling
failed = []
for name in NAMES.split():
    print(f"\n## {name}\n", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
