"""The `atlas` command. It exits with 0, with 1 after a failure, or with 2 when it was used wrongly."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence

from atlas_memory.cli.output import remark
from atlas_memory.cli.parser import parse
from atlas_memory.errors import AtlasError, SettingsError

__all__ = ["main"]

FAILED, MISUSED, INTERRUPTED = 1, 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    options = parse(sys.argv[1:] if argv is None else argv)
    atexit.register(gc.freeze)  # or Python's exit walks the millions of objects that indexing leaves
    try:
        from atlas_memory.cli.commands import run

        code = run(options)
        sys.stdout.flush()
        return code
    except AtlasError as error:
        remark(f"atlas: {error}")
        return MISUSED if isinstance(error, SettingsError) else FAILED
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # as in `atlas search "" | head`; Python would complain again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
