import os
import sys

from atlas_memory.server import main

if __name__ == "__main__":
    # Editors start the server in the project, where an `mcp.py` or `queue.py` must not hide the real one.
    sys.path.sort(key=lambda folder: folder == os.getcwd())  # noqa: PTH109 - pathlib imports much
    main()
