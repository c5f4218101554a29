"""Atlas as an MCP server: `python -m atlas_memory.server`, which is `atlas serve`."""

import sys

# Under `python -m`, the modules of the project at hand still hide those of the standard library.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

__all__ = ["main"]


def main(argv: "Sequence[str] | None" = None) -> None:
    """Serve until the client leaves. `argv` has the options of `atlas serve`."""
    import atexit
    import gc
    from argparse import ArgumentParser

    from atlas_memory.errors import INTERRUPTED, AtlasError
    from atlas_memory.server.options import add_options, serve

    parser = ArgumentParser("python -m atlas_memory.server", description="Serve the five tools over MCP.")
    parser.add_argument("--project", metavar="PATH", help="by default, the one around you")
    parser.add_argument("--package", metavar="NAME", help="an installed library instead")
    add_options(parser)
    atexit.register(gc.freeze)  # or Python's exit walks the millions of objects that indexing leaves
    try:
        serve(parser.parse_args(argv))
    except AtlasError as error:
        print(f"atlas: {error}", file=sys.stderr)
        raise SystemExit(error.exit_code) from None
    except KeyboardInterrupt:
        raise SystemExit(INTERRUPTED) from None
    except BrokenPipeError:  # the client has left
        pass
