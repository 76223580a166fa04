"""Nodes that shape values and rows."""
