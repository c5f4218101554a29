"""Atlas as an MCP server: `python -m atlas_memory.server`, which is `atlas serve`."""

import sys
from collections.abc import Sequence

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> None:
    """Serve until the client leaves. `argv` has the options of `atlas serve`."""
    from atlas_memory import cli

    if code := cli.main(["serve", *(sys.argv[1:] if argv is None else argv)]):
        raise SystemExit(code)
