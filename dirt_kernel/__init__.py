"""Dirt: MCP tools and local models, inside notebooks."""
