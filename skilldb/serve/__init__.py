"""Serving agents: search, the prompt, supporting files, changes as they happen, and MCP."""
