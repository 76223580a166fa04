"""Nodes that run what users wrote."""
