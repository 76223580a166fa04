"""Runs checked flows. It names no node."""
