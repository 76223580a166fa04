"""Calling the tools of an MCP server. The client library is loaded by the first connection."""
