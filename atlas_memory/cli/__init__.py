"""The `atlas` command. It exits with 0, with 1 after a failure, or with 2 when it was used wrongly."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence

from atlas_memory.cli.output import remark
from atlas_memory.cli.parser import parse
from atlas_memory.errors import INTERRUPTED, AtlasError
from atlas_memory.platforms import is_closed_pipe

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows is cp1252, which lacks most characters
        sys.stdout.reconfigure(errors="backslashreplace")
    options = parse(sys.argv[1:] if argv is None else argv)
    atexit.register(gc.freeze)  # or Python's exit walks the millions of objects that indexing leaves
    try:
        from atlas_memory.cli.commands import run

        code = run(options)
        sys.stdout.flush()
        return code
    except AtlasError as error:
        remark(f"atlas: {error}")
        return error.exit_code
    except KeyboardInterrupt:
        return INTERRUPTED
    except OSError as error:
        if not is_closed_pipe(error):
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it exits
        return 0
