"""The options of the server, which `atlas serve` and `python -m atlas_memory.server` share."""

import gc
from argparse import ArgumentParser, Namespace


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--transport", choices=("stdio", "http", "sse"), default="stdio")
    parser.add_argument("--host", default="127.0.0.1", help="any but loopback needs ATLAS_TOKEN")
    parser.add_argument("--port", help="by default, SERVER_PORT or 8742")


def serve(options: Namespace) -> None:
    """Serve `options.project` or `options.package` until the client leaves."""
    from atlas_memory.atlas import Atlas

    with Atlas(options.project, package=options.package, serving=True, server_port=options.port) as atlas:
        # What the SDK builds as it loads lives as long as the process. Looking for garbage in it is waste.
        gc.disable()
        from atlas_memory.server.app import serve_stdio

        gc.freeze()
        gc.enable()
        if options.transport == "stdio":
            serve_stdio(atlas)
        else:
            from atlas_memory.server.http import serve_http

            serve_http(atlas, options.transport, options.host)
