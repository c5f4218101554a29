"""Atlas: a memory of a codebase, as a library and as an MCP server."""
