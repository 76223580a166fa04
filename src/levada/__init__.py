"""Levada runs flows: graphs of ready-made and user-written nodes, kept as plain files."""
