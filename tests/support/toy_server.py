"""A real MCP server for tests, and the settings that start it.

    path = write_config(project)                       # {"toy": ...} in project/mcp_config.json
    path = write_config(project, a=entry(), b=entry(approve="never"))
    bench.add("toy", *COMMAND)

Pass the path explicitly, or the file counts as a project's own and needs trust.
As a program: `toy_server.py` for stdio, or `toy_server.py streamable-http|sse PORT`.
"""

import json
import os
import sys
from pathlib import Path

COMMAND = [sys.executable, str(Path(__file__).resolve())]
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="


def entry(**settings):
    return {"command": COMMAND[0], "args": COMMAND[1:], **settings}


def write_config(folder, **servers):
    path = Path(folder) / "mcp_config.json"
    path.write_text(json.dumps({"servers": servers or {"toy": entry()}}, indent=2), encoding="utf-8")
    return path


def _add_plain_tools(server):
    import anyio
    from mcp.server.mcpserver import Context
    from mcp.server.mcpserver.exceptions import ToolError
    from mcp_types import ImageContent, ToolAnnotations

    read_only = server.tool(annotations=ToolAnnotations(read_only_hint=True), structured_output=False)
    notes = []

    @read_only
    def add(a: int, b: int) -> int:
        """Add two whole numbers."""
        return a + b

    @read_only
    def echo(text: str) -> str:
        """Say the text back."""
        return text

    @read_only
    async def slow(ctx: Context, seconds: float = 1.0, steps: int = 4) -> str:
        """Take a while, reporting progress. Logs "slow started", and "slow cancelled" if it is."""
        print("slow started", file=sys.stderr, flush=True)
        try:
            for step in range(1, steps + 1):
                await anyio.sleep(seconds / steps)
                await ctx.report_progress(step, steps, f"step {step}")
        except anyio.get_cancelled_exc_class():
            print("slow cancelled", file=sys.stderr, flush=True)
            raise
        return "done"

    @read_only
    def fail(message: str = "it went wrong") -> str:
        """Report an error."""
        raise ToolError(message)

    @read_only
    def image() -> ImageContent:
        """Draw one pixel."""
        return ImageContent(data=PIXEL, mime_type="image/png")

    @read_only
    def pid() -> int:
        """The server's process id."""
        return os.getpid()

    @server.tool(structured_output=False)
    def crash(code: int = 3) -> str:
        """Exit at once."""
        print("toy is crashing", file=sys.stderr, flush=True)
        os._exit(code)

    @server.tool(structured_output=False)
    def remember(note: str) -> str:
        """Keep a note, and give all the notes so far as a JSON list. This one has an effect."""
        notes.append(note)
        return json.dumps(notes)


def _add_rich_tools(server):
    from typing import Annotated, Any, Literal

    from mcp.server.mcpserver import AcceptedElicitation, Elicit, ElicitationResult, Resolve
    from pydantic import BaseModel, Field

    class Stop(BaseModel):
        city: str = Field(description="Where to stay")
        nights: int = Field(1, ge=1, le=30)

    class Person(BaseModel):
        name: str = Field(description="Your name")

    @server.tool()
    def plan(
        title: Annotated[str, Field(description="A name for the trip")],
        stops: list[Stop],
        start: Stop | None = None,
        pace: Literal["slow", "fast"] = "slow",
        budget: Annotated[float, Field(ge=0, le=10_000)] = 100,
        insured: bool = False,
        tags: list[str] | None = None,
    ) -> dict[str, Any]:
        """Plan a trip. Gives its arguments back as structured content."""
        rest = {"pace": pace, "budget": budget, "insured": insured, "tags": tags}
        return {"title": title, "stops": stops, "start": start, **rest}

    def ask_name() -> Elicit[Person]:
        return Elicit("What is your name?", Person)

    @server.tool(structured_output=False)
    def greet(answer: Annotated[ElicitationResult[Person], Resolve(ask_name)]) -> str:
        """Ask the user's name, and greet them."""
        return (
            f"Hello, {answer.data.name}!" if isinstance(answer, AcceptedElicitation) else "Hello, stranger!"
        )


def build():
    """The SDK is imported here, so that tests can import the helpers above cheaply."""
    from mcp.server import MCPServer

    server = MCPServer("toy", log_level="ERROR")
    _add_plain_tools(server)
    _add_rich_tools(server)

    @server.resource("toy://readme", mime_type="text/plain")
    def readme() -> str:
        """What this server is."""
        return "A toy server."

    @server.resource("toy://square/{number}")
    def square(number: int) -> str:
        """A number times itself."""
        return str(number * number)

    @server.prompt()
    def review(code: str, tone: str = "kind") -> str:
        """Ask for a code review."""
        return f"Give a {tone} review of: {code}"

    return server


if __name__ == "__main__":
    print("toy is starting", file=sys.stderr, flush=True)
    if sys.argv[1:2] in (["streamable-http"], ["sse"]):
        build().run(sys.argv[1], host="127.0.0.1", port=int(sys.argv[2]))
    else:
        build().run()
