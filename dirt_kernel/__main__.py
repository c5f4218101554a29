"""`python -m dirt_kernel` is the `dirt` command."""

import os
import sys

if __name__ == "__main__":
    if sys.path[0] == os.getcwd():  # noqa: PTH109  # pathlib would be imported from there
        del sys.path[0]  # or a project's secrets.py would be imported in place of Python's

    from dirt_kernel.cli import main

    main()
