"""Nodes that read and write local files."""
