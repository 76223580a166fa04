"""Flows from Python."""
