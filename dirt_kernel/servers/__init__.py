"""MCP servers: starting them, talking to them, and making sure that they end."""
